"""Fitting the atlas behind instant edits, and keeping fitted ones."""
