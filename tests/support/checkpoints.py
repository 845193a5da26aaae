import os

import torch

from ppe_models.networks.mapper import LEVELS, RATE, layer_names


class RunsCode:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def mapper_state(width, groups=LEVELS, seed=0):
    random = torch.Generator().manual_seed(seed)
    state = {}
    for name in (name for group in groups for name in layer_names(group)):
        state[f"{name}.weight"] = torch.randn(width, width, generator=random) / RATE
        state[f"{name}.bias"] = torch.randn(width, generator=random)
    return state


def styleclip_file(path, mapper, generator, **options):
    state = {f"mapper.{key}": value for key, value in mapper.items()}
    state |= {f"decoder.{key}": value for key, value in generator.items()}
    torch.save({"state_dict": state, "opts": options}, path)
    return path
