"""The most that a server takes in one request."""

MAX_PICTURES, MAX_TEXTS, MAX_SAMPLES = 256, 2048, 1024
