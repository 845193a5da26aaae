from random import Random

import numpy as np
import pytest
import torch

from ppe_sdk import InputError
from ppe_sdk.bundle import arrayfile
from ppe_sdk.editing.requests.labels import CONCEPTS
from ppe_sdk.editing.requests.tagger import Tagger
from ppe_sdk.editing.requests.words import STAND_INS, Word
from ppe_training.reader import train
from ppe_training.reader.examples import FOLDER, Piece, read_example, read_examples
from ppe_training.reader.fit import Network
from ppe_training.reader.phrases import Phrases
from ppe_training.reader.variations import Variations


def test_marks():
    assert read_example("Trim [the man|person]'s [beard|-beard~]!") == (
        Piece(("trim",)),
        Piece(("the", "mans"), "person"),
        Piece(("beard",), "beard", "-", "~"),
        Piece(("!",)),
    )
    for line in ("[beard|-bread]", "[beard|-beard", "[beard]"):
        with pytest.raises(InputError, match="not a mark"):
            read_example(line)


def test_a_held_out_text_is_never_drawn():
    phrases, examples = Phrases(FOLDER / "phrases.toml"), [read_example("[shave|-beard]"), read_example("[dad|person]")]

    def drawn(*barred):
        variations, random = Variations(examples, phrases, ["apple"], barred), Random(0)
        return {" ".join(piece.text for piece in variations.draw(random)) for _ in range(300)}

    assert "shave" in drawn() and "shave" not in drawn("Shave") and len(read_examples(FOLDER)) > 7000


def test_the_tagger_computes_what_was_trained(tmp_path):
    torch.manual_seed(0)
    entries = [*STAND_INS, "seen", "unseen"]
    vectors = np.random.default_rng(0).integers(-60, 60, (len(entries), 8), np.int8)
    network = Network(vectors, len(entries) - 1).eval().requires_grad_(False)
    for values in network.parameters():
        values.normal_(0, 0.2)
    arrays = {name: values[None] for name, values in network.arrays().items()}
    arrays |= {"vectors": vectors, "counts": np.ones(len(entries), np.int32)}
    details = {"concepts": CONCEPTS, "words": " ".join(entries)}
    (path := tmp_path / "reader.safetensors").write_bytes(arrayfile.encode("reader", arrays, details))
    rows, is_mended = [len(STAND_INS) + 1, len(STAND_INS), 0, len(STAND_INS)], [False, True, False, False]
    tags = Tagger(path).tag([Word("", entries[row], mended) for row, mended in zip(rows, is_mended, strict=True)])
    concepts, actions, amounts = (one[0].softmax(1) for one in network(torch.tensor([rows]), torch.tensor([is_mended])))
    np.testing.assert_allclose(tags.labels, concepts[:, :, None] * actions[:, None], atol=0.01)
    np.testing.assert_allclose(tags.amounts, amounts, atol=0.01)
    assert np.ptp(tags.amounts, axis=0).max() > 0.1


def test_a_short_training_learns_the_commonest_words(ppe, bundle, tmp_path, monkeypatch):
    (folder := tmp_path / "requests").mkdir()
    (folder / "few.txt").write_text("remove the [glasses|-glasses]\nadd a [beard|+beard]\n[the man|person]\n")
    kinds = '[kinds.things]\nglasses = "glasses"\nbeard = "beard"\n'
    lists = "".join(f'"{name}" = "and"\n' for name in ("openings", "endings", "joins", "shades", "other frames"))
    (folder / "phrases.toml").write_text(f'frames = "(no/without) {{-things}}"\n[lists]\n{lists}{kinds}')
    (tmp_path / "words.txt").write_text("carpet\nwindow\nriver\n")
    monkeypatch.setattr(train, "FOLDER", folder)
    ppe("train", "reader", "--words", "words.txt", "--steps", 60, "--networks", 1, "--bundle", bundle)
    tags = Tagger(tmp_path / "reader.safetensors").tag([Word(word, word) for word in ("remove", "the", "beard")])
    assert tags.labels[2, CONCEPTS.index("beard"), 1] > 0.7 and tags.labels[0, 0].sum() > 0.7
