"""Measuring what the product makes."""
