"""Where a bundle lies, and the names under which it lists its files."""

from pathlib import Path

from ppe_sdk.files import PathLike, home, local_path

MANIFEST = "manifest.json"
FILES = "files"
ATLAS = "atlas.safetensors"
DETECTOR = "detector.onnx"
SPACE = "space.safetensors"
ENCODER = "encoder.safetensors"
GENERATOR = "generator.safetensors"
PARSER = "parser.safetensors"
RESTORER = "restorer.safetensors"
TOKENIZER = "tokenizer.json"


def bundle_folder(folder: PathLike | None) -> Path:
    return home() / "bundle" if folder is None else local_path(folder)


def graph_file(graph: str, precision: str) -> str:
    return f"{graph}.{precision}.onnx"


def weights_file(graph: str) -> str:
    """The weights that its fp32 and fp16 graphs share, as ONNX's external data."""
    return f"{graph}.weights"


def mapper_file(place: int) -> str:
    return f"mapper-{place}.safetensors"


def probes_file(graph: str) -> str:
    return f"{graph}.probes.safetensors"
