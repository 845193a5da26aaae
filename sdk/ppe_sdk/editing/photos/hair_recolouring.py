"""Carrying a new hair colour on to the hair that the generator does not draw: a bun, loose strands, long ends."""

import re
from functools import cache

import cv2
import numpy as np

from ppe_sdk.editing.attribute_regions import ellipses
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import blurred, smoothstep
from ppe_sdk.editing.photos.paste_back import Layer
from ppe_sdk.editing.request_parser import COLOUR

# The work is done in a frame this many times as wide as the face's own. These are the sizes of both, in pixels.
WIDENING, FACE_SIZE = 2, 128
WIDE_SIZE = WIDENING * FACE_SIZE
# The pixels at the edge of the face's frame, where an edit fades out; and at the wide frame's, which are never hair.
FADE_MARGIN, RIM = 6, 24
# A pixel was recoloured if it changed by this many levels. This share of the face's frame must have been.
RECOLOURED_LEVELS, LEAST_RECOLOURED = 22.0, 0.02
# A colour is hair's as the share of its pixels that were recoloured goes through this range. A rare one counts less.
COLOUR_BINS, HAIR_SHARE_RANGE, PRIOR_COUNT = 12, (0.3, 0.55), 3
# The region grows by a pixel a step, and fades out over the last third. It may add this share of what it grew from.
GROWTH_STEPS, FADE_SLOPE, MAX_GROWTH = 48, 3, 0.9
# A strand's colour may differ from the hair's by this many of its standard deviations, plus this many levels.
STRAND_STDS, STRAND_LEVELS = 2.5, 10
CONTRAST_RANGE = (0.5, 1.5)
MASK_BLUR, FAINTEST_MASK = 0.003, 0.02
# Ellipses in the wide frame: the face, the ears and the neck.
SKIN, SKIN_BLUR = ((0.535, 0.15, 0.19), (0.52, 0.18, 0.07), (0.75, 0.12, 0.25)), 0.005
NEIGHBOURS = np.ones((3, 3))


def is_hair_colour(attribute: str) -> bool:
    return bool(re.fullmatch(rf"(?:(?:dark|light|bright|platinum) )?(?:{COLOUR}|auburn|ginger) hair", attribute))


def recolour_hair(photo: np.ndarray, result: np.ndarray, wide_frame: FaceFrame, size: int) -> Layer | None:
    """A layer of this size for the wide frame, from the photo and its edit so far.

    Hair is taken to be what has the colours that were recoloured, and hangs together with them.
    """
    before, after = wide_frame.crop(photo, WIDE_SIZE), wide_frame.crop(result, WIDE_SIZE)
    difference = np.abs(after.astype(np.float32) - before).mean(2)
    recoloured = (difference > RECOLOURED_LEVELS) & _known_area()
    if recoloured.sum() < LEAST_RECOLOURED * FACE_SIZE**2:
        return None
    hairlike = _hair_probability(before, recoloured) > 0.5
    seeds = cv2.morphologyEx((recoloured & hairlike).astype(np.float32), cv2.MORPH_OPEN, NEIGHBOURS) > 0
    if not seeds.any():
        return None
    grown, weights = _grow(seeds, hairlike)
    if grown[~recoloured].sum() > MAX_GROWTH * seeds.sum():  # It has run into a backdrop or a coat of that colour.
        return None
    old, new = before[seeds].astype(np.float32), after[seeds].astype(np.float32)
    full_change = max(float(np.abs(new.mean(0) - old.mean(0)).mean()), 1)
    still_to_change = 1 - smoothstep(difference, 0, full_change)
    mask = blurred(cv2.dilate(weights, NEIGHBOURS) * _off_skin() * still_to_change, MASK_BLUR)
    added = _colour_change(wide_frame.crop(photo, size).astype(np.float32), cv2.resize(mask, (size, size)), old, new)
    no_shift = np.zeros((WIDE_SIZE, WIDE_SIZE, 2), np.float32)
    return Layer(no_shift, np.ones_like(mask), added, mask * (mask > FAINTEST_MASK))


@cache
def _known_area() -> np.ndarray:
    """Where it is known what is hair: in the generator's own picture, and on the far rim."""
    known = np.zeros((WIDE_SIZE, WIDE_SIZE), bool)
    inset = (WIDE_SIZE - FACE_SIZE) // 2 + FADE_MARGIN
    known[inset:-inset, inset:-inset] = True
    known[:RIM] = known[:, :RIM] = known[:, -RIM:] = True
    return known


@cache
def _off_skin() -> np.ndarray:
    """Fair hair has the colours of shaded skin, so the face, the ears and the neck are ruled out."""
    skin = np.any([ellipses(WIDE_SIZE, *part) for part in SKIN], 0)
    return 1 - blurred(skin.astype(np.float32), SKIN_BLUR)


def _hair_probability(photo: np.ndarray, recoloured: np.ndarray) -> np.ndarray:
    """By a histogram of colours."""
    channel_bins = (np.sqrt(photo / 256) * COLOUR_BINS).astype(int).transpose(2, 0, 1)
    bins = np.ravel_multi_index(tuple(channel_bins), (COLOUR_BINS,) * 3)
    hair_counts = np.bincount(bins[recoloured], minlength=COLOUR_BINS**3)
    known_counts = np.bincount(bins[_known_area()], minlength=COLOUR_BINS**3)
    shares = (hair_counts / (known_counts + PRIOR_COUNT))[bins].astype(np.float32)
    return smoothstep(shares, *HAIR_SHARE_RANGE) * _off_skin()


def _grow(seeds: np.ndarray, hairlike: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The region that the seeds reach through hair, and weights that fade towards its far end."""
    passable = cv2.morphologyEx(hairlike.astype(np.float32), cv2.MORPH_CLOSE, NEIGHBOURS)
    weights = grown = seeds.astype(np.float32)
    for step in range(GROWTH_STEPS):
        grown = np.maximum(grown, cv2.dilate(grown, NEIGHBOURS) * passable)
        weights = np.maximum(weights, grown * min(FADE_SLOPE * (1 - step / GROWTH_STEPS), 1))
    return grown > 0, weights


def _colour_change(photo: np.ndarray, mask: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`old` and `new` [N,3] sample the hair's colours. A strand counts as far as its own colour is that of hair."""
    contrast = float(np.clip(new.mean(1).std() / (old.mean(1).std() + 1), *CONTRAST_RANGE))
    tolerance = STRAND_STDS * old.std(0).mean() + STRAND_LEVELS
    is_strand = 1 - smoothstep(np.abs(photo - old.mean(0)).max(2), tolerance, 2 * tolerance)
    recoloured = new.mean(0) + contrast * (photo.mean(2, keepdims=True) - old.mean())
    return (is_strand * mask)[..., None] * (recoloured - photo)
