"""Prepared pictures to unit vectors, through one filter or several."""

from collections.abc import Sequence

import numpy as np

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import LoadedFilter
from ppe_sdk.clip.text_encoder import dot_products, l2_normalise
from ppe_sdk.runtimes.engine import Engine
from ppe_sdk.runtimes.interface import Arrays

FILTERED, FILTERED_AND_PLAIN = (1,), (1, 0)


class ImageEncoder:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self._engine, self._has_passes = engine, "passes" in bundle.manifest.graphs["image"].inputs

    def embed(self, pixels: np.ndarray, filters: Sequence[LoadedFilter]) -> list[np.ndarray]:
        """Rows for each filter. All that have no gate come from one plain pass, which shares a gate's first blocks."""
        first = next((one for one in filters if one.spotter), filters[0])
        plain = [one for one in filters if self._has_passes and not one.spotter and one is not first]
        outputs = self.run(pixels, first, FILTERED_AND_PLAIN if first.spotter and plain else FILTERED)
        found = {one: dot_products(outputs["last_pass"], one.projection) for one in plain}
        found[first] = outputs["embeddings"]
        found |= {one: self.run(pixels, one)["embeddings"] for one in filters if one not in found}
        return [l2_normalise(found[one][:, : one.dimensions]) for one in filters]

    def run(self, pixels: np.ndarray, filter: LoadedFilter, passes: Sequence[int] = FILTERED) -> Arrays:
        inputs = {"passes": np.tile(np.array(passes, np.float32), (len(pixels), 1))} if self._has_passes else {}
        return self._engine.run(pixels=pixels, **inputs, projection=filter.projection, **filter.gate)
