import torch

from ppe_export.winograd import Winograd, winograd_convolutions
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_models.networks.stylegan2 import StyleGAN2


def test_it_is_the_convolution():
    torch.manual_seed(0)
    x, weight = torch.randn(2, 5, 12, 7), torch.randn(4, 5, 3, 3)
    torch.testing.assert_close(Winograd(weight)(x), torch.conv2d(x, weight, padding=1), atol=5e-5, rtol=0)


def test_only_an_export_pays_for_its_weights():
    def count():
        return sum(isinstance(module, Winograd) for module in generator.modules())

    generator = StyleGAN2(seeded_stylegan2((256, 256, 256, 8), latent=24, depth=2))
    styles = generator.styles(generator.sample(1, 0))
    with winograd_convolutions(generator):
        during, pixels = count(), generator.pixels(styles)
    assert (during, count()) == (1, 0)
    torch.testing.assert_close(pixels, generator.pixels(styles), atol=1e-4, rtol=0)
