import numpy as np
import pytest

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.predict import EntanglementPredictor
from ppe_sdk.editing.instant.targets import TargetEncoder


def test_what_goes_with_a_command_comes_first():
    """Each attribute is an axis. Hats go with grey hair, and every face is round."""
    hierarchy = {"hair": ["grey", "red"], "shape": ["round", "long"], "head": ["hat", "cap"], "eyes": ["blue", "dark"]}
    images = np.random.default_rng(0).uniform(0, 0.2, (400, 8))
    images[:, 2] += 1
    images[:100, [0, 4]] += [1, 1.2]
    images[100:, [1, 6]] += 1
    axes = np.eye(8)
    prediction = EntanglementPredictor(hierarchy, np.vstack([axes, axes]), l2_normalise(images)).predict(
        axes[:1], axes[:1]
    )
    assert prediction.categories == ["hair"] and prediction.names[0] == "hat" and len(prediction.names) == 3
    assert sorted(prediction.protected + prediction.others) == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("grey hair", "hair colour"),
        ("platinum blonde hair", "hair colour"),
        ("spectacles", "glasses"),
        ("a zebra", None),
    ],
)
def test_a_text_never_protects_its_own_category(bundle, embedder, text, category):
    atlas = Atlas.of(Bundle(bundle))
    prediction = TargetEncoder.of(atlas, embedder.embed_texts).encode([text])[0].prediction
    assert prediction.categories == ([category] if category else [])
    protected = [name for name, members in atlas.hierarchy.items() if set(members) & set(prediction.names)]
    assert len(protected) == 10 and category not in protected
