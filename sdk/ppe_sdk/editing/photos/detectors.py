"""YuNet, from its ONNX file through OpenCV or from its authors' own library."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ppe_sdk.bundle.layout import DETECTOR
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.concurrency import Lock
from ppe_sdk.errors import BundleError

LEAST_SCORE = 0.5

# A square BGR picture to scores [N] and five landmarks [N,5,2].
Detector = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def open_detector(bundle: Bundle) -> Detector:
    if DETECTOR in bundle.manifest.files:
        return opencv_detector(bundle.file(DETECTOR))
    if find_spec("yuface") is None:
        raise BundleError(
            "the bundle has no face detector: run `hf download opencv/face_detection_yunet "
            "face_detection_yunet_2023mar.onnx` and `ppe build`, or give landmarks or an aligned picture"
        )
    return yuface_detector()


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
        with lock:
            found = network(len(picture)).detect(picture)[1]
        found = np.empty((0, 15)) if found is None else found
        return found[:, 14], found[:, 4:14].reshape(-1, 5, 2)

    return detect


_yuface_lock = Lock()


@cache
def _yuface_thread(process: int) -> ThreadPoolExecutor:
    """One for each process. In a forked child, OpenMP hangs on the thread that used it in the parent."""
    return ThreadPoolExecutor(1, "yuface")


def yuface_detector() -> Detector:
    from yuface import c_detect  # Its wrapper only adds a threshold and a warning about size.

    def detect(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with _yuface_lock:
            found = np.array(_yuface_thread(os.getpid()).submit(c_detect, picture).result()).astype(np.int16)
        found = found[found[:, 0] > 100 * LEAST_SCORE]
        return found[:, 0] / 100, found[:, 5:15].reshape(-1, 5, 2).astype(np.float32)

    return detect
