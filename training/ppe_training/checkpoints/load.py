"""Loading a generator by name or from a file, which is recognised by its content."""

from pathlib import Path

from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256
from ppe_training import weights
from ppe_training.checkpoints.checkpoint import GeneratorCheckpoint
from ppe_training.checkpoints.mobile_wheel import read_mobile_wheel
from ppe_training.checkpoints.nvidia import read_nvidia_generator
from ppe_training.checkpoints.rosinality import read_torch_generator

NAMED = {"mobile": weights.MOBILE, "ffhq": weights.FFHQ}
ZIP = b"PK"
PICKLE = b"\x80"
LEGACY_TORCH = bytes.fromhex("80028a0a6cfc9c46f9206aa85019")


def load_generator(source: str | Path) -> GeneratorCheckpoint:
    path = NAMED[source].find() if isinstance(source, str) and source in NAMED else Path(source).expanduser()
    if not path.is_file():
        raise ModelError(f"the generator {path} is neither a file nor one of the names {', '.join(NAMED)}, none")
    try:
        with path.open("rb") as stream:
            start = stream.read(len(LEGACY_TORCH))
        if start.startswith(ZIP) and sha256(path) == weights.MOBILE.sha256:
            return GeneratorCheckpoint("MobileStyleGAN", read_mobile_wheel(path))
        if start.startswith((ZIP, LEGACY_TORCH)):
            return read_torch_generator(path)
        if start.startswith(PICKLE):
            return read_nvidia_generator(path)
        raise ModelError("it is not a PyTorch checkpoint or an NVIDIA pickle")
    except ModelError as error:
        raise ModelError(f"cannot use {path} as a generator: {error}") from error
    except Exception as error:  # A damaged pickle can fail in any way at all.
        cause = f"{type(error).__name__}: {str(error).partition('. ')[0]}"
        raise ModelError(f"cannot read {path}: it is truncated, damaged or not a generator ({cause})") from error
