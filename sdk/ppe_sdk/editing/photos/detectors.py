"""YuNet, from its ONNX file through OpenCV."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ppe_sdk.bundle.layout import DETECTOR
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.concurrency import Lock
from ppe_sdk.errors import BundleError
from ppe_sdk.pacing import pause

LEAST_SCORE = 0.5

# A square BGR picture to scores [N] and five landmarks [N,5,2].
Detector = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def open_detector(bundle: Bundle) -> Detector:
    if DETECTOR not in bundle.manifest.files:
        raise BundleError(
            f"the bundle has no face detector: `{bundle.rebuild}` adds it. Landmarks or an aligned picture need none"
        )
    return opencv_detector(bundle.file(DETECTOR))


def opencv_detector(path: Path) -> Detector:
    content, lock = np.fromfile(path, np.uint8), Lock()

    @cache
    def network(size: int) -> Any:
        # OpenCV 5 warns about a setting that this very call makes.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        try:
            return cv2.FaceDetectorYN.create("onnx", content, np.empty(0, np.uint8), (size, size), LEAST_SCORE)
        finally:
            cv2.utils.logging.setLogLevel(level)

    def detect(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pause()
        with lock:
            found = network(len(picture)).detect(picture)[1]
        found = np.empty((0, 15)) if found is None else found
        return found[:, 14], found[:, 4:14].reshape(-1, 5, 2)

    return detect
