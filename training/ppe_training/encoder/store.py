"""Which encoder a bundle gets. A trained one is kept in the home folder, so that no rebuild loses it."""

from importlib import resources
from pathlib import Path

from ppe_sdk import arrayfile
from ppe_sdk.files import home
from ppe_sdk.manifest import GeneratorInfo
from ppe_training.checkpoints.containers import load_torch, reading
from ppe_training.checkpoints.encoders import EncoderCheckpoint, e4e_in, read_encoder

SHIPPED_ENCODER = Path(str(resources.files("ppe_training") / "data" / "mobile.encoder.safetensors"))


def trained_path(generator: GeneratorInfo) -> Path:
    return home() / "encoders" / f"{generator.id[:16]}.safetensors"


def choose_encoder(generator: GeneratorInfo, source: Path, given: Path | None) -> EncoderCheckpoint | None:
    """The given file, else the one trained here, else the one inside the generator's file, else the shipped one."""
    if given is not None or trained_path(generator).is_file():
        return read_encoder(given or trained_path(generator), generator)
    if generator.architecture == "StyleGAN2":
        with reading(source, "an encoder") as container:
            return e4e_in(source, load_torch(source), generator) if container == "torch" else None
    belongs = arrayfile.details_of(SHIPPED_ENCODER)["generator"]["id"] == generator.id
    return read_encoder(SHIPPED_ENCODER, generator) if belongs else None
