"""Pictures as the page shows them."""

import base64
import io

from PIL import Image

SHOWN_SIZE = 1600


def shown(image: Image.Image, profile: bytes | None = None, size: int = SHOWN_SIZE) -> str:
    """A data URI, in a format that every browser reads."""
    image, format = image.copy(), "png" if image.mode == "RGBA" else "jpeg"
    image.thumbnail((size, size))
    image.save(file := io.BytesIO(), format, quality=95, subsampling=0, compress_level=1, icc_profile=profile)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"
