"""Parsed portraits, and the small file in which they can be taken to another machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.face import frame_rows

# What is kept about the hair, and about the middle of the face.
HAIR_MARGIN, FACE_REACH = 0.08, 0.42 + 0.6j
# Each array's file format, quality, and the step between the pixels that are kept.
STORED = {"pixels": (".webp", 84, 1), "alpha": (".webp", 50, 1), "skin": (".webp", 60, 3), "labels": (".png", 0, 2)}


@dataclass(frozen=True, eq=False)
class Portrait:
    # uint8, all of one size: RGB; the hair's matte; the chance of skin; and the parts.
    pixels: np.ndarray
    alpha: np.ndarray
    skin: np.ndarray
    labels: np.ndarray
    frame: FaceFrame
    # By CLIP, in logits: how much more it looks like a man than like a woman.
    manliness: float

    def cropped(self) -> "Portrait":
        places, hair = self.frame.places(self.labels.shape), self.labels == Part.HAIR
        face = (np.abs(places.real) < FACE_REACH.real) & (np.abs(places.imag - 0.05) < FACE_REACH.imag)
        margin = 2 * round(HAIR_MARGIN * self.frame.side) + 1
        kept = cv2.dilate(hair.view(np.uint8), np.ones((margin, margin), np.uint8)) | face
        left, top, width, height = cv2.boundingRect(kept)
        arrays = {name: getattr(self, name)[top : top + height, left : left + width] for name in STORED}
        frame = FaceFrame(self.frame.centre - complex(left, top), self.frame.across)
        return Portrait(**arrays, frame=frame, manliness=self.manliness)

    def area(self, *parts: Part) -> float:
        return float(np.isin(self.labels, parts).sum() / self.frame.side**2)


def encode_portraits(portraits: Sequence[Portrait]) -> bytes:
    arrays = {"frames": frame_rows([one.frame for one in portraits])}
    arrays["manliness"] = np.array([one.manliness for one in portraits])
    for number, portrait in enumerate(portraits):
        for name, (ending, quality, step) in STORED.items():
            values = _resized(name, getattr(portrait, name), [length // step for length in portrait.labels.shape])
            values = values[..., ::-1] if name == "pixels" else values
            setting = [cv2.IMWRITE_WEBP_QUALITY, quality] if quality else [cv2.IMWRITE_PNG_COMPRESSION, 9]
            arrays[f"{name} {number}"] = cv2.imencode(ending, values, setting)[1]
    return arrayfile.encode("portraits", arrays)


def read_portraits(path: Path) -> list[Portrait]:
    arrays, portraits = arrayfile.read(path, "portraits")[0], []
    with arrayfile.as_model_error(path):
        for number, ((x, y, u, v), manliness) in enumerate(zip(arrays["frames"], arrays["manliness"], strict=True)):
            found = {
                name: np.asarray(
                    cv2.imdecode(
                        arrays[f"{name} {number}"], cv2.IMREAD_COLOR_RGB if name == "pixels" else cv2.IMREAD_GRAYSCALE
                    )
                )
                for name in STORED
            }
            found = {name: _resized(name, values, found["pixels"].shape) for name, values in found.items()}
            portraits.append(Portrait(**found, frame=FaceFrame(complex(x, y), complex(u, v)), manliness=manliness))
    return portraits


def _resized(name: str, values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    smooth = cv2.INTER_AREA if shape[0] < len(values) else cv2.INTER_LINEAR
    return cv2.resize(
        values, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT if name == "labels" else smooth
    )
