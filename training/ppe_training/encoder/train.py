"""`train_encoder`."""

from dataclasses import dataclass
from pathlib import Path

from ppe_export import build_bundle
from ppe_models.encoder_files import trained_path
from ppe_sdk import Editor
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.files import PathLike, check_writable, local_path
from ppe_training.encoder.fit import EncoderSettings, fit_encoder


@dataclass(frozen=True)
class TrainedEncoder:
    path: Path
    # The share of how unseen faces vary that it explains.
    explained: float


def train_encoder(
    *,
    out: PathLike | None = None,
    faces: int = 14336,
    steps: int = 2400,
    dimensions: int = 384,
    device: str = "auto",
    bundle: PathLike | None = None,
) -> TrainedEncoder:
    """Trains the small encoder that photos need. Without `out`, the bundle gets it too."""
    opened = Bundle(bundle)
    check_writable(path := local_path(out or trained_path(opened.generator)))
    with Editor(bundle) as editor:
        explained = fit_encoder(opened, editor.render, EncoderSettings(faces, steps, dimensions), path, device)
    if out is None:
        build_bundle(opened.folder, encoder=path)
    return TrainedEncoder(path, explained)
