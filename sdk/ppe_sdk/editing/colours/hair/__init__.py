"""Dyeing hair. Lengths are in sides of the face's frame, and lightness is in 8-bit levels."""
