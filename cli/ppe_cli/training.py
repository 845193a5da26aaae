"""`ppe train` and `ppe evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import BackendOption, BundleOption, ImageSetOption, PrecisionOption


def train_atlas(
    bundle: BundleOption = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=4096, help="How many faces the gradients are averaged over.")] = 96,
    components: Annotated[int, Option(min=4, max=512, help="How many directions of the embedding are mapped.")] = 128,
    images: Annotated[int, Option(min=16, max=100_000, help="Faces to generate when there is no --image-set.")] = 2048,
    image_set: ImageSetOption = None,
) -> None:
    """Fit the atlas that lets a bundle's generator be edited by any text. Run again, it resumes.

    Example: ppe train atlas --bundle ffhq
    """
    from ppe_sdk.bundle import Bundle
    from ppe_training.atlas.fit import Settings, fit_atlas
    from ppe_training.atlas.store import fitted_path, install_atlas
    from ppe_training.vocabulary import read_image_set

    opened = Bundle(bundle)
    _ = opened.generator
    path = out or fitted_path(opened.manifest)
    given = read_image_set(image_set, opened.manifest.clip.dimensions) if image_set else None
    fit_atlas(opened, Settings(faces, components, images), given, path)
    if out is None:
        install_atlas(opened, path)
    print(path if out else f"the bundle at {opened.folder} now edits by text; a copy of its atlas is {path}")


def evaluate_edits(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Default: the paper's eleven.")] = None,
    faces: Annotated[int, Option(min=1, max=10_000)] = 64,
    seed: int = 0,
    sheet: Annotated[Path, Option("--sheet", "-o", metavar="FILE", help="The contact sheet.")] = Path("edits.jpg"),
    face_embedder: Annotated[
        Path | None, Option(metavar="FILE", help="MobileFaceNet as ONNX. Without it, identity is not measured.")
    ] = None,
    face_detector: Annotated[Path | None, Option(metavar="FILE", help="YuNet as ONNX, to align faces for it.")] = None,
    image_set: ImageSetOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Measure effect, indicator, drift, identity and backdrop on generated faces, and write a contact sheet.

    Example: ppe evaluate edits "grey hair" "smiling" --faces 16
    """
    from ppe_sdk import Editor
    from ppe_sdk.atlas import Atlas
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.contact_sheet import contact_sheet
    from ppe_sdk.pictures import save_picture, write_options
    from ppe_training.evaluation import edits
    from ppe_training.evaluation.face_embedder import FaceEmbedder
    from ppe_training.vocabulary import read_image_set

    write_options(sheet)
    if face_detector and not face_embedder:
        raise BadParameter("--face-detector is of use only with --face-embedder.")
    atlas = Atlas.of(Bundle(bundle))
    images = read_image_set(image_set, atlas.images.shape[1]) if image_set else atlas.images
    recogniser = FaceEmbedder(face_embedder, face_detector) if face_embedder else None
    commands = list(dict.fromkeys(texts or edits.PAPER_COMMANDS))
    with Editor(bundle, backend, precision) as editor:
        result = edits.evaluate_edits(editor, editor.sample(faces, seed), commands, atlas.hierarchy, images, recogniser)
    print(result.table())
    save_picture(contact_sheet(result.columns, ["original", *commands]), sheet)
    print(f"contact sheet: {sheet}")
