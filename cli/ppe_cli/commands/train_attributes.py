"""`ppe train attributes`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import AttributesOption


def train_attributes(
    category: Annotated[str, Argument(help='A feature of the face, such as "eyes" or "nose".')],
    count: Annotated[int, Option(min=1, max=100)] = 12,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write the whole hierarchy, with these added.")
    ] = None,
    attributes: AttributesOption = None,
) -> None:
    """Propose a category's attributes with BERT's fill-mask, for you to sort and use as --attributes.

    Example: ppe train attributes lips -o attributes.json
    """
    from ppe_training import propose_attributes

    print("\n".join(propose_attributes(category, count, out=out, attributes=attributes)))
