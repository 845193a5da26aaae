"""Training the filters that separate what CLIP sees from what it reads."""
