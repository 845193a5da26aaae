"""StyleGAN2 as its paper states it: each sample's styles are multiplied into its own copy of the weights.

It takes one sample at a time, since that form cannot be exported with a dynamic batch.
"""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.stylegan2 import BLUR, count_levels, level_names


class PublishedStyleGAN2(nn.Module):
    def __init__(self, state: dict[str, Tensor]) -> None:
        super().__init__()
        self.state, self.blur = state, BLUR.to(state["input.input"].device)

    def forward(self, latent: Tensor) -> Tensor:
        """W+ [1,L,W] to RGB [1,3,R,R]."""
        x, layer = self.state["input.input"], 0
        for level, (convs, head) in enumerate(level_names(count_levels(self.state))):
            for name in convs:
                x = self._styled(x, name, latent[:, layer], layer)
                layer += 1
            detail = F.conv2d(x, self._modulated(head, latent[:, layer])) + self.state[f"{head}.bias"]
            if level == 0:
                rgb = detail
            else:
                rgb = detail + F.conv_transpose2d(rgb, self.blur.expand(3, 1, 4, 4), stride=2, padding=1, groups=3)
        return rgb

    def _modulated(self, name: str, w: Tensor) -> Tensor:
        affine, weight = self.state[f"{name}.conv.modulation.weight"], self.state[f"{name}.conv.weight"][0]
        style = F.linear(w, affine / math.sqrt(affine.shape[1]), self.state[f"{name}.conv.modulation.bias"])
        return weight / math.sqrt(weight[0].numel()) * style.view(1, -1, 1, 1)

    def _styled(self, x: Tensor, name: str, w: Tensor, layer: int) -> Tensor:
        weight = self._modulated(name, w)
        weight = weight * (weight.square().sum((1, 2, 3), keepdim=True) + 1e-8).rsqrt()
        if layer % 2:
            x = F.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
            x = F.conv2d(x, self.blur.expand(len(weight), 1, 4, 4), padding=1, groups=len(weight))
        else:
            x = F.conv2d(x, weight, padding=1)
        x = x + self.state[f"{name}.noise.weight"] * self.state[f"noises.noise_{layer}"]
        return math.sqrt(2) * F.leaky_relu(x + self.state[f"{name}.activate.bias"].view(1, -1, 1, 1), 0.2)
