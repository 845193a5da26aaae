"""A mapper's weights in one form, from our own file, a StyleCLIP or PPE-Pytorch checkpoint, or PPE's Paddle file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.paddle import load_pickled_arrays
from ppe_models.checkpoints.rosinality import generator_in
from ppe_models.checkpoints.state_dicts import check_tensors, with_prefix
from ppe_models.networks.mapper import Mapper, groups_of, layer_names
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.errors import ModelError
from ppe_sdk.files import split_named_file

PUBLISHED_LATENTS = (18, 512)


@dataclass
class MapperCheckpoint:
    text: str
    state: dict[str, Tensor]
    protected: list[str]
    # The label of the generator that it was trained on. Paddle files have none.
    generator_label: Mapping[str, str] | None
    reach: int | None = None
    # How it was trained. Nothing depends on this.
    record: Mapping[str, Any] = field(default_factory=dict)
    # Where it was read from, and the generator that the file held.
    path: Path = Path()
    generator: GeneratorCheckpoint | None = None

    def network(self) -> Mapper:
        return Mapper(self.state, self.reach).eval().requires_grad_(False)

    def encode(self) -> bytes:
        details = {name: getattr(self, name) for name in ("text", "protected", "generator_label", "reach", "record")}
        return arrayfile.encode("mapper", {key: value.numpy() for key, value in self.state.items()}, details)

    def check_fits(self, generator: GeneratorInfo) -> None:
        if self.generator_label is not None:
            generator.check_is_for(self.path, self.generator_label)
        elif (
            generator.architecture != "StyleGAN2"
            or (generator.latent_rows, generator.latent_width) != PUBLISHED_LATENTS
        ):
            raise ModelError(
                f"{self.path} holds no generator, and such mappers are made for StyleGAN2 on FFHQ at 1024 px, not for "
                f"{generator.name}: give `--generator ffhq`, or its checkpoint"
            )


def read_mapper(path: Path) -> MapperCheckpoint:
    with open_container(path, "a mapper") as container:
        if container == "safetensors":
            arrays, details = arrayfile.read(path, "mapper")
            mapper = MapperCheckpoint(state={key: torch.from_numpy(array) for key, array in arrays.items()}, **details)
        elif container == "torch":
            mapper = _from_styleclip(load_torch(path), path)
        elif container == "pickle":  # Paddle stores a linear layer's weight as [in, out].
            state = {key: value.t().contiguous() for key, value in load_pickled_arrays(path).items()}
            mapper = MapperCheckpoint(_text_from_name(path), state, [], None)
        else:
            raise ModelError("it is neither ours, a StyleCLIP or PPE-Pytorch checkpoint, nor a Paddle file")
        _check(mapper)
    mapper.path = path
    return mapper


def read_named_mapper(source: str) -> MapperCheckpoint:
    """`source` is a file, or NAME=FILE to edit by another text than its own."""
    name, path = split_named_file(source)
    mapper = read_mapper(path)
    return mapper if name is None else replace(mapper, text=clean_text(name))


def _from_styleclip(file: Any, path: Path) -> MapperCheckpoint:
    if not isinstance(file, dict):
        raise ModelError(f"it holds a {type(file).__name__}, not a checkpoint")
    state = {key: value.detach().float() for key, value in with_prefix(file.get("state_dict", {}), "mapper.").items()}
    if any(re.match(r"mapper_\d+\.", key) for key in state):
        raise ModelError(
            "it is a style-space StyleCLIP mapper (`work_in_stylespace`), and only W+ mappers are supported"
        )
    options = file.get("opts") or {}
    options = options if isinstance(options, dict) else vars(options)
    text = (options.get("description") or "").strip() or _text_from_name(path)
    protected = [anchor.strip() for anchor in (options.get("anchors") or "").split(",") if anchor.strip()]
    generator = generator_in(file)
    label = None if generator is None else {"name": "the one inside it", "id": generator.id}
    return MapperCheckpoint(text, state, protected, label, generator=generator)


def _text_from_name(path: Path) -> str:
    """`mapper_black_hair.pdparams` is called "black hair"."""
    return " ".join(path.stem.removeprefix("mapper_").split("_")).strip() or "mapper"


def _check(mapper: MapperCheckpoint) -> None:
    if not (groups := groups_of(mapper.state)):
        raise ModelError("it holds no mapper")
    if mapper.generator is not None:
        width = len(mapper.generator.state["conv1.conv.modulation.weight"][0])
    else:
        width = PUBLISHED_LATENTS[1] if mapper.generator_label is None else len(next(iter(mapper.state.values())))
    shapes: dict[str, tuple[int, ...]] = {}
    for name in (name for group in groups for name in layer_names(group)):
        shapes |= {f"{name}.weight": (width, width), f"{name}.bias": (width,)}
    check_tensors(mapper.state, shapes, "a W+ mapper")
    mapper.text = clean_text(mapper.text)
