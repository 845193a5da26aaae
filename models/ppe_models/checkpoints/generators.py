"""Loading a generator by name or from a file, which is recognised by its content."""

from pathlib import Path

from ppe_models import weights
from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.mobile_wheel import read_mobile_wheel
from ppe_models.checkpoints.nvidia import read_nvidia_generator
from ppe_models.checkpoints.paddle import is_pickled_arrays
from ppe_models.checkpoints.rosinality import generator_in
from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256

NAMED = {"mobile": weights.MOBILE, "ffhq": weights.FFHQ}


def generator_path(source: str | Path) -> Path:
    return NAMED[source].find() if isinstance(source, str) and source in NAMED else Path(source).expanduser()


def load_generator(source: str | Path) -> GeneratorCheckpoint:
    path = generator_path(source)
    if not path.is_file():
        raise ModelError(f"the generator {path} is neither a file nor one of the names {', '.join(NAMED)}, none")
    with open_container(path, "a generator") as container:
        if container == "pickle":
            if is_pickled_arrays(path):
                raise ModelError(
                    "it is a Paddle file (.pdparams), and of those only mappers are read. PPE's generator is "
                    "StyleGAN2 for FFHQ: give `--generator ffhq`, or rosinality's stylegan2-ffhq-config-f.pt"
                )
            return read_nvidia_generator(path)
        if container != "torch":
            raise ModelError("it is not a PyTorch checkpoint or an NVIDIA pickle")
        if sha256(path) == weights.MOBILE.sha256:
            return GeneratorCheckpoint("MobileStyleGAN", read_mobile_wheel(path))
        if (generator := generator_in(load_torch(path))) is None:
            raise ModelError(
                "it holds no StyleGAN2 generator: it has neither `g_ema` nor `decoder.*` in a `state_dict`"
            )
        return generator
