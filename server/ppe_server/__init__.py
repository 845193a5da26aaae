"""The gRPC server: `ppe serve`."""
