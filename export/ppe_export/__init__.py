"""Networks to ONNX graphs to a bundle."""
