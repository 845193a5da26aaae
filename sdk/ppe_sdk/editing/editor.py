"""Editing faces by text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ppe_sdk.bundle.layout import ATLAS, DETECTOR, ENCODER, GENERATOR
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.clip.text_encoder import TextEncoder
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.arguments import Edits, Source, batch_rows, check_no_face_choice, is_picture, weighted_edits
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.hierarchy import Hierarchy, read_hierarchy
from ppe_sdk.editing.instant.solver import InstantSolver
from ppe_sdk.editing.instant.targets import TargetEncoder
from ppe_sdk.editing.latents import as_latents, sample_z
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice
from ppe_sdk.editing.photos.photo_editor import PhotoEditor
from ppe_sdk.editing.plan import EditPlan
from ppe_sdk.editing.planner import Planner
from ppe_sdk.editing.renderer import UNEDITED, Renderer
from ppe_sdk.editing.result import Edit
from ppe_sdk.errors import BundleError, InputError
from ppe_sdk.files import PathLike, short_hash
from ppe_sdk.images.photo import Photo, Picture
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.runtimes.engine_set import EngineOwner, EngineSet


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
        self._engines = EngineSet(bundle, backend, precision)
        self._hierarchy = None if attributes is None else read_hierarchy(attributes)
        self._planner = Lazy(partial(_open_planner, self._engines, self._hierarchy))
        self._renderer = Renderer(self._engines)
        self._photos = PhotoEditor(self._engines, self._renderer)
        self._engines.bundle.require_generator()
        self._engines.open("sample", "edit")
        self._planner.get()

    @property
    def trained(self) -> dict[str, str]:
        """The texts that name a trained edit in this bundle, each with its kind: "trained" or "mapper"."""
        return dict(self._planner.get().trained.kinds)

    @property
    def components(self) -> dict[str, str]:
        self.warm_up()
        bundle, trained = self._engines.bundle, self._planner.get().trained
        return {
            "generator": bundle.digest(GENERATOR),
            "inversion": short_hash(bundle.digest(ENCODER), bundle.digest(DETECTOR)),
            "instant edits": short_hash(bundle.digest(ATLAS), self._hierarchy),
            **{f"edit {text}": digest for text, digest in trained.digests.items()},
            **self._engines.precisions(),
        }

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """Random faces as float32 latents [count, rows, width], at truncation 0.7. Row i does not depend on `count`."""
        noise = sample_z(count, self._generator.noise_width, seed)
        if count == 0:
            return np.empty((0, *self._latent_shape), np.float32)
        return self._engines["sample"].run(noise=noise)["w"][:, None].repeat(self._latent_shape[0], axis=1)

    def render(self, latents: np.ndarray) -> np.ndarray:
        """Latents [N, rows, width] to uint8 RGB [N,H,W,3]."""
        latents = as_latents(latents, self._latent_shape, batch=True)
        return self._renderer.render(latents, [UNEDITED] * len(latents))

    def invert(
        self, picture: Picture, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> Face:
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
        face: FaceChoice = None,
        aligned: bool = False,
        landmarks: Any = None,
        plain: bool = False,
    ) -> Edit:
        """Edit a picture, an inverted face, or a latent [rows, width].

        `strength` scales all the edits, and a negative one reverses them. `instant` passes over trained edits. `plain`
        gives the generator's own picture of a photo's edited face, not the photo. The rest are as in `invert`.
        """
        plan = self._plan(edits, strength, instant)
        subject = self._latents_or_face(source, face, aligned, landmarks, plain)
        return self._edit([subject], [plan])[0]

    def edit_batch(
        self,
        sources: np.ndarray | Sequence[Source],
        edits: Edits | Sequence[Edits],
        strength: float | Sequence[float] = 1.0,
        *,
        instant: bool = False,
        face: FaceChoice = None,
        aligned: bool = False,
        plain: bool = False,
    ) -> list[Edit]:
        """Edit latents [N, rows, width], or a list of sources. `edits` and `strength` are one for all, or one each."""
        rows, plans, subjects = batch_rows(sources, edits, strength), [], []
        # Every row is worked out before any is rendered, so a bad one fails at once.
        for number, (_, row_edits, row_strength) in enumerate(rows):
            with tag_item_errors(number, BundleError):  # Only some texts need an atlas.
                plans.append(self._plan(row_edits, row_strength, instant))
        for number, (source, *_) in enumerate(rows):
            with tag_item_errors(number):
                subjects.append(self._latents_or_face(source, face, aligned, None, plain))
        return self._edit(subjects, plans)

    def warm_up(self) -> None:
        """Open what photos need now, not at the first one."""
        self._photos.warm_up()

    def _latents_or_face(
        self, source: Source, face: FaceChoice, aligned: bool, landmarks: Any, plain: bool
    ) -> Face | np.ndarray:
        if is_picture(source):
            source = self.invert(source, face=face, aligned=aligned, landmarks=landmarks)  # type: ignore[arg-type]
        else:
            check_no_face_choice(face, aligned, landmarks)
        if not isinstance(source, Face):
            return as_latents(source, self._latent_shape, batch=False)
        self._generator.check_is_for("the face", source.generator)
        as_latents(source.latents, self._latent_shape, batch=True)
        if plain and len(source.latents) > 1:
            raise InputError(f"the generator's own picture shows one face, and {len(source.latents)} were chosen")
        return source.latents if plain else source

    def _edit(self, subjects: Sequence[Face | np.ndarray], plans: Sequence[EditPlan]) -> list[Edit]:
        groups = [subject.latents if isinstance(subject, Face) else subject for subject in subjects]
        latents = np.concatenate([np.empty((0, *self._latent_shape), np.float32), *groups], dtype=np.float32)
        images = iter(
            self._renderer.render(latents, [plan for plan, group in zip(plans, groups, strict=True) for _ in group])
        )
        results = []
        for subject, plan, group in zip(subjects, plans, groups, strict=True):
            own = [next(images) for _ in group]
            steps = tuple(step for step, _ in plan.steps)
            photo = (
                self._photos.composite(subject, own, steps)
                if isinstance(subject, Face)
                else Photo(own[0], generated=True)
            )
            results.append(Edit(photo, plan.protected, steps))
        return results

    def _plan(self, edits: Edits, strength: float, instant: bool) -> EditPlan:
        plans = [
            self._planner.get().plan(edit, instant).scaled(amount) for edit, amount in weighted_edits(edits, strength)
        ]
        protected = dict.fromkeys(name for plan in plans for name in plan.protected)
        return EditPlan(tuple(step for plan in plans for step in plan.steps), tuple(protected))

    @property
    def _generator(self) -> GeneratorInfo:
        return self._engines.bundle.generator

    @property
    def _latent_shape(self) -> tuple[int, int]:
        return self._generator.latent_shape


def _open_planner(engines: EngineSet, hierarchy: Hierarchy | None) -> Planner:
    bundle = engines.bundle
    if ATLAS not in bundle.manifest.files and hierarchy is None:
        return Planner(bundle, None, Tokenizer.of(bundle))
    atlas = Atlas.of(bundle)
    texts = TextEncoder(bundle, engines["text"])
    return Planner(bundle, InstantSolver(atlas, TargetEncoder.of(atlas, texts.embed, hierarchy)), texts.tokenizer)
