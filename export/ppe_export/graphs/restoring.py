"""The restorer."""

import torch
from torch import Tensor, nn

from ppe_export.graphs.parsing import clouds
from ppe_export.graphs.spec import GraphSpec, Networks
from ppe_models.networks.generator import to_bytes
from ppe_sdk.editing.photo_engines import RESTORE_SIZE
from ppe_sdk.editing.restoring.tasks import Task


class _Restore(nn.Module):
    """Its noise is fixed, so that one photo always gives one result."""

    noise: Tensor
    places: Tensor

    def __init__(self, networks: Networks) -> None:
        super().__init__()
        assert networks.restorer is not None
        self.network, seeded = networks.restorer.network, torch.Generator().manual_seed(0)
        self.register_buffer("noise", torch.randn(1, 1, RESTORE_SIZE, RESTORE_SIZE, generator=seeded))
        self.register_buffer("places", _places(RESTORE_SIZE))

    def forward(self, pixels: Tensor, view: Tensor, task: Tensor) -> Tensor:
        """`view` is the square's middle and its side, as for the parser."""
        picture = pixels.float().permute(0, 3, 1, 2) / 255
        places = view[:, :2, None, None] + view[:, 2:, None, None] * self.places
        logit, change = self.network(picture, self.noise.expand_as(picture[:, :1]), places, task)
        gate = logit.sigmoid()
        return to_bytes(2 * torch.cat([picture + gate * change, gate], 1) - 1)


def _places(size: int) -> Tensor:
    """[1,2,S,S]: each pixel's x and y, from -0.5 to 0.5."""
    steps = (torch.arange(size) + 0.5) / size - 0.5
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))[None]


def _restore_probes(networks: Networks) -> dict[str, Tensor]:
    """Two dark rims, which it takes off."""
    x, y = _places(RESTORE_SIZE)[0]
    pixels = to_bytes(0.15 * clouds(RESTORE_SIZE) + torch.tensor([0.4, 0.1, -0.1])[:, None, None]).contiguous()
    pixels[:, (torch.hypot(x.abs() - 0.16, 1.4 * y) - 0.125).abs() < 0.008] = 20
    task = torch.eye(len(Task))[[Task.GLASSES, Task.GLASSES]]
    return {"pixels": pixels, "view": torch.tensor([[0, 0, 0.8], [0, 0.02, 0.85]]), "task": task}


RESTORE = GraphSpec(
    _Restore, _restore_probes, {"result": "psnr"}, ("restorer",), max_batch=2, cpu_batch=1, rounds_weights=True
)
