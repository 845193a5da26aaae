"""`train_reader`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.requests.labels import CONCEPTS
from ppe_sdk.editing.requests.words import Lexicon
from ppe_sdk.files import PathLike, check_writable, local_path, write_bytes
from ppe_sdk.tables.reading import TEXT, read_entries
from ppe_training.reader.examples import FOLDER, read_examples
from ppe_training.reader.fit import Network, fit_network
from ppe_training.reader.lexicon import list_words, word_vectors
from ppe_training.reader.phrases import Phrases
from ppe_training.reader.variations import Variations
from ppe_training.resuming import ResumeState


def train_reader(
    words: PathLike,
    out: PathLike,
    *,
    held_out: Sequence[PathLike] = (),
    steps: int = 9000,
    networks: int = 4,
    bundle: PathLike | None = None,
) -> Path:
    """From the requests in this package's data. `words` is a list of English words, and the bundle lends its CLIP.

    No text of the `held_out` tables is trained on, even if it was written or composed again by chance.
    """
    check_writable(path := local_path(out))
    opened, examples, phrases = Bundle(bundle), read_examples(FOLDER), Phrases(FOLDER / "phrases.toml")
    listed = list_words([*examples, *phrases.examples()], read_entries(local_path(words), TEXT), opened)
    runs = [ResumeState("word vectors", listed.entries, opened.manifest.clip)]
    vectors = runs[0].cached(lambda: {"vectors": word_vectors(listed, opened)})["vectors"]
    lexicon = Lexicon(listed.entries, listed.counts.tolist())
    barred = [text for table in held_out for text in read_entries(local_path(table), TEXT)]
    variations, fitted = Variations(examples, phrases, listed.entries[listed.seen :], barred), []
    for seed in range(networks):
        torch.manual_seed(seed)
        runs.append(ResumeState("reader", seed, steps, vectors, examples, vars(phrases), barred))
        fit_network(network := Network(vectors, listed.seen), variations, lexicon, steps, seed, runs[-1])
        fitted.append(network.arrays())
    arrays = {name: np.stack([own[name] for own in fitted]) for name in fitted[0]}
    details = {"concepts": CONCEPTS, "words": " ".join(listed.entries), "examples": len(examples), "steps": steps}
    write_bytes(path, arrayfile.encode("reader", arrays | {"vectors": vectors, "counts": listed.counts}, details))
    for run in runs:
        run.discard()
    return path
