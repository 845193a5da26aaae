"""`ppe train encoder`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ppe_cli.options import BundleOption, DeviceOption


def train_encoder(
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=1_000_000, help="How many are rendered. Each holds 77 kB.")] = 14336,
    steps: Annotated[int, Option(min=1, max=10_000_000, help="Of 32 faces each.")] = 2400,
    dimensions: Annotated[int, Option(min=1, max=1024, help="Of the space of latents.")] = 384,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the small encoder that lets a bundle's generator edit photos. Run again, it resumes.

    Example: ppe train encoder --bundle my-generator
    """
    import ppe_training
    from ppe_sdk.bundle.layout import bundle_folder

    encoder = ppe_training.train_encoder(
        out=out, faces=faces, steps=steps, dimensions=dimensions, device=device, bundle=bundle
    )
    print(f"{encoder.path} explains {encoder.explained:.0%} of how unseen faces vary")
    print(
        f"deploy it with `ppe build --encoder {out}`" if out else f"the bundle at {bundle_folder(bundle)} now uses it"
    )
