"""Identity as an independent recogniser sees it. This is for measuring only: nothing is trained against it."""

from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.detectors import opencv_detector
from ppe_sdk.errors import InputError, ModelError

CROP = (96, 112)
# Eyes, nose and mouth corners: where the recogniser wants them, and where an FFHQ-aligned picture has them.
WANTED = np.array([(30.29, 51.70), (65.53, 51.50), (48.03, 71.74), (33.55, 92.37), (62.73, 92.20)], np.float32)
ALIGNED = np.array([(0.377, 0.469), (0.623, 0.469), (0.501, 0.613), (0.393, 0.725), (0.612, 0.725)], np.float32)
SIZE = 256


class FaceEmbedder:
    """An ONNX recogniser that takes RGB in 0 to 255, [N,3,112,96].

    `detector` is YuNet's ONNX file. Without it, or where it finds no face, the landmarks are FFHQ's usual ones.
    """

    def __init__(self, model: Path, detector: Path | None = None) -> None:
        try:
            self._network = cv2.dnn.readNetFromONNX(str(model))
            self._detector = opencv_detector(detector) if detector else None
            self.embed(np.zeros((SIZE, SIZE, 3), np.uint8))
        except cv2.error as error:
            files = f"{model} or {detector}" if detector else model
            raise ModelError(f"cannot run {files} as a face model: {error.err.strip()}") from error

    def embed(self, picture: np.ndarray) -> np.ndarray:
        small = FaceFrame.whole(picture).crop(picture, SIZE)
        bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
        found: Iterable[np.ndarray] = self._detector(bgr)[1] if self._detector else []
        landmarks = max(found, key=lambda points: FaceFrame.around(points).side, default=ALIGNED * SIZE)
        self._network.setInput(cv2.dnn.blobFromImage(cv2.warpAffine(small, _similarity(landmarks, WANTED), CROP)))
        vector = self._network.forward().ravel()
        return vector / np.linalg.norm(vector)


def open_face_embedder(model: Path | None, detector: Path | None) -> Callable[[np.ndarray], np.ndarray] | None:
    if model is None and detector is not None:
        raise InputError("a face detector is of use only with a face embedder")
    return FaceEmbedder(model, detector).embed if model else None


def _similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares similarity transform [2,3]: with points as complex numbers, a straight-line fit."""
    turn, shift = np.polyfit(source @ np.array([1, 1j]), target @ np.array([1, 1j]), 1)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
