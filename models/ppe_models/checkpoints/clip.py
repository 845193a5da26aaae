"""Finding and loading a CLIP or a SigLIP 2: one of open_clip's by name, or a repository or folder in its layout."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import open_clip
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors import safe_open
from torch import Tensor

from ppe_models import weights
from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.vocabulary import clip_vocabulary
from ppe_sdk.bundle.manifest import CLIP, DEFAULT_CLIP, SIGLIP, ClipInfo
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256

WEIGHTS, TORCH_WEIGHTS = "open_clip_model.safetensors", "open_clip_pytorch_model.bin"
CONFIG, VOCABULARY, TRANSFORMERS_CONFIG = "open_clip_config.json", "tokenizer.json", "config.json"
HUB = "hf-hub:"
ANY = object()
# The settings that the towers implement, by family and by part of the config.
SUPPORTED: dict[str, dict[str, dict[str, Any]]] = {
    CLIP: {
        "model": dict.fromkeys(["embed_dim", "quick_gelu", "vision_cfg", "text_cfg"], ANY),
        "vision_cfg": dict.fromkeys(
            ["image_size", "layers", "width", "patch_size", "head_width", "mlp_ratio", "patch_dropout"], ANY
        ),
        "text_cfg": dict.fromkeys(["context_length", "width", "heads", "layers", "mlp_ratio"], ANY)
        | {"vocab_size": 49408},
    },
    SIGLIP: {
        "model": dict.fromkeys(["embed_dim", "init_logit_bias", "custom_text", "vision_cfg", "text_cfg"], ANY),
        "vision_cfg": dict.fromkeys(["image_size", "timm_model_name", "timm_model_pretrained"], ANY)
        | {"timm_pool": "map", "timm_proj": "none"},
        "text_cfg": dict.fromkeys(
            ["context_length", "hf_tokenizer_name", "width", "heads", "layers", "norm_kwargs", "act_kwargs"], ANY
        )
        | {"vocab_size": 256000, "tokenizer_kwargs": {"clean": "canonicalize"}, "no_causal_mask": True}
        | {"proj_bias": True, "pool_type": "last"},
    },
}
RESIZE_MODES = {CLIP: "shortest", SIGLIP: "squash"}
# A tower must fit into an ONNX file's 2 GB. CLIP's ViT-L does, and SigLIP 2's does not, for all its words.
MAX_WIDTH = 1024
BASE_SIGLIP = re.compile(r"vit_base_patch\d+_siglip_\d+")

# From the names that a file may have, to the first that there is.
Fetch = Callable[[Sequence[str]], Path | None]


@dataclass(frozen=True)
class ClipCheckpoint:
    info: ClipInfo
    config: dict[str, Any]
    preprocess: dict[str, Any]
    path: Path
    # CLIP's comes with open_clip.
    vocabulary_path: Path | None

    def network(self) -> Any:
        """open_clip's own model, frozen."""
        with open_container(self.path, f"the weights of {self.info.name}"):
            model = seeded_model(self.config)
            open_clip.load_checkpoint(model, str(self.path), weights_only=True)
        colours = {"mean": open_clip.OPENAI_DATASET_MEAN, "std": open_clip.OPENAI_DATASET_STD}
        model.visual.preprocess_cfg = {name: self.preprocess.get(name, usual) for name, usual in colours.items()}
        return model.eval().requires_grad_(False)

    def vocabulary(self) -> bytes:
        """As a bundle holds it."""
        return self.vocabulary_path.read_bytes() if self.vocabulary_path else clip_vocabulary()

    def tokens(self, texts: Sequence[str]) -> Tensor:
        """[N,T], as the text tower takes them."""
        return torch.from_numpy(self.tokenizer.padded([self.tokenizer.encode(text) for text in texts]))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with open_container(self.vocabulary_path or self.path, "a tokenizer"):
            return Tokenizer(self.vocabulary(), self.info)


def seeded_model(config: dict[str, Any]) -> Any:
    """open_clip's model for a config, before any weights are loaded."""
    if _family(config) == CLIP:
        return open_clip.CLIP(**config)
    vision = config["vision_cfg"] | {"timm_model_pretrained": False}
    settings = {key: value for key, value in config.items() if key != "custom_text"}
    return open_clip.CustomTextCLIP(**settings | {"vision_cfg": vision})


def find_clip(name: str = DEFAULT_CLIP) -> ClipCheckpoint:
    """`name` is ARCHITECTURE/TAG, or hf-hub:REPOSITORY or a folder with open_clip's config and weights."""
    fetch: Fetch
    if (folder := Path(name).expanduser()).is_dir():
        name, fetch = str(folder.resolve()), partial(_in_folder, folder)
        config, preprocess = _stored_config(name, fetch)
    elif name.startswith(HUB):
        fetch = partial(_on_hub, name.removeprefix(HUB))
        config, preprocess = _stored_config(name, fetch)
    else:
        name, config, preprocess = _listed_config(name)
        fetch = partial(_on_hub, preprocess["hf_hub"].rstrip("/"))
    family = _supported_family(name, config, preprocess)
    path = weights.CLIP.find() if name == DEFAULT_CLIP else fetch([WEIGHTS, TORCH_WEIGHTS])
    if path is None:
        raise ModelError(f"{name} holds neither {WEIGHTS} nor {TORCH_WEIGHTS}")
    vocabulary = fetch([VOCABULARY]) if family == SIGLIP else None
    if family == SIGLIP and vocabulary is None:
        raise ModelError(f"{name} holds no {VOCABULARY}: copy it from {config['text_cfg'].get('hf_tokenizer_name')}")
    with open_container(path, "a CLIP") as container:
        digest = weights.CLIP.sha256 if name == DEFAULT_CLIP else sha256(path)
        sizes = config["embed_dim"], config["vision_cfg"]["image_size"], config["text_cfg"]["context_length"]
        info = ClipInfo(name, digest, *sizes, family, _logit_scale(path, container))
    return ClipCheckpoint(info, config, preprocess, path, vocabulary)


def clip_of(info: ClipInfo | None = None) -> ClipCheckpoint:
    """That of a bundle, or else the default one."""
    found = find_clip(info.name if info else DEFAULT_CLIP)
    if info and found.info.id != info.id:
        raise ModelError(f"the weights of {info.name} have changed since the bundle was built: build it again")
    return found


def _listed_config(name: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    architecture, _, tag = name.replace("-quickgelu", "").partition("/")
    if not (preprocess := open_clip.get_pretrained_cfg(architecture, tag)):
        tags = architecture in open_clip.list_models() and open_clip.list_pretrained_tags_by_model(architecture)
        choices = f"write it like {DEFAULT_CLIP} or {HUB}OWNER/REPOSITORY"
        choices = f"{architecture} has the tags {', '.join(tags)}" if tags else choices
        raise ModelError(f"the CLIP {name!r} is neither a folder nor known to open_clip: {choices}")
    config = open_clip.get_model_config(architecture)
    config |= {"quick_gelu": preprocess.get("quick_gelu", False)} if _family(config) == CLIP else {}
    return f"{architecture}/{tag.lower()}", config, preprocess


def _stored_config(name: str, fetch: Fetch) -> tuple[dict[str, Any], dict[str, Any]]:
    if (path := fetch([CONFIG])) is None:
        if fetch([TRANSFORMERS_CONFIG]):
            raise ModelError(
                f"{name} is in the layout of transformers, and open_clip's is needed. For a published model, give "
                "its open_clip name, such as ViT-B-16/openai for openai/clip-vit-base-patch16, or "
                "ViT-B-16-SigLIP2/webli for google/siglip2-base-patch16-224. For weights of your own, load them into "
                "open_clip's model and write a folder with open_clip.push_to_hf_hub.save_for_hf"
            )
        raise ModelError(f"{name} holds no {CONFIG}")
    with open_container(path, "open_clip's config"):
        stored = json.loads(path.read_bytes())
        config, preprocess = stored["model_cfg"], stored.get("preprocess_cfg", {})
        _supported_family(name, config, preprocess)
    return config, preprocess


def _family(config: dict[str, Any]) -> str:
    return SIGLIP if "siglip" in config["vision_cfg"].get("timm_model_name", "") else CLIP


def _supported_family(name: str, config: dict[str, Any], preprocess: dict[str, Any]) -> str:
    family, vision = _family(config), config["vision_cfg"]
    unusual = [
        key
        for part, allowed in SUPPORTED[family].items()
        for key, value in config.get(part, config).items()
        if key not in allowed or allowed[key] not in (ANY, value)
    ]
    usual = {"resize_mode": RESIZE_MODES[family], "interpolation": "bicubic"}
    unusual += [key for key, value in usual.items() if preprocess.get(key, value) != value]
    unusual += ["layers"] * (not isinstance(vision.get("layers", 1), int))
    if unusual:
        raise ModelError(f"{name} is not a plain ViT with CLIP's tokenizer, nor a SigLIP 2 ({', '.join(unusual)})")
    if family == SIGLIP and not BASE_SIGLIP.fullmatch(vision["timm_model_name"]):
        raise ModelError(f"{name} is not one of SigLIP 2's ViT-Bs of a fixed size, which alone fit into ONNX files")
    if vision.get("width", 0) > MAX_WIDTH:
        raise ModelError(f"{name} is larger than ViT-L, and would not fit into an ONNX file")
    return family


def _logit_scale(path: Path, container: str) -> float:
    if container == "safetensors":
        with safe_open(path, "pt") as stored:
            logarithm = stored.get_tensor("logit_scale")
    else:
        state = load_torch(path)
        logarithm = next(values for key, values in state.get("state_dict", state).items() if "logit_scale" in key)
    return round(math.exp(logarithm), 2)


def _in_folder(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _on_hub(repository: str, names: Sequence[str]) -> Path | None:
    failure: Exception | None = None
    for name in names:
        try:
            return Path(hf_hub_download(repository, name))
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:  # The hub client's errors share no base class. The next name may be on disk.
            failure = failure or error
    if failure is None:
        return None
    raise ModelError(
        f"{names[0]} is missing and its download failed ({type(failure).__name__}): "
        f"run `hf download {repository} {names[0]}`"
    ) from failure
