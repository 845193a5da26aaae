"""MobileStyleGAN's weights, read from the OpenVINO IR inside its author's wheel."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor

from ppe_models.networks.mobile import BLOCKS

IR_FOLDER = "random_face/data"


class _IR:
    """An IR graph: layers by id, and who feeds whom."""

    def __init__(self, wheel: zipfile.ZipFile, name: str) -> None:
        root = ElementTree.fromstring(wheel.read(f"{IR_FOLDER}/{name}.xml"))
        self._blob = wheel.read(f"{IR_FOLDER}/{name}.bin")
        self._layers = {layer.attrib["id"]: layer for layer in root.iterfind("layers/layer")}
        self._sources: dict[str, list[str]] = defaultdict(list)
        self._users: dict[str, list[str]] = defaultdict(list)
        for edge in root.iterfind("edges/edge"):
            self._sources[edge.attrib["to-layer"]].append(edge.attrib["from-layer"])
            self._users[edge.attrib["from-layer"]].append(edge.attrib["to-layer"])

    def _value(self, layer: str) -> Tensor | None:
        data = self._layers[layer].find("data[@element_type='f32'][@offset]")
        if data is None:
            return None
        values = np.frombuffer(self._blob, "<f4", int(data.attrib["size"]) // 4, int(data.attrib["offset"]))
        return torch.tensor(values).reshape([int(n) for n in re.findall(r"\d+", data.attrib["shape"])])

    def constants(self) -> Iterator[tuple[str, str, Tensor]]:
        """The id, name and value of each float constant with more than one element, in the order of use."""
        for layer, element in self._layers.items():
            if (value := self._value(layer)) is not None and value.numel() > 1:
                yield layer, element.attrib["name"], value

    def user(self, layer: str) -> str:
        return self._users[layer][0]

    def kind(self, layer: str) -> str:
        return self._layers[layer].attrib["type"]

    def scale_after(self, bias: str) -> Tensor | float:
        """The constant by which a modulation is multiplied after its bias is added: Add, Reshape, Multiply."""
        for source in self._sources[self.user(self.user(self.user(bias)))]:
            if (value := self._value(source)) is not None and value.numel() == 1:
                return value.flatten()
        return 1.0


def _our_name(name: str) -> str:
    name = re.sub(r"^m\.layers\.\d+\.to_img", "head", name)
    return re.sub(r"^m\.conv1", "stem", name).replace("m.layers", "blocks").replace(".conv.", ".")


def read_mobile_wheel(path: Path) -> dict[str, Tensor]:
    with zipfile.ZipFile(path) as wheel:
        mapping, synthesis = _IR(wheel, "MappingNetwork"), _IR(wheel, "SynthesisNetwork")
    state = {
        f"mapping.{i // 2}.{'bias' if i % 2 else 'weight'}": value
        for i, (_, _, value) in enumerate(mapping.constants())
    }
    # Dense weights and noise maps lost their names when scales were folded in; their order tells whose they are.
    layers = ["stem", *(f"blocks.{i}.conv{j}" for i in range(BLOCKS) for j in (1, 2))]
    unnamed = {
        "Convolution": (f"{layer}.weight" for layer in layers),
        "Add": (f"{layer}.noise" for layer in layers),
    }
    for layer, name, value in synthesis.constants():
        key = _our_name(name)
        if name == "m.input.input":
            state["constant"] = value
        elif name.endswith("weight_dw"):
            state[key.replace("weight_dw", "depthwise")] = value[:, 0]
        elif name.endswith("modulation.bias"):
            scale = synthesis.scale_after(layer)
            state[key] = value * scale
            state[key.replace("bias", "weight")] *= scale
        elif name.startswith("m."):
            state[key] = value
        elif keys := unnamed.get(synthesis.kind(synthesis.user(layer))):
            state[next(keys)] = value
    return state
