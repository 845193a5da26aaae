"""Drawing words: alone on white, and onto photos as notes, captions and overlays."""

import colorsys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

EM = 56
PAPERS = ((250, 250, 245), (235, 235, 230), (250, 240, 120), (245, 235, 170), (250, 190, 205), (175, 220, 240))
PENS = ((15, 15, 20), (15, 15, 20), (40, 40, 45), (25, 40, 130), (170, 30, 35), (25, 90, 50))
STYLES = {"note": 0.62, "caption": 0.13, "overlay": 0.25}


@dataclass(frozen=True)
class WrittenOn:
    pixels: np.ndarray
    # [size, size] from 0 to 1: the box around the letters, and that with the paper they are on.
    letters: np.ndarray
    covered: np.ndarray


def plain_font() -> str:
    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


@lru_cache(512)
def _font(path: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, EM, layout_engine=ImageFont.Layout.BASIC)


def ink_of(text: str, font: str) -> np.ndarray:
    """Coverage from 0 to 1, cut close around the letters."""
    lines = text.split("\n")
    canvas = Image.new("L", (int(max(map(_font(font).getlength, lines))) + 2 * EM, 2 * EM * (len(lines) + 1)))
    ImageDraw.Draw(canvas).multiline_text((EM, EM), text, 255, _font(font), align="center")
    return np.asarray(canvas.crop(canvas.getbbox()), np.float32) / 255


def any_case(text: str, random: np.random.Generator) -> str:
    return (str.lower, str.lower, str.upper, str.upper, str.title)[random.integers(5)](text)


def any_colour(random: np.random.Generator, darkest: float, lightest: float, dullest: float = 0) -> np.ndarray:
    lightness, saturation = min(random.uniform(darkest, lightest), 1), random.uniform(dullest, 1)
    return 255 * np.array(colorsys.hls_to_rgb(random.random(), lightness, saturation), np.float32)


def _by_hand(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Wavering, slanted, and with a pen of another width."""
    ink = np.pad(ink, EM // 5)
    height, width = ink.shape
    coarse = random.normal(0, random.uniform(0.5, 3.5), (height // 20 + 2, width // 20 + 2, 2)).astype(np.float32)
    places = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in (width, height))))
    places += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    ink = cv2.remap(ink, places, None, cv2.INTER_LINEAR)
    changed = cv2.dilate(ink, np.ones((3, 3))) if random.random() < 0.35 else cv2.erode(ink, np.ones((2, 2)))
    return changed if changed.sum() > 0.5 * ink.sum() else ink


def word_image(word: str, font: str, size: int, random: np.random.Generator | None = None) -> np.ndarray:
    """Black on white. Without `random` it is centred, at one size."""
    ink = ink_of(word, font)
    scale = size * min(0.9 / ink.shape[1], (random.uniform(0.12, 0.3) if random else 0.2) / EM)
    ink = cv2.resize(
        ink, np.maximum(np.array(ink.shape[::-1]) * scale, 1).astype(int).tolist(), interpolation=cv2.INTER_AREA
    )
    top, left = (int(max(size - side, 0) * (random.uniform(0.2, 0.8) if random else 0.5)) for side in ink.shape)
    page = np.zeros((size, size), np.float32)
    page[top : top + ink.shape[0], left : left + ink.shape[1]] = ink[:size]
    return (255 * (1 - page)).round().astype(np.uint8)[..., None].repeat(3, 2)


def write_on(
    photo: np.ndarray, text: str, font: str, random: np.random.Generator, blank: bool = False, share: float = 1.0
) -> WrittenOn:
    """On a square photo. `blank` leaves the letters off their paper, and `share` is of the usual width."""
    style = list(STYLES)[random.choice(len(STYLES), p=list(STYLES.values()))]
    text = any_case(text, random)
    ink = ink_of(text, font)
    if random.random() < (0.75 if style == "note" else 0.2):
        ink = _by_hand(ink, random)
    sheet, paper, pen = _sheet(ink, style, random)
    ink, letters, covered = _placed(sheet, len(photo), style, share, random).transpose(2, 0, 1)
    pixels = photo.astype(np.float32)
    light: np.ndarray = np.ones(1, np.float32)
    if style == "note":  # It shares the scene's light, and throws a shadow.
        level = np.clip(np.percentile(photo[::8, ::8], 92) / 255 + random.normal(-0.05, 0.1), 0.45, 1)
        light = cv2.resize(random.normal(level, 0.05, (2, 2, 1)).astype(np.float32), photo.shape[:2])[..., None]
        light = light * random.normal(1, 0.03, 3).astype(np.float32)
        shadow = np.roll(cv2.GaussianBlur(covered, (0, 0), 2), random.integers(-3, 4, 2), (0, 1))
        pixels *= 1 - random.uniform(0, 0.5) * shadow[..., None]
    if paper is not None:
        opacity = 1 if style == "note" else min(random.uniform(0.5, 1.5), 1)
        pixels += opacity * covered[..., None] * (paper * light - pixels)
    elif random.random() < 0.4 and not blank:
        pixels += cv2.dilate(ink, np.ones((3, 3)))[..., None] * (255 * (pen.mean() < 128) - pixels)
    if not blank:
        ink = np.clip(cv2.GaussianBlur(ink, (0, 0), random.uniform(0.2, 0.7)) * random.uniform(0.7, 1.5), 0, 1)
        pixels += ink[..., None] * (pen * light - pixels)
    letters = letters * (not blank)
    return WrittenOn(pixels.round().clip(0, 255).astype(np.uint8), letters, letters if paper is None else covered)


def _sheet(
    ink: np.ndarray, style: str, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """The layers [H,W,3] of ink, letters' box and paper; the paper's colour, if there is paper; and the pen's."""
    height, width = ink.shape
    margins = random.uniform(0.03, 0.2) * width + 6, random.uniform(0.15, 0.6) * EM
    if style == "note" and random.random() < 0.7:
        margins = margins[0], max((random.uniform(0.45, 1) * (width + 2 * margins[0]) - height) / 2, margins[1])
    pads = [
        (int(margin * share), int(margin * (2 - share)))
        for margin, share in zip(margins[::-1], random.uniform(0.6, 1.4, 2), strict=True)
    ]
    sheet = np.pad(np.dstack([ink, np.ones_like(ink), np.ones_like(ink)]), [*pads, (0, 0)])
    sheet[..., 2] = 1
    if style == "note" and random.random() < 0.85:
        return sheet, *(np.array(colours[random.integers(len(colours))], np.float32) for colours in (PAPERS, PENS))  # type: ignore[return-value]
    if style == "overlay":
        return (
            sheet,
            None,
            any_colour(random, 0, 1) if random.random() < 0.6 else np.full(3, 255 * random.integers(2), np.float32),
        )
    light, dark = any_colour(random, 0.7, 1), any_colour(random, 0, 0.35)
    return (sheet, light, dark) if random.random() < 0.55 else (sheet, dark, light)


def _placed(sheet: np.ndarray, size: int, style: str, share: float, random: np.random.Generator) -> np.ndarray:
    height, width = sheet.shape[:2]
    span = share * size * np.exp(random.uniform(*np.log((0.24, 0.7) if style == "note" else (0.35, 1.15))))
    # No smaller than can be read, and no larger than the photo.
    scale = min(max(span / width, 0.055 * size / EM), 1.15 * size / width, 0.75 * size / height)
    small = cv2.resize(
        sheet, (max(round(width * scale), 2), max(round(height * scale), 2)), interpolation=cv2.INTER_AREA
    )
    corners = np.array([0, 1, 1 + 1j, 1j])
    source = corners.real * small.shape[1] + 1j * corners.imag * small.shape[0]
    points = source - source.mean()
    if random.random() < 0.05:
        points = -points.conj()
    turn = random.normal(0, 0.03 if style == "caption" else 0.16)
    points = points * np.exp(
        1j * (random.choice([np.pi, np.pi, np.pi / 2, -np.pi / 2, 0.8, -0.8]) if random.random() < 0.12 else turn)
    )
    if style == "note":
        points = points.real + 1j * points.imag * random.uniform(0.7, 1.15)
        points += 0.04 * min(small.shape[:2]) * (random.normal(size=(4, 2)) @ [1, 1j])
    room = [max(size / 2 - 0.85 * np.abs(part).max(), 0) for part in (points.real, points.imag)]
    points += size / 2 * (1 + 1j) + random.uniform(-1, 1, 2) * room @ [1, 1j]
    start, end = (np.stack([z.real, z.imag], 1).astype(np.float32) for z in (source, points))
    matrix = cv2.getPerspectiveTransform(start, end)
    return cv2.warpPerspective(small, matrix, (size, size))
