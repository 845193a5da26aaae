"""Making sense of what `ppe edit` is given."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from typer import BadParameter

from ppe_cli.jobs.listing import MAGIC, Item
from ppe_sdk.photos.face import ENDING
from ppe_sdk.photos.finding import Choice
from ppe_sdk.pictures import ENDINGS
from ppe_sdk.saving import WRITE_OPTIONS
from ppe_training.latent_files import read_latents

LOSSLESS = (".bmp", ".gif", ENDING)


def split(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The inputs come first. The last argument is a text even if a folder has that name."""
    count = len(arguments) - 1
    while count and not _is_input(arguments[count - 1]):
        count -= 1
    if _names_a_picture(arguments[-1]):
        raise BadParameter('say what to change after the pictures, as in: ppe edit me.jpg "smiling" -o out.jpg.')
    return list(arguments[:count]), list(arguments[count:])


def _names_a_picture(argument: str) -> bool:
    return Path(argument).suffix.lower() in (*ENDINGS, ENDING)


def _is_input(argument: str) -> bool:
    return _names_a_picture(argument) or os.path.exists(argument) or any(sign in argument for sign in (os.sep, "*"))  # noqa: PTH110


def stacked(texts: Sequence[str], strengths: Sequence[float] | None) -> dict[str, float]:
    strengths = strengths or [1.0]
    if len(strengths) not in (1, len(texts)):
        raise BadParameter(f"give --strength once, or once for each of the {len(texts)} texts.")
    edits = dict.fromkeys(texts, 0.0)
    for i, text in enumerate(texts):
        edits[text] += strengths[i % len(strengths)]
    return edits


def face_choice(face: str | None) -> Choice:
    if face is None or face.lower() == "all":
        return face and "all"  # type: ignore[return-value]
    if not face.isdecimal():
        raise BadParameter(f"--face is a number from 0, or all, not {face!r}.")
    return int(face)


def is_batch(inputs: Sequence[str], out: Path) -> bool:
    """Whether `out` is a folder of results."""
    several = len(inputs) > 1 or any(
        Path(one).is_dir() or (MAGIC.search(one) and not Path(one).exists()) for one in inputs
    )
    if several and out.suffix.lower() in ENDINGS and not out.is_dir():
        raise BadParameter("for several pictures, --out must be a folder.")
    return several or (bool(inputs) and (out.is_dir() or not out.suffix))


def own_output(inputs: Sequence[str], out: Path) -> Path | None:
    """The output folder, where it lies among the inputs and must not be read as one."""
    folder = Path(os.path.abspath(out))  # noqa: PTH100
    return None if any(Path(os.path.abspath(one)).is_relative_to(folder) for one in inputs) else folder  # noqa: PTH100


def output_name(item: Item) -> str:
    """The input's own, with another ending where its format is not written."""
    ending = Path(item.relative).suffix.lower()
    if ending in WRITE_OPTIONS:
        return item.relative
    return str(Path(item.relative).with_suffix(".png" if ending in LOSSLESS else ".jpg"))


def latent_row(path: Path, row: int | None, shape: tuple[int, ...]) -> np.ndarray:
    faces = read_latents(path, (shape[0], shape[1]))
    if len(faces) > 1 if row is None else row >= len(faces):
        raise BadParameter(f"{path} holds {len(faces)} latents: choose one with --row 0 to {len(faces) - 1}.")
    return faces[row or 0]
