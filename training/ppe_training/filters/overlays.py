"""Writing as sellers lay it over a photo: outlined captions, banners, tiled watermarks and large words."""

import cv2
import numpy as np

from ppe_training.filters.text_rendering import EM, WrittenOn, any_case, any_colour, ink_of

# A sheet is this much wider than the photo, so that it still covers it when turned.
SHEET = 1.5
# Most fonts are lighter than those that sellers choose, so this share of the writing is made bolder.
EMBOLDENED = 0.5


class _Sheet:
    """The ink, the letters' boxes and the banners that go onto one photo. Sizes are shares of the photo's side."""

    def __init__(self, size: int, text: str, font: str, random: np.random.Generator) -> None:
        self.size, self.random, self._ink = size, random, ink_of(any_case(text, random), font)
        if random.random() < EMBOLDENED:
            self._ink = cv2.dilate(np.pad(self._ink, 2), np.ones((int(random.integers(2, 6)),) * 2))
        self.layers = np.zeros((round(SHEET * size),) * 2 + (3,), np.float32)

    def word(self, em: float, widest: float) -> np.ndarray:
        scale = self.size * min(em / EM, widest / self._ink.shape[1])
        stretch = np.exp(self.random.normal(0, 0.12))
        shape = (max(round(self._ink.shape[1] * scale), 2), max(round(self._ink.shape[0] * scale * stretch), 2))
        return cv2.resize(self._ink, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC).clip(0, 1)

    def put(self, ink: np.ndarray, x: float, y: float) -> None:
        """With its middle so far from the photo's."""
        left, top = (
            round((len(self.layers) - side) / 2 + place * self.size)
            for side, place in zip(ink.shape[::-1], (x, y), strict=True)
        )
        ink = ink[max(-top, 0) :, max(-left, 0) :]
        box = self.layers[max(top, 0) :, max(left, 0) :][: ink.shape[0], : ink.shape[1]]
        box[..., 0] = np.maximum(box[..., 0], ink[: box.shape[0], : box.shape[1]])
        box[..., 1] = 1

    def row(self, ink: np.ndarray, gap: float, x: float, y: float) -> None:
        step = ink.shape[1] / self.size + gap
        for place in np.arange(x % step - step - SHEET / 2, SHEET / 2 + step, step):
            self.put(ink, place, y)

    def turned(self, degrees: float) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((len(self.layers) / 2,) * 2, degrees, 1)
        matrix[:, 2] -= (len(self.layers) - self.size) // 2
        return cv2.warpAffine(self.layers, matrix, (self.size, self.size)).transpose(2, 0, 1)

    def spread(self, low: float, high: float) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def angle(self, level_share: float) -> float:
        if self.random.random() < level_share:
            return 0
        return self.random.uniform(-50, 50) if self.random.random() < 0.9 else self.random.uniform(-180, 180)


def captions(photo: np.ndarray, text: str, font: str, random: np.random.Generator) -> WrittenOn:
    sheet = _Sheet(len(photo), text, font, random)
    word = sheet.word(sheet.spread(0.08, 0.3), random.uniform(0.7, 1.2))
    edge = 0.5 - word.shape[0] / len(photo) / 2
    for side in ([-1, 1], [-1, 1], [-1, 1], [-1], [1], [-1, 0, 1])[random.integers(6)]:
        sheet.put(word, random.normal(0, 0.04), side * (edge - random.uniform(-0.02, 0.12)))
    return _inked(photo, sheet.turned(sheet.angle(0.95)), _pen(random), 1, 0.85, random)


def banner(photo: np.ndarray, text: str, font: str, random: np.random.Generator) -> WrittenOn:
    sheet = _Sheet(len(photo), text, font, random)
    word = sheet.word(sheet.spread(0.07, 0.25), random.uniform(0.6, 1.05))
    half = min(word.shape[0] / len(photo) * random.uniform(0.55, 1.2), 0.3)
    y = random.uniform(half - 0.5, 0.5 - half) if random.random() < 0.5 else random.choice([-1, 1]) * (0.5 - half)
    for place in [y, -y] if abs(y) > 0.25 and random.random() < 0.25 else [y]:
        if random.random() < 0.2:
            sheet.row(word, random.uniform(0.04, 0.15), random.random(), place)
        else:
            sheet.put(word, random.normal(0, 0.06), place)
        top, bottom = (max(round((SHEET / 2 + place + side * half) * len(photo)), 0) for side in (-1, 1))
        sheet.layers[top:bottom, :, 2] = 1
    layers = sheet.turned(sheet.angle(0.8))
    paper = any_colour(random, 0.25, 0.6, 0.7) if random.random() < 0.65 else any_colour(random, 0, 1)
    is_light = paper @ [0.3, 0.6, 0.1] > 150
    pen = any_colour(random, 0, 0.3) if is_light else any_colour(random, 0.75, 1.2)
    pixels = photo + min(random.uniform(0.5, 2), 1) * layers[2][..., None] * (paper - photo)
    return _inked(pixels, layers, pen, 1, 0.1, random)


def watermark(photo: np.ndarray, text: str, font: str, random: np.random.Generator) -> WrittenOn:
    sheet = _Sheet(len(photo), text, font, random)
    em = sheet.spread(0.05, 0.19)
    word = sheet.word(em, 0.9)
    step, gap = word.shape[0] / len(photo) + sheet.spread(0.03, 0.26), sheet.spread(0.03, 0.25)
    start, shift = random.random(), random.choice([0, (word.shape[1] / len(photo) + gap) / 2, random.random()])
    for number, y in enumerate(np.arange(-SHEET / 2 - step * random.random(), SHEET / 2, step)):
        sheet.row(word, gap, start + number * shift, y)
    opacity = random.uniform(0.35, 0.8) if random.random() < 0.8 else 1
    return _inked(photo, sheet.turned(sheet.angle(0.45)), _pen(random), opacity, 0.3, random)


def large_word(photo: np.ndarray, text: str, font: str, random: np.random.Generator) -> WrittenOn:
    sheet = _Sheet(len(photo), text, font, random)
    sheet.put(sheet.word(random.uniform(0.2, 0.55), random.uniform(0.7, 1.2)), *random.normal(0, (0.03, 0.12)))
    opacity = min(random.uniform(0.35, 1.5), 1)
    return _inked(photo, sheet.turned(sheet.angle(0.55)), _pen(random), opacity, 0.4, random)


def _pen(random: np.random.Generator) -> np.ndarray:
    grey = random.choice([255, 255, 255, 0, random.uniform(0, 255)])
    return np.full(3, grey, np.float32) if random.random() < 0.7 else any_colour(random, 0.3, 0.7, 0.6)


def _inked(
    photo: np.ndarray,
    layers: np.ndarray,
    pen: np.ndarray,
    opacity: float,
    outlined_share: float,
    random: np.random.Generator,
) -> WrittenOn:
    ink, letters, paper = layers
    pixels = photo.astype(np.float32)
    if random.random() < outlined_share:
        if random.random() < 0.8:
            reach = int(random.choice([3, 3, 5, 5, 7]))
            edge = cv2.dilate(ink, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
        else:  # A drop shadow.
            edge = np.roll(cv2.GaussianBlur(ink, (0, 0), random.uniform(0.3, 2)), random.integers(1, 4), (0, 1))
        pixels += opacity * edge[..., None] * (255 * (pen.mean() < 100) - pixels)
    pixels += ink[..., None] * (photo + opacity * (pen - photo) - pixels)
    return WrittenOn(pixels.round().clip(0, 255).astype(np.uint8), letters, np.maximum(letters, paper))
