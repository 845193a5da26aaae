"""Finding the faces of a photo, and choosing among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from numbers import Integral
from typing import Any, Literal

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame, exposure_gain, read_landmarks
from ppe_sdk.editing.photos.detectors import Detector
from ppe_sdk.errors import FaceIndexError, FaceTooSmallError, InputError, NoFaceError

FaceChoice = int | Sequence[int] | Literal["all"] | None
# Whether a frame that the detector found holds a human face.
FaceCheck = Callable[[FaceFrame], bool]

# The frame is about twice as wide as the face.
LEAST_SIDE = 80
MAX_FACES = 64
MAX_CANDIDATES = 4 * MAX_FACES
LEAST_CANDIDATE_SIDE = 4
# A given frame may be this many times the photo's longer side.
MAX_FRAME_RATIO = 8

# The photo is searched at these sizes. Past the second, only if it is this much larger than the size before.
SEARCH_SIZES = (256, 640, 1280, 2560)
LEAST_GAIN_IN_DETAIL = 1.25
# When the faces are to be counted, every size up to this one is searched.
THOROUGH_SIZE = 1280
# The smallest search cannot miss a face whose frame has this share of the photo's side.
LARGE_FACE = 1 / 3
ROTATIONS = (90, -90, 180, 45, -45)
# A face's neighbours are sought in a square this many times its frame, at this size. Their frames' centres lie within
# this share of the two sides together.
NEIGHBOURHOOD, NEIGHBOURHOOD_SIZE, NEIGHBOUR_DISTANCE, MAX_NEIGHBOURS = 3.0, 256, 0.65, 4

# Each candidate is detected again, upright and enlarged. That gives exact landmarks, and a score that can be trusted.
CLOSE_UP_SIZE, CLOSE_UP_MARGIN = 256, 1.25
MAX_REFINEMENTS, CONVERGED = 4, 0.02
# The scores from which a rotated close-up is refined, from which a face counts, and from which no rotation is tried.
PROMISING_SCORE, CONFIRMED_SCORE, CERTAIN_SCORE = 0.7, 0.8, 0.9
# Only human faces reach this score, so from here the parser is not asked.
HUMAN_SCORE = 0.93
# The box of a face from brow to chin, in sides from its frame's centre.
BOX_CORNERS = np.array([-0.24 - 0.24j, 0.24 - 0.24j, -0.24 + 0.39j, 0.24 + 0.39j])


@dataclass(frozen=True)
class FoundFace:
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels of the upright photo."""
    score: float
    """How sure the detector is, from 0.8 to 1."""


@dataclass(frozen=True)
class _Detection:
    score: float
    frame: FaceFrame

    def overlaps(self, other: "_Detection") -> bool:
        return self.frame.shows_same_face(other.frame)


def check_face_choice(face: FaceChoice, aligned: bool, landmarks: Any) -> np.ndarray | None:
    """Returns the landmarks as an array."""
    if not (face is None or (isinstance(face, str) and face == "all")):
        face_numbers(face)
    if sum([face is not None, bool(aligned), landmarks is not None]) > 1:
        raise InputError("give only one of face, aligned and landmarks")
    return None if landmarks is None else read_landmarks(landmarks)


def face_numbers(face: Any) -> list[int]:
    """From one number or a list of them. They are in order, and each comes once."""
    given = face.tolist() if isinstance(face, np.ndarray) else face
    numbers = given if isinstance(given, list | tuple | range) else [given]
    if not 0 < len(numbers) <= MAX_FACES or not all(isinstance(number, Integral) for number in numbers):
        raise InputError(f'face must be a number from 0, a list of up to {MAX_FACES}, or "all", not {repr(face)[:60]}')
    return sorted(set(map(int, numbers)))


def given_frame(pixels: np.ndarray, face: FaceChoice, aligned: bool, landmarks: Any) -> FaceFrame | None:
    """The frame that the caller's options give, or None if it must be found."""
    landmarks = check_face_choice(face, aligned, landmarks)
    height, width = pixels.shape[:2]
    if aligned and height != width:
        raise InputError(f"an aligned picture is square, and this one is {width}×{height}")
    if landmarks is None:
        return _large_enough(FaceFrame.whole(pixels)) if aligned else None
    return check_frame(FaceFrame.around(landmarks), pixels)


def check_frame(frame: FaceFrame, pixels: np.ndarray) -> FaceFrame:
    height, width = pixels.shape[:2]
    on_picture = abs(frame.centre - FaceFrame.whole(pixels).centre) < np.hypot(width, height) / 2 + frame.side / 4
    if not (on_picture and frame.side < MAX_FRAME_RATIO * max(width, height)):
        raise InputError(f"the face's landmarks lie outside the {width}×{height} picture")
    return _large_enough(frame)


def list_faces(detector: Detector, pixels: np.ndarray, is_face: FaceCheck) -> list[FoundFace]:
    """From left to right, as `find_frames` numbers them."""
    found, limits = [], pixels.shape[1::-1]
    for detection in _search(detector, pixels, is_face, thorough=True):
        corners = (detection.frame.centre + detection.frame.across * BOX_CORNERS).view(np.float64).reshape(-1, 2)
        box = np.clip([corners.min(0), corners.max(0)], 0, limits).round().astype(int)
        found.append(FoundFace(tuple(box.ravel().tolist()), detection.score))
    return found


def find_frames(
    detector: Detector, pixels: np.ndarray, face: FaceChoice, is_face: FaceCheck = lambda frame: True
) -> list[FaceFrame]:
    """The largest face, those at these places counted from the left, or all that are large enough."""
    frames = _frames(detector, pixels, is_face, thorough=face is not None)
    largest = _large_enough(max(frames, key=lambda frame: frame.side))
    if face is None:
        return [largest]
    if isinstance(face, str):
        frames = [frame for frame in frames if frame.side >= LEAST_SIDE]
        if len(frames) > MAX_FACES:
            raise InputError(f"the picture has {len(frames)} faces, and at most {MAX_FACES} are edited at once")
        return frames
    for number in (numbers := face_numbers(face)):
        if not 0 <= number < len(frames):
            raise FaceIndexError(
                f"there is no face {number}: the picture has {len(frames)}, numbered from 0 on the left"
            )
    return [_large_enough(frames[number]) for number in numbers]


def pick_frames(
    detector: Detector, pixels: np.ndarray, pick: Callable[[list[float]], Sequence[int]], is_face: FaceCheck
) -> list[FaceFrame]:
    """`pick` is given the sides of all the faces' frames from left to right, and gives the numbers of some."""
    frames = _frames(detector, pixels, is_face, thorough=True)
    return [_large_enough(frames[number]) for number in face_numbers(pick([frame.side for frame in frames]))]


def find_neighbours(detector: Detector, pixels: np.ndarray, frame: FaceFrame) -> list[FaceFrame]:
    """The nearest faces whose heads may touch this one's. A half hidden face counts too."""
    found = _detect(detector, pixels, frame.scaled(NEIGHBOURHOOD), NEIGHBOURHOOD_SIZE)
    distances = {
        other.frame: abs(other.frame.centre - frame.centre) / (other.frame.side + frame.side)
        for other in found
        if not frame.shows_same_face(other.frame)
    }
    nearest = sorted((other for other in distances if distances[other] < NEIGHBOUR_DISTANCE), key=distances.__getitem__)
    refined = (_refine(detector, pixels, other, 2) for other in nearest[:MAX_NEIGHBOURS])
    return [other.frame for other in refined if other.score and not frame.shows_same_face(other.frame)]


def _frames(detector: Detector, pixels: np.ndarray, is_face: FaceCheck, thorough: bool) -> list[FaceFrame]:
    if not (found := _search(detector, pixels, is_face, thorough)):
        raise NoFaceError("no face was found in the picture")
    return [detection.frame for detection in found]


def _large_enough(frame: FaceFrame) -> FaceFrame:
    if frame.side < LEAST_SIDE:
        raise FaceTooSmallError(
            f"the face is too small: about {frame.side / 2:.0f} pixels wide, and an edit needs {LEAST_SIDE // 2}"
        )
    return frame


def _search(detector: Detector, pixels: np.ndarray, is_face: FaceCheck, thorough: bool) -> list[_Detection]:
    """Upright at growing sizes, until no face that matters can be left. Then, if nothing was found, rotated.

    From left to right. Unless it is `thorough`, only the largest is sure to be among them.
    """
    whole = FaceFrame.whole(pixels)
    quick_sizes = SEARCH_SIZES[:2]
    larger_sizes = [size for before, size in pairwise(SEARCH_SIZES[1:]) if whole.side > LEAST_GAIN_IN_DETAIL * before]
    seen: list[_Detection] = []
    found: list[_Detection] = []

    def look(view: FaceFrame, size: int) -> None:
        for new in sorted(_new_faces(seen, detector, pixels, view, size), key=lambda new: -new.frame.side):
            matters = thorough or all(new.frame.side > other.frame.side for other in found)
            if matters and (new.score >= HUMAN_SCORE or is_face(new.frame)):
                found.append(new)

    for size in [*quick_sizes, *larger_sizes]:
        has_large_face = any(detection.frame.side > LARGE_FACE * whole.side for detection in found)
        is_enough = has_large_face if size in quick_sizes else bool(found)
        if is_enough and not (thorough and size <= THOROUGH_SIZE):
            break
        look(whole, size)
    for size, degrees in product(quick_sizes, ROTATIONS):
        if found:
            break
        look(whole.turned(degrees), size)
    return sorted(found, key=lambda detection: detection.frame.centre.real)


def _new_faces(
    seen: list[_Detection], detector: Detector, pixels: np.ndarray, view: FaceFrame, size: int
) -> list[_Detection]:
    """They are added to `seen` too."""
    known = len(seen)
    for candidate in _detect(detector, pixels, view, size)[:MAX_CANDIDATES]:
        if any(map(candidate.overlaps, seen)):
            continue
        confirmed = _confirm(detector, pixels, candidate.frame)
        if confirmed.score >= CONFIRMED_SCORE and not any(map(confirmed.overlaps, seen)):
            seen.append(confirmed)
    return seen[known:]


def _detect(detector: Detector, pixels: np.ndarray, view: FaceFrame, size: int) -> list[_Detection]:
    """In one square of the photo, at this size. The largest comes first."""
    crop = view.crop(pixels, size, cv2.BORDER_CONSTANT)
    brightened = cv2.convertScaleAbs(cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), alpha=exposure_gain(crop))
    scores, landmarks = detector(brightened)
    to_photo = view.matrix(size)
    placed = landmarks @ to_photo[:, :2].T + to_photo[:, 2]
    detections = [
        _Detection(float(score), FaceFrame.around(points)) for score, points in zip(scores, placed, strict=True)
    ]
    usable = (detection for detection in detections if detection.frame.side >= LEAST_CANDIDATE_SIDE)
    return sorted(usable, key=lambda detection: -detection.frame.side)


def _confirm(detector: Detector, pixels: np.ndarray, frame: FaceFrame) -> _Detection:
    """YuNet's landmarks lean towards upright, so a tilted head takes several passes, and a sideways one a rotation."""
    best = _refine(detector, pixels, frame, MAX_REFINEMENTS)
    if best.score >= CERTAIN_SCORE:
        return best
    rotated = max((_refine(detector, pixels, frame.turned(degrees), 1) for degrees in ROTATIONS), key=_score)
    if rotated.score <= max(best.score, PROMISING_SCORE):
        return best
    return max(best, _refine(detector, pixels, rotated.frame, MAX_REFINEMENTS), key=_score)


def _refine(detector: Detector, pixels: np.ndarray, frame: FaceFrame, passes: int) -> _Detection:
    """Detects the face in a close-up of its last frame, until that stops moving. It scores 0 if the face is lost."""
    detection = lost = _Detection(0.0, frame)
    for _ in range(passes):
        before = detection
        in_close_up = _detect(detector, pixels, before.frame.scaled(CLOSE_UP_MARGIN), CLOSE_UP_SIZE)
        detection = max(filter(before.overlaps, in_close_up), key=_score, default=lost)
        if detection is lost or abs(detection.frame.across / before.frame.across - 1) < CONVERGED:
            break
    return detection


def _score(detection: _Detection) -> float:
    return detection.score


def read_face_choice(text: str) -> FaceChoice:
    """As it is typed into a command or a form."""
    if text.lower() == "all":
        return "all"
    numbers = text.replace(",", " ").split()
    if not numbers or not all(number.isdecimal() and len(number) < 10 for number in numbers):
        raise InputError(f"face is a number from 0, several such as 0,2, or all, not {text!r}")
    return list(map(int, numbers))
