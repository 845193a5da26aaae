"""Making generated faces look as if a camera took them and a detector aligned them."""

import cv2
import numpy as np


def as_photographed(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """uint8 [S,S,3] to the same."""
    size = len(face)
    move = cv2.getRotationMatrix2D((size / 2, size / 2), random.normal(0, 0.7), random.normal(1, 0.012))
    move = move + np.pad(random.normal(0, 0.004 * size, (2, 1)), ((0, 0), (2, 0)))
    face = cv2.warpAffine(face, move, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
    pixels = (face / np.float32(255)) ** np.float32(np.exp(random.normal(0, 0.08)))
    pixels *= np.exp(random.normal(0, 0.06) + random.normal(0, 0.025, 3)).astype(np.float32)
    grey = pixels.mean(2, keepdims=True)
    pixels = grey + (pixels - grey) * (0.0 if random.random() < 0.02 else random.normal(0.97, 0.1))
    # Negative blurs, positive sharpens.
    pixels += random.uniform(-0.9, 0.9) * (pixels - cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.6, 1.6)))
    if random.random() < 0.3:
        _cover_a_side(pixels, random)
    # Generated skin and hair are smoother than real ones.
    grain = cv2.resize(random.standard_normal((int(random.integers(size // 4, size)),) * 2, np.float32), (size, size))
    pixels *= 1 + random.uniform(0, 0.04) * grain[..., None]
    face = (255 * pixels).round().clip(0, 255).astype(np.uint8)
    encoded = cv2.imencode(".jpg", face, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 101))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _cover_a_side(pixels: np.ndarray, random: np.random.Generator) -> None:
    """As the photo's edge, a plain wall or a shirt does."""
    turned = np.rot90(pixels, int(random.integers(4)))
    band = turned[: int(len(pixels) * random.uniform(0.03, 0.14))]
    band[:] = band.mean((0, 1)) if random.random() < 0.5 else random.random() + random.normal(0, 0.05, 3)
