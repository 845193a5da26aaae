"""The edits that are offered in place of a text that was refused."""

import difflib
from collections.abc import Collection

from ppe_sdk.editing.requests.labels import ACTIONS, ADD, COLOURS, CONCEPTS, NAMED, REMOVE
from ppe_sdk.editing.requests.tagger import Tags

COUNT = 3
# How much the likeness of its spelling counts towards an offer, beside the tagger's chance of it.
SPELLING_WEIGHT = 0.2
_THINGS = ("bangs", "beard", "mustache", "goatee", "wrinkles", "double chin", "makeup", "lipstick", "blemishes")
_COLOURED = ("brown hair", "red lipstick", "green eyes", "darker eyebrows", "grey beard")
# Each is a text that is read rightly, with its label.
OFFERS = {
    **{name: (concept, ADD) for concept, name in NAMED.items() if concept != "blemishes"},
    **{f"no {concept}": (concept, REMOVE) for concept in (*_THINGS, "glasses", "sunglasses", "earrings")},
    **{"not smiling": ("smiling", REMOVE), "open eyes": ("closed eyes", REMOVE)},
    **{text: (concept, ADD) for text, concept in zip(_COLOURED, COLOURS, strict=True)},
}


def nearest_edits(text: str, tags: Tags, own_names: Collection[str]) -> list[str]:
    best, spelling = tags.labels.max(0), difflib.SequenceMatcher(b=text)
    chances = dict.fromkeys(own_names, 0.0) | {
        offer: float(best[CONCEPTS.index(concept), ACTIONS.index(action)])
        for offer, (concept, action) in OFFERS.items()
    }

    def nearness(offer: str) -> float:
        spelling.set_seq1(offer)
        return chances[offer] + SPELLING_WEIGHT * spelling.ratio()

    return sorted(chances, key=nearness, reverse=True)[:COUNT]
