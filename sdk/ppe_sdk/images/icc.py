"""Writing an ICC profile from primaries and a tone curve, which Pillow cannot do."""

import io
import struct
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

D50 = np.array([0.9642, 1.0, 0.8249])
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
HEADER_BYTES = 128
# The 8-bit levels, at which a tone curve is given.
LEVELS = np.linspace(0, 1, 256)
SRGB_CURVE = np.where(LEVELS <= 0.04045, LEVELS / 12.92, ((LEVELS + 0.055) / 1.055) ** 2.4)
# The x and y of white, red, green and blue.
SRGB_PRIMARIES = (0.3127, 0.3290, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060)


def colour_space(profile: bytes) -> bytes:
    """RGB, GRAY or CMYK."""
    return profile[16:20].strip()


def rgb_profile(name: str, primaries: Sequence[float], curve: np.ndarray) -> bytes:
    """A version 2 display profile. `curve` holds the linear light of each of `LEVELS`."""
    x, y = np.reshape(primaries, (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y])
    white = xyz[:, 0] / y[0]
    to_xyz = xyz[:, 1:] * np.linalg.solve(xyz[:, 1:], white)
    adapted = np.linalg.inv(BRADFORD) @ np.diag(BRADFORD @ D50 / (BRADFORD @ white)) @ BRADFORD @ to_xyz

    tone = b"curv" + struct.pack(">4xI", len(curve)) + (curve.clip(0, 1) * 65535).round().astype(">u2").tobytes()
    tags = {
        b"desc": b"desc" + struct.pack(">4xI", len(name) + 1) + name.encode() + bytes(1 + 78),
        b"cprt": b"text" + bytes(4) + b"No copyright\0",
        b"wtpt": b"XYZ " + bytes(4) + _fixed_point(D50),
    }
    for channel, colourant in zip((b"r", b"g", b"b"), adapted.T, strict=True):
        tags |= {channel + b"XYZ": b"XYZ " + bytes(4) + _fixed_point(colourant), channel + b"TRC": tone}

    table, body = struct.pack(">I", len(tags)), b""
    start = HEADER_BYTES + len(table) + 12 * len(tags)
    for signature, content in tags.items():
        table += signature + struct.pack(">II", start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(
        ">I4xI12s6H4s28x", start + len(body), 0x02100000, b"mntrRGB XYZ ", 2026, 1, 1, 0, 0, 0, b"acsp"
    )
    return (header + _fixed_point(D50)).ljust(HEADER_BYTES, b"\0") + table + body


def grey_as_rgb(profile: bytes) -> bytes:
    """The RGB profile under which three equal channels look as one does under this grey profile."""
    ramp = Image.fromarray(np.arange(256, dtype=np.uint8)[None])
    return rgb_profile("Grey, as RGB", SRGB_PRIMARIES, SRGB_CURVE[np.asarray(to_srgb(ramp, profile))[0, :, 1]])


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    converted = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    assert converted is not None
    return converted


def from_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Unchanged under a profile that only reads colours, as a scanner's may."""
    with suppress(ImageCms.PyCMSError):
        return ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile)) or image
    return image


def _fixed_point(values: np.ndarray) -> bytes:
    return (values * 65536).round().astype(">i4").tobytes()
