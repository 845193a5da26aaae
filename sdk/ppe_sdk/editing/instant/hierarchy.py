"""The attribute hierarchy: categories, each with the attributes that rival one another."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike

Hierarchy = Mapping[str, Sequence[str]]

MAX_ATTRIBUTES = 1000
MAX_BYTES = 1_000_000
EXAMPLE = '{"hair colour": ["grey hair", "red hair"], "glasses": ["with glasses"]}'


def attributes_of(hierarchy: Hierarchy) -> list[str]:
    return [attribute for members in hierarchy.values() for attribute in members]


def portrait_prompt(attribute: str) -> str:
    """Bare words are alike to CLIP for many reasons. In this sentence, they are alike if they look alike."""
    return f"a portrait of a person, {attribute}"


def phrases_of(hierarchy: Hierarchy) -> list[str]:
    """What Predict needs embedded: the attributes, each in a prompt, and the opposite of each that has no rival."""
    attributes = attributes_of(hierarchy)
    alone = [members[0] for members in hierarchy.values() if len(members) == 1]
    return [*attributes, *map(portrait_prompt, attributes), *(f"without {one.removeprefix('with ')}" for one in alone)]


def read_hierarchy(source: Hierarchy | PathLike) -> Hierarchy:
    """A checked hierarchy in lower case, from a dict or a JSON file."""
    if isinstance(source, Mapping):
        return _checked(tuple(source.items()), "the attributes")
    try:
        with Path(source).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError("it is larger than 1 MB")
        # As pairs, because a dict would silently keep only the last of two categories with one name.
        pairs = json.loads(content, object_pairs_hook=tuple)
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"cannot read {source} as JSON in UTF-8: {error}") from error
    return _checked(pairs, str(source))


def _checked(pairs: Any, name: str) -> Hierarchy:
    if not isinstance(pairs, tuple) or len(pairs) < 2:
        raise InputError(f"{name} must hold at least two categories, like {EXAMPLE}")
    hierarchy: dict[str, list[str]] = {}
    seen: set[str] = set()
    for category, members in pairs:
        try:
            if not isinstance(members, list | tuple) or not members:
                raise InputError("it must be a list of at least one attribute")
            if clean_text(category) in hierarchy:
                raise InputError("it is given twice")
            cleaned = hierarchy[clean_text(category)] = list(dict.fromkeys(map(clean_text, members)))
            if repeated := seen.intersection(cleaned):
                raise InputError(f"{min(repeated)!r} is in an earlier category too")
        except InputError as error:
            raise InputError(f"{name}, category {category!r}: {error}") from error
        seen.update(cleaned)
        if len(seen) > MAX_ATTRIBUTES:
            raise InputError(f"{name} must hold at most {MAX_ATTRIBUTES:,} attributes")
    return hierarchy
