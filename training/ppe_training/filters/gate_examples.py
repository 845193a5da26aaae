"""The photos that a gate learns from: most are written on, and each knows where."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.batching import batched
from ppe_training.filters import overlays
from ppe_training.filters.dataset import SpellingDataset
from ppe_training.filters.text_rendering import WrittenOn, write_on

OVERLAYS = {
    "captions": overlays.captions,
    "banner": overlays.banner,
    "watermark": overlays.watermark,
    "large word": overlays.large_word,
}
SHARES = {"clean": 0.12, "blank note": 0.03, "note": 0.25, "notes": 0.11}
SHARES |= {"captions": 0.11, "banner": 0.08, "watermark": 0.21, "large word": 0.09}
NOTE_SHARES = {"clean": 0.17, "blank note": 0.05, "note": 0.68, "notes": 0.1}
# Of several notes, the share that say one thing each time, so that what slips through the gate adds up.
REPEATED = 0.75
# The shares of writing that is in another script, and that has more words.
OTHER_SCRIPT, MORE_WORDS = 0.08, 0.14
# The share of photos that stand small on a plain backdrop, as products do.
PLAIN = 0.25
# Writing that takes more of a photo than this cannot be passed over.
MOST_HIDDEN = 0.45


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray
    # [size, size] from 0 to 1: the writing, and what of it the heads should pass over at first.
    writing: np.ndarray
    hidden: np.ndarray


def staged(photo: np.ndarray, random: np.random.Generator, share: float = PLAIN) -> np.ndarray:
    """Itself, or on a plain backdrop."""
    if random.random() > share:
        return photo
    size, side = len(photo), int(len(photo) * random.uniform(0.35, 0.9))
    shade = np.full(3, 255) if random.random() < 0.5 else random.uniform(0, 255) + random.normal(0, 25, 3)
    plain = (shade + random.normal(0, random.choice([0, 12]), (3, 3, 3))).clip(0, 255).astype(np.uint8)
    plain = cv2.resize(plain, (size, size), interpolation=cv2.INTER_CUBIC)
    top, left = random.integers(0, size - side, 2)
    plain[top : top + side, left : left + side] = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
    return plain


def example(
    photo: np.ndarray,
    word: str,
    dataset: SpellingDataset,
    random: np.random.Generator,
    shares: Mapping[str, float] = SHARES,
) -> Example:
    """What is written mostly says `word`."""
    kind = str(random.choice(list(shares), p=list(shares.values())))
    mask = np.zeros(photo.shape[:2], np.float32)
    count = {"clean": 0, "notes": int(random.integers(2, 7))}.get(kind, 1)
    (text, font), is_repeated = _text(word, dataset, random), random.random() < REPEATED
    for _ in range(count):
        written: WrittenOn
        if kind in OVERLAYS:
            written = OVERLAYS[kind](photo, text, font, random)
        else:
            written = write_on(photo, text, font, random, blank=kind == "blank note", share=count**-0.3)
        photo, mask = written.pixels, np.maximum(mask * (1 - written.covered), written.letters)
        if not is_repeated:
            text, font = _text(dataset.word(random, real=True), dataset, random)
    if random.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 96))]
        photo = np.asarray(cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], cv2.IMREAD_COLOR))
    return Example(photo, mask, mask * (kind != "watermark" and mask.mean() < MOST_HIDDEN))


def _text(word: str, dataset: SpellingDataset, random: np.random.Generator) -> tuple[str, str]:
    """With a font that has its letters."""
    if (choice := random.random()) < OTHER_SCRIPT and dataset.scripts:
        return dataset.word_in_another_script(random)
    if choice > 1 - MORE_WORDS:
        words = [word, *(dataset.word(random, random.random() < 0.8) for _ in range(random.integers(1, 5)))]
        random.shuffle(words)
        word = "\n".join(" ".join(line) for line in batched(words, int(random.integers(1, 4))))
    return word, dataset.font(random)
