"""What the training pictures are made of: labelled photos, words and fonts."""

import logging
import os
import re
import string
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import matplotlib
import numpy as np
from matplotlib import font_manager, ft2font

from ppe_models.checkpoints.vocabulary import clip_tokenizer
from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path, optional_path
from ppe_sdk.images.folders import pictures_in
from ppe_sdk.tables.reading import FILE, LABEL, TEXT, all_sound, read_entries, read_table

log = logging.getLogger(__name__)

TABLE = "labels.csv"
LEAST_PHOTOS, LEAST_WORDS = 16, 100
# One in this many photos, words and font families is kept from training.
HELD_OUT = 8
WORD = re.compile("[a-z]{3,10}")
# Common letters of other scripts.
SCRIPTS = {
    "Arabic": (0x627, 0x63A),
    "Chinese": (0x4E00, 0x9FA5),
    "Cyrillic": (0x430, 0x44F),
    "Devanagari": (0x915, 0x939),
    "Greek": (0x3B1, 0x3C9),
    "Hangul": (0xAC00, 0xD7A3),
    "Hebrew": (0x5D0, 0x5EA),
    "Kana": (0x30A1, 0x30F3),
    "Thai": (0xE01, 0xE2E),
}
NOT_LETTERS = re.compile(r"symbol|dingbat|math|emoji|^cm(?:ex|sy|mi)|stix(?:size|non)|last ?resort", re.IGNORECASE)


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    label: str


def read_labelled(source: Path, names: Sequence[str] = LABEL) -> list[LabelledPhoto]:
    """From a table of file and label, or a folder with such a `labels.csv` or a subfolder for each class."""
    table = next((path for path in source.iterdir() if path.name.lower() == TABLE), None) if source.is_dir() else source
    if table is None:
        paths = list(pictures_in(source))
        if loose := next((path for path in paths if path.parent == source), None):
            raise InputError(f"{loose} has no class: put each class into a subfolder, or list them in {TABLE}")
        return [LabelledPhoto(path, clean_text(path.relative_to(source).parts[0].replace("_", " "))) for path in paths]
    photos = []
    for row in all_sound(table, read_table(table, {"file": FILE, names[0]: names})):
        name, label = row.cells
        if not (path := table.parent / PureWindowsPath(name).as_posix()).is_file():
            raise InputError(f"{table}, line {row.line}: there is no file {path}")
        photos.append(LabelledPhoto(path, clean_text(label.replace("_", " "))))
    return photos


def spread_over_classes(photos: Sequence[LabelledPhoto], count: int) -> list[LabelledPhoto]:
    """At most `count`, in their own order: one of each class in turn, since a list is usually sorted by class."""
    seen: Counter[str] = Counter()
    turns = []
    for photo in photos:
        turns.append((seen[photo.label], zlib.crc32(photo.label.encode())))
        seen[photo.label] += 1
    return [photos[place] for place in sorted(sorted(range(len(photos)), key=turns.__getitem__)[:count])]


@dataclass(frozen=True)
class SpellingDataset:
    photos: list[LabelledPhoto]
    words: list[str]
    # Font files, by family.
    fonts: list[list[str]]
    # And by the other scripts that they have.
    scripts: dict[str, list[str]]

    @classmethod
    def read(
        cls, folders: PathLike | Sequence[PathLike], words: PathLike | None = None, fonts: PathLike | None = None
    ) -> "SpellingDataset":
        folders = [folders] if isinstance(folders, str | os.PathLike) else folders
        photos = [photo for folder in folders for photo in read_labelled(local_path(folder))]
        if len(photos) < LEAST_PHOTOS:
            raise InputError(f"training needs at least {LEAST_PHOTOS} labelled photos, and there are {len(photos)}")
        if words is None:
            listed = [token.removesuffix("</w>") for token in clip_tokenizer().encoder if token.endswith("</w>")]
        else:
            listed = [word.lower() for word in read_entries(local_path(words), TEXT)]
        usable = sorted(set(filter(WORD.fullmatch, listed)))
        if len(usable) < LEAST_WORDS:
            raise InputError(f"{words} must hold at least {LEAST_WORDS} words of 3 to 10 letters, one a line")
        return cls(photos, usable, *_fonts(optional_path(fonts)))

    def part(self, held_out: bool) -> "SpellingDataset":
        photos = [photo for i, photo in enumerate(self.photos) if (i % HELD_OUT == 0) == held_out]
        fonts = [family for i, family in enumerate(self.fonts) if (i % HELD_OUT == 0) == held_out]
        words = [word for word in self.words if _is_held_out(word) == held_out]
        others = {path for family in self.fonts if fonts and family not in fonts for path in family}
        scripts = {name: left for name, paths in self.scripts.items() if (left := sorted({*paths} - others))}
        return SpellingDataset(photos, words, fonts or self.fonts, scripts)

    @property
    def stamp(self) -> object:
        """Changes when any of it does."""
        files = [(str(photo.path.resolve()), photo.label, photo.path.stat().st_mtime_ns) for photo in self.photos]
        return files, self.words, self.fonts, self.scripts

    def word(self, random: np.random.Generator, real: bool) -> str:
        """A nonsense word comes from the same side of the split as the real ones."""
        if real:
            return self.words[random.integers(len(self.words))]
        while True:
            word = "".join(random.choice(list(string.ascii_lowercase), random.integers(3, 11)))
            if _is_held_out(word) == _is_held_out(self.words[0]):
                return word

    def font(self, random: np.random.Generator) -> str:
        return str(random.choice(self.fonts[random.integers(len(self.fonts))]))

    def word_in_another_script(self, random: np.random.Generator) -> tuple[str, str]:
        """Nonsense, and a font that has its letters."""
        name = str(random.choice(list(self.scripts)))
        letters = random.integers(*SCRIPTS[name], random.integers(3, 9), endpoint=True)
        return "".join(map(chr, letters)), str(random.choice(self.scripts[name]))


def _is_held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % HELD_OUT == 0


def _fonts(folder: Path | None) -> tuple[list[list[str]], dict[str, list[str]]]:
    """Of a folder, or else this machine's and those that come with matplotlib."""
    paths = font_manager.findSystemFonts([str(folder or Path(matplotlib.get_data_path(), "fonts"))])
    families: dict[str, list[str]] = {}
    scripts: dict[str, list[str]] = {}
    for path in sorted(paths + ([] if folder else font_manager.findSystemFonts())):
        try:
            font = ft2font.FT2Font(path)
        except (OSError, RuntimeError):
            log.warning("passing over %s, which is not a font that can be read", path)
            continue
        if not font.scalable or NOT_LETTERS.search(font.family_name):
            continue
        if all(font.get_char_index(ord(letter)) for letter in string.ascii_letters):
            families.setdefault(font.family_name, []).append(path)
        for name, ends in SCRIPTS.items():
            if all(map(font.get_char_index, ends)):
                scripts.setdefault(name, []).append(path)
    if not families:
        raise InputError(f"{folder} holds no font with the Latin alphabet")
    return [families[name] for name in sorted(families)], scripts
