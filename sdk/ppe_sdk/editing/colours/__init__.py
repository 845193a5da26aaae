"""Colour edits, on the picture's own pixels."""
