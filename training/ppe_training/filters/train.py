"""`train_gate` and `train_projection`.

`photos` is a folder with a subfolder for each class or a labels.csv, or a table of file and label, or a list of those.
Without `out` the bundle gets the filter, and the result's path is that of a copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ppe_sdk import Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import NO_FILTER, ROBUST, Filter
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_writable, local_path, write_bytes
from ppe_sdk.installing import check_filter_name, install_filter
from ppe_training.evaluation.filter_metrics import tuple_tasks, written_on_accuracy
from ppe_training.evaluation.metric_table import MetricTable
from ppe_training.filters.dataset import SpellingDataset, spread_over_classes
from ppe_training.filters.projection import RECIPES, check_recipe, fit_projection
from ppe_training.filters.tuples import HELD_OUT_TUPLES, TRAINING_TUPLES, embed_tuples
from ppe_training.filters.typographic_gate import GateSettings, GateTrainer

Photos = PathLike | Sequence[PathLike]
NOTES_AN_EXAMPLE = 6 / 13


@dataclass(frozen=True)
class TrainedFilter:
    name: str
    path: Path
    # With the filter and without.
    held_out: MetricTable
    # For a gate: the shares of held-out photos that its spotter flags, with a note on them and without.
    spotter_recall: float | None = None
    spotter_false_alarms: float | None = None


def train_gate(
    photos: Photos,
    *,
    name: str = ROBUST,
    out: PathLike | None = None,
    examples: int = 15_600,
    notes: int | None = None,
    steps: int = 1600,
    seed: int = 0,
    words: PathLike | None = None,
    fonts: PathLike | None = None,
    device: str = "auto",
    bundle: PathLike | None = None,
) -> TrainedFilter:
    """Trains a filter such as `robust`, which hides writing from CLIP, with the spotter that `find_writing` uses.

    The spotter also learns from more `notes`: by default about half as many as there are `examples`.
    """
    opened, dataset = Bundle(bundle), SpellingDataset.read(photos, words, fonts)
    _check_destination(name, out)
    clip, training, held_out = opened.manifest.clip, dataset.part(held_out=False), dataset.part(held_out=True)
    training = replace(training, photos=spread_over_classes(training.photos, examples))
    notes = round(NOTES_AN_EXAMPLE * examples) if notes is None else notes
    trainer = GateTrainer(clip, training, GateSettings(examples, steps, seed, notes), device)
    trained = trainer.train(name, held_out)
    path = _store(opened, trained, out)
    trainer.discard_runs()
    with Embedder(bundle, NO_FILTER) as embedder:
        choices: dict[str, str | Path] = {NO_FILTER: NO_FILTER, str(out or name): path}
        rows = {row: written_on_accuracy(embedder, choice, held_out, clip) for row, choice in choices.items()}
    recall, false_alarms = trained.record["spotter_recall"], trained.record["spotter_false_alarms"]
    return TrainedFilter(name, path, MetricTable("Held-out photos", rows), recall, false_alarms)


def train_projection(
    kind: str,
    photos: Photos,
    *,
    name: str | None = None,
    out: PathLike | None = None,
    dimensions: int | None = None,
    terms: Sequence[int] | None = None,
    orthogonality: float = 0.5,
    tuples: int = TRAINING_TUPLES,
    steps: int | None = None,
    seed: int = 0,
    words: PathLike | None = None,
    fonts: PathLike | None = None,
    bundle: PathLike | None = None,
) -> TrainedFilter:
    """Trains one of the spelling paper's projections: forget-to-spell or learn-to-spell. `terms` number its losses."""
    if kind not in RECIPES:
        raise InputError(f"the kind is {' or '.join(RECIPES)}, not {kind!r}")
    opened, usual, name = Bundle(bundle), RECIPES[kind], name or kind
    _check_destination(name, out)
    recipe = replace(
        usual,
        dimensions=dimensions or usual.dimensions,
        terms=usual.terms if terms is None else tuple(sorted(set(terms))),
        orthogonality=orthogonality,
        steps=steps or usual.steps,
        seed=seed,
    )
    clip = opened.manifest.clip
    check_recipe(recipe, clip.dimensions)
    dataset = SpellingDataset.read(photos, words, fonts)
    with Embedder(bundle, NO_FILTER) as embedder:
        training = embed_tuples(embedder, clip, dataset.part(held_out=False), tuples)
        held_out = embed_tuples(embedder, clip, dataset.part(held_out=True), min(tuples, HELD_OUT_TUPLES))
    trained = fit_projection(training, recipe, name)
    path = _store(opened, trained, out)
    rows = {NO_FILTER: tuple_tasks(held_out, None), name: tuple_tasks(held_out, trained.arrays["projection"])}
    return TrainedFilter(name, path, MetricTable("Held out", rows))


def _check_destination(name: str, out: PathLike | None) -> None:
    if out is not None:
        check_writable(local_path(out))
    check_filter_name(name)


def _store(bundle: Bundle, trained: Filter, out: PathLike | None) -> Path:
    if out is None:
        return install_filter(bundle, trained)
    write_bytes(path := local_path(out), trained.encode(bundle.manifest.clip))
    return path
