"""The light that a face stands in, and so how a colour looks there."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ppe_sdk.editing.colours.palette import Colour, to_lab, to_rgb
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.parsing.views import View
from ppe_sdk.editing.photos.image_ops import LUMA
from ppe_sdk.images.icc import from_srgb, to_srgb
from ppe_sdk.images.photo import Photo

SAMPLES = 64
# In good light, the brightest hundredth of a head and its surroundings reaches this level. Exposure is told from that
# and not from the skin, whose darkness is the person's own.
HIGHLIGHTS, LEAST_EXPOSURE = 225, 0.15
# In white light, skin of every tone has about this log of red over blue, give or take the tolerance. This share of any
# more or less is put down to the light, which tints the channels in these parts.
SKIN_WARMTH, TOLERANCE, CAST_SHARE, CAST_RANGE = 0.55, 0.25, 0.45, (-0.2, 0.5)
WARM = np.array([0.42, 0, -0.58])
# In white light this sum of the logs of skin's levels is about 0. A share of it is put down to green or magenta light.
GREEN, GREEN_SHARE, MOST_GREEN = np.array([-0.34, 1, -0.66]), 0.25, 0.025
# The chroma of skin in a photo of usual vividness, and how much duller or more vivid a natural colour may be in others.
SKIN_CHROMA, VIVIDNESS_RANGE = 30, (0.78, 1.0)
# A photo is black and white if hardly any pixel's channels differ by this much.
GREY_TOLERANCE = 4


@dataclass(frozen=True, eq=False)
class Light:
    # What multiplies each channel's level.
    gains: np.ndarray
    is_monochrome: bool
    # The skin's middle colour, in the photo's levels.
    skin: np.ndarray
    profile: bytes | None

    @classmethod
    def on(cls, person: Person, view: View, photo: Photo) -> "Light":
        frame = person.frame.scaled(1.2)
        pixels = frame.crop(photo.pixels, SAMPLES).astype(np.float32)
        chance = person.chances([[Part.SKIN]], frame.matrix(SAMPLES), (SAMPLES, SAMPLES), [view])[0]
        skin = np.median(pixels[chance >= 0.8 * chance.max()], 0)
        exposure = np.clip(np.percentile(pixels.max(2), 99) / HIGHLIGHTS, LEAST_EXPOSURE, 1)
        is_monochrome = bool(np.percentile(np.ptp(pixels, axis=2), 99) < GREY_TOLERANCE)
        off = np.log((skin[0] + 4) / (skin[2] + 4)) - SKIN_WARMTH
        warmth = 0 if is_monochrome else np.clip(CAST_SHARE * (off - np.clip(off, -TOLERANCE, TOLERANCE)), *CAST_RANGE)
        green = np.clip(GREEN_SHARE * np.log(skin + 4) @ GREEN, -MOST_GREEN, MOST_GREEN)
        gains = np.exp(warmth * WARM + (0, green, 0))
        return cls(exposure * gains / (gains @ LUMA), is_monochrome, skin, photo.profile)

    def shown(self, colour: Colour) -> np.ndarray:
        """As CIELAB of the photo's own levels."""
        lab = np.array(colour.lab)
        if colour.kind == "natural":
            # Skin is compared at one lightness, so that the person's own tone plays no part.
            vividness = np.hypot(*to_lab(self.skin * 215 / (self.skin.max() + 1))[1:]) / SKIN_CHROMA
            lab[1:] *= 0 if self.is_monochrome else np.clip(vividness**0.7, *VIVIDNESS_RANGE)
        rgb = to_rgb(lab)
        if self.profile:
            rgb = np.asarray(from_srgb(_swatch(rgb), self.profile))[0, 0]
        return to_lab((rgb * self.gains).clip(0, 255))

    def own(self, rgb: np.ndarray) -> str:
        """The hex code of what shows as `rgb` here."""
        swatch = _swatch(rgb / self.gains)
        return "#" + (to_srgb(swatch, self.profile) if self.profile else swatch).tobytes().hex()


def _swatch(rgb: np.ndarray) -> Image.Image:
    return Image.fromarray(rgb.round().clip(0, 255).astype(np.uint8)[None, None])
