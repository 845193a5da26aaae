"""Training the tagger that reads requests."""
