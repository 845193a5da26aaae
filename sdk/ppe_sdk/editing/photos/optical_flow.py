"""Optical flow between pictures of one face. A flow [S,S,2] says where in the second each pixel of the first lies."""

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import inner_face
from ppe_sdk.editing.photos.image_ops import blurred, resized

FLOW_SIZE = 256
PATCH_SIZE, SMOOTHNESS = 12, 30
# Local contrast: the blur of the surroundings, as a share of the side; the gain; and the level that quiets shadows.
SURROUND_BLUR, CONTRAST_GAIN, CONTRAST_FLOOR = 0.04, 150, 40
# A similarity is fitted to one pixel in this many each way, where the inner face has this weight.
FIT_STRIDE, LEAST_FIT_WEIGHT = 4, 0.3


def flow_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As shares of the side, at FLOW_SIZE."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setPatchSize(PATCH_SIZE)
    finder.setVariationalRefinementAlpha(SMOOTHNESS)
    return finder.calc(_local_contrast(first), _local_contrast(second), None) / FLOW_SIZE  # type: ignore[call-overload]


def _local_contrast(picture: np.ndarray) -> np.ndarray:
    """So that a change of colour or lighting is not taken for movement."""
    grey = cv2.cvtColor(resized(picture, FLOW_SIZE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    around = blurred(grey, SURROUND_BLUR)
    return np.clip(128 + CONTRAST_GAIN * (grey - around) / (around + CONTRAST_FLOOR), 0, 255).astype(np.uint8)


def warped(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The second picture, moved onto the first."""
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(picture, resized(flow * len(picture), len(picture)), None, flags, None, cv2.BORDER_REPLICATE)


def fit_similarity(first: np.ndarray, second: np.ndarray) -> tuple[complex, complex]:
    """The shift (a share of the side) and the turn and scale about the middle that best explain the face's flow."""
    sampled = np.s_[::FIT_STRIDE, ::FIT_STRIDE]
    on_face = inner_face(FLOW_SIZE)[sampled] > LEAST_FIT_WEIGHT
    moves = (flow_between(first, second)[sampled] @ np.array([1, 1j]))[on_face]
    rows, columns = np.nonzero(on_face)
    places = (FIT_STRIDE * (columns + 1j * rows) + 0.5 + 0.5j) / FLOW_SIZE - (0.5 + 0.5j)
    offsets = places - places.mean()
    stretch = np.vdot(offsets, moves) / np.vdot(offsets, offsets)
    return complex(moves.mean() - stretch * places.mean()), complex(1 + stretch)
