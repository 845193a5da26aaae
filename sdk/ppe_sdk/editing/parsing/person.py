"""One person in a photo: the parser's views of them, less what their neighbours have a better claim to."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import OWN, Part
from ppe_sdk.editing.parsing.views import FEATURES_VIEW, HEAD_VIEWS, ParsedFace, View
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import dilated

# A closer view gives way to the one behind it over this share of its side.
FADE = 0.04
# A part runs out of a view if it fills this many pixels of the view's rim.
LEAST_AT_RIM = 4
# A claim to a pixel falls off with the square of its distance from the face, in sides of that face's frame.
FALL_OFF = 5.0
# Two things touch if a disc this many of a view's pixels wide joins them.
TOUCH = 7
# Locks with less than twice this between them, in sides of the face's frame, hang together.
HAIR_GAP = 0.025


class Person:
    def __init__(self, face: ParsedFace, neighbours: Callable[[], Sequence[ParsedFace]] = tuple) -> None:
        self._face, self._neighbours = face, cache(neighbours)
        self._views: dict[FaceFrame, View] = {}
        # Where the face lies in the pixels that are being edited.
        self.frame = face.frame

    @property
    def name(self) -> str:
        """For messages."""
        return f"the face at ({self._face.frame.centre.real:.0f}, {self._face.frame.centre.imag:.0f})"

    def resized(self, factor: float) -> "Person":
        """The same person in a smaller copy of the photo. Nothing is parsed twice."""
        other = copy(self)
        other.frame = self.frame.resized(factor)
        return other

    def features_views(self) -> list[View]:
        return [self._view(FEATURES_VIEW)]

    def head_views(self, parts: Collection[Part] = ()) -> list[View]:
        """The head's view, then wider ones for as long as these parts run out of the last."""
        views = [self._view(HEAD_VIEWS[0])]
        for place in HEAD_VIEWS[1:]:
            shown = views[-1].shown(parts)
            if shown.sum() - shown[1:-1, 1:-1].sum() < LEAST_AT_RIM:
                break
            views.append(self._view(place))
        return views

    def chances(
        self, groups: Sequence[Collection[Part]], matrix: np.ndarray, shape: tuple[int, ...], views: Sequence[View]
    ) -> np.ndarray:
        """float32 [groups, *shape]: how likely each group of parts is. `matrix` takes these pixels to the picture's.

        The closest of the `views` comes first, and counts wherever it reaches.
        """
        found = np.zeros((len(groups), *shape), np.float32)
        for view in reversed(views):
            weight = _fading(len(view.inside))
            if view is not views[-1]:
                found *= 1 - view.placed(weight, self.frame, matrix, shape)
            for row, parts in zip(found, groups, strict=True):
                row += view.placed(weight * view.chance(parts), self.frame, matrix, shape)
        return found

    def _view(self, place: FaceFrame) -> View:
        if place not in self._views:
            view = self._face.view(place)
            for neighbour in self._neighbours():
                view = _contested(view, self._face.frame, neighbour)
            self._views[place] = _without_stray_hair(_without_strays(view))
        return self._views[place]


@cache
def _fading(size: int) -> np.ndarray:
    rim = np.minimum(np.arange(size, dtype=np.float32), np.arange(size, dtype=np.float32)[::-1])
    return (np.minimum(rim, rim[:, None]) / (FADE * size)).clip(0, 1)


def _contested(view: View, frame: FaceFrame, neighbour: ParsedFace) -> View:
    """What both are sure of goes to the nearer face."""
    theirs, matrix, shape = neighbour.view(HEAD_VIEWS[0]), view.matrix(frame), view.inside.shape
    claim = theirs.placed(theirs.chance(OWN), neighbour.frame, matrix, shape)
    x, y = np.tensordot(matrix, [*np.indices(shape)[::-1], np.ones(shape)], 1)
    own_far, their_far = (np.abs((x + 1j * y - one.centre) / one.across) ** 2 for one in (frame, neighbour.frame))
    own = view.chance(OWN)
    odds = np.square(claim / (own + 1e-4)) * np.exp(FALL_OFF * (own_far - their_far).clip(-0.5, 0.5))
    return _keeping(view, (1 / (1 + odds * odds)).astype(np.float32))


def _without_strays(view: View) -> View:
    """A piece that touches somebody else, and is not joined to the rest of the person, is theirs."""
    others = view.shown([Part.OTHER_PEOPLE])
    if not others.any() or not (own := view.shown(OWN)).any():
        return view
    pieces = cv2.connectedComponents(own.view(np.uint8))[1]
    touching = np.setdiff1d(
        pieces[own & (dilated(others.view(np.uint8), TOUCH) > 0)], np.bincount(pieces[own]).argmax()
    )
    strays = dilated(np.isin(pieces, touching).view(np.uint8), TOUCH)
    return _keeping(view, 1 - strays.astype(np.float32))


def _without_stray_hair(view: View) -> View:
    """A person's hair grows from their head, or lies on them. Hair that only stands behind them is a bystander's."""
    hair, reach = view.shown([Part.HAIR]), max(round(HAIR_GAP * len(view.inside) / view.place.side), 1)
    count, pieces = cv2.connectedComponents(dilated(hair.view(np.uint8), 2 * reach + 1))
    if count <= 2:
        return view
    head, clothes = view.shown([Part.SKIN, Part.HEAD_COVERING]), view.shown([Part.CLOTHES])
    around = np.bincount(pieces[~hair], minlength=count) + 1
    on_head, on_clothes = (np.bincount(pieces[where], minlength=count) / around for where in (head, clothes))
    is_own = (on_head > 0.05) | (on_clothes > 0.5) | (np.arange(count) == 0)
    is_own[np.bincount(pieces[hair]).argmax()] = True
    chances = view.chances.copy()
    chances[Part.OTHER_PEOPLE] += chances[Part.HAIR] * ~is_own[pieces]
    chances[Part.HAIR] *= is_own[pieces]
    return replace(view, chances=chances)


def _keeping(view: View, kept: np.ndarray) -> View:
    """The rest of each pixel goes to other people."""
    chances = view.chances.copy()
    chances[Part.OTHER_PEOPLE] += view.chance(OWN) * (1 - kept)
    chances[list(OWN)] *= kept
    return replace(view, chances=chances)
