"""Removals and retouching on the photo's own pixels."""
