"""Finding and loading a CLIP: one of open_clip's by name, or a folder in its layout."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import open_clip
from huggingface_hub import hf_hub_download

from ppe_models import weights
from ppe_models.checkpoints.containers import open_container
from ppe_sdk.bundle.manifest import DEFAULT_CLIP, ClipInfo
from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256

WEIGHTS, CONFIG = "open_clip_model.safetensors", "open_clip_config.json"
# The settings of the plain architecture, which is the one that the towers implement.
PLAIN = {
    "": {"embed_dim", "quick_gelu", "vision_cfg", "text_cfg"},
    "vision_cfg": {"image_size", "layers", "width", "patch_size", "head_width", "mlp_ratio", "patch_dropout"},
    "text_cfg": {"context_length", "vocab_size", "width", "heads", "layers", "mlp_ratio"},
}
TOKENS = 49408
# A tower must fit into an ONNX file's 2 GB. ViT-L does, and ViT-H does not.
MAX_WIDTH = 1024


@dataclass(frozen=True)
class ClipCheckpoint:
    info: ClipInfo
    config: dict[str, Any]
    preprocess: dict[str, Any]
    path: Path

    def network(self) -> Any:
        """open_clip's own model, frozen."""
        with open_container(self.path, f"the weights of {self.info.name}"):
            model = open_clip.CLIP(**self.config)
            open_clip.load_checkpoint(model, str(self.path))
        colours = {"mean": open_clip.OPENAI_DATASET_MEAN, "std": open_clip.OPENAI_DATASET_STD}
        model.visual.preprocess_cfg = {name: self.preprocess.get(name, usual) for name, usual in colours.items()}
        return model.eval().requires_grad_(False)


def find_clip(name: str = DEFAULT_CLIP) -> ClipCheckpoint:
    """`name` is ARCHITECTURE/TAG, or a folder with open_clip's config and safetensors."""
    if (folder := Path(name).expanduser()).is_dir():
        with open_container(folder / CONFIG, "open_clip's config"):
            stored = json.loads((folder / CONFIG).read_bytes())
            name, config, preprocess = str(folder.resolve()), stored["model_cfg"], stored.get("preprocess_cfg", {})
            _check_plain(name, config, preprocess)
        path = folder / WEIGHTS
    else:
        architecture, _, tag = name.replace("-quickgelu", "").partition("/")
        if not (preprocess := open_clip.get_pretrained_cfg(architecture, tag)):
            tags = architecture in open_clip.list_models() and open_clip.list_pretrained_tags_by_model(architecture)
            choices = f"{architecture} has the tags {', '.join(tags)}" if tags else f"write it like {DEFAULT_CLIP}"
            raise ModelError(f"the CLIP {name!r} is neither a folder nor known to open_clip: {choices}")
        name = f"{architecture}/{tag.lower()}"
        config = open_clip.get_model_config(architecture) | {"quick_gelu": preprocess.get("quick_gelu", False)}
        _check_plain(name, config, preprocess)
        path = weights.CLIP.find() if name == DEFAULT_CLIP else _download(name, preprocess["hf_hub"].rstrip("/"))
    with open_container(path, "a CLIP"):
        digest = weights.CLIP.sha256 if name == DEFAULT_CLIP else sha256(path)
        sizes = config["embed_dim"], config["vision_cfg"]["image_size"], config["text_cfg"]["context_length"]
    return ClipCheckpoint(ClipInfo(name, digest, *sizes), config, preprocess, path)


def load_clip(info: ClipInfo | None = None) -> Any:
    """The CLIP of a bundle, or else the default one."""
    found = find_clip(info.name if info else DEFAULT_CLIP)
    if info and found.info.id != info.id:
        raise ModelError(f"the weights of {info.name} have changed since the bundle was built: build it again")
    return found.network()


def _check_plain(name: str, config: dict[str, Any], preprocess: dict[str, Any]) -> None:
    unusual = [key for part, keys in PLAIN.items() for key in config.get(part, config) if key not in keys]
    unusual += [
        key
        for key, plain in (("resize_mode", "shortest"), ("interpolation", "bicubic"))
        if preprocess.get(key, plain) != plain
    ]
    if unusual or not isinstance(config["vision_cfg"].get("layers"), int) or config["text_cfg"]["vocab_size"] != TOKENS:
        raise ModelError(
            f"{name} is not a plain ViT with CLIP's tokenizer ({', '.join(unusual) or 'its layers or words'})"
        )
    if config["vision_cfg"]["width"] > MAX_WIDTH:
        raise ModelError(f"{name} is larger than ViT-L, and would not fit into an ONNX file")


def _download(name: str, repo: str) -> Path:
    try:
        return Path(hf_hub_download(repo, WEIGHTS))
    except Exception as error:  # The hub client's errors share no base class.
        raise ModelError(
            f"{name} is missing and its download failed ({type(error).__name__}): run `hf download {repo} {WEIGHTS}`"
        ) from error
