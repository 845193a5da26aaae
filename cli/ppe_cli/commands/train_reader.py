"""`ppe train reader`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ppe_cli.options import BundleOption


def train_reader(
    words: Annotated[Path, Option(metavar="FILE", help="English words, one a line.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE")] = Path("reader.safetensors"),
    held_out: Annotated[list[Path] | None, Option(metavar="FILE", help="A table of texts not to train on.")] = None,
    steps: Annotated[int, Option(min=1, max=10_000_000, help="For each network.")] = 9000,
    networks: Annotated[int, Option(min=1, max=16)] = 4,
    bundle: BundleOption = None,
) -> None:
    """Train the reader of requests again, from the examples in ppe_training/data/requests.

    Example: ppe train reader --words /usr/share/dict/words
    """
    import ppe_training

    print(ppe_training.train_reader(words, out, held_out=held_out or (), steps=steps, networks=networks, bundle=bundle))
