"""`ppe train all`, `ppe train edit` and `ppe train mapper`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from ppe_cli.options import (
    AttributesOption,
    BundleOption,
    DeviceOption,
    FaceDetectorOption,
    FaceEmbedderOption,
    IdentityOption,
    ImageSetOption,
    LatentsOption,
    SeedOption,
)

if TYPE_CHECKING:
    from ppe_training.edits.recipe import Recipe
    from ppe_training.edits.train import EditTrainingResult

TextsArgument = Annotated[list[str], Argument(metavar="TEXT...", help="One is trained for each.")]
OutOption = Annotated[Path, Option("--out", "-o", metavar="PATH", help="A folder, or a .safetensors file.")]
StepsOption = Annotated[int | None, Option(min=1, max=1_000_000)]
BatchOption = Annotated[int | None, Option(min=1, max=256, help="Faces in a step. Default: 2.")]
ProtectedOption = Annotated[int | None, Option(min=1, help="The paper's N. Default: 10.")]
EntanglementOption = Annotated[float | None, Option(min=0, max=1e6, help="The paper's λ_E.")]
TowardOption = Annotated[str | None, Option(metavar="TEXT", help="A fuller description to train towards.")]
SettingsOption = Annotated[
    list[str] | None, Option("--set", metavar="NAME=NUMBER", help="A setting from docs/training.md.")
]
FacesOption = Annotated[int, Option(min=0, max=10_000, help="Unseen faces to measure it on afterwards.")]
# The parameters of the two commands that change the recipe. The others are `train_edits`'s own.
RECIPE_OPTIONS = ("steps", "batch", "seed", "protected", "entanglement", "toward", "region", "colour", "avoid")


def train_all(
    only: Annotated[list[str] | None, Argument(metavar="[TEXT...]", help="Only these of them.")] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Write the edits here, and not to the bundle.")
    ] = None,
    steps: StepsOption = None,
    identity: IdentityOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Give a bundle's generator an atlas and all the edits that ship for mobile. Run again, it resumes.

    Example: ppe train all --bundle ffhq
    """
    from ppe_training import train_standard_edits

    def show(step: str) -> None:
        print(f"training {step}", flush=True)

    made = train_standard_edits(
        only or (), out=out, steps=steps, identity=identity, device=device, bundle=bundle, progress=show
    )
    print(f"{len(made)} new, in {made[0].parent}" if made else "no edit was missing")


def train_direction(
    context: Context,
    texts: TextsArgument,
    out: OutOption = Path(),
    steps: StepsOption = None,
    batch: BatchOption = None,
    seed: SeedOption = 0,
    protected: ProtectedOption = None,
    entanglement: EntanglementOption = None,
    toward: TowardOption = None,
    region: Annotated[str | None, Option(help="What may change: hair, ears, eyes, mouth, face, skin or whole.")] = None,
    colour: Annotated[str | None, Option(help="What the hair, eyes or skin should become: purple, #a0a0a4.")] = None,
    avoid: Annotated[str | None, Option(metavar="TEXT", help="An attribute to steer clear of.")] = None,
    install: Annotated[bool, Option(help="Add it to the bundle.")] = True,
    settings: SettingsOption = None,
    faces: FacesOption = 10,
    latents: LatentsOption = None,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    identity: IdentityOption = None,
    face_embedder: FaceEmbedderOption = None,
    face_detector: FaceDetectorOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train a style-space direction, starting from the instant one, and add it to the bundle.

    Run again, it resumes. Example: ppe train edit "purple hair"
    """
    from ppe_training import DIRECTION

    _train(DIRECTION, dict(context.params))


def train_mapper(
    context: Context,
    texts: TextsArgument,
    out: OutOption = Path(),
    steps: StepsOption = None,
    batch: BatchOption = None,
    seed: SeedOption = 0,
    protected: ProtectedOption = None,
    entanglement: EntanglementOption = None,
    toward: TowardOption = None,
    settings: SettingsOption = None,
    faces: FacesOption = 10,
    latents: LatentsOption = None,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    identity: IdentityOption = None,
    face_embedder: FaceEmbedderOption = None,
    face_detector: FaceDetectorOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
) -> None:
    """Train the paper's W+ mapper, for `ppe build --mapper`. With --entanglement 0 it is StyleCLIP's.

    Run again, it resumes. Example: ppe train mapper "grey hair"
    """
    from ppe_training import MAPPER

    _train(MAPPER, dict(context.params))


def _train(recipe: "Recipe", options: dict[str, Any]) -> None:
    from ppe_training import train_edits
    from ppe_training.edits.trainer import attribute_to_train
    from ppe_training.evaluation import edit_tables

    def show(edit: "EditTrainingResult") -> None:
        deploy = f"deploy it with `ppe build --{'mapper' if recipe.kind == 'mapper' else 'edit'} {edit.path}`"
        print(f"{edit.path}: {f'in the bundle, {edit.text!r} now uses it' if edit.installed else deploy}", flush=True)

    changes = {name: options.pop(name, None) for name in RECIPE_OPTIONS}
    recipe = recipe.with_settings(options.pop("settings") or []).changed(**changes)
    for text in options["texts"]:
        print(f"{attribute_to_train(text)}: a new {recipe.kind}", flush=True)
    trained = train_edits(recipe=recipe, on_trained=show, **options)
    if results := [edit.result for edit in trained if edit.result]:
        print(edit_tables.summary(results))
        if options["face_embedder"] is None:
            network = trained[0].identity_network
            print(f"identity is by {network}, which training held still; --face-embedder is independent")
        print("\n".join(f"contact sheet: {edit.sheet}" for edit in trained))
