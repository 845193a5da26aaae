"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

BundleOption = Annotated[
    Path | None, Option("--bundle", metavar="DIR", help="The bundle. Default: the one that `ppe build` makes.")
]
BackendOption = Annotated[str, Option("--backend", help="auto, tensorrt, cuda, openvino or onnxruntime.")]
PrecisionOption = Annotated[str, Option("--precision", help="auto, fp16, bf16 or fp32.")]
ImageSetOption = Annotated[
    Path | None,
    Option("--image-set", metavar="FILE", help="CLIP embeddings of faces (.npy, [N,D]) for Predict to rank."),
]
