"""CLIP embeddings, zero-shot classification, and finding writing."""
