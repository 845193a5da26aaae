"""Seeing the person: which part of them each pixel shows."""
