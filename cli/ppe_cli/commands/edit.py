"""`ppe edit`, `ppe invert`, `ppe demo` and `ppe predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ppe_cli.options import (
    AlignedOption,
    AttributesOption,
    BackendOption,
    BundleOption,
    FaceOption,
    ImageSetOption,
    InstantOption,
    LatentsOption,
    PrecisionOption,
    RayOption,
    RestartOption,
    ServerOption,
    WorkersOption,
)


def edit(
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE|DIR", help="A .jpg, .png, .webp, .tif or .avif file, or a folder.")
    ],
    arguments: Annotated[
        list[str] | None,
        Argument(metavar="[PICTURES]... TEXT...", help="Files, folders or patterns, then what to change. Texts stack."),
    ] = None,
    text: Annotated[
        list[str] | None, Option("--text", "-t", help="Once for each edit. Every argument is then an input.")
    ] = None,
    strength: Annotated[
        list[float] | None, Option(help="Once for all texts, or once for each. Negative reverses. Default: 1.")
    ] = None,
    face: FaceOption = None,
    aligned: AlignedOption = False,
    plain: Annotated[bool, Option("--plain", help="Write the generator's own picture, not the photo.")] = False,
    like: Annotated[
        Path | None, Option(metavar="PICTURE", help='Where a text such as "hair colour" takes its colour from.')
    ] = None,
    mask: Annotated[Path | None, Option(metavar="PICTURE", help="Nothing changes where this is black.")] = None,
    save_mask: Annotated[Path | None, Option(metavar="FILE", help="Write where the picture changed, as a PNG.")] = None,
    size: Annotated[int | None, Option(help="Write a quick preview with this longer side.")] = None,
    seed: Annotated[int | None, Option(help="Edit this generated face instead of a picture.")] = None,
    latents: LatentsOption = None,
    row: Annotated[int | None, Option(min=0, help="Which of the --latents, from 0, if there are several.")] = None,
    instant: InstantOption = False,
    attributes: AttributesOption = None,
    restart: RestartOption = False,
    ray: RayOption = None,
    workers: WorkersOption = None,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Edit photos or a generated face by text. Run again on a folder, it skips what is finished.

    Example: ppe edit me.jpg "grey hair" -o out.jpg
    """
    from functools import cache

    from ppe_cli import edit_arguments
    from ppe_cli.reporting import print_steps, report, run_options
    from ppe_sdk import jobs
    from ppe_sdk.editing.masks import check_mask_path, write_mask
    from ppe_sdk.files import check_apart, local_path
    from ppe_sdk.images.writing import check_picture_path
    from ppe_sdk.jobs.editing import picture_or_face

    connection, arguments, out = jobs.Connection(bundle, backend, precision, server), arguments or [], local_path(out)
    if seed is not None or latents is not None:
        inputs, texts = list(filter(edit_arguments.names_a_picture, arguments)), [*arguments, *(text or [])]
    else:
        inputs, texts = (
            (arguments, text) if text else edit_arguments.split(arguments, out, cache(connection.trained_edits))
        )
    if sum([bool(inputs), seed is not None, latents is not None]) != 1 or (row is not None and latents is None):
        raise BadParameter("name the face with one of: pictures, --seed, or --latents and perhaps --row.")
    edits = edit_arguments.stacked(texts, strength)
    choices: dict = {"instant": instant, "face": edit_arguments.face_choice(face), "aligned": aligned, "plain": plain}
    choices |= {"like": like, "mask": mask, "size": size}
    if edit_arguments.is_batch(inputs, out):
        if save_mask:
            raise BadParameter("--save-mask is for one picture, written to a file.")
        options = run_options(restart, ray, workers)
        return report(
            jobs.edit_pictures(
                inputs, edits, out, attributes=attributes, connection=connection, options=options, **choices
            )
        )
    check_picture_path(out)
    given = [*map(Path, inputs), *filter(None, (like, mask))]
    for path in given:
        check_apart(path, out)
    if save_mask:
        check_mask_path(save_mask, [*given, out])
    source: Any = picture_or_face(local_path(inputs[0])) if inputs else None
    with connection.editor(attributes) as editor:
        if source is None:
            source = editor.sample(1, seed or 0)[0]
            source = edit_arguments.latent_row(latents, row, source.shape) if latents else source
        print_steps(editor.plan(edits, instant=instant, plain=plain or not inputs, like=like))
        result = editor.edit(source, edits, **choices)
    result.save(out)
    if save_mask:
        write_mask(result.mask, save_mask)
    print(out)
    return print(f"held still: {', '.join(result.protected) or 'nothing'}")


def invert(
    picture: Path,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .face file, which `ppe edit` takes.")],
    face: FaceOption = None,
    aligned: AlignedOption = False,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Find a photo's face and its latent once, for many edits.

    Example: ppe invert me.jpg -o me.face
    """
    from ppe_cli.edit_arguments import face_choice
    from ppe_sdk.connection import Connection
    from ppe_sdk.editing.photos.face import FACE_ENDING
    from ppe_sdk.files import check_apart

    if out.suffix.lower() != FACE_ENDING:
        raise BadParameter(f"--out must end in {FACE_ENDING}.")
    check_apart(picture, out)
    with Connection(bundle, backend, precision, server).editor() as editor:
        editor.invert(picture, face=face_choice(face), aligned=aligned).save(out)
    print(out)


def demo(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="A column for each.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Default: demo.jpg.")] = None,
    faces: Annotated[int, Option(min=1, max=16, help="A row for each.")] = 3,
    seed: int = 0,
    size: Annotated[int | None, Option(min=64, max=1024, help="Of each face. Default: the generator's own.")] = None,
    bundle: BundleOption = None,
) -> None:
    """Write a contact sheet of generated faces, each edited by each text.

    Example: ppe demo "a full beard" "no glasses" -o sheet.jpg
    """
    from ppe_cli.reporting import print_steps
    from ppe_sdk import Editor
    from ppe_sdk.editing.demo import DEMO_TEXTS, demo_sheet
    from ppe_sdk.images.writing import check_picture_path, save_picture, unclaimed_name

    check_picture_path(out := out or unclaimed_name(Path("demo.jpg")))
    with Editor(bundle) as editor:
        for text in texts or DEMO_TEXTS:
            print_steps(editor.plan(text, plain=True))
        save_picture(demo_sheet(editor, texts or DEMO_TEXTS, faces, seed, size), out)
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
    from ppe_training import predict_entanglements

    targets = predict_entanglements(
        text, count, attributes=attributes, image_set=image_set, bundle=bundle, backend=backend, precision=precision
    )
    prediction = targets[0].prediction
    print(
        f"{', '.join(target.attribute for target in targets)} (category: {', '.join(prediction.categories) or 'none'})"
    )
    for rank, attribute in enumerate(prediction.names, 1):
        print(f"{rank:3}. {attribute}")
