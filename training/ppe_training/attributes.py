"""Proposing a category's attributes with BERT's fill-mask, as the paper does."""

import json
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import BertConfig, BertForMaskedLM, PreTrainedTokenizerFast, logging

from ppe_models import weights
from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.editing.instant.hierarchy import attributes_of, read_hierarchy
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, optional_path, write_bytes
from ppe_training.attribute_vocabulary import default_hierarchy

PROMPTS = ("a face with {}.", "a woman with {}.", "a man with {}.", "he had {} and a kind face.", "she has {}.")
MAX_WORDS = 6
CANDIDATES = 300
# Words that fit the gap and describe nothing.
FILLER_WORDS = (
    "the some any his her their your its our that this those these such same other one two three four both more less "
    "most many few much very only just all and with without own perfect real good bad nice great beautiful pretty "
    "lovely amazing gorgeous normal human different similar matching identical"
)
# Skin is named by tone and texture alone. BERT's "white", "black", "yellow" and "red" stand for races.
SKIN_WORDS = (
    "pale fair light lighter tan tanned olive golden bronze brown dark darker deep medium ivory porcelain creamy rosy "
    "pink ruddy smooth rough soft clear dry oily shiny glowing flawless wrinkled weathered freckled"
)
ETHNIC_WORDS = (
    "african asian caucasian european american indian chinese japanese korean arab arabic jewish hispanic latino latin "
    "negro oriental mongolian native ethnic roman greek italian french irish english german spanish mexican"
)


def propose_attributes(
    category: str, count: int = 12, *, out: PathLike | None = None, attributes: PathLike | None = None
) -> list[str]:
    """For "eyes": "blue eyes", "dark eyes" and so on, likeliest first.

    `out` gets a hierarchy with these added: that of `attributes`, or else its own, or else the default one.
    """
    path = optional_path(out)
    source = attributes or (path if path and path.exists() else None)
    hierarchy = dict(read_hierarchy(source) if source else default_hierarchy())
    proposed = _fill_mask(category, count)
    if path is not None:
        known, name = attributes_of(hierarchy), clean_text(category)
        if new := [attribute for attribute in proposed if attribute not in known]:
            hierarchy[name] = [*hierarchy.get(name, []), *new]
        write_bytes(path, json.dumps(hierarchy, indent=1, ensure_ascii=False).encode())
    return proposed


def _fill_mask(category: str, count: int) -> list[str]:
    feature = clean_text(category)
    if len(feature.split()) > MAX_WORDS or len(feature) > 100:
        raise InputError(f'a category is a feature in a few words, such as "eyes" or "nose", not {category[:100]!r}')
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(weights.BERT_TOKENIZER.find()), mask_token="[MASK]")
    network = _load_bert()
    probabilities = []
    for prompt in PROMPTS:
        for gap in (f"[MASK] {feature}", f"a [MASK] {feature}"):
            tokens = tokenizer.encode(prompt.format(gap))
            logits = network(torch.tensor([tokens])).logits[0]
            probabilities.append(logits[tokens.index(tokenizer.mask_token_id)].softmax(0))
    words = tokenizer.convert_ids_to_tokens(torch.stack(probabilities).mean(0).topk(CANDIDATES).indices.tolist())
    if {"skin", "complexion", "skins"} & set(feature.split()):
        words = [word for word in words if word in SKIN_WORDS.split()]
    barred = f"{FILLER_WORDS} {ETHNIC_WORDS} {feature}".split()
    return [f"{word} {feature}" for word in words if word.isalpha() and len(word) > 2 and word not in barred][:count]


def _load_bert() -> Any:
    """BERT-base's fill-mask model. `BertConfig`'s defaults are its sizes."""
    logging.set_verbosity_error()  # The file also holds a head for another task, which is reported as unused.
    logging.disable_progress_bar()
    network = BertForMaskedLM.from_pretrained(None, config=BertConfig(), state_dict=load_file(weights.BERT.find()))
    return network.eval().requires_grad_(False)
