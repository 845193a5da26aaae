"""Editing faces by text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.aims import Aimer
from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import ATLAS, Bundle
from ppe_sdk.engine_owner import EngineOwner
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike
from ppe_sdk.hierarchy import Hierarchy, read_hierarchy
from ppe_sdk.instant import InstantEdits
from ppe_sdk.latents import as_latents, draw_noise
from ppe_sdk.pictures import save_picture
from ppe_sdk.planner import Plan, Planner, Step
from ppe_sdk.text_encoder import TextEncoder

# One text or trained direction's file, or several with a strength for each.
Edits = str | Path | Mapping[str, float] | Mapping[Path, float] | Mapping[str | Path, float]

MAX_STRENGTH = 10.0
MAX_STACKED = 32


@dataclass(frozen=True, eq=False)
class Edit:
    image: np.ndarray = field(repr=False)
    """uint8 RGB [H,W,3]."""
    protected: tuple[str, ...]
    """The attributes that were held still: ten for one text, their union for several."""
    steps: tuple[Step, ...]
    """How the request was read: each change, its kind and its strength."""

    @property
    def kind(self) -> str:
        """What made it: "mapper", "trained" or "instant", or "mixed" where the steps differ."""
        kinds = {step.kind for step in self.steps}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def save(self, path: PathLike) -> None:
        """Write the picture whole or not at all, in the format that the name's ending gives."""
        save_picture(self.image, path)


class Editor(EngineOwner):
    """Safe to call from several threads. `attributes` replaces the hierarchy that instant edits hold still."""

    def __init__(
        self,
        bundle: PathLike | None = None,
        backend: str = "auto",
        precision: str = "auto",
        *,
        attributes: Hierarchy | PathLike | None = None,
    ) -> None:
        opened = Bundle(bundle)
        self._generator, self._mappers = opened.generator, len(opened.manifest.mappers)
        self._latent_shape = (self._generator.latent_rows, self._generator.latent_width)
        hierarchy = None if attributes is None else read_hierarchy(attributes)
        atlas = Atlas.of(opened) if ATLAS in opened.manifest.files or hierarchy else None
        super().__init__(opened, ["sample", "edit", "text"] if atlas else ["sample", "edit"], backend, precision)
        if atlas is None:
            self._planner = Planner(opened, None)
        else:
            texts = TextEncoder(opened, self._engines["text"])
            instant = InstantEdits(atlas, Aimer.of(atlas, texts.embed, hierarchy))
            self._planner = Planner(opened, instant, texts.tokenizer)

    @property
    def trained(self) -> dict[str, str]:
        """The texts that name a trained edit in this bundle, each with its kind: "trained" or "mapper"."""
        return self._planner.named

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """Random faces as float32 latents [count, rows, width], at truncation 0.7. Row i does not depend on `count`."""
        noise = draw_noise(count, self._generator.noise_width, seed)
        if count == 0:
            return np.empty((0, *self._latent_shape), np.float32)
        return self._engines["sample"].run(noise=noise)["w"][:, None].repeat(self._latent_shape[0], axis=1)

    def render(self, latents: np.ndarray) -> np.ndarray:
        """Latents [N, rows, width] to uint8 RGB [N,H,W,3]."""
        latents = as_latents(latents, self._latent_shape, batch=True)
        return self._run(latents, [Plan((), ())] * len(latents))

    def edit(self, source: np.ndarray, edits: Edits, strength: float = 1.0, *, instant: bool = False) -> Edit:
        """Edit one latent [rows, width].

        `strength` scales all the edits, and a negative one reverses them. `instant` passes over trained edits.
        """
        latents = as_latents(source, self._latent_shape, batch=False)
        return self.edit_batch(latents, [edits], [strength], instant=instant)[0]

    def edit_batch(
        self,
        latents: np.ndarray,
        edits: Edits | Sequence[Edits],
        strength: float | Sequence[float] = 1.0,
        *,
        instant: bool = False,
    ) -> list[Edit]:
        """Edit latents [N, rows, width]. `edits` and `strength` are each one for all rows, or a list of one a row."""
        latents = as_latents(latents, self._latent_shape, batch=True)
        pairs = zip(_per_row(edits, len(latents), "edits"), _per_row(strength, len(latents), "strengths"), strict=True)
        # Every row is worked out before any is rendered, so a bad one fails at once.
        plans = [self._plan(row_edits, row_strength, instant) for row_edits, row_strength in pairs]
        return [
            Edit(image, plan.protected, tuple(step for step, _ in plan.steps))
            for image, plan in zip(self._run(latents, plans), plans, strict=True)
        ]

    def _plan(self, edits: Edits, strength: float, instant: bool) -> Plan:
        pairs = list(edits.items()) if isinstance(edits, Mapping) else [(edits, 1.0)]
        if not 0 < len(pairs) <= MAX_STACKED:
            raise InputError(f"give 1 to {MAX_STACKED} texts for a face, not {len(pairs)}")
        plans = [
            self._planner.plan(edit, instant).scaled(_strength(_strength(strength) * _strength(amount)))
            for edit, amount in pairs
        ]
        protected = dict.fromkeys(name for plan in plans for name in plan.protected)
        return Plan(tuple(step for plan in plans for step in plan.steps), tuple(protected))

    def _run(self, latents: np.ndarray, plans: Sequence[Plan]) -> np.ndarray:
        engine, size = self._engines["edit"], self._generator.resolution
        if 0 < len(plans) <= engine.max_batch:
            return engine.run(latents=latents, **self._changes(latents, plans))["pixels"]
        images = np.empty((len(plans), size, size, 3), np.uint8)
        for start in range(0, len(plans), engine.max_batch):
            rows = slice(start, start + engine.max_batch)
            images[rows] = self._run(latents[rows], plans[rows])
        return images

    def _changes(self, latents: np.ndarray, plans: Sequence[Plan]) -> dict[str, np.ndarray]:
        offsets = np.zeros((len(plans), self._generator.style_width), np.float32)
        mappers = np.zeros((len(plans), self._mappers), np.float32)
        for row, plan in enumerate(plans):
            for means, strength in plan.totals().items():
                if isinstance(means, int):
                    mappers[row, means] = strength
                else:
                    offsets[row, means.channels] += means.offsets_for(latents[row], strength)
        return {"offsets": offsets, "mappers": mappers} if self._mappers else {"offsets": offsets}


def _per_row(value: Any, count: int, what: str) -> Sequence[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        return [value] * count
    if len(value) != count:
        raise InputError(f"there are {count} latents but {len(value)} {what}: give one for all, or one for each")
    return value


def _strength(value: Any) -> float:
    if not isinstance(value, Real) or not -MAX_STRENGTH <= value <= MAX_STRENGTH:  # type: ignore[operator]
        raise InputError(f"a strength must be a number from -{MAX_STRENGTH:g} to {MAX_STRENGTH:g}, not {value!r}")
    return float(value)
