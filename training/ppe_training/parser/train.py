"""`train_parser`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ppe_models.checkpoints.parsers import SHIPPED_PARSER, ParserCheckpoint, encode_parser, published_trunk
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import SHIPPED
from ppe_sdk.editing.photos.detectors import open_detector
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_writable, local_path, write_bytes
from ppe_sdk.images.folders import pictures_in
from ppe_sdk.images.reading import read_picture
from ppe_training.parser.fit import fit_head
from ppe_training.parser.portraits import read_portraits
from ppe_training.parser.scenes import SceneMaker
from ppe_training.resuming import ResumeState

BACKDROP_SIZE = 512


def train_parser(
    portraits: Sequence[PathLike],
    backdrops: PathLike,
    out: PathLike,
    *,
    steps: int = 10000,
    start: PathLike | None = None,
    device: str = "auto",
    bundle: PathLike | None = None,
) -> Path:
    """`portraits` are folders of photos with masks, and `backdrops` a folder of photos without people.

    `start` is a parser's file to go on from, or "shipped". The bundle lends its face detector.
    `build_bundle(parser=out)` deploys the result.
    """
    check_writable(path := local_path(out))
    first = None if start is None else ParserCheckpoint(SHIPPED_PARSER if start == SHIPPED else local_path(start))
    people = read_portraits([local_path(folder) for folder in portraits], open_detector(Bundle(bundle)))
    places = [_backdrop(file) for file in pictures_in(local_path(backdrops))]
    if not places:
        raise InputError(f"there is no photo in {backdrops}")
    arrays = (values for one in people for values in (one.pixels, one.mask))
    run = ResumeState("parser", steps, first and first.digest, *arrays, *places)
    head = fit_head(
        published_trunk(), SceneMaker(people, places), steps, run, device, first.network.head if first else None
    )
    write_bytes(path, encode_parser(head, {"portraits": len(people), "backdrops": len(places), "steps": steps}))
    run.discard()
    return path


def _backdrop(path: Path) -> np.ndarray:
    picture = read_picture(path, BACKDROP_SIZE)
    picture.thumbnail((BACKDROP_SIZE, BACKDROP_SIZE))
    return np.asarray(picture)
