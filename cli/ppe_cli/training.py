"""`ppe train`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import (
    AttributesOption,
    BundleOption,
    DeviceOption,
    FaceDetectorOption,
    FaceEmbedderOption,
    IdentityOption,
    ImageSetOption,
    LatentsOption,
)

ENDING = ".safetensors"
SUMMARIES = {
    "edit": """Train a style-space direction, starting from the instant one, and add it to the bundle.

    Run again, it resumes. Example: ppe train edit "purple hair"
    """,
    "mapper": """Train the paper's W+ mapper, for `ppe build --mapper`. With --entanglement 0 it is StyleCLIP's.

    Run again, it resumes. Example: ppe train mapper "grey hair"
    """,
}


def train_atlas(
    bundle: BundleOption = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=4096, help="How many faces the gradients are averaged over.")] = 48,
    components: Annotated[int, Option(min=4, max=512, help="How many directions of the embedding are mapped.")] = 112,
    images: Annotated[int, Option(min=16, max=100_000, help="How many faces are surveyed first.")] = 512,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    identity: IdentityOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Fit the atlas that lets a bundle's generator be edited by any text. Run again, it resumes.

    Example: ppe train atlas --bundle ffhq
    """
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.files import check_writable
    from ppe_sdk.hierarchy import read_hierarchy
    from ppe_sdk.trained_files import fitted_atlas_path, install_atlas
    from ppe_training.atlas.fit import Settings, fit_atlas
    from ppe_training.rig import Rig
    from ppe_training.vocabulary import default_hierarchy, read_image_set

    opened = Bundle(bundle)
    _ = opened.generator
    path = out or fitted_atlas_path(opened.manifest)
    check_writable(path)
    hierarchy = read_hierarchy(attributes) if attributes else default_hierarchy()
    given = read_image_set(image_set, opened) if image_set else None
    fit_atlas(Rig(opened, device, identity), Settings(faces, components, images), hierarchy, given, path)
    if out is None:
        install_atlas(opened, path)
    print(path if out else f"the bundle at {opened.folder} now edits by text; a copy of its atlas is {path}")


def edit_trainer(kind: str) -> Callable[..., None]:
    """The command that trains this kind: edit or mapper."""
    hidden = kind == "mapper"

    def train(
        texts: Annotated[list[str], Argument(metavar="TEXT...", help="One is trained for each.")],
        out: Annotated[Path, Option("--out", "-o", metavar="PATH", help="A folder, or a .safetensors file.")] = Path(),
        steps: Annotated[int | None, Option(min=1, max=1_000_000)] = None,
        batch: Annotated[int | None, Option(min=1, max=256, help="Faces in a step. Default: 2.")] = None,
        seed: Annotated[int, Option(min=0, max=2**31)] = 0,
        protected: Annotated[int | None, Option(min=1, help="The paper's N. Default: 10.")] = None,
        entanglement: Annotated[float | None, Option(min=0, max=1e6, help="The paper's λ_E.")] = None,
        region: Annotated[
            str | None, Option(help="What may change: hair, ears, eyes, mouth, face, skin or whole.", hidden=hidden)
        ] = None,
        colour: Annotated[
            str | None, Option(help="What the hair, eyes or skin should become: purple, #a0a0a4.", hidden=hidden)
        ] = None,
        toward: Annotated[str | None, Option(metavar="TEXT", help="A fuller description to train towards.")] = None,
        avoid: Annotated[str | None, Option(metavar="TEXT", help="A look to steer clear of.", hidden=hidden)] = None,
        settings: Annotated[
            list[str] | None, Option("--set", metavar="NAME=NUMBER", help="A setting from docs/training.md.")
        ] = None,
        install: Annotated[bool, Option(help="Add a direction to the bundle.", hidden=hidden)] = True,
        faces: Annotated[int, Option(min=0, max=10_000, help="Unseen faces to measure it on afterwards.")] = 10,
        latents: LatentsOption = None,
        attributes: AttributesOption = None,
        image_set: ImageSetOption = None,
        identity: IdentityOption = None,
        face_embedder: FaceEmbedderOption = None,
        face_detector: FaceDetectorOption = None,
        device: DeviceOption = "auto",
        bundle: BundleOption = None,
    ) -> None:
        from ppe_sdk import Editor
        from ppe_sdk.atlas import Atlas
        from ppe_sdk.bundle import ATLAS, Bundle
        from ppe_sdk.files import check_writable
        from ppe_sdk.images.writing import save_picture, unclaimed_name
        from ppe_sdk.tokenizer import Tokenizer
        from ppe_sdk.trained_files import install_direction
        from ppe_training.edits.recipe import DIRECTION, MAPPER
        from ppe_training.edits.trainer import Trainer, look_to_train
        from ppe_training.evaluation import tables
        from ppe_training.evaluation.edits import Evaluator
        from ppe_training.evaluation.face_embedder import open_face_embedder
        from ppe_training.evaluation.subjects import file_subject
        from ppe_training.latent_files import read_latents
        from ppe_training.rig import Rig
        from ppe_training.vocabulary import choose_vocabulary

        opened = Bundle(bundle)
        generator, tokenizer = opened.generator, Tokenizer.of(opened)
        paths = _output_paths([look_to_train(text) for text in texts], kind, out)
        for look, path in paths.items():
            tokenizer.encode(look)
            check_writable(path)
        if kind == "edit" and ATLAS not in opened.manifest.files:
            raise Atlas.missing(opened)
        recipe = (DIRECTION if kind == "edit" else MAPPER).with_settings(settings or [])
        recipe = recipe.changed(entanglement=entanglement, steps=steps, batch=batch, seed=seed, protected=protected)
        recipe = recipe.changed(toward=toward)
        if kind == "edit":
            recipe = recipe.changed(region=region, colour=colour, avoid=avoid)
        elif region or colour or avoid:
            raise BadParameter("--region, --colour and --avoid are for `ppe train edit`.")
        recogniser = open_face_embedder(face_embedder, face_detector)
        own_faces = read_latents(latents, generator.latent_shape) if latents else None
        vocabulary, rig = choose_vocabulary(opened, attributes, image_set), Rig(opened, device, identity)
        trainer = Trainer(opened, rig, vocabulary, own_faces)
        for look, path in paths.items():
            trainer.train(look, recipe, path)
            if kind == "edit" and install:
                install_direction(opened, path)
                print(f"{path}: in the bundle, {look!r} now uses it", flush=True)
            else:
                print(f"{path}: deploy it with `ppe build --{kind} {path}`", flush=True)
        if faces == 0:
            return

        with Editor(bundle) as editor:
            evaluator = Evaluator(editor, rig.clip, editor.sample(faces), vocabulary, recogniser or rig.recognise)
            results = {path: evaluator.measure(file_subject(editor, generator, path)) for path in paths.values()}
        print(tables.summary(list(results.values())))
        if recogniser is None:
            print(f"identity is by {rig.identity.name}, which training held still; --face-embedder is independent")
        for path, result in results.items():
            save_picture(evaluator.sheet([result]), sheet := unclaimed_name(path.with_suffix(".jpg")))
            print(f"contact sheet: {sheet}")

    train.__doc__ = SUMMARIES[kind]
    return train


def _output_paths(looks: list[str], kind: str, out: Path) -> dict[str, Path]:
    """Only the letters and digits of a text reach its file's name."""
    stems = {look: "-".join(re.findall(r"\w+", look))[:50] or "untitled" for look in looks}
    paths = {look: out if out.suffix == ENDING else out / f"{stem}.{kind}{ENDING}" for look, stem in stems.items()}
    if len(set(paths.values())) < len(paths):
        raise BadParameter("two of the texts would be written to one file: give --out a folder, or train them apart.")
    return paths


def train_encoder(
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here, and leave the bundle alone.")] = None,
    faces: Annotated[int, Option(min=2, max=1_000_000, help="How many are rendered. Each holds 77 kB.")] = 14336,
    steps: Annotated[int, Option(min=1, max=10_000_000, help="Of 32 faces each.")] = 2400,
    dimensions: Annotated[int, Option(min=1, max=1024, help="Of the space of latents.")] = 384,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the small encoder that lets a bundle's generator edit photos. Run again, it resumes.

    Example: ppe train encoder --bundle my-generator
    """
    from ppe_export.build import build_bundle
    from ppe_sdk import Editor
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.files import check_writable
    from ppe_training.encoder import trainer
    from ppe_training.encoder.store import trained_path

    opened = Bundle(bundle)
    check_writable(path := out or trained_path(opened.generator))
    with Editor(bundle) as editor:
        explained = trainer.train_encoder(
            opened, editor.render, trainer.Settings(faces, steps, dimensions), path, device
        )
    print(f"{path} explains {explained:.0%} of how unseen faces vary")
    if out is None:
        build_bundle(opened.folder, encoder=path)
    print(f"deploy it with `ppe build --encoder {path}`" if out else f"the bundle at {opened.folder} now uses it")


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
    from ppe_sdk.files import write_bytes
    from ppe_sdk.hierarchy import attributes_of, read_hierarchy
    from ppe_sdk.tokenizer import clean
    from ppe_training.attributes import propose_attributes
    from ppe_training.vocabulary import default_hierarchy

    source = attributes or (out if out and out.exists() else None)
    hierarchy = dict(read_hierarchy(source) if source else default_hierarchy())
    proposed = propose_attributes(category, count)
    print("\n".join(proposed))
    if out is not None:
        known = attributes_of(hierarchy)
        if new := [attribute for attribute in proposed if attribute not in known]:
            hierarchy[clean(category)] = [*hierarchy.get(clean(category), []), *new]
        write_bytes(out, json.dumps(hierarchy, indent=1, ensure_ascii=False).encode())
