"""What editing and embedding both need of CLIP: its inputs, its text tower, and filters."""
