"""The fused graphs: for each, its module, its probe inputs and how it is run."""

from ppe_export.graphs import clip, faces, photos

GRAPHS = {
    "sample": faces.SAMPLE,
    "edit": faces.EDIT,
    "invert": photos.INVERT,
    "compare": photos.COMPARE,
    "image": clip.IMAGE,
    "text": clip.TEXT,
}
