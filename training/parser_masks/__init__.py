"""The masks that the shipped parser is trained on."""
