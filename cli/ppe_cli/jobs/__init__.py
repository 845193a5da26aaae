"""Batch jobs: one definition, run here or on Ray, that goes on where it stopped."""
