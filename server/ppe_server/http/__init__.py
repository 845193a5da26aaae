"""The HTTP front of the core: OpenAI's API where that has a call, and plain JSON for the rest."""
