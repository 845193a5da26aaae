"""Readers for the files that generators come in. None of them runs code from a file."""
