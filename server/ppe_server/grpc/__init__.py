"""The gRPC front of the core."""
