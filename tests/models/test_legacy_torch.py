import io
import os

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ppe_models.checkpoints.legacy_torch import load_legacy_torch
from ppe_sdk import ModelError

WHOLE = torch.arange(12.0).view(3, 4)
TENSORS = {
    "turned": WHOLE.T,
    "part": WHOLE[1:, 2],
    "half": WHOLE.half(),
    "count": torch.tensor(7),
    "none": torch.zeros(0),
    "parameter": torch.nn.Parameter(WHOLE + 1),
}


def saved(content):
    torch.save(content, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return file.getvalue()


def test_tensors_come_back_as_they_were():
    torch.testing.assert_close(load_legacy_torch(io.BytesIO(saved(TENSORS))), TENSORS, rtol=0, atol=0)


def test_no_code_is_run():
    with pytest.raises(ModelError, match="getcwd"):
        load_legacy_torch(io.BytesIO(saved({"a": os.getcwd})))


@settings(derandomize=True, max_examples=50)
@given(st.integers(1, len(saved(TENSORS)) - 20))
def test_a_file_that_is_cut_short_never_loads(missing):
    with pytest.raises(Exception, match=r"cut short|truncated|out of input|does not fit"):
        load_legacy_torch(io.BytesIO(saved(TENSORS)[:-missing]))
