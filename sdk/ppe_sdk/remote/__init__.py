"""The gRPC client, and the messages that it shares with the server."""
