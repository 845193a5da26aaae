"""Mending the masks about the ears. They take napes and sideburns for skin, and ears and earrings for hair."""

from collections.abc import Mapping

import cv2
import numpy as np
import torch
from torch import Tensor

from parser_masks.probes import BROAD_PARTS, fit_probe, patches_within
from ppe_sdk.editing.colours.palette import to_lab
from ppe_sdk.editing.parsing.hair_matting import foreign_things
from ppe_sdk.editing.parsing.parts import UNSURE, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_training.parser.portraits import Portrait

# The trunk sees each ear at the first size, and the colours are looked at in the second.
SEEN_SIZE, PIXEL_SIZE = 576, 168
# The spread of the colours, in L, a and b, that count as alike; and the reach in pixels within which they vote.
ALIKE, REACH = np.array([7, 2.5, 3.5], np.float32), 7
# From these chances of hair the probe makes a mask's skin unsure, and overrules it. Its hair runs into the temples, so
# above this height it must be far surer.
DOUBTFUL, SURE, TEMPLES, SURE_AT_TEMPLES = 0.25, 0.55, -0.03, 0.97
# The same for its chances of skin, where a mask has hair.
DOUBTFUL_SKIN, SURE_SKIN = 0.5, 0.8
# Nearer the middle of the face than this, in sides of its frame, the masks stand.
CHEEKS = 0.15


def ear_views(portrait: Portrait) -> list[FaceFrame]:
    return [portrait.frame.moved(across + 0.07j, 0.5) for across in (-0.25, 0.25)]


def ear_probe(portraits: Mapping[str, Portrait], features: Mapping[str, Tensor]) -> torch.nn.Linear:
    """It is fitted again without the skin that it suspects of being hair."""
    classes = [
        torch.cat(
            [
                patches_within(portrait.mask == part, view, own)[:: 9 if part == Part.HAIR else 17]
                for name, portrait in portraits.items()
                for view, own in zip(ear_views(portrait), features[name], strict=True)
            ]
        ).float()
        for part in BROAD_PARTS
    ]
    skin = classes[Part.SKIN]
    classes[Part.SKIN] = skin[fit_probe(classes, 0.02)(skin).softmax(1)[:, Part.HAIR] < 0.08]
    return fit_probe(classes, 0.01)


def mend_ears(portrait: Portrait, features: Tensor, probe: torch.nn.Linear) -> None:
    mask, (y, x) = portrait.mask, np.indices(portrait.mask.shape)
    places = (x + 1j * y - portrait.frame.centre) / portrait.frame.across
    is_beside, is_temple = np.abs(places.real) > CHEEKS, places.imag < TEMPLES
    for view, own in zip(ear_views(portrait), features, strict=True):
        chances = _following_colours(probe(own.float()).softmax(2).numpy(), view.crop(portrait.pixels, PIXEL_SIZE))
        chances = cv2.warpAffine(chances, view.matrix(PIXEL_SIZE), mask.shape[::-1])
        hair, skin = chances[..., Part.HAIR] * is_beside, chances[..., Part.SKIN] * is_beside
        was_hair, may_be_hair = mask == Part.HAIR, np.isin(mask, (Part.SKIN, UNSURE))
        mask[(may_be_hair & (hair > np.where(is_temple, SURE, DOUBTFUL))) | (was_hair & (skin > DOUBTFUL_SKIN))] = (
            UNSURE
        )
        mask[may_be_hair & (hair > np.where(is_temple, SURE_AT_TEMPLES, SURE))] = Part.HAIR
        mask[was_hair & (skin > SURE_SKIN)] = Part.SKIN
    hair = (mask == Part.HAIR).astype(np.float32)
    mask[hair * foreign_things(portrait.pixels.astype(np.float32), hair, portrait.frame) > 0.5] = UNSURE


def _following_colours(coarse: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The chances at each pixel. Twice, it takes the mean of those of the pixels nearby that have its colour."""
    chances, lab = cv2.resize(coarse, pixels.shape[:2]), cv2.GaussianBlur(to_lab(pixels), (0, 0), 0.8) / ALIKE
    moves = [(down, across) for down in range(-REACH, REACH + 1, 2) for across in range(-REACH, REACH + 1, 2)]
    ones = np.ones((1, 3), np.float32)
    weights = [np.exp(-0.5 * cv2.transform(np.square(_moved(lab, move) - lab), ones)) for move in moves]
    for _ in range(2):
        votes = 0.3 * chances + sum(
            w[..., None] * _moved(chances, move) for w, move in zip(weights, moves, strict=True)
        )
        sharpened = np.power(votes, 1.3)
        chances = sharpened / sharpened.sum(2, keepdims=True)
    return chances


def _moved(field: np.ndarray, move: tuple[int, int]) -> np.ndarray:
    padded, (top, left) = (
        cv2.copyMakeBorder(field, REACH, REACH, REACH, REACH, cv2.BORDER_REPLICATE),
        np.add(move, REACH),
    )
    return padded[top : top + len(field), left : left + len(field)]
