import pytest

from ppe_sdk import BackendError
from ppe_sdk.jobs.cluster import size_workers

HEAD, GPU_NODE = {"CPU": 64}, {"CPU": 16, "GPU": 4}


@pytest.mark.parametrize(
    ("nodes", "asked", "expected"),
    [
        ([HEAD, GPU_NODE], None, (4, 4, 1)),
        ([HEAD, GPU_NODE], 8, (8, 2, 0.5)),
        ([GPU_NODE, {"CPU": 60, "GPU": 1}], None, (5, 4, 1)),
        ([{"CPU": 0}, {"CPU": 8}, {"CPU": 8}], None, (4, 4, 0)),
        ([{"CPU": 6}, {"CPU": 6}], 3, (3, 3, 0)),
        ([{"CPU": 2}], None, (1, 2, 0)),
    ],
)
def test_every_worker_fits_on_a_node(nodes, asked, expected):
    workers, resources = size_workers(nodes, asked)
    assert (workers, resources["num_cpus"], resources["num_gpus"]) == expected


def test_too_many_workers_are_refused():
    with pytest.raises(BackendError, match="16 cores beside its GPUs, too few for 20"):
        size_workers([HEAD, GPU_NODE], 20)
