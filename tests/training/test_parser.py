from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ppe_models.checkpoints.parsers import SHIPPED_PARSER, ParserCheckpoint
from ppe_sdk import Editor, Part
from ppe_sdk.bundle.layout import PARSER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.files import sha256
from ppe_training.parser.portraits import Portrait
from ppe_training.parser.scenes import SceneMaker
from support.bundles import linked_copy, write_small_parser
from support.scenes import scene


@pytest.fixture(scope="module")
def labelled(editor, portraits):
    small = [np.ascontiguousarray(portrait[::3, ::3]) for portrait in portraits]
    return [(pixels, editor.parse(pixels)) for pixels in small]


@pytest.fixture
def train(ppe, bundle, labelled):
    for folder in ("people", "places"):
        Path(folder).mkdir()
    for number, (pixels, mask) in enumerate(labelled):
        Image.fromarray(pixels).save(f"people/{number}.jpg")
        Image.fromarray(mask).save(f"people/{number}.png")
    Image.fromarray(scene((200, 150))).save("places/wall.png")
    return lambda *more, **expected: ppe(
        "train", "parser", "people", "--backdrops", "places", "--steps", 2, "--bundle", bundle, *more, **expected
    )


def test_training_writes_a_parser_that_a_build_can_read(train):
    assert "--parser parser.safetensors" in train().out
    trained = ParserCheckpoint(Path("parser.safetensors")).network.head
    assert trained.down[0][1].running_mean.abs().sum() > 0
    train("--start", "shipped", "-o", "further.safetensors")
    shipped, further = (ParserCheckpoint(Path(path)).network.head for path in (SHIPPED_PARSER, "further.safetensors"))
    assert 0 < (further.fine.weight - shipped.fine.weight).abs().max() < 0.01


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (None, "cannot read the mask people/1.png"),
        (np.zeros((10, 20), np.uint8), "its mask is 20×10"),
        (np.full((342, 342), 77, np.uint8), "1.png is not a mask"),
        (np.zeros((342, 342, 3), np.uint8), "1.png is not a mask"),
    ],
)
def test_a_bad_mask_is_named(train, mask, message):
    Path("people/1.png").unlink() if mask is None else Image.fromarray(mask).save("people/1.png")
    train(fails=message)


def test_scenes_keep_their_masks_true(labelled):
    """Each portrait is painted green but for its lips, so that those can be found again by their colour."""
    painted = [(np.where((mask == Part.LIPS)[..., None], (255, 0, 0), (0, 160, 0)), mask) for _, mask in labelled]
    people = [Portrait(Path(), pixels.astype(np.uint8), mask, FaceFrame.whole(mask)) for pixels, mask in painted]
    maker = SceneMaker(people, [scene((200, 150))])
    scenes = [maker.scene(160, np.random.default_rng(seed)) for seed in range(120)]
    lips = np.vstack([one.pixels[one.mask == Part.LIPS] for one in scenes]).astype(int)
    assert (lips[:, 0] > lips[:, 1]).mean() > 0.7
    assert {Part.OTHER_PEOPLE, Part.HEAD_COVERING, Part.GLASSES} <= set(np.unique([one.mask for one in scenes]))
    np.testing.assert_array_equal(maker.scene(160, np.random.default_rng(7)).pixels, scenes[7].pixels)


def test_a_users_parser_stays_in_the_bundle(ppe, tiny_bundle, tmp_path, portraits, quick_builds):
    folder = linked_copy(tiny_bundle, tmp_path / "bundle")
    ppe("build", "--bundle", folder, "--parser", own := write_small_parser(tmp_path / "own.safetensors"))
    digest = sha256(own)
    own.unlink()
    ppe("build", "--bundle", folder)
    assert Bundle(folder).digest(PARSER) == digest != sha256(SHIPPED_PARSER)
    with Editor(folder) as editor:
        assert (editor.parse(portraits[0], aligned=True) == Part.SKIN).all()
