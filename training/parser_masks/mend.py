"""Makes the shipped parser's training set: python -m parser_masks.mend DATA OUT

The masks in DATA know nine parts, and take hats for hair. This adds teeth, beards, glasses and head coverings, and
mends bald heads, napes and ears. It also picks the photos without people, as backdrops.
"""

import shutil
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm
from transformers import SamModel, SamProcessor

from parser_masks.ears import SEEN_SIZE, ear_probe, ear_views, mend_ears
from parser_masks.probes import BROAD_PARTS, features_of, fit_probe, patches_within
from ppe_models.device import keep_freed_memory
from ppe_sdk import Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.colours.palette import to_lab
from ppe_sdk.editing.parsing.matting import matte
from ppe_sdk.editing.parsing.parts import UNSURE, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.detectors import open_detector
from ppe_sdk.editing.photos.image_ops import dilated
from ppe_training.parser.portraits import Portrait, read_portraits

TAGS = {tag: names.split() for tag, names in tomllib.loads(Path(__file__).with_name("tags.toml").read_text()).items()}
FOLDERS = {"p": "train-portraits", "g": "train-generated"}
# The trunk sees each head at this size, as a grid of this many patches.
SIZE, GRID = 656, 32
# One real portrait in so many is kept from training, for tuning what builds on the parser.
HELD_OUT_EVERY = 16
TEMPLES_ZONE, BETWEEN_TEMPLES = (0.45, -0.3, 0.15), (0.17, -1.0, 1.0)
# Where a beard, glasses and a brim can lie, in sides from the frame's centre: half the width, the top and the bottom.
BEARD_ZONE, GLASSES_ZONE, BRIM_ZONE = (0.3, 0.1, 0.5), (0.3, -0.11, 0.09), (1.0, -1.0, -0.07)


def view_of(portrait: Portrait) -> FaceFrame:
    return portrait.frame.moved(0.08j, 1)


def on_photo(portrait: Portrait, field: Tensor) -> np.ndarray:
    size = portrait.mask.shape[::-1]
    return cv2.warpAffine(field.numpy(), view_of(portrait).matrix(GRID), size, flags=cv2.INTER_CUBIC)


def zone_of(portrait: Portrait, zone: tuple[float, float, float]) -> np.ndarray:
    y, x = np.indices(portrait.mask.shape)
    places = (x + 1j * y - portrait.frame.centre) / portrait.frame.across
    return (np.abs(places.real) < zone[0]) & (places.imag > zone[1]) & (places.imag < zone[2])


def probe_of_tag(
    portraits: Mapping[str, Portrait], features: Mapping[str, Tensor], tag: str, zone: tuple[float, float, float]
) -> torch.nn.Linear:
    """Tells the patches of the tagged thing from skin. At first all of the zone counts, then its likeliest half."""
    inside = {
        name: patches_within(zone_of(one, zone) & (one.mask == Part.SKIN), view_of(one), features[name]).float()
        for name, one in portraits.items()
    }
    without = torch.cat([inside[name][::3] for name in inside if name not in TAGS[tag] + TAGS["stubble"]])
    chosen = tagged = [inside[name] for name in TAGS[tag] if name in inside]
    for _ in range(3):
        probe = fit_probe([without, torch.cat(chosen)], 0.3)
        scores = [probe(own).softmax(1)[:, 1] for own in tagged]
        chosen = [own[score >= score.quantile(0.6)] for own, score in zip(tagged, scores, strict=True)]
    return probe


def mend_broad_parts(portraits: Mapping[str, Portrait], features: Mapping[str, Tensor]) -> None:
    """A probe that has seen all the masks fills in what one left unsure, and doubts what it cannot believe."""
    patches = [
        [patches_within(one.mask == part, view_of(one), features[name])[::12] for name, one in portraits.items()]
        for part in BROAD_PARTS
    ]
    probe = fit_probe([torch.cat(own) for own in patches], 0.003)
    for name, portrait in portraits.items():
        mask, chances = portrait.mask, on_photo(portrait, probe(features[name].float()).softmax(2))
        if name in TAGS["bald"]:
            chances[..., Part.SKIN] += chances[..., Part.HAIR]
            chances[..., Part.HAIR], mask[mask == Part.HAIR] = 0, Part.SKIN
        unsure = mask == UNSURE
        for place, part in enumerate(BROAD_PARTS):
            mask[unsure & (chances[..., place] > 0.9)] = part
        hair, seen = chances[..., Part.HAIR], chances.sum(2) > 0.9
        mask[seen & (mask == Part.HAIR) & (hair < 0.02)] = UNSURE
        # The probe is too coarse to speak of the hair's edge.
        far = dilated((mask == Part.HAIR).view(np.uint8), int(0.025 * portrait.frame.side) * 2 + 1) == 0
        mask[far & np.isin(mask, (Part.BACKDROP, Part.SKIN, Part.CLOTHES)) & (hair > 0.95)] = UNSURE
        if (mask == Part.HAIR).any() and name not in TAGS["covered"]:
            add_temples(portrait, hair)
            mend_hair_edge(portrait)


def add_temples(portrait: Portrait, hair_chance: np.ndarray) -> None:
    """The masks often end above grey temples and sideburns. Those hang from the hair, and are unlike the skin."""
    mask, side = portrait.mask, portrait.frame.side
    lab = cv2.GaussianBlur(to_lab(portrait.pixels), (0, 0), 0.003 * side)
    skin = np.median(lab[mask == Part.SKIN], 0)
    unlike = np.maximum(1 - lab[..., 1] / max(skin[1], 8), 1 - (lab[..., 0] + 10) / (skin[0] + 10))
    zone = zone_of(portrait, TEMPLES_ZONE) & ~zone_of(portrait, BETWEEN_TEMPLES) & np.isin(mask, (Part.SKIN, UNSURE))
    zone &= cv2.distanceTransform((mask != Part.HAIR).view(np.uint8), cv2.DIST_L2, 3) < 0.11 * side
    zone &= dilated((mask == Part.BROWS).view(np.uint8), int(0.02 * side) * 2 + 1) == 0
    likely = zone & (unlike > 0.42) & (hair_chance > 0.12)
    _, pieces = cv2.connectedComponents((likely | (mask == Part.HAIR)).view(np.uint8))
    joined = likely & np.isin(pieces, np.unique(pieces[mask == Part.HAIR]))
    mask[zone & (unlike > 0.28) & (hair_chance > 0.04)] = UNSURE
    mask[joined] = Part.HAIR


def mend_hair_edge(portrait: Portrait) -> None:
    """SAM's edge is smooth. The photo's own is taken where it is clear."""
    mask, side = portrait.mask, portrait.frame.side
    chance = cv2.GaussianBlur((mask == Part.HAIR).astype(np.float32), (0, 0), 0.002 * side)
    alpha = matte(portrait.pixels.astype(np.float32), chance, 0.012 * side).alpha
    alpha = cv2.GaussianBlur(alpha, (0, 0), 0.0015 * side)
    others = (Part.BACKDROP, Part.SKIN, Part.CLOTHES)
    distances = [cv2.distanceTransform((mask != part).view(np.uint8), cv2.DIST_L2, 3) for part in others]
    lost = (mask == Part.HAIR) & (alpha < 0.25)
    mask[np.isin(mask, (*others, UNSURE)) & (alpha > 0.65)] = Part.HAIR
    mask[lost] = np.array(others)[np.argmin([distance[lost] for distance in distances], 0)]


def add_teeth(portrait: Portrait) -> None:
    """Teeth are light, and not red."""
    lab, inside = cv2.cvtColor(portrait.pixels, cv2.COLOR_RGB2Lab).astype(np.float32), portrait.mask == Part.MOUTH
    if not inside.any():
        return
    whiteness = lab[..., 0] - 4 * lab[..., 1]
    lips, best = np.median(whiteness[portrait.mask == Part.LIPS]), np.percentile(whiteness[inside], 90)
    portrait.mask[inside & (whiteness > lips + max(0.3 * (best - lips), 20))] = Part.TEETH


def add_beard(portrait: Portrait, chance: np.ndarray, is_sure: bool) -> None:
    zone = zone_of(portrait, BEARD_ZONE) & np.isin(portrait.mask, (Part.SKIN, Part.HAIR, UNSURE))
    portrait.mask[zone & (chance > 0.4)] = UNSURE
    if is_sure:
        portrait.mask[zone & (chance > 0.7)] = Part.BEARD


def add_glasses(portrait: Portrait, chance: np.ndarray, are_dark: bool) -> None:
    """Frames are the thin dark lines among the patches of glasses. What else lies there is unsure."""
    mask, side = portrait.mask, portrait.frame.side
    grey, zone = cv2.cvtColor(portrait.pixels, cv2.COLOR_RGB2GRAY), zone_of(portrait, GLASSES_ZONE)
    eyes = np.isin(mask, (Part.EYES, Part.IRISES))
    if are_dark:
        mask[(zone & (mask != Part.HAIR) & (chance > 0.5) & (grey < 110)) | eyes] = Part.GLASSES
        return
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(0.02 * side) * 2 + 1,) * 2)
    darker = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, disc) / (grey + 30.0)
    brighter = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, disc) / (grey + 30.0)
    near_eyes = dilated(eyes.astype(np.uint8), int(0.022 * side) * 2 + 1) > 0
    zone &= (mask == Part.SKIN) & (chance > 0.4) & ~near_eyes
    mask[zone & (dilated((np.maximum(darker, brighter) > 0.1).astype(np.uint8), 3) > 0)] = UNSURE
    mask[zone & (darker > 0.3)] = Part.GLASSES


def add_coverings(portraits: Mapping[str, Portrait]) -> None:
    """SAM is shown points above the brow, and told to leave out the face."""
    sam, processor = (kind.from_pretrained("facebook/sam-vit-base") for kind in (SamModel, SamProcessor))
    sam = sam.to(torch.bfloat16).requires_grad_(False)
    for name in tqdm(TAGS["covered"], "head coverings"):
        portrait, mask = portraits[name], portraits[name].mask
        places = np.array([-0.4j, -0.14 - 0.35j, 0.14 - 0.35j, 0.1j, -0.03j])
        points = (portrait.frame.centre + portrait.frame.across * places).view(np.float64).reshape(-1, 2).clip(4)
        inputs = processor(
            portrait.pixels, input_points=[[points.tolist()]], input_labels=[[[1, 1, 1, 0, 0]]], return_tensors="pt"
        ).to(torch.bfloat16)
        logits = sam(**inputs, multimask_output=False).pred_masks.float()
        found = processor.post_process_masks(logits, inputs["original_sizes"], inputs["reshaped_input_sizes"])
        if name not in TAGS["hair_shows"]:
            mask[mask == Part.HAIR] = UNSURE
        if name in TAGS["wide_brim"]:  # SAM takes the crown alone.
            mask[(mask == UNSURE) & zone_of(portrait, BRIM_ZONE)] = Part.HEAD_COVERING
        mask[found[0][0, 0].numpy() & np.isin(mask, (*BROAD_PARTS, UNSURE))] = Part.HEAD_COVERING


def mend(portraits: Mapping[str, Portrait], features: Mapping[str, Tensor]) -> None:
    mend_broad_parts(portraits, features)
    beards = probe_of_tag(portraits, features, "beard", BEARD_ZONE)
    glasses = probe_of_tag(portraits, features, "glasses", GLASSES_ZONE)
    for name, portrait in portraits.items():
        add_teeth(portrait)
        own = features[name].float()
        if name in TAGS["beard"] + TAGS["stubble"]:
            add_beard(portrait, on_photo(portrait, beards(own).softmax(2))[..., 1], name in TAGS["beard"])
        if name in TAGS["glasses"]:
            add_glasses(portrait, on_photo(portrait, glasses(own).softmax(2))[..., 1], name in TAGS["sunglasses"])
    add_coverings(portraits)


def mend_all_ears(portraits: Mapping[str, Portrait], features: Mapping[str, Tensor]) -> None:
    """A beard runs into the sideburns, and a bald or covered head has its masks from its tag."""
    tagged = {name for tag in ("beard", "stubble", "bald", "covered") for name in TAGS[tag]}
    plain = {name: portrait for name, portrait in portraits.items() if name not in tagged}
    probe = ear_probe(plain, features)
    for name, portrait in tqdm(plain.items(), "ears"):
        mend_ears(portrait, features[name], probe)


def copy_backdrops(data: Path, out: Path) -> None:
    files = [path for name in ("flickr", "imagenet-1000") for path in sorted(data.glob(f"train-{name}/*.jpg"))]
    people = ["a man", "a woman", "a child", "people", "a person wearing something"]
    others = ["an animal", "a dog", "a bird", "an object", "a vehicle", "a building", "a landscape", "food", "a room"]
    with Embedder() as embedder:
        similarities = (
            embedder.embed_images(files) @ embedder.embed_texts([f"a photo of {x}" for x in people + others]).T
        )
    for path, row in zip(files, similarities, strict=True):
        if row[: len(people)].max() < row[len(people) :].max() - 0.01:
            shutil.copyfile(path, out / f"{path.parent.name}-{path.name}")


def read_all(data: Path) -> dict[str, Portrait]:
    detector = open_detector(Bundle(None))
    named = {key + one.path.stem: one for key in FOLDERS for one in read_portraits([data / FOLDERS[key]], detector)}
    return {name: portrait for name, portrait in named.items() if name not in TAGS["wrong"]}


def write_all(portraits: Mapping[str, Portrait], out: Path) -> None:
    for name, portrait in portraits.items():
        is_held_out = name[0] == "p" and int(name[1:]) % HELD_OUT_EVERY == 3
        folder = out / ("held-out" if is_held_out else "portraits")
        shutil.copyfile(portrait.path, folder / f"{name}.jpg")
        Image.fromarray(portrait.mask).save(folder / f"{name}.png")


def main(data: Path, out: Path) -> None:
    keep_freed_memory()
    torch.manual_seed(0)
    for name in ("portraits", "held-out", "backdrops"):
        (out / name).mkdir(parents=True, exist_ok=True)
    portraits = read_all(data)
    heads = features_of(portraits, lambda portrait: [view_of(portrait)], SIZE, taps=1)
    mend(portraits, {name: views[0] for name, views in heads.items()})
    mend_all_ears(portraits, features_of(portraits, ear_views, SEEN_SIZE, taps=2))
    write_all(portraits, out)
    copy_backdrops(data, out / "backdrops")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
