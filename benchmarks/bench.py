"""What the benchmarks share: a bundle, pictures, and ways to start the command and the server."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from ppe_sdk import Editor
from ppe_sdk.images.folders import pictures_in
from ppe_training.attribute_vocabulary import default_hierarchy

PPE = str(Path(sys.executable).with_name("ppe"))
SIZES = {"small": (500, 375), "2 MP": (1632, 1224), "12 MP": (4032, 3024), "48 MP": (8064, 6048)}
DIFFERENT = 4
SAMPLED_EVERY = 0.05


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    stderr: str


class Served(NamedTuple):
    address: str
    url: str
    process: psutil.Process


@dataclass
class Bench:
    bundle: Path
    scratch: Path
    photos: Path | None
    models: Sequence[str] = ()
    # Whether torch runs through torch.compile, which takes minutes for each network.
    compiles: bool = True

    @cached_property
    def faces(self) -> np.ndarray:
        with Editor(self.bundle) as editor:
            return editor.render(editor.sample(DIFFERENT, seed=77))

    def files(self, size: str, count: int) -> list[Path]:
        """A folder of JPEGs, each with a face 60% as high as itself. Small ones are real photos, if those are given."""
        originals = self.scratch / size
        if size == "small" and self.photos:
            originals = self.photos
        elif not originals.exists():
            originals.mkdir()
            for i, face in enumerate(self.faces[: 1 if size == "48 MP" else None]):
                _photo(face, *SIZES[size]).save(originals / f"{i}.jpg", quality=90)
        paths = [self.scratch / f"{size}-{count}" / f"{i:05}.jpg" for i in range(count)]
        paths[0].parent.mkdir(exist_ok=True)
        for path, original in zip(paths, cycle(islice(pictures_in(originals), 64))):
            if not path.exists():
                path.symlink_to(original.absolute())
        return paths

    def texts(self, count: int) -> list[str]:
        return [f"a photo of {name}" for name in islice(cycle(chain(*default_hierarchy().values())), count)]

    def words(self, count: int) -> list[str]:
        return sorted({word for text in self.texts(1000) for word in text.split()})[:count]

    def command(self, *arguments: object, out: str | None = None) -> Run:
        """`out` is a name for --out, in a fresh folder."""
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        options = ["--bundle", self.bundle, *(["--out", self.scratch / "out" / out] if out else [])]
        return measured([PPE, *map(str, [*arguments, *options])])

    @contextmanager
    def server(self, *options: object) -> Iterator[Served]:
        ports = ["--port", 0, "--http-port", 0]
        command = list(map(str, [PPE, "serve", *ports, "--bundle", self.bundle, *options]))
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                said = {line.split()[0]: line.split()[-1] for line in islice(process.stdout or (), 3)}
                yield Served(said["serving"], said["HTTP"], psutil.Process(process.pid))
            finally:
                process.terminate()


def measured(command: list[str]) -> Run:
    """Wall time and peak memory of a process, which must succeed."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        peak = 0
        while True:
            peak = max(peak, peak_kilobytes(process.pid))
            try:
                stderr = process.communicate(timeout=SAMPLED_EVERY)[1]
                break
            except subprocess.TimeoutExpired:
                continue
    if process.returncode:
        raise RuntimeError(stderr)
    return Run(time.perf_counter() - started, peak / 1e6, stderr)


def peak_kilobytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)


def _photo(face: np.ndarray, width: int, height: int) -> Image.Image:
    random, side = np.random.default_rng(0), int(0.6 * height)
    photo = Image.fromarray(random.integers(60, 200, (12, 16, 3), np.uint8)).resize((width, height))
    photo.paste(Image.fromarray(face).resize((side, side)), (width // 3, height // 5))
    grain = random.integers(-4, 5, (height, width, 1), np.int16)  # Without it a JPEG decodes faster than a camera's.
    return Image.fromarray((np.asarray(photo) + grain).clip(0, 255).astype(np.uint8))
