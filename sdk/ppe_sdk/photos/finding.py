"""Finding the faces of a photo, and choosing among them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import cv2
import numpy as np

from ppe_sdk.errors import FaceIndexError, FaceTooSmallError, InputError, NoFaceError
from ppe_sdk.photos.alignment import Frame, exposure_gain, read_landmarks
from ppe_sdk.photos.detectors import Detector

Choice = int | Literal["all"] | None

# The frame is about twice as wide as the face.
LEAST_SIDE = 80
MAX_FACES = 64
# The photo is searched at these sizes, the larger ones only while nothing is found or when every face is wanted.
SEARCHES = (256, 640, 1280, 2560)
TURNS = (90, -90, 180, 45, -45)
# Each find is looked at again, upright and at this size. That gives exact landmarks, and a score that can be trusted.
CLOSE_UP = 256
CONFIRMED, CERTAIN = 0.8, 0.9


@dataclass(frozen=True)
class _Find:
    score: float
    frame: Frame

    def overlaps(self, other: "_Find") -> bool:
        return abs(self.frame.centre - other.frame.centre) < 0.25 * max(self.frame.side, other.frame.side)


def check_choice(face: Choice, aligned: bool, landmarks: Any) -> np.ndarray | None:
    """Returns the landmarks as an array."""
    if not (face is None or (isinstance(face, str) and face == "all") or isinstance(face, Integral)):
        raise InputError(f'face must be a number from 0 or "all", not {face!r}')
    if sum([face is not None, bool(aligned), landmarks is not None]) > 1:
        raise InputError("give only one of face, aligned and landmarks")
    return None if landmarks is None else read_landmarks(landmarks)


def given_frame(pixels: np.ndarray, face: Choice, aligned: bool, landmarks: Any) -> Frame | None:
    """The frame that the caller's options give, or None if it must be found."""
    landmarks = check_choice(face, aligned, landmarks)
    height, width = pixels.shape[:2]
    if aligned and height != width:
        raise InputError(f"an aligned picture is square, and this one is {width}×{height}")
    if landmarks is None:
        return _large_enough(Frame.whole(pixels)) if aligned else None
    return check_frame(Frame.around(landmarks), pixels)


def check_frame(frame: Frame, pixels: np.ndarray) -> Frame:
    height, width = pixels.shape[:2]
    on_picture = abs(frame.centre - Frame.whole(pixels).centre) < np.hypot(width, height) / 2 + frame.side / 4
    if not (on_picture and frame.side < 8 * max(width, height)):
        raise InputError(f"the face's landmarks lie outside the {width}×{height} picture")
    return _large_enough(frame)


def find_frames(detector: Detector, pixels: np.ndarray, face: Choice) -> list[Frame]:
    """The largest face, the one at this place counted from the left, or all that are large enough."""
    frames = sorted((find.frame for find in _search(detector, pixels, face is not None)), key=lambda f: f.centre.real)
    if not frames:
        raise NoFaceError("no face was found in the picture")
    largest = _large_enough(max(frames, key=lambda frame: frame.side))
    if face is None:
        return [largest]
    if face == "all":
        frames = [frame for frame in frames if frame.side >= LEAST_SIDE]
        if len(frames) > MAX_FACES:
            raise InputError(f"the picture has {len(frames)} faces, and at most {MAX_FACES} are edited at once")
        return frames
    if not 0 <= face < len(frames):
        raise FaceIndexError(f"there is no face {face}: the picture has {len(frames)}, numbered from 0 on the left")
    return [_large_enough(frames[face])]


def _large_enough(frame: Frame) -> Frame:
    if frame.side < LEAST_SIDE:
        raise FaceTooSmallError(
            f"the face is too small: about {frame.side / 2:.0f} pixels wide, and an edit needs {LEAST_SIDE // 2}"
        )
    return frame


def _search(detector: Detector, pixels: np.ndarray, every: bool) -> list[_Find]:
    whole = Frame.whole(pixels)
    sizes = [size for i, size in enumerate(SEARCHES) if i < 2 or whole.side > 1.25 * SEARCHES[i - 1]]
    views = [(whole, size, size <= SEARCHES[2 if every else 0]) for size in sizes]
    views += [(whole.turned(turn), size, False) for size in SEARCHES[:2] for turn in TURNS]
    finds: list[_Find] = []
    for view, size, always in views:
        # A face that the first look could miss is smaller than this one.
        if not always and any(
            find.frame.side > whole.side / 3 or size > SEARCHES[1] or view != whole for find in finds
        ):
            break
        for rough in _look(detector, pixels, view, size)[: 4 * MAX_FACES]:
            if not any(map(rough.overlaps, finds)):
                find = _confirm(detector, pixels, rough.frame)
                if find.score >= CONFIRMED and not any(map(find.overlaps, finds)):
                    finds.append(find)
    return finds


def _look(detector: Detector, pixels: np.ndarray, view: Frame, size: int) -> list[_Find]:
    crop = view.crop(pixels, size, cv2.BORDER_CONSTANT)
    scores, landmarks = detector(cv2.convertScaleAbs(cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), alpha=exposure_gain(crop)))
    placed = landmarks @ view.matrix(size)[:, :2].T + view.matrix(size)[:, 2]
    finds = [_Find(float(score), Frame.around(points)) for score, points in zip(scores, placed, strict=True)]
    return sorted((find for find in finds if find.frame.side >= 4), key=lambda find: -find.frame.side)


def _confirm(detector: Detector, pixels: np.ndarray, frame: Frame) -> _Find:
    """YuNet's landmarks lean towards upright, so a tilted head takes several looks, and a sideways one a turn."""

    def settle(frame: Frame, looks: int) -> _Find:
        find = _Find(0.0, frame)
        for _ in range(looks):
            before = find
            found = filter(before.overlaps, _look(detector, pixels, before.frame.turned(0, 1.25), CLOSE_UP))
            find = max(found, key=lambda find: find.score, default=_Find(0.0, frame))
            if find.score == 0 or abs(find.frame.across / before.frame.across - 1) < 0.02:
                break
        return find

    find = settle(frame, 4)
    if find.score < CERTAIN:
        turned = max((settle(frame.turned(turn), 1) for turn in TURNS), key=lambda find: find.score)
        if turned.score > max(find.score, CONFIRMED - 0.1):
            find = max(find, settle(turned.frame, 4), key=lambda find: find.score)
    return find
