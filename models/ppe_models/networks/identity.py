"""The networks that training holds still to keep a person recognisable."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models import weights
from ppe_models.networks import irse

SIZE = 112
# Brows to chin and cheek to cheek, as shares of an FFHQ-aligned picture. Hair is left out: it is not identity.
ROWS, COLUMNS = (0.34, 0.86), (0.24, 0.76)


class DinoIdentity(nn.Module):
    """Aligned faces [B,3,R,R] in [-1, 1] to unit vectors, by DINOv2-small on the face crop."""

    name = "DINOv2-small"

    def __init__(self) -> None:
        super().__init__()
        source = {"file": str(weights.DINOV2.find())}
        self.trunk = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m", pretrained=True, pretrained_cfg_overlay=source, img_size=SIZE
        )
        config = timm.data.resolve_model_data_config(self.trunk)
        self.mean = nn.Buffer(2 * torch.tensor(config["mean"]).view(3, 1, 1) - 1)
        self.std = nn.Buffer(2 * torch.tensor(config["std"]).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, faces: Tensor) -> Tensor:
        rows, columns = (slice(*(round(share * faces.shape[-1]) for share in span)) for span in (ROWS, COLUMNS))
        crops = F.interpolate(faces[:, :, rows, columns], SIZE, mode="bilinear", antialias=True)
        return F.normalize(self.trunk(((crops - self.mean) / self.std).to(self.mean.dtype)).float(), dim=-1)


class ArcFaceIdentity(nn.Module):
    """The same by IR-SE50, on the crop that StyleCLIP and PPE use."""

    name = "IR-SE50"

    def __init__(self, recogniser: irse.IRSE50) -> None:
        super().__init__()
        self.recogniser = recogniser
        self.eval().requires_grad_(False)

    def forward(self, faces: Tensor) -> Tensor:
        crops = F.adaptive_avg_pool2d(faces, 256)[:, :, 35:223, 32:220]
        return self.recogniser(F.adaptive_avg_pool2d(crops, irse.SIZE))
