import numpy as np
import pytest

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.images.reading import read_picture
from ppe_training.attribute_vocabulary import choose_vocabulary
from ppe_training.evaluation.edit_metrics import Evaluator
from ppe_training.evaluation.edits_under_test import EditUnderTest, edit_from_text
from ppe_training.evaluation.face_embedder import FaceEmbedder


@pytest.fixture(scope="module")
def evaluator(editor, bundle):
    return Evaluator(editor, Bundle(bundle).manifest.clip, editor.sample(3, seed=11), choose_vocabulary(Bundle(bundle)))


@pytest.mark.parametrize(("text", "instant"), [("grey hair", False), ("grey hair", True), ("no smile", True)])
def test_edits_do_what_they_say(evaluator, editor, text, instant):
    result = evaluator.measure(edit_from_text(editor, text, instant))
    measures = result.measures
    assert measures.effect > 0.08 and measures.backdrop < 8 and measures.identity is None
    assert measures.indicator == pytest.approx(np.abs(list(result.protected.values())).mean() / measures.effect)


def test_backdrop_counts_the_top_corners_alone(evaluator, editor):
    def repaint(latent, strength):
        picture = editor.render(latent[None])[0]
        picture[:123, :123] ^= 8
        picture[123:] = 0
        return picture

    assert evaluator.measure(EditUnderTest("pale", 1, "paint", "paint", repaint)).measures.backdrop == 4


def test_the_recogniser_tells_people_apart(shared):
    models = shared / "models"
    recogniser = FaceEmbedder(models / "mobilefacenet.onnx", models / "face_detection_yunet_2023mar.onnx")
    photos = sorted((shared / "data" / "test-london").rglob("*.jpg"), key=lambda path: path.name)[:3]
    first, same, other = (recogniser.embed(np.asarray(read_picture(photo))) for photo in photos)
    assert first @ same > 0.7 and first @ other < 0.45
