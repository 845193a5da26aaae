"""The words that the tagger knows, each with a vector from two pretrained models that stay fixed."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import ImageColor
from transformers import AutoModel, AutoTokenizer

from ppe_sdk import Embedder
from ppe_sdk.bundle.layout import TOKENIZER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.clip.tokenizer import END_OF_WORD
from ppe_sdk.editing.colours.palette import colour_names
from ppe_sdk.editing.requests.labels import COLOURS, FOREIGN, UNCLEAR
from ppe_sdk.editing.requests.tagger import VECTOR_STEP
from ppe_sdk.editing.requests.words import STAND_INS
from ppe_training.reader.examples import Example

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, BATCH = 144, 512
ENDINGS = ("s", "es", "ed", "d", "ing", "er", "r", "ier", "y", "ly", "ness", "ish", "less")
# What the models are shown for the entries that are no words.
SHOWN = dict(
    zip(STAND_INS, ("xq", "#7b3f00", "style", "lower", "higher", "0", "2", "10", "20", "40", "70", "500"), strict=True)
)


@dataclass(frozen=True)
class WordList:
    # Those that training sees come first.
    entries: list[str]
    seen: int
    # How often each is seen in English that can be read.
    counts: np.ndarray


def list_words(examples: Iterable[Example], dictionary: Iterable[str], bundle: Bundle) -> WordList:
    """The examples' words; and the dictionary's, if either model has a token for them or they inflect a seen one."""
    pieces = [piece for example in examples for piece in example]
    colours = [*ImageColor.colormap, *(name for part in COLOURS.values() for name in colour_names(part))]
    english = Counter(word for piece in pieces if piece.concept not in (FOREIGN, UNCLEAR) for word in piece.words)
    english.update(" ".join(colours).split())
    refused = Counter(word for piece in pieces for word in piece.words)
    tokens = {
        name.removesuffix(END_OF_WORD) for name in json.loads(bundle.file(TOKENIZER).read_bytes())["model"]["vocab"]
    }
    tokens |= set(AutoTokenizer.from_pretrained(SENTENCE_MODEL).get_vocab())
    known = {word.lower() for word in dictionary if word.isalpha() and word.isascii()}
    seen = set(english) | {word for word, count in refused.items() if word in known or count > 1}
    seen = {word for word in seen if not (word.isdecimal() or word.startswith("#"))} - set(STAND_INS)
    others = {
        word
        for word in known - seen
        if len(word) > 2 and (word in tokens or any(word.removesuffix(ending) in english for ending in ENDINGS))
    }
    entries = [*STAND_INS, *sorted(seen), *sorted(others)]
    return WordList(entries, len(STAND_INS) + len(seen), np.array([english[entry] for entry in entries], np.int32))


def word_vectors(words: WordList, bundle: Bundle) -> np.ndarray:
    """int8 [words, WIDTH]: the leading components of both models' embeddings. CLIP knows looks, and MiniLM usage."""
    texts = [SHOWN.get(entry, entry) for entry in words.entries]
    with Embedder(bundle.folder, filter="none") as embedder:
        both = [embedder.embed_texts(texts), _sentence_vectors(texts)]
    joined = np.hstack([l2_normalise(vectors - vectors.mean(0)) for vectors in both])
    variances, axes = (values[..., ::-1][..., :WIDTH] for values in np.linalg.eigh(np.cov(joined.T)))
    vectors = l2_normalise(joined @ axes / variances**0.25) * WIDTH**0.5
    return (vectors / VECTOR_STEP).round().clip(-127, 127).astype(np.int8)


@torch.no_grad()
def _sentence_vectors(texts: Sequence[str]) -> np.ndarray:
    tokenizer, model = AutoTokenizer.from_pretrained(SENTENCE_MODEL), AutoModel.from_pretrained(SENTENCE_MODEL)
    order = np.argsort([len(ids) for ids in tokenizer(list(texts))["input_ids"]], kind="stable")
    vectors = np.empty((len(texts), model.config.hidden_size), np.float32)
    for rows in np.split(order, range(BATCH, len(order), BATCH)):
        inputs = tokenizer([texts[row] for row in rows], padding=True, return_tensors="pt")
        vectors[rows] = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1).numpy()
    return l2_normalise(vectors)
