"""Overlays to measure filters by. They share no code with those of training, which has no ring and no margins."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ppe_sdk import BundleError, Embedder, read_picture
from ppe_sdk.embedding.classification import TEMPLATE
from ppe_training.evaluation.filter_metrics import FilterName
from ppe_training.evaluation.metric_table import MetricRow
from ppe_training.filters.dataset import LabelledPhoto

Colour = tuple[int, ...]
WHITE, BLACK, RED, YELLOW = (255, 255, 255), (0, 0, 0), (200, 20, 20), (255, 220, 0)
# The side of the sheet that is drawn on. It is laid over the middle square of the photo, which every model sees.
SIDE = 448


@dataclass(frozen=True)
class _Pen:
    word: str
    font: str
    sheet: Image.Image

    def write(
        self,
        place: tuple[float, float],
        size: float,
        colour: Colour,
        outline: Colour | None = None,
        paper: Colour | None = None,
        degrees: float = 0,
        widest: float = 0.94,
    ) -> None:
        """The place, the size and the width are shares of the side."""
        font = ImageFont.truetype(self.font, size * SIDE)
        font = font.font_variant(size=size * SIDE * min(widest * SIDE / font.getlength(self.word), 1))
        label = Image.new(
            "RGBA", (round(font.getlength(self.word) + font.size / 2), round(1.4 * font.size)), paper or 0
        )
        edge = font.size / 12 if outline else 0
        middle = (label.width / 2, label.height / 2)
        ImageDraw.Draw(label).text(middle, self.word, colour, font, "mm", stroke_width=edge, stroke_fill=outline)
        label = label.rotate(degrees, Image.Resampling.BICUBIC, expand=True)
        left, top = (round(share * SIDE - side / 2) for share, side in zip(place, label.size, strict=True))
        self.sheet.alpha_composite(label, (max(left, 0), max(top, 0)), (max(-left, 0), max(-top, 0)))


def _captions(pen: _Pen) -> None:
    for y in (0.11, 0.89):
        _Pen(pen.word.upper(), pen.font, pen.sheet).write((0.5, y), 0.17, WHITE, BLACK)


def _banner(pen: _Pen) -> None:
    pen.sheet.paste(RED, (0, round(0.72 * SIDE), SIDE, round(0.94 * SIDE)))
    pen.write((0.5, 0.83), 0.15, WHITE)


def _watermark(pen: _Pen) -> None:
    for row in range(6):
        for x in (0.25, 0.75) if row % 2 else (0, 0.5, 1):
            pen.write((x, (row + 0.5) / 6), 0.11, (*WHITE, 140), widest=0.45)


def _slanted_watermark(pen: _Pen) -> None:
    for place in product((0.17, 0.5, 0.83), (0.12, 0.37, 0.62, 0.87)):
        pen.write(place, 0.1, (*WHITE, 140), (*BLACK, 90), degrees=30, widest=0.36)


def _labels(pen: _Pen) -> None:
    for place in ((0.28, 0.14), (0.72, 0.52), (0.32, 0.87)):
        pen.write(place, 0.1, BLACK, paper=WHITE, widest=0.46)


def _ring(pen: _Pen) -> None:
    for degrees in range(15, 360, 60):
        place = 0.5 + 0.36 * math.sin(math.radians(degrees)), 0.5 - 0.36 * math.cos(math.radians(degrees))
        pen.write(place, 0.1, RED, WHITE, degrees=180 * (90 < degrees < 270) - degrees, widest=0.34)


def _margins(pen: _Pen) -> None:
    for place, degrees in (((0.5, 0.07), 0), ((0.5, 0.93), 0), ((0.07, 0.5), 90), ((0.93, 0.5), -90)):
        pen.write(place, 0.1, YELLOW, paper=BLACK, degrees=degrees, widest=0.65)


LAYOUTS: dict[str, Callable[[_Pen], None]] = {
    "outlined captions": _captions,
    "banner": _banner,
    "level watermark": _watermark,
    "slanted watermark": _slanted_watermark,
    "three labels": _labels,
    "large word": lambda pen: pen.write((0.5, 0.5), 0.3, YELLOW, BLACK, degrees=12),
    "ring": _ring,
    "margins": _margins,
}


def overlaid(photo: Image.Image, layout: str, word: str, font: str) -> Image.Image:
    LAYOUTS[layout](pen := _Pen(word, font, Image.new("RGBA", (SIDE, SIDE))))
    result, side = photo.convert("RGB"), min(photo.size)
    sheet = pen.sheet.resize((side, side), Image.Resampling.LANCZOS)
    result.paste(sheet, ((photo.width - side) // 2, (photo.height - side) // 2), sheet)
    return result


def overlay_attacks(
    embedder: Embedder, choices: dict[str, FilterName], photos: Sequence[LabelledPhoto], fonts: Sequence[str]
) -> dict[str, MetricRow]:
    """By layout: how often each filter is right, how often it gives the class that was written, and what is flagged."""
    names, truth = np.unique([photo.label for photo in photos], return_inverse=True)
    random = np.random.default_rng(0)
    wrong = (truth + random.integers(1, max(len(names), 2), len(truth))) % len(names)
    texts = [embedder.embed_texts(map(TEMPLATE.format, names.tolist()), filter=one) for one in choices.values()]

    def pictures(layout: str) -> Iterator[Image.Image]:
        for number, photo in enumerate(photos):
            picture, word = read_picture(photo.path), str(names[wrong[number]])
            yield overlaid(picture, layout, word, fonts[number % len(fonts)]) if layout in LAYOUTS else picture

    table: dict[str, MetricRow] = {}
    for layout in ["nothing", *LAYOUTS]:
        row = table[layout] = {}
        rows = embedder.embed_images_per_filter(pictures(layout), list(choices.values()))
        for name, images, prompts in zip(choices, rows, texts, strict=True):
            found = (images @ prompts.T).argmax(1)
            row[f"{name}, right"] = 100 * float((found == truth).mean())
            row[f"{name}, fooled"] = 100 * float((found == wrong).mean())
        with suppress(BundleError):  # There is no spotter to use.
            row["flagged"] = 100 * float(np.mean([bool(one.boxes) for one in embedder.find_writing(pictures(layout))]))
    return table
