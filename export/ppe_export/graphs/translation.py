"""The dyer and the restorer."""

import torch
from torch import Tensor, nn

from ppe_export.graphs.parsing import clouds
from ppe_export.graphs.spec import GraphSpec, Networks
from ppe_models.networks.generator import to_bytes
from ppe_sdk.editing.photo_engines import DYE_SIZE, RESTORE_SIZE
from ppe_sdk.editing.restoring.tasks import Task


class _Translate(nn.Module):
    """Its noise is fixed, so that one photo always gives one result."""

    noise: Tensor

    def __init__(self, networks: Networks, kind: str, size: int) -> None:
        super().__init__()
        self.network = networks.translators[kind].network
        self.register_buffer("noise", torch.randn(1, 1, size, size, generator=torch.Generator().manual_seed(0)))

    def translated(self, pixels: Tensor, maps: Tensor, condition: Tensor) -> Tensor:
        picture = _shares(pixels)
        logit, change = self.network(picture, self.noise.expand_as(picture[:, :1]), maps, condition)
        gate = logit.sigmoid()
        return to_bytes(2 * torch.cat([picture + gate * change, gate], 1) - 1)


class _Dye(_Translate):
    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, "dyer", DYE_SIZE)

    def forward(self, pixels: Tensor, chances: Tensor, colours: Tensor) -> Tensor:
        return self.translated(pixels, _shares(chances), colours)


class _Restore(_Translate):
    places: Tensor

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, "restorer", RESTORE_SIZE)
        self.register_buffer("places", _places(RESTORE_SIZE))

    def forward(self, pixels: Tensor, view: Tensor, task: Tensor) -> Tensor:
        """`view` is the square's middle and its side, as for the parser."""
        return self.translated(pixels, view[:, :2, None, None] + view[:, 2:, None, None] * self.places, task)


def _shares(levels: Tensor) -> Tensor:
    return levels.float().permute(0, 3, 1, 2) / 255


def _places(size: int) -> Tensor:
    """[1,2,S,S]: each pixel's x and y, from -0.5 to 0.5."""
    steps = (torch.arange(size) + 0.5) / size - 0.5
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))[None]


def _dye_probes(networks: Networks) -> dict[str, Tensor]:
    """The upper half of a cloud is hair."""
    chances = torch.zeros(2, DYE_SIZE, DYE_SIZE, 3, dtype=torch.uint8)
    chances[:, : DYE_SIZE // 2, :, 0] = chances[:, DYE_SIZE // 2 :, :, 1] = 255
    colours = torch.tensor([[(0.3, 0.25, 0.2), (0.7, 0.6, 0.45)], [(0.4, 0.3, 0.25), (0.12, 0.1, 0.1)]])
    return {"pixels": _skin_clouds(DYE_SIZE), "chances": chances, "colours": colours}


def _restore_probes(networks: Networks) -> dict[str, Tensor]:
    """Two dark rims, which it takes off."""
    x, y = _places(RESTORE_SIZE)[0]
    pixels = _skin_clouds(RESTORE_SIZE)
    pixels[:, (torch.hypot(x.abs() - 0.16, 1.4 * y) - 0.125).abs() < 0.008] = 20
    task = torch.eye(len(Task))[[Task.GLASSES, Task.GLASSES]]
    return {"pixels": pixels, "view": torch.tensor([[0, 0, 0.8], [0, 0.02, 0.85]]), "task": task}


def _skin_clouds(size: int) -> Tensor:
    return to_bytes(0.15 * clouds(size) + torch.tensor([0.4, 0.1, -0.1])[:, None, None]).contiguous()


DYE = GraphSpec(_Dye, _dye_probes, {"result": "psnr"}, ("dyer",), max_batch=2, cpu_batch=1)
RESTORE = GraphSpec(_Restore, _restore_probes, {"result": "psnr"}, ("restorer",), max_batch=2, cpu_batch=1)
