"""The fused graphs: for each, its module, its probe inputs and how it is run."""

from ppe_export.graphs import clip, generation, inversion, parsing, restoring

GRAPHS = {
    "sample": generation.SAMPLE,
    "edit": generation.EDIT,
    "invert": inversion.INVERT,
    "compare": inversion.COMPARE,
    "parse": parsing.PARSE,
    "restore": restoring.RESTORE,
    "image": clip.IMAGE,
    "text": clip.TEXT,
}
