"""What the tab that classifies asks of the server."""

from typing import Any

from pydantic import BaseModel, Json

from ppe_cli.studio.pictures import SHOWN_SIZE, shown
from ppe_sdk import EmbedderLike, read_picture

SHOWN_LABELS = 3


class _Request(BaseModel):
    picture: bytes
    labels: Json[list[str]]


def classify(embedder: EmbedderLike, fields: dict[str, Any]) -> dict[str, Any]:
    """Boxes are left, top, right and bottom, from 0 to 1. `square` is the part that is classified."""
    request = _Request.model_validate(fields)
    image, has_filter = read_picture(request.picture, SHOWN_SIZE), "robust" in embedder.filters
    x, y = (0.5 - min(image.size) / side / 2 for side in image.size)
    answers = {
        name: list(embedder.classify(request.picture, request.labels, filter=name)[0].top(SHOWN_LABELS).items())
        for name in ["robust"] * has_filter + ["none"]
        if request.labels
    }
    boxes = embedder.find_writing(request.picture, filter="robust")[0].boxes if has_filter else None
    return {"image": shown(image), "square": (x, y, 1 - x, 1 - y), "writing": boxes, "answers": answers}
