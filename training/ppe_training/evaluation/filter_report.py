"""The tables and plots of `ppe evaluate filters`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ppe_sdk import Embedder
from ppe_sdk.bundle import Bundle
from ppe_sdk.filters import FORGET, LEARN, NONE, load_filter
from ppe_sdk.images.writing import save_picture, unclaimed_name
from ppe_training.evaluation import filters as measures
from ppe_training.evaluation.ablations import Ablations
from ppe_training.evaluation.filters import Choice, Figures, markdown
from ppe_training.evaluation.plots import dimension_plot, similarity_plot
from ppe_training.spelling.sources import Sources
from ppe_training.spelling.tuples import embed_tuples

COMPREHENDED_PHOTOS = 1000


class FilterReport:
    def __init__(self, bundle: Bundle, embedder: Embedder, choices: Sequence[Choice], plots: Path) -> None:
        self._clip, self._embedder, self._plots = bundle.manifest.clip, embedder, plots
        self._choices = {Path(choice).name: choice for choice in choices}
        loaded = {name: load_filter(bundle, choice) for name, choice in self._choices.items()}
        self._projections: dict[str, np.ndarray | None] = {"CLIP": None}
        self._projections |= {name: one.projection for name, one in loaded.items() if not one.spotter and name != NONE}

    def robustness(self, attacks: Sequence[Path], clean: Sequence[Path]) -> str:
        table: dict[str, Figures] = {name: {} for name in self._choices}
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
        return markdown("Filter", table)

    def spelling(self, sources: Sources, training: int, held_out: int, steps: int | None) -> Iterator[str]:
        """With `training` tuples, the ablations too."""
        embedder, clip = self._embedder, self._clip
        photos = sources.photos[:: -(-len(sources.photos) // COMPREHENDED_PHOTOS)]
        yield markdown("Table 1: a class as", measures.comprehension(embedder, photos, clip.image_size))
        unseen = embed_tuples(embedder, clip, sources.part(held_out=True), held_out)
        yield markdown("Table 2", measures.word_retrieval(unseen))
        yield markdown(
            "Filter", {name: measures.tuple_tasks(unseen, matrix) for name, matrix in self._projections.items()}
        )
        if training:
            ablations = Ablations(embed_tuples(embedder, clip, sources.part(held_out=False), training), unseen, steps)
            yield markdown(f"Table 3: {LEARN}", ablations.losses(LEARN))
            yield markdown(f"Table 4: {FORGET}", ablations.losses(FORGET))
            plain = measures.tuple_tasks(unseen, None)["xt→yt fake"]
            save_picture(dimension_plot(ablations.dimensions(), plain), unclaimed_name(self._plots / "dimensions.png"))
            self._projections |= ablations.readers()

    def reading(self, folder: Path) -> str:
        return markdown(
            f"Table 5: {folder.name}",
            measures.reading(self._embedder, folder, self._clip.image_size, self._projections),
        )
