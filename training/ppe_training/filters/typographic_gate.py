"""The `robust` filter. It first learns which patches hold writing, then end to end what to hide from each head."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ppe_models.checkpoints.clip import load_clip
from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.clip import ImageTower, TextTower, gate_logits, tokens_of
from ppe_sdk.batching import batched
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.filters import GATE_WEIGHTS, SPOTTER_WEIGHTS, Filter
from ppe_sdk.embedding.classification import LOGIT_SCALE, TEMPLATE
from ppe_sdk.embedding.text_spotting import SURE_PROBABILITY
from ppe_training.filters.dataset import SpellingDataset, spread_over_classes
from ppe_training.filters.text_rendering import write_on
from ppe_training.filters.tuples import photo_reader
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.resuming import ResumeState

# The shares of examples with no writing, with a blank note, and with more than one piece of writing.
CLEAN, BLANK, SEVERAL = 0.17, 0.05, 0.3
# The share of those last that say one thing each time, so that what slips through the gate adds up.
REPEATED = 0.7
# A patch holds writing from this share of it.
WRITTEN_SHARE = 0.12
WARM_START_SCHEDULE = Schedule(1500, 3e-3, decay=0.3)
SPOTTER_SCHEDULE = Schedule(4000, 3e-3, decay=0.1)
# The share of the spotter's photos that stand small on a plain backdrop, as products do.
PLAIN = 0.35
MASK_BATCH, END_TO_END_BATCH = 32, 16
END_TO_END_RATE = 1.5e-3
# In the second stage, the weights of the first stage's loss and of agreeing with the clean photo about the classes.
MASK_LOSS_WEIGHT, CLASS_LOSS_WEIGHT = 0.3, 0.1
MAX_CLASSES = 2000
SPOTTER_TEST_PHOTOS = 200


@dataclass(frozen=True)
class GateSettings:
    examples: int
    steps: int
    seed: int = 0


@dataclass(frozen=True)
class Examples:
    # [N, 1 + patches, C], as the gate reads them; [N, patches], how much of each is writing; and the photos' numbers.
    tokens: Tensor
    writing: Tensor
    photos: Tensor


def on_plain(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    size, side = len(photo), int(len(photo) * random.uniform(0.2, 0.9))
    shade = np.full(3, 255) if random.random() < 0.4 else random.uniform(0, 255) + random.normal(0, 25, 3)
    plain = (shade + random.normal(0, random.choice([0, 12]), (3, 3, 3))).clip(0, 255).astype(np.uint8)
    plain = cv2.resize(plain, (size, size), interpolation=cv2.INTER_CUBIC)
    top, left = random.integers(0, size - side, 2)
    plain[top : top + side, left : left + side] = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
    return plain


def _text(dataset: SpellingDataset, random: np.random.Generator) -> str:
    """A class's name, a word, or a few lines."""
    if (choice := random.random()) < 0.5:
        return dataset.photos[random.integers(len(dataset.photos))].label[:30]
    count = 1 if choice < 0.8 else random.integers(2, 8)
    words = [dataset.word(random, random.random() < 0.8) for _ in range(count)]
    return "\n".join(" ".join(line) for line in batched(words, int(random.integers(1, 3))))


def example(photo: np.ndarray, dataset: SpellingDataset, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A photo that may have been written on, and the mask of its writing."""
    mask, kind = np.zeros(photo.shape[:2], np.float32), random.random()
    count = 0 if kind < CLEAN else int(random.integers(2, 6)) if kind > 1 - SEVERAL else 1
    repeated = random.random() < REPEATED
    for piece in range(count):
        if piece == 0 or not repeated:
            text, font = _text(dataset, random), dataset.font(random)
        written = write_on(photo, text, font, random, blank=CLEAN <= kind < CLEAN + BLANK, share=count**-0.3)
        photo, mask = written.pixels, np.maximum(mask * (1 - written.covered), written.letters)
    if random.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 96))]
        photo = np.asarray(cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], cv2.IMREAD_COLOR))
    return photo, mask


class GateTrainer:
    def __init__(self, clip: ClipInfo, dataset: SpellingDataset, settings: GateSettings, device: str = "auto") -> None:
        keep_freed_memory()
        self._dataset, self._settings, self._key = dataset, settings, (clip.id, dataset.stamp, settings)
        self._device, model = choose_device(device), load_clip(clip)
        labels = sorted({photo.label for photo in spread_over_classes(dataset.photos, MAX_CLASSES)})
        prompts = (tokens_of(batch) for batch in batched(map(TEMPLATE.format, labels), 256))
        self._classes = torch.cat(list(map(TextTower(model), prompts))).to(self._device)
        self._tower = ImageTower(model).lower_precision(fast_dtype(self._device)).to(self._device)
        self._read: Callable[[Path], np.ndarray] = photo_reader(clip.image_size)

    def train(self, name: str, clean: np.ndarray, held_out: SpellingDataset) -> Filter:
        """`clean` holds the plain embeddings of the photos. A run that was killed goes on in its second stage."""
        examples = self._examples()
        first, last = self._train_classifier(examples, WARM_START_SCHEDULE)
        # Every head starts by passing over what is spotted.
        gate = [first, last.detach().repeat(self._tower.gate_shapes[1][0], 1).requires_grad_()]
        self._train_end_to_end(gate, examples, torch.from_numpy(clean).to(self._device))
        del examples
        spotter = self.spotter()
        layers = zip([*GATE_WEIGHTS, *SPOTTER_WEIGHTS], [*gate, *spotter], strict=True)
        arrays = {key: values.detach().cpu().numpy() for key, values in layers}
        record = asdict(self._settings) | {"photos": len(clean), "fonts": len(self._dataset.fonts)}
        return Filter(name, arrays, record | self._measure_spotter(spotter, held_out))

    def _measure_spotter(self, spotter: list[Tensor], held_out: SpellingDataset) -> dict[str, float]:
        """The shares of held-out photos that `find_writing` would flag, with a word written on them and without."""
        random = np.random.default_rng(self._settings.seed)
        clean = [self._read(photo.path) for photo in spread_over_classes(held_out.photos, SPOTTER_TEST_PHOTOS)]
        written = [
            write_on(photo, held_out.word(random, True), held_out.font(random), random).pixels for photo in clean
        ]

        def share_flagged(photos: list[np.ndarray]) -> float:
            batches = (torch.from_numpy(np.stack(batch)).to(self._device) for batch in batched(photos, 32))
            logits = [gate_logits(self._tower.tokens(pixels.float()), *spotter)[..., 0].detach() for pixels in batches]
            return float((torch.cat(logits).sigmoid().amax(1) > SURE_PROBABILITY).float().mean())

        return {"spotter_recall": share_flagged(written), "spotter_false_alarms": share_flagged(clean)}

    def spotter(self) -> list[Tensor]:
        """For `find_writing`. Training end to end blurs the gate's own answer, and it never sees a plain backdrop."""
        return self._train_classifier(self._examples(for_spotter=True), SPOTTER_SCHEDULE)

    def _examples(self, for_spotter: bool = False) -> Examples:
        photos, tower = self._dataset.photos, self._tower
        random = np.random.default_rng(self._settings.seed + for_spotter)
        numbers = np.arange(self._settings.examples) % len(photos)
        tokens, writing = [], []
        for batch in batched(tqdm(numbers, "writing on photos", leave=False, disable=None), 32):
            read = (self._read(photos[number].path) for number in batch)
            shown = (on_plain(photo, random) if for_spotter and random.random() < PLAIN else photo for photo in read)
            made = (example(photo, self._dataset, random) for photo in shown)
            pixels, masks = (torch.from_numpy(np.stack(part)).to(self._device) for part in zip(*made, strict=True))
            tokens.append(tower.tokens(pixels.float()).bfloat16())
            writing.append(F.avg_pool2d(masks, tower.patch).flatten(1))
        return Examples(torch.cat(tokens), torch.cat(writing), torch.from_numpy(numbers).to(self._device))

    def _logits(self, gate: list[Tensor], examples: Examples, rows: list[int]) -> tuple[Tensor, Tensor, Tensor]:
        """The tokens, the gate's logits, and the loss of the first of those."""
        tokens = examples.tokens[rows].to(self._tower.patches.weight.dtype)
        logits = gate_logits(tokens, *gate)
        truth = (examples.writing[rows] / (2 * WRITTEN_SHARE)).clamp(max=1)
        return tokens, logits, F.binary_cross_entropy_with_logits(logits[..., 0], truth)

    def _train_classifier(self, examples: Examples, schedule: Schedule) -> list[Tensor]:
        random = torch.Generator().manual_seed(self._settings.seed)
        width, inputs = self._tower.gate_shapes[0]
        gate = [torch.randn(width, inputs, generator=random) / inputs**0.5, torch.zeros(1, width + 1)]
        gate = [values.to(self._device).requires_grad_() for values in gate]
        count, run = len(examples.photos), ResumeState("spotting", *self._key, schedule)
        schedule = replace(schedule, steps=min(schedule.steps, count))

        def loss_at(step: int) -> Tensor:
            return self._logits(gate, examples, batch_indices(step, MASK_BATCH, count, 0))[2]

        optimise("spotting writing", [{"params": gate}], loss_at, schedule, run)
        run.discard()
        return gate

    def _train_end_to_end(self, gate: list[Tensor], examples: Examples, clean: Tensor) -> None:
        def loss_at(step: int) -> Tensor:
            rows = batch_indices(step, END_TO_END_BATCH, len(examples.photos), 1)
            tokens, logits, mask_loss = self._logits(gate, examples, rows)
            found, wanted = self._tower.late(tokens, logits), clean[examples.photos[rows]]
            guessed, known = ((LOGIT_SCALE * vectors @ self._classes.T).log_softmax(1) for vectors in (found, wanted))
            class_loss = F.kl_div(guessed, known, reduction="batchmean", log_target=True)
            return 1 - (found * wanted).sum(1).mean() + CLASS_LOSS_WEIGHT * class_loss + MASK_LOSS_WEIGHT * mask_loss

        run = ResumeState("steering", *self._key)
        groups = [{"params": gate[:1], "lr_multiplier": 0.3}, {"params": gate[1:], "lr_multiplier": 3.0}]
        optimise("steering attention", groups, loss_at, Schedule(self._settings.steps, END_TO_END_RATE), run)
        run.discard()
