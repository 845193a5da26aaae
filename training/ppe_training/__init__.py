"""The trainers and the evaluations, one function for each.

Each takes the default bundle unless it is given a `bundle`, and goes on after a kill when it is called again.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppe_training.atlas.train import train_atlas
    from ppe_training.attributes import propose_attributes
    from ppe_training.edits.recipe import DIRECTION, MAPPER
    from ppe_training.edits.standard import train_standard_edits
    from ppe_training.edits.train import train_edits
    from ppe_training.encoder.train import train_encoder
    from ppe_training.entanglements import predict_entanglements
    from ppe_training.evaluation.edit_report import evaluate_edits
    from ppe_training.evaluation.filter_report import evaluate_filters
    from ppe_training.filters.train import train_gate, train_projection
    from ppe_training.filters.word_imaging import imagine
    from ppe_training.parser.train import train_parser
    from ppe_training.reader.train import train_reader
    from ppe_training.restorer.prepare import prepare_portraits
    from ppe_training.restorer.train import train_restorer

__all__ = [
    "DIRECTION",
    "MAPPER",
    "evaluate_edits",
    "evaluate_filters",
    "imagine",
    "predict_entanglements",
    "prepare_portraits",
    "propose_attributes",
    "train_atlas",
    "train_edits",
    "train_encoder",
    "train_gate",
    "train_parser",
    "train_projection",
    "train_reader",
    "train_restorer",
    "train_standard_edits",
]

_MODULES = {
    "atlas.train": ["train_atlas"],
    "attributes": ["propose_attributes"],
    "edits.recipe": ["DIRECTION", "MAPPER"],
    "edits.standard": ["train_standard_edits"],
    "edits.train": ["train_edits"],
    "encoder.train": ["train_encoder"],
    "evaluation.edit_report": ["evaluate_edits"],
    "evaluation.filter_report": ["evaluate_filters"],
    "filters.train": ["train_gate", "train_projection"],
    "filters.word_imaging": ["imagine"],
    "parser.train": ["train_parser"],
    "reader.train": ["train_reader"],
    "restorer.prepare": ["prepare_portraits"],
    "restorer.train": ["train_restorer"],
    "entanglements": ["predict_entanglements"],
}


def __getattr__(name: str) -> Any:
    """Each is imported at its first use, since most need torch and `predict_entanglements` must run without it."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
