"""Making sense of what `ppe edit` is given."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
from typer import BadParameter

from ppe_models.latent_files import read_latents
from ppe_sdk.editing.arguments import stack_edits
from ppe_sdk.editing.colours.requests import read_colour_request
from ppe_sdk.editing.photos.face_search import FaceChoice, read_face_choice
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.editing.requests.reader import read_request
from ppe_sdk.errors import InputError
from ppe_sdk.files import local_path
from ppe_sdk.images.folders import WILDCARD, pictures_in
from ppe_sdk.jobs.listing import RECORD_ENDING, names_a_picture


def split(arguments: Sequence[str], out: Path, trained: Callable[[], Iterable[str]]) -> tuple[list[str], list[str]]:
    """The inputs, and the texts after them. What is on disk may refuse a command, but never changes its meaning.

    The first argument is an input, and the last a text. Those between are texts if `out` is one picture. For a folder
    of results they are inputs, up to the first that names a trained edit or a colour.
    """
    if len(arguments) < 2:
        raise BadParameter(
            'give a picture and then what to change, as in: ppe edit me.jpg "smiling" -o out.jpg; or give --seed.'
        )
    count = 1
    while count < len(arguments) - 1 and _is_further_input(arguments[count], out, trained):
        count += 1
    for text in arguments[count:]:
        if names_a_picture(text) or text.endswith(("/", os.sep)) or "*" in text:
            raise BadParameter('say what to change after the pictures, as in: ppe edit me.jpg "smiling" -o out.jpg.')
        if not names_a_picture(out) and _holds_inputs(Path(text)) and not _is_trained(text, trained):
            raise BadParameter(
                f"{text!r} stands where an edit goes, but is a file or folder. Give each edit with --text."
            )
    for given in arguments[1:count]:
        if not (_is_spelled_as_path(given) or os.path.lexists(given)):
            raise BadParameter(f"there is no file or folder {given!r}. If it is an edit, give each edit with --text.")
    return list(arguments[:count]), list(arguments[count:])


def _is_further_input(argument: str, out: Path, trained: Callable[[], Iterable[str]]) -> bool:
    if names_a_picture(out):
        return names_a_picture(argument)
    return _is_spelled_as_path(argument) or not argument.strip() or not _is_known_edit(argument, trained)


def _is_trained(text: str, trained: Callable[[], Iterable[str]]) -> bool:
    return canonical_name(text) in map(canonical_name, trained()) or read_colour_request(text.lower()) is not None


def _is_known_edit(text: str, trained: Callable[[], Iterable[str]]) -> bool:
    """Or a phrase that comes to such edits. A single word, such as "old", is as likely to be a folder."""
    if _is_trained(text, trained):
        return True
    with suppress(InputError):
        return " " in text and all(_is_trained(one.attribute, trained) for one in read_request(text).clauses)
    return False


def _holds_inputs(path: Path) -> bool:
    """A folder of results is often called after its edit."""
    if not os.path.isdir(path) or not path.name:  # noqa: PTH112
        return os.path.isfile(path)  # noqa: PTH113
    return not (path / RECORD_ENDING).exists() and any(pictures_in(path))


def _is_spelled_as_path(argument: str) -> bool:
    return names_a_picture(argument) or any(sign in argument for sign in ("/", os.sep, "*"))


def stacked(texts: Sequence[str], strengths: Sequence[float] | None) -> dict[str, float]:
    strengths = strengths or [1.0]
    if len(strengths) not in (1, len(texts)):
        raise BadParameter(f"give --strength once, or once for each of the {len(texts)} texts.")
    return stack_edits(zip(texts, cycle(strengths)))


def face_choice(face: str | None) -> FaceChoice:
    try:
        return None if face is None else read_face_choice(face)
    except InputError as error:
        raise BadParameter(f"--{error}.") from error


def is_batch(inputs: Sequence[str], out: Path) -> bool:
    """Whether `out` is a folder of results."""
    paths = list(map(local_path, inputs))
    several = len(paths) > 1 or any(
        path.is_dir() or (WILDCARD.search(str(path)) and not path.exists()) for path in paths
    )
    if names_a_picture(out):
        if several:
            raise BadParameter("for several pictures, --out must be a folder.")
        return False
    return several or (bool(inputs) and (out.is_dir() or not out.suffix))


def latent_row(path: Path, row: int | None, shape: tuple[int, ...]) -> np.ndarray:
    faces = read_latents(path, (shape[0], shape[1]))
    is_unclear = row is None and len(faces) > 1
    if is_unclear or (row or 0) >= len(faces):
        raise BadParameter(f"{path} holds {len(faces)} latents: choose one with --row 0 to {len(faces) - 1}.")
    return faces[row or 0]
