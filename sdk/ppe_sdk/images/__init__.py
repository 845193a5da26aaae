"""Picture files in and out, with all that a photo should keep."""
