"""`train_standard_edits`: all that a generator needs to be edited as `mobile` is."""

import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import ATLAS
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.catalogue import EditCatalogue
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.errors import InputError, ModelError
from ppe_sdk.files import PathLike, check_writable, home, local_path, optional_path
from ppe_sdk.installing import install_direction
from ppe_training.atlas.train import train_atlas
from ppe_training.attribute_vocabulary import choose_vocabulary
from ppe_training.edits.recipe import DIRECTION, Recipe
from ppe_training.edits.train import output_paths
from ppe_training.edits.trainer import EditTrainer
from ppe_training.frozen_models import FrozenModels


def standard_recipes() -> dict[str, Recipe]:
    settings = tomllib.loads((resources.files("ppe_training") / "data" / "edits.toml").read_text("utf-8"))
    return {text: DIRECTION.changed(**own, is_standard=True) for text, own in settings.items()}


def train_standard_edits(
    only: Sequence[str] = (),
    *,
    out: PathLike | None = None,
    steps: int | None = None,
    identity: PathLike | None = None,
    device: str = "auto",
    bundle: PathLike | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> list[Path]:
    """Gives the bundle an atlas and each standard edit, or `only` some, if it lacks them. Returns the new files.

    With `out`, they are all written to that folder, unless they are there already, and the bundle gets no edit.
    """
    opened, recipes = Bundle(bundle), standard_recipes()
    generator, known = opened.generator, {canonical_name(text): text for text in recipes}
    if unknown := [text for text in only if canonical_name(text) not in known]:
        raise InputError(f"{unknown[0]!r} is not a standard edit: choose from {', '.join(recipes)}")
    texts = list(dict.fromkeys(known[canonical_name(text)] for text in only)) or list(recipes)
    folder, had = local_path(out or home() / "edits" / generator.id[:16]), EditCatalogue(opened)
    paths = dict(zip(texts, output_paths(texts, "edit", folder).values(), strict=True))
    paths = {text: path for text, path in paths.items() if not (_is_for(path, generator.id) if out else had.find(text))}
    for path in paths.values():
        check_writable(path)
    if ATLAS not in opened.manifest.files:
        progress("the atlas")
        train_atlas(identity=identity, device=device, bundle=bundle)
        opened = Bundle(bundle)
    if not paths:
        return []
    models = FrozenModels(opened, device, optional_path(identity))
    trainer = EditTrainer(opened, models, choose_vocabulary(opened, None, None))
    for number, (text, path) in enumerate(paths.items(), 1):
        progress(f"{text} ({number} of {len(paths)})")
        trainer.train(text, recipes[text].changed(steps=steps), path)
        if out is None:
            install_direction(opened, path)
    return list(paths.values())


def _is_for(path: Path, generator_id: str) -> bool:
    with suppress(ModelError):
        return arrayfile.read(path, "direction")[1]["generator"]["id"] == generator_id
    return False
