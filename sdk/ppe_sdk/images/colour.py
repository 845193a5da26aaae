"""What a file's RGB values mean. Each of the ways to say so becomes an ICC profile, which every format can hold."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms

from ppe_sdk.images import icc

D65 = icc.SRGB_PRIMARIES[:2]
P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
SMPTE_C = ("BT.601", (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070))
# By the code points of ITU-T H.273.
PRIMARIES = {
    4: ("BT.470 M", (0.310, 0.316, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080)),
    5: ("BT.470 BG", (*D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060)),
    6: SMPTE_C,
    7: SMPTE_C,
    9: ("BT.2020", (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046)),
    11: ("DCI-P3", (0.314, 0.351, *P3)),
    12: ("Display P3", (*D65, *P3)),
}
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
# The matrix of a file that stores RGB itself, as a lossless one must.
IDENTITY_MATRIX = 0
ADOBE_PRIMARIES, ADOBE_GAMMA = (*D65, 0.640, 0.330, 0.210, 0.710, 0.150, 0.060), 563 / 256
CICP_PATTERNS = {
    "AVIF": re.compile(rb"colrnclx\0(.)\0(.)\0(.)", re.S),
    "PNG": re.compile(rb"\x00\x04cICP(.)(.)(.)", re.S),
}


class Cicp(NamedTuple):
    """HEIF's and AVIF's `nclx`, or PNG's `cICP`."""

    primaries: int
    transfer: int
    matrix: int


def read_cicp(image: Image.Image, header: bytes) -> Cicp | None:
    """`header` is the file's start, since Pillow reports these for HEIF alone."""
    if nclx := image.info.get("nclx_profile"):
        return Cicp(nclx["color_primaries"], nclx["transfer_characteristics"], nclx["matrix_coefficients"])
    found = CICP_PATTERNS[image.format].search(header) if image.format in CICP_PATTERNS else None
    return Cicp(*map(ord, found.groups())) if found else None


def read_profile(image: Image.Image, tags: Mapping[int, Any], cicp: Cicp | None) -> bytes | None:
    """For the picture's values once they are RGB. None means sRGB."""
    if embedded := image.info.get("icc_profile"):
        if icc.colour_space(embedded) == b"GRAY":
            with suppress(ImageCms.PyCMSError):  # Viewers ignore a damaged profile too.
                return icc.grey_as_rgb(embedded)
        return embedded if icc.colour_space(embedded) == b"RGB" else None
    if cicp and (cicp.primaries in PRIMARIES or cicp.transfer in GAMMAS):
        name, primaries = PRIMARIES.get(cicp.primaries, ("BT.709", icc.SRGB_PRIMARIES))
        gamma = GAMMAS.get(cicp.transfer)
        return icc.rgb_profile(name, primaries, icc.LEVELS**gamma if gamma else icc.SRGB_CURVE)
    if tags.get(ExifTags.Interop.InteropIndex) == "R03":  # How cameras say Adobe RGB.
        return icc.rgb_profile("Compatible with Adobe RGB", ADOBE_PRIMARIES, icc.LEVELS**ADOBE_GAMMA)
    return _png_profile(image.info) if image.format == "PNG" and "srgb" not in image.info else None


def _png_profile(info: Mapping[Any, Any]) -> bytes | None:
    """From the chunks gAMA and cHRM, unless they only spell out sRGB."""
    gamma, primaries = 1 / (info.get("gamma") or 1 / 2.2), info.get("chromaticity", icc.SRGB_PRIMARIES)
    with suppress(ValueError), np.errstate(all="ignore"):
        if not np.allclose([gamma, *primaries], [2.2, *icc.SRGB_PRIMARIES], atol=0.005) and primaries[1] > 0:
            return icc.rgb_profile("From PNG", primaries, icc.LEVELS**gamma)
    return None
