"""`ppe edit`, `ppe demo` and `ppe predict`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import (
    AttributesOption,
    BackendOption,
    BundleOption,
    ImageSetOption,
    InstantOption,
    LatentsOption,
    PrecisionOption,
)

DEMO_TEXTS = ["grey hair", "with glasses", "smiling", "curly hair", "with lipstick", "older"]


def edit(
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="What to change. Several texts are stacked.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .png, .jpg, .webp or .tif file.")],
    seed: Annotated[int | None, Option(help="Which generated face to edit.")] = None,
    latents: LatentsOption = None,
    row: Annotated[int | None, Option(min=0, help="Which of the --latents, from 0, if there are several.")] = None,
    strength: Annotated[
        list[float] | None, Option(help="Once for all texts, or once for each. Negative reverses. Default: 1.")
    ] = None,
    instant: InstantOption = False,
    attributes: AttributesOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Edit a generated face, or a latent from a file, by text.

    Example: ppe edit --seed 3 "grey hair" -o out.png
    """
    from ppe_sdk import Editor
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.saving import check_picture_path
    from ppe_training.latent_files import read_latents

    check_picture_path(out)
    if (seed is None) == (latents is None) or (row is not None and latents is None):
        raise BadParameter("name the face with either --seed, or --latents and perhaps --row.")
    strengths = strength or [1.0]
    if len(strengths) not in (1, len(texts)):
        raise BadParameter(f"give --strength once, or once for each of the {len(texts)} texts.")
    edits = dict.fromkeys(texts, 0.0)
    for i, text in enumerate(texts):
        edits[text] += strengths[i % len(strengths)]
    faces = read_latents(latents, Bundle(bundle).generator) if latents else None
    if faces is not None and (len(faces) > 1 if row is None else row >= len(faces)):
        raise BadParameter(f"{latents} holds {len(faces)} latents: choose one with --row 0 to {len(faces) - 1}.")
    with Editor(bundle, backend, precision, attributes=attributes) as editor:
        face = editor.sample(1, seed or 0)[0] if faces is None else faces[row or 0]
        result = editor.edit(face, edits, instant=instant)
    result.save(out)
    print(out)
    for step in result.steps:
        print(f"{step.text}: {step.kind}, at strength {step.strength:g}")
    print(f"held still: {', '.join(result.protected) or 'nothing'}")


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
    from ppe_sdk.saving import check_picture_path, save_picture

    check_picture_path(out)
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
    text: str,
    count: Annotated[int, Option(min=1, help="The paper's N.")] = 10,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """List the attributes that an edit would drag along, and that are therefore held still.

    Example: ppe predict "grey hair"
    """
    from ppe_sdk.aims import Aimer
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.engine import open_engine
    from ppe_sdk.text_encoder import TextEncoder
    from ppe_sdk.wording import read_clauses
    from ppe_training.vocabulary import choose_vocabulary

    opened = Bundle(bundle)
    looks = [clause.look for clause in read_clauses(text)]
    vocabulary = choose_vocabulary(opened, attributes, image_set)
    with closing(open_engine(opened.graph("text"), backend, precision)) as engine:
        texts = TextEncoder(opened, engine)
        texts.tokenizer.encode(text)
        prediction = Aimer(texts.embed, vocabulary.hierarchy, vocabulary.images).aims(looks, count)[0].prediction
    print(f"{', '.join(looks)} (category: {', '.join(prediction.categories) or 'none'})")
    for rank, attribute in enumerate(prediction.names, 1):
        print(f"{rank:3}. {attribute}")
