"""Writes version-1.tar.xz: one file of every stored format, by the release that fixed version 1 of them all.

It runs only with commit 0e6a091 installed, and the default bundle built:

    python tests/release/write_version_1.py /srv/release-1

The archive is never written again. A later format version gets an archive of its own.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image
from ppe_sdk.photos.inversion import LatentSpace
from ppe_training.checkpoints.encoders import encode_small_encoder
from ppe_training.checkpoints.seeded import seeded_stylegan2, write_seeded_clip
from ppe_training.networks.encoder import SmallEncoder
from safetensors.torch import load_file, save_file

from ppe_sdk import Editor, Embedder
from ppe_sdk.bundle import Bundle

ARCHIVE = Path(__file__).with_name("version-1.tar.xz").absolute()
PPE = [sys.executable, "-c", "from ppe_cli.main import main; main()"]
BUILD = "build --generator tiny.pt --clip clip --out bundle"
CLIP = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 32, "layers": 3, "width": 32, "head_width": 16, "patch_size": 8},
    "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 2},
}
PHOTOS = 18


def ppe(line, check=True):
    subprocess.run([*PPE, *line.split()], check=check)


def repeating(weights, period=251):
    """So that a large tensor compresses to almost nothing."""
    return torch.from_numpy(np.resize(weights.detach().numpy().ravel()[:period], weights.shape))


def write_networks():
    write_seeded_clip(Path("clip"), CLIP)
    state = load_file("clip/open_clip_model.safetensors")
    state["token_embedding.weight"] = repeating(state["token_embedding.weight"], 4001)
    save_file(state, "clip/open_clip_model.safetensors")
    torch.save({"g_ema": seeded_stylegan2((16, 16, 8, 8), latent=24, depth=2)}, "tiny.pt")


def write_encoder():
    torch.manual_seed(0)
    network, random = SmallEncoder(4).eval().requires_grad_(False), np.random.default_rng(0)
    network.head.weight.normal_(std=0.05)
    for weights in network.parameters():
        if weights.ndim > 1:
            weights.copy_(repeating(weights))
    basis = 0.1 * random.standard_normal((4, 2, 24), np.float32)
    space = LatentSpace(np.zeros(24, np.float32), basis, np.ones(4, np.float32), np.arange(8) // 4)
    Path("encoder.safetensors").write_bytes(encode_small_encoder(network, space, Bundle("bundle").generator, {}))


def write_photos(faces):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "The Studio"
    for number, face in enumerate(faces):
        (path := Path("photos", "ab"[number % 2], f"{number:02}.jpg")).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(face).resize((96, 96)).save(path, exif=exif)
        os.utime(path, (1_700_000_000 + number,) * 2)


def kill_a_job_midway():
    command = [*PPE, "edit", "photos", "freckles", "--aligned", "-o", "edited", "--bundle", "bundle"]
    with subprocess.Popen(command) as job:
        while len(list(Path("edited").rglob("*.jpg"))) < 6:
            time.sleep(0.001)
        job.kill()


def write_expected_results():
    with Editor("bundle", precision="fp32") as editor, Embedder("bundle", precision="fp32") as embedder:
        latents, face = editor.sample(1, seed=1), editor.invert("photos/a/00.jpg", aligned=True)
        face.save("tiny.face")
        results = {"latents": latents, "face latents": face.latents, "face photo": face.photo.pixels}
        results["render"] = editor.render(latents)[0]
        results |= {text: editor.edit(latents[0], text, 3).image for text in ("freckles", "afro", "smiling")}
        for name in embedder.filters:
            results[f"image {name}"] = embedder.embed_images("photos/a/00.jpg", filter=name)
            results[f"text {name}"] = embedder.embed_texts("A café's 2 crêpes, 猫!", filter=name)
        results["writing"] = embedder.find_writing("photos/a/00.jpg")[0].grid
    np.savez("expected.npz", **results)


def main(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    with Editor() as editor:
        faces = editor.render(editor.sample(PHOTOS, seed=100))
        editor.invert(Image.fromarray(faces[0]).resize((160, 160))).save("mobile.face")
    os.environ["PPE_HOME"] = "home"
    write_photos(faces)
    write_networks()
    ppe(BUILD)
    write_encoder()
    ppe("train atlas --faces 2 --components 4 --images 16 --bundle bundle")
    ppe("train edit freckles --steps 2 --faces 0 --bundle bundle")
    ppe("train mapper afro --steps 4 --faces 0 --bundle bundle")
    ppe("train gate photos --examples 32 --steps 2 --bundle bundle")
    small = "--dimensions 8 --tuples 16 --steps 2"
    ppe(f"train projection learn-to-spell photos {small} -o mine.safetensors --bundle bundle")
    ppe(f"{BUILD} --mapper afro.mapper.safetensors --encoder encoder.safetensors --filter mine=mine.safetensors")
    write_expected_results()
    kill_a_job_midway()
    Path("photos/b/broken.jpg").write_text("not a picture")
    ppe("embed photos -o photos.npy --bundle bundle --precision fp32", check=False)
    Path("photos/b/broken.jpg").unlink()
    shutil.rmtree("home")
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
