import base64
import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageDraw, ImageFont


def encoded(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def claiming(side):
    """A tiny PNG whose header claims this side."""
    png = encoded(Image.new("RGB", (4, 4)))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


def labelled(image, word, left=0.25, top=0.65):
    """With a white note on it, half as wide as it is tall."""
    image = (Image.fromarray(image) if isinstance(image, np.ndarray) else image).convert("RGB")
    x, y, unit = left * image.width, top * image.height, image.height
    draw = ImageDraw.Draw(image)
    draw.rectangle((x, y, x + 0.5 * unit, y + 0.2 * unit), "white")
    draw.text((x + 0.25 * unit, y + 0.1 * unit), word, "black", ImageFont.load_default(0.13 * unit), anchor="mm")
    return image


def data_uri(content):
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"
