"""Editing faces by text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppe_sdk.aims import Aimer
from ppe_sdk.asking import Edits, Source, check_no_choice, is_picture, rows_of, weighted
from ppe_sdk.atlas import Atlas
from ppe_sdk.batching import blaming
from ppe_sdk.bundle import ATLAS, Bundle
from ppe_sdk.edit import Edit
from ppe_sdk.engine_owner import EngineOwner
from ppe_sdk.errors import BundleError, InputError
from ppe_sdk.files import PathLike
from ppe_sdk.hierarchy import Hierarchy, read_hierarchy
from ppe_sdk.instant import InstantEdits
from ppe_sdk.latents import as_latents, draw_noise
from ppe_sdk.photos.editing import PhotoEditor
from ppe_sdk.photos.face import Face
from ppe_sdk.photos.finding import Choice
from ppe_sdk.pictures import Photo, Picture
from ppe_sdk.planner import Plan, Planner
from ppe_sdk.text_encoder import TextEncoder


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
        self._latent_shape = self._generator.latent_shape
        hierarchy = None if attributes is None else read_hierarchy(attributes)
        atlas = Atlas.of(opened) if ATLAS in opened.manifest.files or hierarchy else None
        super().__init__(opened, ["sample", "edit", "text"] if atlas else ["sample", "edit"], backend, precision)
        self._photos = PhotoEditor(opened, self._engine, lambda latent: self.render(latent[None])[0])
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

    def invert(self, picture: Picture, *, face: Choice = None, aligned: bool = False, landmarks: Any = None) -> Face:
        """Find a photo's face and its latent, once. Later edits of the result are quick.

        The largest face is taken, unless `face` is a number (from 0, left to right) or "all". An `aligned` FFHQ crop
        needs no detector, nor do your own 5, 68 or 98 `landmarks`, as (x, y) pixels of the upright photo.
        """
        return self._photos.invert(picture, face, aligned, landmarks)

    def edit(
        self,
        source: Source,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        face: Choice = None,
        aligned: bool = False,
        landmarks: Any = None,
        plain: bool = False,
    ) -> Edit:
        """Edit a picture, an inverted face, or a latent [rows, width].

        `strength` scales all the edits, and a negative one reverses them. `instant` passes over trained edits. `plain`
        gives the generator's own picture of a photo's edited face, not the photo. The rest are as in `invert`.
        """
        plan = self._plan(edits, strength, instant)
        subject = self._subject(source, face, aligned, landmarks, plain)
        return self._edit([subject], [plan])[0]

    def edit_batch(
        self,
        sources: np.ndarray | Sequence[Source],
        edits: Edits | Sequence[Edits],
        strength: float | Sequence[float] = 1.0,
        *,
        instant: bool = False,
        face: Choice = None,
        aligned: bool = False,
        plain: bool = False,
    ) -> list[Edit]:
        """Edit latents [N, rows, width], or a list of sources. `edits` and `strength` are one for all, or one each."""
        rows, plans, subjects = rows_of(sources, edits, strength), [], []
        # Every row is worked out before any is rendered, so a bad one fails at once.
        for number, (_, row_edits, row_strength) in enumerate(rows):
            with blaming(number, BundleError):  # Only some texts need an atlas.
                plans.append(self._plan(row_edits, row_strength, instant))
        for number, (source, *_) in enumerate(rows):
            with blaming(number):
                subjects.append(self._subject(source, face, aligned, None, plain))
        return self._edit(subjects, plans)

    def warm_up(self) -> None:
        """Open what photos need now, not at the first one."""
        self._photos.warm_up()

    def _subject(self, source: Source, face: Choice, aligned: bool, landmarks: Any, plain: bool) -> Face | np.ndarray:
        if is_picture(source):
            source = self.invert(source, face=face, aligned=aligned, landmarks=landmarks)  # type: ignore[arg-type]
        else:
            check_no_choice(face, aligned, landmarks)
        if not isinstance(source, Face):
            return as_latents(source, self._latent_shape, batch=False)
        self._generator.check_owns("the face", source.generator)
        as_latents(source.latents, self._latent_shape, batch=True)
        if plain and len(source.latents) > 1:
            raise InputError(f"the generator's own picture shows one face, and {len(source.latents)} were chosen")
        return source.latents if plain else source

    def _edit(self, subjects: Sequence[Face | np.ndarray], plans: Sequence[Plan]) -> list[Edit]:
        groups = [subject.latents if isinstance(subject, Face) else subject for subject in subjects]
        latents = np.concatenate([np.empty((0, *self._latent_shape), np.float32), *groups], dtype=np.float32)
        images = iter(self._run(latents, [plan for plan, group in zip(plans, groups, strict=True) for _ in group]))
        results = []
        for subject, plan, group in zip(subjects, plans, groups, strict=True):
            own = [next(images) for _ in group]
            steps = tuple(step for step, _ in plan.steps)
            photo = (
                self._photos.carry(subject, own, steps) if isinstance(subject, Face) else Photo(own[0], generated=True)
            )
            results.append(Edit(photo, plan.protected, steps))
        return results

    def _plan(self, edits: Edits, strength: float, instant: bool) -> Plan:
        plans = [self._planner.plan(edit, instant).scaled(amount) for edit, amount in weighted(edits, strength)]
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
