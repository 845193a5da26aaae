"""Editing faces by text."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ppe_sdk.bundle.layout import ATLAS, DETECTOR, ENCODER, GENERATOR, PARSER, RESTORER
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.clip.text_encoder import TextEncoder
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.arguments import (
    Edits,
    Source,
    batch_rows,
    check_no_face_choice,
    check_size,
    is_picture,
    weighted_edits,
)
from ppe_sdk.editing.colours.references import Reference
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.hierarchy import Hierarchy, read_hierarchy
from ppe_sdk.editing.instant.solver import InstantSolver
from ppe_sdk.editing.instant.targets import TargetEncoder
from ppe_sdk.editing.latents import as_latents, sample_z
from ppe_sdk.editing.masks import read_mask
from ppe_sdk.editing.parsing.labels import label_people
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice, FoundFace
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.editing.photos.photo_editor import PhotoEditor
from ppe_sdk.editing.plan import EditPlan, Step
from ppe_sdk.editing.planner import Planner
from ppe_sdk.editing.renderer import UNEDITED, Renderer
from ppe_sdk.editing.requests.tagger import shipped_tagger
from ppe_sdk.editing.result import Edit
from ppe_sdk.editing.subjects import Finisher, Subject
from ppe_sdk.errors import BundleError, InputError
from ppe_sdk.files import PathLike, short_hash
from ppe_sdk.images.photo import Photo, Picture
from ppe_sdk.images.reading import read_photo
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.runtimes.engine_set import EngineOwner, EngineSet


class Editor(EngineOwner):
    """Safe to call from several threads. `attributes` replaces the hierarchy that instant edits hold still."""

    def __init__(
        self,
        bundle: PathLike | EngineSet | None = None,
        backend: str = "auto",
        precision: str = "auto",
        *,
        attributes: Hierarchy | PathLike | None = None,
    ) -> None:
        self._engines = EngineSet.of(bundle, backend, precision)
        self._hierarchy = None if attributes is None else read_hierarchy(attributes)
        self._planner = Lazy(partial(_open_planner, self._engines, self._hierarchy))
        self._renderer = Renderer(self._engines)
        self._finder = PeopleFinder(self._engines)
        self._photos = PhotoEditor(self._engines, self._renderer, self._finder)
        self._finisher = Finisher(self._engines, self._renderer, self._finder, self._photos)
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
            "parser": short_hash(bundle.digest(PARSER), bundle.digest(DETECTOR)),
            "restorer": bundle.digest(RESTORER),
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

    def faces(self, picture: Picture) -> list[FoundFace]:
        """A photo's faces from left to right, in the order by which `face` numbers them."""
        return self._finder.faces(read_photo(picture))

    def parse(
        self, source: Picture | Face, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> np.ndarray:
        """uint8 [H,W]: the `Part` that each pixel shows of the chosen people. They are chosen as in `invert`."""
        photo, people = self._people(source, face, aligned, landmarks)
        return label_people(people, photo.pixels)

    def invert(
        self, picture: Picture, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> Face:
        """Find a photo's face and its latent, once. Later edits of the result are quick.

        The largest face is taken, unless `face` is a number (from 0, left to right), a list of them, or "all". An
        `aligned` FFHQ crop needs no detector, nor do your own 5, 68 or 98 `landmarks`, as (x, y) pixels of the upright
        photo.
        """
        self._photos.warm_up()
        return self._photos.invert(*self._people(picture, face, aligned, landmarks), aligned)

    def plan(
        self,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        plain: bool = False,
        like: Picture | None = None,
    ) -> tuple[Step, ...]:
        """The steps that `edit` would make on a photo or, with `plain`, on a generated face."""
        return self._plan(edits, strength, instant, plain, Reference(self._finder, like)).listed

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
        like: Picture | None = None,
        mask: Picture | None = None,
        size: int | None = None,
    ) -> Edit:
        """Edit a picture, an inverted face, or a latent [rows, width].

        `strength` scales all the edits, and a negative one reverses them. `instant` passes over trained edits and
        colours, and takes any text. `plain` gives the generator's own picture of a photo's edited face, not the photo.
        `like` is the picture that "hair colour", "lip colour" and "eye colour" are taken from. Nothing changes where
        `mask` is 0. `size` asks for a preview with that longer side. The rest are as in `invert`.
        """
        check_size(size)
        plan = self._plan(edits, strength, instant, _is_generated(source, plain), Reference(self._finder, like))
        subject = self._subject(source, plan, face, aligned, landmarks, plain)
        if mask is not None:
            subject = replace(subject, mask=read_mask(mask, self._shape_of(subject)))
        return self._edit([subject], [plan], size)[0]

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
        like: Picture | None = None,
        size: int | None = None,
    ) -> list[Edit]:
        """Edit latents [N, rows, width], or a list of sources. `edits` and `strength` are one for all, or one each."""
        check_size(size)
        rows, reference, plans, subjects = batch_rows(sources, edits, strength), Reference(self._finder, like), [], []
        # Every row is worked out before any is rendered, so a bad one fails at once.
        for number, (source, row_edits, row_strength) in enumerate(rows):
            with tag_item_errors(number, BundleError):  # Only some texts need an atlas.
                plans.append(self._plan(row_edits, row_strength, instant, _is_generated(source, plain), reference))
        for number, (source, *_) in enumerate(rows):
            with tag_item_errors(number):
                subjects.append(self._subject(source, plans[number], face, aligned, None, plain))
        return self._edit(subjects, plans, size, tag_item_errors)

    def warm_up(self) -> None:
        """Open what photos and requests need now, not at the first one."""
        shipped_tagger()
        for part in (self._finder, self._photos):
            with suppress(BundleError):
                part.warm_up()

    def _people(
        self, source: Picture | Face, face: FaceChoice, aligned: bool, landmarks: Any, person: str = ""
    ) -> tuple[Photo, Sequence[Person]]:
        if isinstance(source, Face):
            check_no_face_choice(face, aligned, landmarks)
            self._finder.check_are_meant(source.photo, people := self._photos.people_of(source), person)
            return source.photo, people
        photo = read_photo(source)
        return photo, self._finder.find(photo, face, aligned, landmarks, person)

    def _subject(
        self, source: Source, plan: EditPlan, face: FaceChoice, aligned: bool, landmarks: Any, plain: bool
    ) -> Subject:
        if _is_generated(source, False):
            check_no_face_choice(face, aligned, landmarks)
            return Subject(list(as_latents(source, self._latent_shape, batch=False)))
        is_drawn = plain or bool(plan.drawings)
        if is_drawn and not isinstance(source, Face):
            self._photos.warm_up()  # A bundle with no encoder says so before the photo is searched.
        photo, people = self._people(source, face, aligned, landmarks, plan.person)
        if not is_drawn:
            return Subject((), photo, people)
        inverted = source if isinstance(source, Face) else self._photos.invert(photo, people, aligned)
        self._generator.check_is_for("the face", inverted.generator)
        latents = list(as_latents(inverted.latents, self._latent_shape, batch=True))
        if plain and len(latents) > 1:
            raise InputError(f"the generator's own picture shows one face, and {len(latents)} were chosen")
        return Subject(latents) if plain else Subject((), photo, people, inverted)

    def _shape_of(self, subject: Subject) -> tuple[int, ...]:
        return subject.photo.pixels.shape[:2] if subject.photo else (self._generator.resolution,) * 2

    def _edit(
        self,
        subjects: Sequence[Subject],
        plans: Sequence[EditPlan],
        size: int | None,
        blaming: Callable[[int], AbstractContextManager] = nullcontext,
    ) -> list[Edit]:
        rows = [(latent, plan) for subject, plan in zip(subjects, plans, strict=True) for latent in subject.latents]
        latents = np.array([latent for latent, _ in rows], np.float32).reshape(-1, *self._latent_shape)
        images, results = iter(self._renderer.render(latents, [plan for _, plan in rows]) if rows else ()), []
        for number, (subject, plan) in enumerate(zip(subjects, plans, strict=True)):
            with blaming(number):
                results.append(self._finisher.finish(subject, plan, [next(images) for _ in subject.latents], size))
        return results

    def _plan(self, edits: Edits, strength: float, instant: bool, generated: bool, like: Reference) -> EditPlan:
        return like.fill_in(self._planner.get().plan(weighted_edits(edits, strength), instant, generated))

    @property
    def _generator(self) -> GeneratorInfo:
        return self._engines.bundle.generator

    @property
    def _latent_shape(self) -> tuple[int, int]:
        return self._generator.latent_shape


def _is_generated(source: Source, plain: bool) -> bool:
    return plain or not (is_picture(source) or isinstance(source, Face))


def _open_planner(engines: EngineSet, hierarchy: Hierarchy | None) -> Planner:
    bundle = engines.bundle
    if ATLAS not in bundle.manifest.files and hierarchy is None:
        return Planner(bundle, None, Tokenizer.of(bundle))
    atlas = Atlas.of(bundle)
    texts = TextEncoder(bundle, engines["text"])
    return Planner(bundle, InstantSolver(atlas, TargetEncoder.of(atlas, texts.embed, hierarchy)), texts.tokenizer)
