"""Photos with masks, as the parser is trained on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from tqdm import tqdm

from ppe_sdk.editing.parsing.parts import UNSURE, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.detectors import Detector
from ppe_sdk.editing.photos.face_search import find_frames
from ppe_sdk.errors import InputError
from ppe_sdk.images.folders import pictures_in
from ppe_sdk.images.reading import read_photo

MASK_ENDING = ".png"
# A photo is held no larger than gives its face's frame this side. No view needs more.
MAX_SIDE = 720


@dataclass(frozen=True, eq=False)
class Portrait:
    path: Path
    pixels: np.ndarray
    mask: np.ndarray
    frame: FaceFrame


def read_portraits(folders: Sequence[Path], detector: Detector) -> list[Portrait]:
    """Each photo in and below the folders, with the PNG of the same name as its mask."""
    photos = [path for folder in folders for path in pictures_in(folder) if path.suffix.lower() != MASK_ENDING]
    if not photos:
        raise InputError(f"there is no photo in {', '.join(map(str, folders))}: put NAME.jpg beside its mask, NAME.png")
    return [_read(path, detector) for path in tqdm(photos, "reading portraits", leave=False, disable=None)]


def _read(path: Path, detector: Detector) -> Portrait:
    pixels, mask = read_photo(path).pixels, _read_mask(path.with_suffix(MASK_ENDING))
    if mask.shape != pixels.shape[:2]:
        sizes = ["{1}×{0}".format(*values.shape) for values in (pixels, mask)]
        raise InputError(f"{path} is {sizes[0]} when upright, and its mask is {sizes[1]}")
    try:
        frames = find_frames(detector, pixels, "all")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    skin = (mask == Part.SKIN).astype(np.float32)
    frame = max(frames, key=lambda frame: frame.scaled(0.5).crop(skin, 16).mean() * frame.side)
    if (shrink := MAX_SIDE / frame.side) < 1:
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        mask = cv2.resize(mask, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        frame = frame.resized(shrink)
    return Portrait(path, pixels, mask, frame)


def _read_mask(path: Path) -> np.ndarray:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            mask = np.array(image)
    except OSError as error:
        raise InputError(f"cannot read the mask {path}: {error.strerror or error}") from error
    if mask.ndim != 2 or mask.dtype != np.uint8 or not np.isin(mask, [*Part, UNSURE]).all():
        raise InputError(f"{path} is not a mask: a grey or palette PNG of the numbers 0 to {max(Part)}, and {UNSURE}")
    return mask
