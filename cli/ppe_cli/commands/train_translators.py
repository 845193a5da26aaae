"""`ppe train portraits`, `ppe train dyer` and `ppe train restorer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import BundleOption, DeviceOption

PortraitsArgument = Annotated[Path, Argument(metavar="FILE", help="From `ppe train portraits`.")]
OutOption = Annotated[Path, Option("--out", "-o", metavar="FILE")]
StepsOption = Annotated[int, Option(min=1, max=10_000_000)]
LightOption = Annotated[bool, Option("--light", help="Small steps with no adversary, which a CPU can manage.")]
StartOption = Annotated[str | None, Option(metavar="FILE|shipped", help="A network to go on from.")]


def prepare_portraits(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Photos of people. They need no masks.")],
    out: OutOption = Path("portraits.safetensors"),
    bundle: BundleOption = None,
) -> None:
    """Parse photos and pack them into one small file, from which the dyer and the restorer are trained.

    Example: ppe train portraits photos
    """
    import ppe_training

    print(f"train on it with `ppe train dyer {ppe_training.prepare_portraits(folders, out, bundle=bundle)}`")


def train_dyer(
    portraits: PortraitsArgument,
    out: OutOption = Path("dyer.safetensors"),
    steps: StepsOption = 10000,
    light: LightOption = False,
    start: StartOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Train the dyer, which gives hair another colour. Run again, it resumes.

    Example: ppe train dyer portraits.safetensors --start shipped
    """
    import ppe_training

    path = ppe_training.train_dyer(portraits, out, steps=steps, light=light, start=start, device=device)
    print(f"deploy it with `ppe build --dyer {path}`")


def train_restorer(
    portraits: PortraitsArgument,
    out: OutOption = Path("restorer.safetensors"),
    steps: StepsOption = 10000,
    light: LightOption = False,
    start: StartOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Train the restorer, which takes off glasses, beards, wrinkles and blemishes. Run again, it resumes.

    Example: ppe train restorer portraits.safetensors --start shipped
    """
    import ppe_training

    path = ppe_training.train_restorer(portraits, out, steps=steps, light=light, start=start, device=device)
    print(f"deploy it with `ppe build --restorer {path}`")
