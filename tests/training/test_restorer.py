from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from ppe_models.checkpoints.restorers import RestorerCheckpoint
from ppe_sdk import Part
from ppe_training import prepare_portraits
from ppe_training.restorer import train
from ppe_training.restorer.beards import beard_zone, with_drawn_beard
from ppe_training.restorer.crops import PortraitStack
from ppe_training.restorer.fields import Dice
from ppe_training.restorer.glasses import glasses_zone, with_drawn_glasses
from ppe_training.restorer.portraits import encode_portraits, read_portraits

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def prepared(bundle, editor, portraits, tmp_path_factory):
    """Two plain faces, one with glasses and one with a beard, beside a photo of nobody."""
    folder = tmp_path_factory.mktemp("people")
    small = [np.ascontiguousarray(pixels[::2, ::2]) for pixels in portraits]
    pictures = [*small[1:], *(editor.edit(small[0], text).image for text in ("glasses", "a beard")), 0 * small[0]]
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=95)
    return prepare_portraits([folder], folder / "portraits.safetensors", bundle=bundle)


def test_prepared_portraits_keep_their_parts(prepared):
    found = read_portraits(prepared)
    assert [one.area(Part.GLASSES) > 2e-3 for one in found] == [False, False, True, False]
    assert [one.area(Part.BEARD) > 8e-3 for one in found] == [False, False, False, True]


@pytest.mark.parametrize(("draw", "zone"), [(with_drawn_glasses, glasses_zone), (with_drawn_beard, beard_zone)])
def test_what_is_drawn_lies_in_its_zone_and_follows_the_seed(prepared, draw, zone):
    stack = PortraitStack(read_portraits(prepared), CPU)

    def drawn():
        dice = Dice(1, 4, 416, CPU)
        crops = stack.around(torch.tensor([0, 1, 0, 1]), torch.tensor([0, 0.15])[None, :, None, None], dice, 0)
        return (draw(crops, dice) - crops.picture).abs().mean(1, keepdim=True), zone(crops)

    change, within = drawn()
    assert change.mean() > 1e-3 and (change * within).sum() > 0.9 * change.sum()
    assert torch.equal(drawn()[0], change)


def test_training_goes_on_from_the_shipped_restorer(ppe, prepared):
    done = ppe("train", "restorer", prepared, "--light", "--steps", 2, "--start", "shipped")
    assert "--restorer restorer.safetensors" in done.out
    first, further = (RestorerCheckpoint.named(one) for one in ("shipped", "restorer.safetensors"))
    assert further.steps == first.steps + 2
    assert 0 < (further.network.head.weight - first.network.head.weight).abs().max() < 0.01


def test_a_new_restorer_learns_against_an_adversary(ppe, prepared, monkeypatch):
    monkeypatch.setattr(train, "FULL", replace(train.FULL, batch=2, crop=96, widths=(8, 8, 8)))
    ppe("train", "restorer", prepared, "--steps", 5)
    assert RestorerCheckpoint.named("restorer.safetensors").network.head.weight.abs().max() > 0


def test_missing_kinds_of_portrait_are_named(ppe, prepared, bundle):
    Path("plain.safetensors").write_bytes(encode_portraits(read_portraits(prepared)[:2]))
    ppe("train", "restorer", "plain.safetensors", fails="none of the portraits is with glasses")
    Path("empty").mkdir()
    Image.new("RGB", (200, 200)).save("empty/wall.png")
    ppe("train", "portraits", "empty", "--bundle", bundle, fails="there is no photo of a face in empty")
