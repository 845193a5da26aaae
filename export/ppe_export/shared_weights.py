"""Storing once the weights that a graph's fp32 and fp16 forms have in common, as ONNX's external data."""

from collections.abc import Iterator

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

LEAST_VALUES = 4096
ALIGNMENT = 64

# A tensor's shape and its bytes in fp16.
Key = tuple[tuple[int, ...], bytes]


class SharedWeights:
    """They are in fp16, and the fp32 form casts them. Unless they may be `rounded`, only those that fp16 holds exactly
    are shared, as those of OpenAI's image towers are."""

    def __init__(self, full: ModelProto, half: ModelProto, rounded: bool) -> None:
        self._full = full
        self._users: list[tuple[TensorProto, int]] = []
        self._offsets: dict[Key, int] = {}
        self.content = bytearray()
        halves = {key for _, key in _weights(half, TensorProto.FLOAT16, rounded)}
        for model, kind in ((full, TensorProto.FLOAT), (half, TensorProto.FLOAT16)):
            for tensor, key in _weights(model, kind, rounded):
                if model is full and (rounded or key in halves) and key not in self._offsets:
                    self._offsets[key] = len(self.content)
                    self.content += key[1] + bytes(-len(key[1]) % ALIGNMENT)
                if key in self._offsets:
                    self._users.append((tensor, self._offsets[key]))

    def refer_to(self, file_name: str) -> None:
        """Takes them out of both models, which then need a file of this name beside them, with the `content`."""
        for tensor, offset in self._users:
            if tensor.data_type == TensorProto.FLOAT:
                name, tensor.name, tensor.data_type = tensor.name, f"{tensor.name}.fp16", TensorProto.FLOAT16
                self._full.graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            for key, value in {"location": file_name, "offset": offset, "length": 2 * np.prod(tensor.dims)}.items():
                tensor.external_data.add(key=key, value=str(value))


def _weights(model: ModelProto, kind: int, rounded: bool) -> Iterator[tuple[TensorProto, Key]]:
    for tensor in model.graph.initializer:
        if tensor.data_type == kind and np.prod(tensor.dims) >= LEAST_VALUES:
            values = numpy_helper.to_array(tensor)
            halved = values.astype(np.float16)
            if rounded or np.array_equal(halved, values):
                yield tensor, (tuple(tensor.dims), halved.tobytes())
