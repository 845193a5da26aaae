"""`prepare_portraits`."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ppe_sdk import Embedder
from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.parsing.labels import label_people
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.image_ops import scaled_to, shrunk
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.errors import EditFailedError, InputError, NoFaceError
from ppe_sdk.files import PathLike, check_writable, local_path, write_bytes
from ppe_sdk.images.folders import pictures_in
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.reading import read_photo
from ppe_sdk.runtimes.engine_set import EngineSet
from ppe_training.parser.portraits import MASK_ENDING
from ppe_training.restorer.portraits import Portrait, encode_portraits

# A photo is held no larger than gives its face's frame this side.
MAX_SIDE = 630
LOOKS = ("a man", "a woman")
CLIP_SIZE, CLIP_SCALE = 224, 100


def prepare_portraits(folders: Sequence[PathLike], out: PathLike, *, bundle: PathLike | None = None) -> Path:
    """Parses the largest face of each photo in and below the folders, and packs them for `train_restorer`.

    Photos with no face, and the masks that the parser is trained with, are passed over.
    """
    check_writable(path := local_path(out))
    files = [file for folder in folders for file in pictures_in(local_path(folder))]
    masks = {file.with_suffix(MASK_ENDING) for file in files if file.suffix != MASK_ENDING}
    portraits = []
    with closing(EngineSet(bundle, "auto", "auto")) as engines, Embedder(bundle) as embedder:
        finder, texts = PeopleFinder(engines), embedder.embed_texts([f"a photo of {one}" for one in LOOKS])
        for file in tqdm([file for file in files if file not in masks], "parsing", leave=False, disable=None):
            with suppress(NoFaceError):
                (person,) = finder.find(photo := read_photo(file), None, False, None)
                face = person.frame.scaled(0.8).crop(photo.pixels, CLIP_SIZE)
                man, woman = CLIP_SCALE * texts @ embedder.embed_images([face])[0]
                portraits.append(_portrait(photo, person, man - woman).cropped())
    if not portraits:
        raise InputError(f"there is no photo of a face in {', '.join(map(str, folders))}")
    write_bytes(path, encode_portraits(portraits))
    return path


def _portrait(photo: Photo, person: Person, manliness: float) -> Portrait:
    scale = min(MAX_SIDE / person.frame.side, 1)
    photo, person = replace(photo, pixels=shrunk(photo.pixels, scale), alpha=None), person.resized(scale)
    height, width = photo.pixels.shape[:2]
    alpha = np.zeros((height, width), np.float32)
    with suppress(EditFailedError):
        hair = Canvas.of(Part.HAIR, person, photo, photo.pixels)
        box = alpha[hair.patch.rows, hair.patch.columns]
        box[:] = scaled_to(hair.alpha, box.shape)
    views = person.features_views() + person.head_views([Part.HAIR])
    (skin,) = person.chances([[Part.SKIN]], np.eye(2, 3), (height, width), views)
    matte, skin = ((255 * field).round().clip(0, 255).astype(np.uint8) for field in (alpha, skin))
    return Portrait(photo.pixels, matte, skin, label_people([person], photo.pixels), person.frame, manliness)
