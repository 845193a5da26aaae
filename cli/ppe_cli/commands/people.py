"""`ppe faces` and `ppe parse`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ppe_cli.options import AlignedOption, BackendOption, BundleOption, FaceOption, PrecisionOption, ServerOption


def faces(
    picture: Path,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """List a photo's faces as CSV, with the numbers that --face takes and their boxes in pixels.

    Example: ppe faces group.jpg
    """
    from ppe_sdk.connection import Connection

    with Connection(bundle, backend, precision, server).editor() as editor:
        found = editor.faces(picture)
    print("face,left,top,right,bottom,score")
    for number, face in enumerate(found):
        print(number, *face.box, f"{face.score:.2f}", sep=",")


def parse(
    picture: Path,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A palette PNG of the parts' numbers.")],
    face: FaceOption = None,
    aligned: AlignedOption = False,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Write which part of a person each pixel shows: hair, skin, lips and so on.

    Example: ppe parse me.jpg -o parts.png
    """
    from ppe_cli.edit_arguments import face_choice
    from ppe_sdk import Part
    from ppe_sdk.connection import Connection
    from ppe_sdk.editing.masks import check_mask_path, write_parts
    from ppe_sdk.jobs.editing import picture_or_face

    check_mask_path(out, [picture])
    with Connection(bundle, backend, precision, server).editor() as editor:
        parts = editor.parse(picture_or_face(picture), face=face_choice(face), aligned=aligned)
    write_parts(parts, out)
    print(out)
    print(", ".join(f"{part.value} {part.name.lower().replace('_', ' ')}" for part in Part if (parts == part).any()))
