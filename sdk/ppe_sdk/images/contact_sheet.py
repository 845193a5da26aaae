"""Pictures side by side, under their captions."""

import textwrap
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def thumbnail(picture: np.ndarray, size: int = 256) -> np.ndarray:
    return np.asarray(Image.fromarray(picture).resize((size, size), Image.Resampling.LANCZOS, reducing_gap=2))


def contact_sheet(columns: Sequence[Sequence[np.ndarray]], captions: Sequence[str]) -> np.ndarray:
    """`columns` holds square pictures of one size."""
    grid = np.hstack([np.vstack(column) for column in columns])
    size = len(columns[0][0])
    band = Image.new("RGB", (grid.shape[1], size // 6), "white")
    draw, font = ImageDraw.Draw(band), ImageFont.load_default(size // 12)
    for i, caption in enumerate(captions):
        shown = textwrap.shorten(caption, 26, placeholder="...")
        draw.text(((i + 0.5) * size, band.height / 2), shown, "black", font, anchor="mm")
    return np.vstack([np.asarray(band), grid])
