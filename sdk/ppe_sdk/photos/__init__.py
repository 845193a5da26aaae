"""Editing real photos: detect, align, invert, then carry only the change back."""
