"""`ppe train parser`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import BundleOption, DeviceOption


def train_parser(
    portraits: Annotated[list[Path], Argument(metavar="DIR...", help="Photos, each NAME.jpg with a mask NAME.png.")],
    backdrops: Annotated[Path, Option(metavar="DIR", help="Photos without people.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE")] = Path("parser.safetensors"),
    steps: Annotated[int, Option(min=1, max=10_000_000, help="Of 8 pictures each.")] = 10000,
    start: Annotated[str | None, Option(metavar="FILE|shipped", help="A parser to go on from.")] = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the parser, which finds a person's hair, lips, eyes and other parts. Run again, it resumes.

    Example: ppe train parser portraits --backdrops places
    """
    import ppe_training

    path = ppe_training.train_parser(portraits, backdrops, out, steps=steps, start=start, device=device, bundle=bundle)
    print(f"deploy it with `ppe build --parser {path}`")
