"""Editing faces by text."""
