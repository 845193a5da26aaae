"""Prevent: training directions and mappers with equation 8's loss, and keeping trained ones."""
