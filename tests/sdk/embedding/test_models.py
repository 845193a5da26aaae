"""SigLIP 2, and the ways in which a model can be named."""

import json

import numpy as np
import open_clip
import pytest
import tokenizers
import torch
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import load_file

from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import CONFIG, TORCH_WEIGHTS, VOCABULARY, WEIGHTS, clip_of, find_clip
from ppe_models.checkpoints.seeded import write_seeded_clip
from ppe_models.networks.clip import ImageTower
from ppe_models.networks.gate import Steering
from ppe_sdk import Embedder, InputError, ModelError
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.installing import FILTERS
from ppe_sdk.runtimes.parity import cosine
from support.bundles import only_fp32
from support.checkpoints import RunsCode

SIGLIP = "ViT-B-16-SigLIP2"


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    """Seeded and small, with the real tokenizer. Also what its build said."""
    folder, config, said = tmp_path_factory.mktemp("siglip"), open_clip.get_model_config("ViT-B-32-SigLIP2-256"), []
    config["text_cfg"] |= {"width": 16, "heads": 2, "layers": 2}
    write_seeded_clip(folder, config)
    (folder / VOCABULARY).symlink_to(hf_hub_download(f"timm/{SIGLIP}", VOCABULARY))
    with only_fp32():
        return build_bundle(folder / "bundle", "none", clip=str(folder), progress=said.append), said


@pytest.fixture(scope="module")
def both_tokenizers(siglip):
    published = tokenizers.Tokenizer.from_file(hf_hub_download(f"timm/{SIGLIP}", VOCABULARY))
    clean = open_clip.tokenizer.get_clean_fn("canonicalize")
    return Tokenizer.of(siglip[0]), lambda text: published.encode(clean(text)).ids


@given(
    st.text(st.sampled_from("aAzé Éß'’s😀\t\u00a0.,!&;<>0９猫ﬁİ-_▁ж") | st.characters(max_codepoint=0x2FF), max_size=12)
)
def test_siglips_tokens_are_the_published_tokenizers(both_tokenizers, text):
    ours, theirs = both_tokenizers
    assert ours.encode(f"a {text}") == theirs(f"a {text}")


def test_siglip_matches_open_clip(siglip, both_tokenizers):
    bundle, said = siglip
    assert any("no robust filter is known" in line and "ppe train gate" in line for line in said)
    model, random = clip_of(bundle.manifest.clip).network(), np.random.default_rng(0)
    pictures = [Image.fromarray(random.integers(0, 256, (3, 4, 3), np.uint8)).resize((200, 70)) for _ in range(2)]
    preprocess = open_clip.image_transform(256, is_train=False, resize_mode="squash")
    texts = ["a cat", "Ein Hund_im Café!"]
    tokens = torch.tensor([(both_tokenizers[1](text) + [0] * 64)[:64] for text in texts])
    images, words = (
        model.encode_image(torch.stack(list(map(preprocess, pictures))), True),
        model.encode_text(tokens, True),
    )
    with Embedder(bundle.folder, "none") as embedder:
        assert cosine(embedder.embed_images(pictures), images.numpy()) > 0.999
        assert cosine(embedder.embed_texts(texts), words.numpy()) > 0.999
        found = [result.probabilities for result in embedder.classify(pictures, texts, template="{}")]
        np.testing.assert_allclose(found, (model.logit_scale.exp() * images @ words.T).softmax(1), atol=0.01)
        with pytest.raises(InputError, match="at most 64"):
            embedder.embed_texts("word " * 64)
        assert embedder.embed_texts("word " * 64, truncate=True).shape == (1, 768)


def test_a_gate_can_hide_a_patch_from_siglips_pool(siglip):
    tower = ImageTower(clip_of(siglip[0].manifest.clip).network())
    tokens = torch.randn(1, 64, 768, generator=torch.Generator().manual_seed(0)).repeat(2, 1, 1)
    tokens[1, 4] *= -1
    chances = torch.zeros(2, 64, tower.filter_shapes["gate_out"][0])
    chances[:, 4], adapters = 1, [torch.zeros(tower.filter_shapes["adapter_in"])] * 2
    plain, hidden = tower.late(tokens), tower.late(tokens, Steering(chances, *adapters))
    assert (hidden[0] - hidden[1]).norm() < 1e-2 * (plain[0] - plain[1]).norm()


def test_robust_ships_for_the_four_models():
    details = map(arrayfile.details_of, FILTERS.shipped.iterdir())
    models = {one["clip"]["name"] for one in details if one["name"] == "robust"}
    assert models == {"ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai", f"{SIGLIP}/webli"}


def test_a_name_on_the_hub():
    assert find_clip("hf-hub:timm/vit_base_patch32_clip_224.openai").info.id == find_clip().info.id


def test_a_folder_with_only_a_bin(other_clip_bundle, tmp_path):
    source = clip_of(Bundle(other_clip_bundle).manifest.clip)
    (tmp_path / CONFIG).write_text(json.dumps({"model_cfg": source.config}))
    with pytest.raises(ModelError, match="holds neither"):
        find_clip(str(tmp_path))
    torch.save(load_file(source.path.with_name(WEIGHTS)), tmp_path / TORCH_WEIGHTS)
    assert torch.equal(find_clip(str(tmp_path)).network().visual.proj, source.network().visual.proj)
    torch.save({"logit_scale": RunsCode(tmp_path / "ran")}, tmp_path / TORCH_WEIGHTS)
    with pytest.raises(ModelError, match="could run code"):
        find_clip(str(tmp_path))
    assert not (tmp_path / "ran").exists()


def test_a_folder_of_transformers_says_what_to_do(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    with pytest.raises(ModelError, match=r"layout of transformers.*ViT-B-16/openai"):
        find_clip(str(tmp_path))


def test_the_tower_takes_levels_that_bf16_holds_exactly(reference_clip):
    """Rounding scaled pixels tints black, which took real photos on ViT-B/16 down to cosine 0.994."""
    tower, taken = ImageTower(reference_clip), []
    tower.patches.register_forward_pre_hook(lambda _, inputs: taken.extend(inputs))
    tower.tokens(torch.arange(224 * 224 * 3).reshape(1, 224, 224, 3) % 256.0)
    assert torch.equal(taken[0].bfloat16().float(), taken[0])
