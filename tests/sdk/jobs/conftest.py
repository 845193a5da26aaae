from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def put(ppe):
    """Writes a small picture that differs from every other."""
    seeds = iter(range(1000))

    def write(*names, format=None):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(next(seeds)).integers(0, 256, (6, 6, 3), np.uint8)
            Image.fromarray(pixels).resize((96, 96)).save(name, format)

    return write


@pytest.fixture
def run(ppe, small_bundle):
    def command(*arguments, **expectations):
        return ppe(*arguments, *(() if "--bundle" in arguments else ("--bundle", small_bundle)), **expectations)

    return command


@pytest.fixture
def edit(run):
    return partial(run, "edit", "--aligned")
