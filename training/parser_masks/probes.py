"""Linear probes on DINOv2's patches. Having seen all the masks, a probe is often right where one mask is wrong."""

from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ppe_models.checkpoints.parsers import published_trunk
from ppe_models.networks.parser import Head, Parser
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_training.parser.portraits import Portrait

# Each is at the place of its own number, but for the clothes.
BROAD_PARTS = (Part.BACKDROP, Part.HAIR, Part.SKIN, Part.CLOTHES)


def features_of(
    portraits: Mapping[str, Portrait], views_of: Callable[[Portrait], Sequence[FaceFrame]], size: int, taps: int
) -> dict[str, Tensor]:
    """From the trunk's last `taps`: [views, grid, grid, taps × width] for each portrait."""
    trunk = published_trunk()
    parser, found = Parser(trunk, Head(trunk.width)).lower_precision(torch.bfloat16), {}
    for name, portrait in tqdm(portraits.items(), "features"):
        pixels = torch.from_numpy(np.stack([view.crop(portrait.pixels, size) for view in views_of(portrait)]))
        found[name] = trunk(parser.standardised(pixels))[:, -taps * trunk.width :].permute(0, 2, 3, 1).clone()
    return found


def patches_within(mask: np.ndarray, view: FaceFrame, features: Tensor) -> Tensor:
    """[N, width]: those of a view's patches that lie wholly in the mask."""
    return features[torch.from_numpy(view.crop(mask.astype(np.float32), len(features), cv2.BORDER_CONSTANT) > 0.8)]


def fit_probe(classes: Sequence[Tensor], decay: float) -> torch.nn.Linear:
    """Logistic regression on the patches of each class, with the classes balanced."""
    patches, counts = torch.cat(list(classes)).float(), torch.tensor([len(own) for own in classes])
    probe, truth = torch.nn.Linear(patches.shape[1], len(classes)), torch.repeat_interleave(counts)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=40)

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = F.cross_entropy(probe(patches), truth, 1 / counts) + decay * probe.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return probe.requires_grad_(False)
