"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BundleOption = Annotated[
    Path | None, Option("--bundle", metavar="DIR", help="The bundle. Default: the one that `ppe build` makes.")
]
BackendOption = Annotated[str, Option("--backend", help="auto, tensorrt, cuda, torch, openvino or onnxruntime.")]
PrecisionOption = Annotated[str, Option("--precision", help="auto, fp16, bf16, fp32 or int8.")]
FaceOption = Annotated[
    str | None, Option(metavar="N,N|all", help="Which faces, from 0 on the left. Default: the largest.")
]
AlignedOption = Annotated[bool, Option("--aligned", help="The pictures are FFHQ crops already.")]
InstantOption = Annotated[bool, Option("--instant", help="Pass over trained edits and colours.")]
AttributesOption = Annotated[
    Path | None, Option("--attributes", metavar="FILE", help="Your own hierarchy of attributes, as JSON.")
]
ImageSetOption = Annotated[
    Path | None,
    Option(
        "--image-set",
        metavar="PATH",
        help="The faces that Predict ranks: a folder of portraits, a file of latents, or CLIP embeddings (.npy).",
    ),
]
LatentsOption = Annotated[
    Path | None, Option("--latents", metavar="FILE", help="Your own faces (.pt, .npy or .npz), not generated ones.")
]
DeviceOption = Annotated[str, Option("--device", help="Where to train: auto, cpu or cuda.")]
IdentityOption = Annotated[
    Path | None, Option("--identity", metavar="FILE", help="IR-SE50's weights, to hold identity with.")
]
FaceEmbedderOption = Annotated[
    Path | None, Option("--face-embedder", metavar="FILE", help="MobileFaceNet as ONNX, to measure identity with.")
]
FaceDetectorOption = Annotated[
    Path | None, Option("--face-detector", metavar="FILE", help="YuNet as ONNX, to align faces for it.")
]
ServerOption = Annotated[
    str | None, Option("--server", metavar="HOST:PORT", help="Do the work on a server. It reads PPE_TOKEN and PPE_CA.")
]
FilterOption = Annotated[
    str, Option("--filter", metavar="NAME|FILE", help="robust, none, forget-to-spell, learn-to-spell, or your own.")
]
PicturesArgument = Annotated[list[str], Argument(metavar="PICTURES...", help="Files, folders or patterns.")]
RestartOption = Annotated[bool, Option("--restart", help="Do finished items again, as with other settings.")]
RayOption = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")]
WorkersOption = Annotated[int | None, Option(min=1, help="On Ray. Default: one for each GPU, or for four cores.")]
SeedOption = Annotated[int, Option(min=0, max=2**31)]
TuplesOption = Annotated[int, Option(min=16, max=10_000_000, help="How many to train on.")]
WordsOption = Annotated[Path | None, Option(metavar="FILE", help="Real words, one a line. Default: CLIP's own.")]
FontsOption = Annotated[Path | None, Option(metavar="DIR", help="Default: this machine's fonts.")]


def filter_choice(given: str) -> str | Path:
    """A name has no slash and no file's ending."""
    path = Path(given)
    return path.absolute() if path.name != given or path.suffix in (".safetensors", ".pt", ".pth") else given
