"""open_clip's vocabulary as a `tokenizers` file."""

from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from ppe_training.networks.clip import clip_tokenizer

# CLIP splits off English contractions, runs of letters, single digits, and runs of anything else but space.
WORDS = r"(?i)'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def tokenizer_json() -> bytes:
    source = clip_tokenizer()
    tokenizer = Tokenizer(
        models.BPE(source.encoder, list(source.bpe_ranks), end_of_word_suffix="</w>", byte_level=True)
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(WORDS), "removed", invert=True)
    return tokenizer.to_str().encode()
