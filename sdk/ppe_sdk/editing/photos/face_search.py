"""Finding the faces of a photo, and choosing among them."""

from dataclasses import dataclass
from itertools import pairwise, product
from numbers import Integral
from typing import Any, Literal

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame, exposure_gain, read_landmarks
from ppe_sdk.editing.photos.detectors import Detector
from ppe_sdk.errors import FaceIndexError, FaceTooSmallError, InputError, NoFaceError

FaceChoice = int | Literal["all"] | None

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
# Two frames show one face if their centres are nearer than this share of their side.
SAME_FACE_DISTANCE = 0.25

# Each candidate is detected again, upright and enlarged. That gives exact landmarks, and a score that can be trusted.
CLOSE_UP_SIZE, CLOSE_UP_MARGIN = 256, 1.25
MAX_REFINEMENTS, CONVERGED = 4, 0.02
# The scores from which a rotated close-up is refined, from which a face counts, and from which no rotation is tried.
PROMISING_SCORE, CONFIRMED_SCORE, CERTAIN_SCORE = 0.7, 0.8, 0.9


@dataclass(frozen=True)
class _Detection:
    score: float
    frame: FaceFrame

    def overlaps(self, other: "_Detection") -> bool:
        distance = abs(self.frame.centre - other.frame.centre)
        return distance < SAME_FACE_DISTANCE * max(self.frame.side, other.frame.side)


def check_face_choice(face: FaceChoice, aligned: bool, landmarks: Any) -> np.ndarray | None:
    """Returns the landmarks as an array."""
    if not (face is None or (isinstance(face, str) and face == "all") or isinstance(face, Integral)):
        raise InputError(f'face must be a number from 0 or "all", not {face!r}')
    if sum([face is not None, bool(aligned), landmarks is not None]) > 1:
        raise InputError("give only one of face, aligned and landmarks")
    return None if landmarks is None else read_landmarks(landmarks)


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


def find_frames(detector: Detector, pixels: np.ndarray, face: FaceChoice) -> list[FaceFrame]:
    """The largest face, the one at this place counted from the left, or all that are large enough."""
    detections = _search(detector, pixels, thorough=face is not None)
    frames = sorted((detection.frame for detection in detections), key=lambda frame: frame.centre.real)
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


def _large_enough(frame: FaceFrame) -> FaceFrame:
    if frame.side < LEAST_SIDE:
        raise FaceTooSmallError(
            f"the face is too small: about {frame.side / 2:.0f} pixels wide, and an edit needs {LEAST_SIDE // 2}"
        )
    return frame


def _search(detector: Detector, pixels: np.ndarray, thorough: bool) -> list[_Detection]:
    """Upright at growing sizes, until no face that matters can be left. Then, if nothing was found, rotated."""
    whole = FaceFrame.whole(pixels)
    quick_sizes = SEARCH_SIZES[:2]
    larger_sizes = [size for before, size in pairwise(SEARCH_SIZES[1:]) if whole.side > LEAST_GAIN_IN_DETAIL * before]
    found: list[_Detection] = []
    for size in [*quick_sizes, *larger_sizes]:
        has_large_face = any(detection.frame.side > LARGE_FACE * whole.side for detection in found)
        is_enough = has_large_face if size in quick_sizes else bool(found)
        if is_enough and not (thorough and size <= THOROUGH_SIZE):
            break
        _add_new_faces(found, detector, pixels, whole, size)
    for size, degrees in product(quick_sizes, ROTATIONS):
        if found:
            break
        _add_new_faces(found, detector, pixels, whole.turned(degrees), size)
    return found


def _add_new_faces(found: list[_Detection], detector: Detector, pixels: np.ndarray, view: FaceFrame, size: int) -> None:
    for candidate in _detect(detector, pixels, view, size)[:MAX_CANDIDATES]:
        if any(map(candidate.overlaps, found)):
            continue
        confirmed = _confirm(detector, pixels, candidate.frame)
        if confirmed.score >= CONFIRMED_SCORE and not any(map(confirmed.overlaps, found)):
            found.append(confirmed)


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
