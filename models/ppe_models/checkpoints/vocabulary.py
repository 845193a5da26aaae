"""open_clip's vocabulary and merges, as JSON in the layout of `tokenizers` 1."""

import json
from functools import cache
from typing import Any

import open_clip

from ppe_sdk.clip.tokenizer import END_OF_WORD, WORDS


@cache
def clip_tokenizer() -> Any:
    return open_clip.SimpleTokenizer()


def clip_vocabulary() -> bytes:
    source = clip_tokenizer()
    unused = ["truncation", "padding", "role_to_token", "added_tokens", "normalizer", "piece_normalizer"]
    pattern = {"Regex": {"pattern": WORDS.pattern, "syntax": "fancy_regex"}}
    model = {
        "byte_fallback": False,
        "byte_level": True,
        "continuing_subword_prefix": None,
        "dropout": None,
        "end_of_word_suffix": END_OF_WORD,
        "fuse_unk": False,
        "ignore_merges": False,
        "merges": list(source.bpe_ranks),
        "type": "BPE",
        "unk_token": None,
        "vocab": dict(sorted(source.encoder.items())),
    }
    record: dict = {"version": "2.0", **dict.fromkeys(unused), "added_tokens": []}
    record["pre_tokenizer"] = {"behavior": "Removed", "invert": True, "pattern": pattern, "type": "Split"}
    record |= {"post_processor": None, "decoder": None, "model": model}
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode()
