"""Skin tone, read off the cheeks: tones, never races."""

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame

SIZE = 100
# Below where glasses reach and above a smile's folds, in hundredths of an aligned picture.
ROWS, COLUMNS = slice(58, 64), np.r_[31:39, 61:69]
TONES = ("darkest third", "middle third", "lightest third")


def lightness(picture: np.ndarray, frame: FaceFrame) -> float:
    """CIE L*, from 0 to 100."""
    cheeks = frame.crop(picture, SIZE)[ROWS][:, COLUMNS] / np.float32(255)
    return float(np.median(cv2.cvtColor(np.ascontiguousarray(cheeks), cv2.COLOR_RGB2Lab)[..., 0]))


def tone_groups(lightnesses: np.ndarray) -> dict[str, np.ndarray]:
    """The numbers of the faces in each."""
    thirds = np.array_split(np.argsort(lightnesses), len(TONES))
    return {tone: rows for tone, rows in zip(TONES, thirds, strict=True) if len(rows)}
