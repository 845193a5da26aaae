import open_clip
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk.clip.packing import MOST_TOKENS, SLOTS, pack
from ppe_sdk.runtimes.parity import cosine

START, END = 100, 101
TEXT = st.lists(st.integers(0, 2), min_size=1, max_size=3) | st.lists(st.integers(0, 9), min_size=60, max_size=75)


@given(st.lists(TEXT, min_size=1, max_size=40))
def test_every_text_can_be_read_back(words):
    encoded, read = [[START, *text, END] for text in words], []
    for row in pack(encoded):
        assert len(row.tokens) <= MOST_TOKENS and len(row.texts) <= SLOTS
        text, ended = [], []
        for token, position in zip(row.tokens, row.positions, strict=True):
            assert position <= len(text)
            text = [*text[:position], token]
            ended += [text] * (token == END)
        read += zip(row.texts, ended, strict=True)
    assert sorted(read) == list(enumerate(encoded))


def test_a_shared_beginning_is_run_once_a_row():
    rows = pack([[START, 1, 2, 3, 10 + word, END] for word in range(24)])
    assert len(rows) == 2 and sum(len(row.tokens) for row in rows) == 2 * 4 + 24 * 2


def test_no_text_sees_its_neighbours(embedder, reference_clip):
    texts = ["a cat", "a", "a cat on a mat", "a cat", "a dog on a mat", "a cat!", *map(str, range(14)), "a " * 75]
    expected = reference_clip.encode_text(open_clip.tokenize(texts), True).numpy()
    assert cosine(embedder.embed_texts(texts), expected) >= 0.9995
