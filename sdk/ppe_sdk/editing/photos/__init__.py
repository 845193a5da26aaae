"""Editing real photos: detect, align, invert, then composite only the change."""
