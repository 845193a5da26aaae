"""Editing faces by text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import ATLAS, Bundle
from ppe_sdk.engine_owner import EngineOwner
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike
from ppe_sdk.instant import Direction, InstantEdits
from ppe_sdk.latents import as_latents, draw_noise
from ppe_sdk.pictures import save_picture
from ppe_sdk.text_encoder import TextEncoder

# One text, or several with a strength for each.
Edits = str | Mapping[str, float]

MAX_STRENGTH = 10.0
MAX_STACKED = 32


@dataclass(frozen=True, eq=False)
class Edit:
    image: np.ndarray = field(repr=False)
    """uint8 RGB [H,W,3]."""
    protected: tuple[str, ...]
    """The attributes that were held still: ten for one text, their union for several."""

    def save(self, path: PathLike) -> None:
        """Write the picture whole or not at all, in the format that the name's ending gives."""
        save_picture(self.image, path)


class Editor(EngineOwner):
    """Safe to call from several threads."""

    def __init__(self, bundle: PathLike | None = None, backend: str = "auto", precision: str = "auto") -> None:
        self._bundle = Bundle(bundle)
        self._generator = self._bundle.generator
        self._latent_shape = (self._generator.latent_rows, self._generator.latent_width)
        has_atlas = ATLAS in self._bundle.manifest.files
        super().__init__(self._bundle, ["sample", "edit", "text"] if has_atlas else ["sample", "edit"], backend, precision)
        self._instant = None
        if has_atlas:
            self._instant = InstantEdits(Atlas.of(self._bundle), TextEncoder(self._bundle, self._engines["text"]))

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """Random faces as float32 latents [count, rows, width], at truncation 0.7. Row i does not depend on `count`."""
        noise = draw_noise(count, self._generator.noise_width, seed)
        if count == 0:
            return np.empty((0, *self._latent_shape), np.float32)
        return self._engines["sample"].run(noise=noise)["w"][:, None].repeat(self._latent_shape[0], axis=1)

    def render(self, latents: np.ndarray) -> np.ndarray:
        """Latents [N, rows, width] to uint8 RGB [N,H,W,3]."""
        latents = as_latents(latents, self._latent_shape, batch=True)
        if len(latents) == 0:
            return np.empty((0, self._generator.resolution, self._generator.resolution, 3), np.uint8)
        offsets = np.broadcast_to(np.float32(0), (len(latents), self._generator.style_width))
        return self._engines["edit"].run(latents=latents, offsets=offsets)["pixels"]

    def edit(self, source: np.ndarray, edits: Edits, strength: float = 1.0) -> Edit:
        """Edit one latent [rows, width]. `strength` scales all the edits, and a negative one reverses them."""
        return self.edit_batch(as_latents(source, self._latent_shape, batch=False), [edits], strength)[0]

    def edit_batch(
        self, latents: np.ndarray, edits: Edits | Sequence[Edits], strength: float | Sequence[float] = 1.0
    ) -> list[Edit]:
        """Edit latents [N, rows, width]. `edits` and `strength` are each one for all rows, or a list of one a row."""
        latents = as_latents(latents, self._latent_shape, batch=True)
        pairs = zip(_per_row(edits, len(latents), "edits"), _per_row(strength, len(latents), "strengths"), strict=True)
        # Every row is worked out before any is rendered, so a bad one fails at once.
        plans = [self._plan(row_edits, row_strength) for row_edits, row_strength in pairs]
        engine = self._engines["edit"]
        results = []
        for start in range(0, len(latents), engine.max_batch):
            rows = slice(start, start + engine.max_batch)
            offsets = np.zeros((len(plans[rows]), self._generator.style_width), np.float32)
            for offset, plan in zip(offsets, plans[rows], strict=True):
                for direction, amount in plan:
                    offset[direction.channels] += amount * direction.offsets
            images = engine.run(latents=latents[rows], offsets=offsets)["pixels"]
            for image, plan in zip(images, plans[rows], strict=True):
                protected = dict.fromkeys(name for direction, _ in plan for name in direction.protected)
                results.append(Edit(image, tuple(protected)))
        return results

    def _plan(self, edits: Edits, strength: float) -> list[tuple[Direction, float]]:
        if isinstance(edits, str):
            edits = {edits: 1.0}
        if not isinstance(edits, Mapping):
            raise InputError(f"an edit is a text or a dict of texts and strengths, not {type(edits).__name__}")
        if not 0 < len(edits) <= MAX_STACKED:
            raise InputError(f"give 1 to {MAX_STACKED} texts for a face, not {len(edits)}")
        if self._instant is None:
            raise Atlas.missing(self._bundle)
        return [
            (direction, _strength(_strength(strength) * _strength(amount)))
            for text, amount in edits.items()
            for direction in self._instant.directions(text)
        ]


def _per_row(value: Any, count: int, what: str) -> Sequence[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        return [value] * count
    if len(value) != count:
        raise InputError(f"there are {count} latents but {len(value)} {what}: give one for all, or one for each")
    return value


def _strength(value: Any) -> float:
    if not isinstance(value, Real) or not abs(float(value)) <= MAX_STRENGTH:
        raise InputError(f"a strength must be a number from -{MAX_STRENGTH:g} to {MAX_STRENGTH:g}, not {value!r}")
    return float(value)
