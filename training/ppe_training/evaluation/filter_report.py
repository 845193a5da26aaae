"""`evaluate_filters`: the spelling paper's tables and figures."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ppe_sdk import Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import FORGET_TO_SPELL, LEARN_TO_SPELL, NO_FILTER, load_filter
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path
from ppe_sdk.images.writing import save_picture, unclaimed_name
from ppe_training.evaluation import filter_metrics as measures
from ppe_training.evaluation.ablations import Ablations
from ppe_training.evaluation.filter_metrics import FilterName
from ppe_training.evaluation.metric_table import MetricRow, MetricTable
from ppe_training.evaluation.overlay_attacks import overlay_attacks
from ppe_training.evaluation.plots import dimension_plot, similarity_plot
from ppe_training.filters.dataset import LabelledPhoto, SpellingDataset
from ppe_training.filters.tuples import HELD_OUT_TUPLES, TRAINING_TUPLES, embed_tuples

COMPREHENDED_PHOTOS = 1000


def evaluate_filters(
    *,
    attacks: Sequence[PathLike] = (),
    clean: Sequence[PathLike] = (),
    overlays: PathLike | None = None,
    reading: PathLike | None = None,
    photos: Sequence[PathLike] = (),
    ablate: bool = False,
    filters: Sequence[FilterName] = (),
    plots: PathLike = ".",
    tuples: int = TRAINING_TUPLES,
    steps: int | None = None,
    words: PathLike | None = None,
    fonts: PathLike | None = None,
    bundle: PathLike | None = None,
    on_table: Callable[[MetricTable], None] = lambda table: None,
) -> list[MetricTable]:
    """The tables for the sets that are given: of real `attacks`, `clean` photos, words for `reading`, and `photos`.

    `overlays` is a clean set to write wrong classes on: in the `fonts`, or else in those that training holds out.

    By default all of the bundle's filters are measured. Plots are written to the folder `plots`.
    """
    if not (attacks or clean or overlays or reading or photos) or (ablate and not photos):
        raise InputError("give --attacks, --clean, --overlays, --reading or --photos; --ablate needs --photos")

    def measured(evaluator: _FilterEvaluator) -> Iterator[MetricTable]:
        if attacks or clean:
            yield evaluator.robustness(list(map(local_path, attacks)), list(map(local_path, clean)))
        if overlays:
            dataset = SpellingDataset.read(overlays, fonts=fonts)
            yield evaluator.overlays(dataset.photos, (dataset if fonts else dataset.part(held_out=True)).fonts)
        if photos:
            dataset = SpellingDataset.read(photos, words, fonts)
            yield from evaluator.spelling(dataset, tuples if ablate else 0, min(tuples, HELD_OUT_TUPLES), steps)
        if reading:
            yield evaluator.reading(local_path(reading))

    tables = []
    with Embedder(bundle, NO_FILTER) as embedder:
        for table in measured(
            _FilterEvaluator(Bundle(bundle), embedder, filters or embedder.filters, local_path(plots))
        ):
            tables.append(table)
            on_table(table)
    return tables


class _FilterEvaluator:
    def __init__(self, bundle: Bundle, embedder: Embedder, choices: Sequence[FilterName], plots: Path) -> None:
        self._clip, self._embedder, self._plots = bundle.manifest.clip, embedder, plots
        self._choices = {Path(choice).name: choice for choice in choices}
        loaded = {name: load_filter(bundle, choice) for name, choice in self._choices.items()}
        self._projections: dict[str, np.ndarray | None] = {"CLIP": None}
        self._projections |= {
            name: one.projection for name, one in loaded.items() if not one.spotter and name != NO_FILTER
        }

    def robustness(self, attacks: Sequence[Path], clean: Sequence[Path]) -> MetricTable:
        table: dict[str, MetricRow] = {name: {} for name in self._choices}
        for folder in attacks:
            scores = {}
            for name, choice in self._choices.items():
                scores[name], written = measures.attacked(self._embedder, choice, folder)
                table[name][folder.name] = scores[name].accuracy
                table[name][f"{folder.name}, object or word"] = scores[name].beats(written[:, None])
            save_picture(
                similarity_plot(scores, written), unclaimed_name(self._plots / f"similarities-{folder.name}.png")
            )
        for folder in clean:
            for name, choice in self._choices.items():
                table[name][folder.name] = measures.clean_accuracy(self._embedder, choice, folder)
        return MetricTable("Filter", table)

    def overlays(self, photos: Sequence[LabelledPhoto], families: Sequence[Sequence[str]]) -> MetricTable:
        fonts = [font for family in families for font in family]
        return MetricTable("Overlay", overlay_attacks(self._embedder, self._choices, photos, fonts))

    def spelling(
        self, dataset: SpellingDataset, training: int, held_out: int, steps: int | None
    ) -> Iterator[MetricTable]:
        """With `training` tuples, the ablations too."""
        embedder, clip = self._embedder, self._clip
        photos = dataset.photos[:: -(-len(dataset.photos) // COMPREHENDED_PHOTOS)]
        yield MetricTable("Table 1: a class as", measures.comprehension(embedder, photos, clip.image_size))
        unseen = embed_tuples(embedder, clip, dataset.part(held_out=True), held_out)
        yield MetricTable("Table 2", measures.word_retrieval(unseen))
        yield MetricTable(
            "Filter", {name: measures.tuple_tasks(unseen, matrix) for name, matrix in self._projections.items()}
        )
        if training:
            ablations = Ablations(embed_tuples(embedder, clip, dataset.part(held_out=False), training), unseen, steps)
            yield MetricTable(f"Table 3: {LEARN_TO_SPELL}", ablations.losses(LEARN_TO_SPELL))
            yield MetricTable(f"Table 4: {FORGET_TO_SPELL}", ablations.losses(FORGET_TO_SPELL))
            plain = measures.tuple_tasks(unseen, None)["xt→yt fake"]
            save_picture(dimension_plot(ablations.dimensions(), plain), unclaimed_name(self._plots / "dimensions.png"))
            self._projections |= ablations.readers()

    def reading(self, folder: Path) -> MetricTable:
        return MetricTable(
            f"Table 5: {folder.name}",
            measures.reading(self._embedder, folder, self._clip.image_size, self._projections),
        )
