"""Which encoder a bundle gets. A trained one is kept in the home folder, so that no rebuild loses it."""

from importlib import resources
from pathlib import Path

from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.encoders import EncoderCheckpoint, e4e_in, read_encoder
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.files import home

SHIPPED_ENCODER = Path(str(resources.files("ppe_models") / "data" / "mobile.encoder.safetensors"))


def trained_path(generator: GeneratorInfo) -> Path:
    return home() / "encoders" / f"{generator.id[:16]}.safetensors"


def choose_encoder(generator: GeneratorInfo, source: Path | None, given: Path | None) -> EncoderCheckpoint | None:
    """The given file, else the one trained here, else the one inside the generator's file, else the shipped one."""
    if given is not None or trained_path(generator).is_file():
        return read_encoder(given or trained_path(generator), generator)
    if arrayfile.details_of(SHIPPED_ENCODER)["generator"]["id"] == generator.id:
        return read_encoder(SHIPPED_ENCODER, generator)
    return embedded_encoder(generator, source)


def embedded_encoder(generator: GeneratorInfo, source: Path | None) -> EncoderCheckpoint | None:
    """The e4e or pSp in the file that a generator came from."""
    if source is None or generator.architecture != "StyleGAN2":
        return None
    with open_container(source, "an encoder") as container:
        return e4e_in(source, load_torch(source), generator) if container == "torch" else None
