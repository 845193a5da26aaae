"""Networks to ONNX graphs to a bundle."""

from ppe_export.build import build_bundle

__all__ = ["build_bundle"]
