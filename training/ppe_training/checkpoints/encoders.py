"""The file of a small encoder."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ppe_sdk import arrayfile
from ppe_sdk.inversion import LatentSpace
from ppe_sdk.manifest import GeneratorInfo
from ppe_training.networks.encoder import SmallEncoder


def encode_small_encoder(
    network: SmallEncoder, space: LatentSpace, generator: GeneratorInfo, record: Mapping[str, Any]
) -> bytes:
    arrays = {name: values.cpu().numpy() for name, values in network.state_dict().items()} | asdict(space)
    for name, array in list(arrays.items()):
        if array.ndim > 1:
            arrays |= arrayfile.in_eight_bits(name, array, tuple(range(1, array.ndim)))
    return arrayfile.encode("encoder", arrays, {"generator": generator.label, "record": record})
