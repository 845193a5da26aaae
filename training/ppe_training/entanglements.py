"""`predict_entanglements`: PPE's Predict step alone. It needs no torch."""

from contextlib import closing

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import TextEncoder
from ppe_sdk.editing.instant.predict import PROTECTED
from ppe_sdk.editing.instant.targets import EditTarget, TargetEncoder
from ppe_sdk.editing.requests.reader import read_as_given
from ppe_sdk.files import PathLike
from ppe_sdk.runtimes.selection import open_engine
from ppe_training.attribute_vocabulary import choose_vocabulary


def predict_entanglements(
    text: str,
    count: int = PROTECTED,
    *,
    attributes: PathLike | None = None,
    image_set: PathLike | None = None,
    bundle: PathLike | None = None,
    backend: str = "auto",
    precision: str = "auto",
) -> list[EditTarget]:
    """Each attribute that the text asks for. They share a `prediction`, whose `names` an edit would drag along."""
    opened = Bundle(bundle)
    asked = [clause.attribute for clause in read_as_given(text).clauses]
    vocabulary = choose_vocabulary(opened, attributes, image_set)
    with closing(open_engine(opened.graph("text"), backend, precision)) as engine:
        texts = TextEncoder(opened, engine)
        texts.tokenizer.encode(text)  # Refuses a text that is too long, even if each of its clauses is not.
        return TargetEncoder(texts.embed, vocabulary.hierarchy, vocabulary.images).encode(asked, count)
