"""A contact sheet of generated faces, each edited by each text."""

from collections.abc import Sequence

import numpy as np

from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.images.contact_sheet import contact_sheet, thumbnail

DEMO_TEXTS = ("grey hair", "with glasses", "smiling", "curly hair", "with lipstick", "older")


def demo_sheet(editor: EditorLike, texts: Sequence[str], faces: int, seed: int, size: int | None) -> np.ndarray:
    """A row for each face, and a column for each text. With no `size`, faces keep the generator's own."""
    latents = editor.sample(faces, seed)
    columns = [list(editor.render(latents))]
    columns += [[result.image for result in editor.edit_batch(latents, text)] for text in texts]
    if size is not None:
        columns = [[thumbnail(picture, size) for picture in column] for column in columns]
    return contact_sheet(columns, ["original", *texts])
