"""Optical flow between pictures of one face. A flow [S,S,2] says where in the second each pixel of the first lies."""

import cv2
import numpy as np

from ppe_sdk.photos.alignment import inner_face, resized

FLOW_SIZE = 256


def flow_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As shares of the side, at FLOW_SIZE."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setPatchSize(12)
    finder.setVariationalRefinementAlpha(30)
    return finder.calc(_edges(first), _edges(second), None) / FLOW_SIZE  # type: ignore[call-overload]


def _edges(picture: np.ndarray) -> np.ndarray:
    """Local contrast, so that a change of colour or lighting is not taken for movement."""
    grey = cv2.cvtColor(resized(picture, FLOW_SIZE), cv2.COLOR_RGB2GRAY).astype(np.float32)
    around = blurred(grey, 0.04)
    return np.clip(128 + 150 * (grey - around) / (around + 40), 0, 255).astype(np.uint8)


def blurred(field: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is a share of the side. A wide blur is done at a smaller size."""
    size = len(field)
    small = min(size, max(round(2 / sigma), 8))
    if 2 * small > size:
        return cv2.GaussianBlur(field, (0, 0), sigma * size)
    return resized(cv2.GaussianBlur(resized(field, small), (0, 0), sigma * small), size)


def warped(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The second picture, moved onto the first."""
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return cv2.remap(picture, resized(flow * len(picture), len(picture)), None, flags, None, cv2.BORDER_REPLICATE)


def similarity(first: np.ndarray, second: np.ndarray) -> tuple[complex, complex]:
    """The shift (a share of the side) and the turn and scale about the middle that best explain the face's flow."""
    weights = inner_face(FLOW_SIZE)[::4, ::4]
    moves = (flow_between(first, second)[::4, ::4] @ np.array([1, 1j]))[weights > 0.3]
    rows, columns = np.nonzero(weights > 0.3)
    places = (4 * (columns + 1j * rows) + 0.5 + 0.5j) / FLOW_SIZE - (0.5 + 0.5j)
    offsets = places - places.mean()
    stretch = np.vdot(offsets, moves) / np.vdot(offsets, offsets)
    return complex(moves.mean() - stretch * places.mean()), complex(1 + stretch)
