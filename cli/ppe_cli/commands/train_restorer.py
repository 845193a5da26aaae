"""`ppe train portraits` and `ppe train restorer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import BundleOption, DeviceOption

OutOption = Annotated[Path, Option("--out", "-o", metavar="FILE")]


def prepare_portraits(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Photos of people. They need no masks.")],
    out: OutOption = Path("portraits.safetensors"),
    bundle: BundleOption = None,
) -> None:
    """Parse photos and pack them into one small file, from which the restorer is trained.

    Example: ppe train portraits photos
    """
    import ppe_training

    print(f"train on it with `ppe train restorer {ppe_training.prepare_portraits(folders, out, bundle=bundle)}`")


def train_restorer(
    portraits: Annotated[Path, Argument(metavar="FILE", help="From `ppe train portraits`.")],
    out: OutOption = Path("restorer.safetensors"),
    steps: Annotated[int, Option(min=1, max=10_000_000)] = 10000,
    light: Annotated[bool, Option("--light", help="Small steps with no adversary, which a CPU can manage.")] = False,
    start: Annotated[str | None, Option(metavar="FILE|shipped", help="A restorer to go on from.")] = None,
    device: DeviceOption = "auto",
) -> None:
    """Train the restorer, which takes off glasses and beards. Run again, it resumes.

    Example: ppe train restorer portraits.safetensors --start shipped
    """
    import ppe_training

    path = ppe_training.train_restorer(portraits, out, steps=steps, light=light, start=start, device=device)
    print(f"deploy it with `ppe build --restorer {path}`")
