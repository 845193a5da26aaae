"""`ppe edit`, `ppe demo` and `ppe predict`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import BackendOption, BundleOption, PrecisionOption

DEMO_TEXTS = ["grey hair", "with glasses", "smiling", "curly hair", "with lipstick", "older"]


def edit(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="What to change. Several texts are stacked.")],
    seed: Annotated[int, Option(help="Which generated face to edit.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .png, .jpg, .webp or .tif file.")],
    strength: Annotated[
        list[float] | None, Option(help="Once for all texts, or once for each. Negative reverses. Default: 1.")
    ] = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Edit a generated face by text.

    Example: ppe edit --seed 3 "grey hair" -o out.png
    """
    from ppe_sdk import Editor
    from ppe_sdk.pictures import write_options

    write_options(out)
    strengths = strength or [1.0]
    if len(strengths) not in (1, len(texts)):
        raise BadParameter(f"give --strength once, or once for each of the {len(texts)} texts.")
    edits = dict.fromkeys(texts, 0.0)
    for i, text in enumerate(texts):
        edits[text] += strengths[i % len(strengths)]
    with Editor(bundle, backend, precision) as editor:
        result = editor.edit(editor.sample(1, seed)[0], edits)
    result.save(out)
    print(f"{out}\nheld still: {', '.join(result.protected)}")


def demo(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="A column for each.")] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE")] = Path("demo.jpg"),
    faces: Annotated[int, Option(min=1, max=16, help="A row for each.")] = 3,
    seed: int = 0,
    size: Annotated[int | None, Option(min=64, max=1024, help="Of each face. Default: the generator's own.")] = None,
    bundle: BundleOption = None,
) -> None:
    """Write a contact sheet of generated faces, each edited by each text.

    Example: ppe demo "a full beard" "no glasses" -o sheet.jpg
    """
    from ppe_sdk import Editor
    from ppe_sdk.contact_sheet import contact_sheet, thumbnail
    from ppe_sdk.pictures import save_picture, write_options

    write_options(out)
    texts = texts or DEMO_TEXTS
    with Editor(bundle) as editor:
        latents = editor.sample(faces, seed)
        columns = [list(editor.render(latents))]
        columns += [[result.image for result in editor.edit_batch(latents, text)] for text in texts]
    if size is not None:
        columns = [[thumbnail(picture, size) for picture in column] for column in columns]
    save_picture(contact_sheet(columns, ["original", *texts]), out)
    print(out)


def predict(
    text: str, bundle: BundleOption = None, backend: BackendOption = "auto", precision: PrecisionOption = "auto"
) -> None:
    """List the attributes that an edit would drag along, and that are therefore held still.

    Example: ppe predict "grey hair"
    """
    from ppe_sdk.atlas import Atlas
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.engine import open_engine
    from ppe_sdk.instant import InstantEdits
    from ppe_sdk.text_encoder import TextEncoder

    opened = Bundle(bundle)
    atlas = Atlas.of(opened)
    with closing(open_engine(opened.graph("text"), backend, precision)) as engine:
        directions = InstantEdits(atlas, TextEncoder(opened, engine)).directions(text)
    for direction in directions:
        print(f"{direction.reading} (category: {direction.category or 'none'})")
        for rank, attribute in enumerate(direction.protected, 1):
            print(f"{rank:3}. {attribute}")
