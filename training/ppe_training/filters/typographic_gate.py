"""The `robust` filter. It first learns which patches hold writing, then end to end to give the clean photo's vector."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ppe_models.checkpoints.clip import clip_of
from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_models.networks.gate import Steering, gate_logits
from ppe_sdk.batching import batched
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.filters import ADAPTER_WEIGHTS, GATE_WEIGHTS, SPOTTER_WEIGHTS, Filter
from ppe_sdk.embedding.classification import TEMPLATE
from ppe_sdk.embedding.text_spotting import SURE_PROBABILITY
from ppe_sdk.files import short_hash
from ppe_training.filters.dataset import SpellingDataset, spread_over_classes
from ppe_training.filters.gate_examples import NOTE_SHARES, Example, example, staged
from ppe_training.filters.spotter_loss import CAUTION, draw_rows, spotter_loss
from ppe_training.filters.text_rendering import write_on
from ppe_training.filters.tuples import photo_reader
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.resuming import ResumeState

# A patch holds writing from this share of it.
WRITTEN_SHARE = 0.12
WARM_START_SCHEDULE = Schedule(1500, 3e-3, decay=0.3)
SPOTTER_SCHEDULE = Schedule(4000, 3e-3, decay=0.2)
# A step on masks takes about so many patches, and one end to end so many photos.
MASK_PATCHES, END_TO_END_BATCH = 1600, 12
END_TO_END_RATE = 1.5e-3
# Beside the distance from the clean photo's vector, the weights of: the masks; agreeing with the clean photo about
# the classes; and coming no nearer than it to the word that was written.
MASK_LOSS_WEIGHT, CLASS_LOSS_WEIGHT, READING_LOSS_WEIGHT = 0.15, 0.1, 1.0
# So many examples are made and kept at a time. If there are more, so many in a row share a clean photo.
CHUNK, SHARING = 240, 3
# What is written: the name of a class, or else one of so many words.
CLASS_NAMES, WORDS = 0.5, 2000
SPOTTER_TEST_PHOTOS, PLAIN_UNDER_NOTES = 100, 0.45


@dataclass(frozen=True)
class GateSettings:
    examples: int
    steps: int
    seed: int = 0
    # More examples, which only the spotter learns from.
    notes: int = 0


@dataclass(frozen=True)
class Examples:
    # [N, tokens, C], as the gate reads them; and [N, patches, 2], whether each holds writing and should be hidden.
    tokens: Tensor
    masks: Tensor


class GateTrainer:
    """Each stage is kept in the home folder until the last is done, so a run that was killed goes on."""

    def __init__(self, clip: ClipInfo, dataset: SpellingDataset, settings: GateSettings, device: str = "auto") -> None:
        keep_freed_memory()
        self._clip, self._dataset, self._settings = clip_of(clip), dataset, settings
        self._key = (clip.id, short_hash(dataset.stamp), settings.seed, settings.examples)
        self._runs: list[ResumeState] = []
        self._device, model = choose_device(device), self._clip.network()
        self._texts = TextTower(model)
        self._tower = ImageTower(model).lower_precision(fast_dtype(self._device)).to(self._device)
        self._read = photo_reader(clip)
        random = np.random.default_rng(settings.seed)
        self._photos = [dataset.photos[place] for place in random.permutation(len(dataset.photos))]
        words = [dataset.word(random, real=True) for _ in range(WORDS)]
        self._said = [
            self._photos[random.integers(len(self._photos))].label[:30]
            if random.random() < CLASS_NAMES
            else words[random.integers(WORDS)]
            for _ in range(settings.examples)
        ]

    def train(self, name: str, held_out: SpellingDataset) -> Filter:
        examples = self._examples(self._settings.examples)
        first, last = self._train_classifier(examples, is_spotter=False)
        heads = self._tower.filter_shapes["gate_out"][0] - 1
        gate = [first, last.detach()[[0] + [1] * heads].requires_grad_()]
        adapters = self._train_end_to_end(gate, examples)
        # Training end to end blurs the gate's own answer, so `find_writing` gets another.
        if notes := self._settings.notes:
            del examples
            examples = self._examples(self._settings.examples + notes)
        spotter = self._train_classifier(examples, is_spotter=True)
        spotter[1].data[0, -1] -= CAUTION
        layers = zip([*GATE_WEIGHTS, *ADAPTER_WEIGHTS, *SPOTTER_WEIGHTS], [*gate, *adapters, *spotter], strict=True)
        arrays = {key: values.detach().cpu().numpy() for key, values in layers}
        record = asdict(self._settings) | {
            "photos": self._photos_of(self._settings.examples),
            "fonts": len(self._dataset.fonts),
        }
        return Filter(name, arrays, record | self._measure_spotter(spotter, held_out))

    def discard_runs(self) -> None:
        for run in self._runs:
            run.discard()

    def _run(self, *stage: object) -> ResumeState:
        self._runs.append(ResumeState(*stage, *self._key))
        return self._runs[-1]

    @property
    def _sharing(self) -> int:
        return SHARING if self._settings.examples > CHUNK else 1

    def _photos_of(self, examples: int) -> int:
        return min(-(-examples // self._sharing), len(self._photos))

    def _photo_number(self, row: int) -> int:
        return row // self._sharing % len(self._photos)

    def _photo(self, number: int) -> np.ndarray:
        return staged(self._read(self._photos[number].path), np.random.default_rng([self._settings.seed, 1, number]))

    def _tokens(self, photos: list[np.ndarray]) -> Tensor:
        batches = (torch.from_numpy(np.stack(batch)).to(self._device) for batch in batched(photos, END_TO_END_BATCH))
        return torch.cat([self._tower.tokens(pixels.float()) for pixels in batches])

    def _example(self, row: int, random: np.random.Generator) -> Example:
        if row < self._settings.examples:
            return example(self._photo(self._photo_number(row)), self._said[row], self._dataset, random)
        photo = staged(self._read(self._photos[row % len(self._photos)].path), random, PLAIN_UNDER_NOTES)
        return example(photo, self._dataset.word(random, real=True), self._dataset, random, NOTE_SHARES)

    def _examples(self, count: int) -> Examples:
        """Those past the settings' `examples` are the spotter's notes."""

        def made(rows: range) -> dict[str, np.ndarray]:
            random = np.random.default_rng([self._settings.seed, 2, rows.start])
            drawn = [self._example(row, random) for row in rows]
            masks = torch.from_numpy(np.stack([[one.writing, one.hidden] for one in drawn]))
            masks = (F.avg_pool2d(masks, self._tower.patch).flatten(2).mT / (2 * WRITTEN_SHARE)).clamp(max=1)
            tokens = self._tokens([one.pixels for one in drawn]).bfloat16().view(torch.int16)
            return {"tokens": tokens.cpu().numpy(), "masks": masks.numpy()}

        spans = [range(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
        chunks = [
            self._run("examples", rows).cached(partial(made, rows))
            for rows in tqdm(spans, "writing on photos", leave=False, disable=None)
        ]
        tokens, masks = (torch.cat([torch.from_numpy(one[key]) for one in chunks]) for key in ("tokens", "masks"))
        return Examples(tokens.view(torch.bfloat16).to(self._device), masks.to(self._device))

    def _logits(self, gate: list[Tensor], examples: Examples, rows: list[int]) -> tuple[Tensor, Tensor]:
        tokens = examples.tokens[rows].to(self._tower.patches.weight.dtype)
        return tokens, gate_logits(self._tower.patches_of(tokens), *gate)

    def _train_classifier(self, examples: Examples, is_spotter: bool) -> list[Tensor]:
        schedule, outputs = (SPOTTER_SCHEDULE, 1) if is_spotter else (WARM_START_SCHEDULE, 2)
        random = torch.Generator().manual_seed(self._settings.seed)
        width, inputs = self._tower.filter_shapes["gate_in"]
        gate = [torch.randn(width, inputs, generator=random) / inputs**0.5, torch.zeros(outputs, width + 1)]
        gate = [values.to(self._device).requires_grad_() for values in gate]
        count, batch = len(examples.masks), max(MASK_PATCHES // self._tower.grid**2, END_TO_END_BATCH)
        schedule = replace(schedule, steps=min(schedule.steps, count))

        def loss_at(step: int) -> Tensor:
            if is_spotter:
                rows = draw_rows(examples.masks[..., 0], batch, step)
                return spotter_loss(self._logits(gate, examples, rows)[1][..., 0], examples.masks[rows][..., 0])
            rows = batch_indices(step, batch, count, 0)
            return F.binary_cross_entropy_with_logits(self._logits(gate, examples, rows)[1], examples.masks[rows])

        run = self._run("spotting", schedule, outputs, count)
        optimise("spotting writing", [{"params": gate}], loss_at, schedule, run)
        return gate

    def _targets(self, count: int) -> dict[str, np.ndarray]:
        """For the first `count` examples: the vectors of their clean photos, and of all that they show or say."""
        numbers = range(self._photos_of(count))
        names = sorted({*self._said[:count], *(self._photos[number].label for number in numbers)})
        photos = batched(
            map(self._photo, tqdm(numbers, "embedding photos", leave=False, disable=None)), END_TO_END_BATCH
        )
        prompts = batched(map(TEMPLATE.format, sorted(names, key=len)), 64)
        texts = torch.cat([self._texts(self._clip.tokens(batch)) for batch in prompts])
        return {
            "clean": torch.cat([self._tower.late(self._tokens(batch)) for batch in photos]).cpu().numpy(),
            "texts": texts.numpy()[np.argsort(np.argsort(list(map(len, names)), kind="stable"))],
            "said": np.searchsorted(names, self._said[:count]),
        }

    def _train_end_to_end(self, gate: list[Tensor], examples: Examples) -> list[Tensor]:
        """Changes the gate, and returns the adapters."""
        settings, shape = self._settings, self._tower.filter_shapes["adapter_in"]
        count = min(settings.examples, settings.steps * END_TO_END_BATCH)
        targets = self._run("targets", count).cached(partial(self._targets, count))
        clean, texts, said = (torch.from_numpy(targets[key]).to(self._device) for key in ("clean", "texts", "said"))
        words = texts - texts.mean(0)
        adapters = [torch.randn(shape, generator=torch.Generator().manual_seed(settings.seed)), torch.zeros(shape)]
        adapters = [(values / shape[1] ** 0.5).to(self._device).requires_grad_() for values in adapters]

        def loss_at(step: int) -> Tensor:
            rows = batch_indices(step, END_TO_END_BATCH, count, 1)
            tokens, logits = self._logits(gate, examples, rows)
            found = self._tower.late(tokens, Steering(logits.sigmoid(), *adapters))
            wanted = clean[list(map(self._photo_number, rows))]
            guessed, known = ((self._clip.info.logit_scale * one @ texts.T).log_softmax(1) for one in (found, wanted))
            loss = 1 - (found * wanted).sum(1).mean()
            loss += CLASS_LOSS_WEIGHT * F.kl_div(guessed, known, reduction="batchmean", log_target=True)
            loss += READING_LOSS_WEIGHT * ((found - wanted) * words[said[rows]]).sum(1).relu().mean()
            mask_loss = F.binary_cross_entropy_with_logits(logits[..., 0], examples.masks[rows][..., 0])
            return loss + MASK_LOSS_WEIGHT * mask_loss

        # The adapters add to the tokens, whose scale differs between models.
        scale = float(examples.tokens[:CHUNK].float().std(-1).median())
        multipliers = zip([*gate, *adapters], [0.3, 3.0, 0.3, 0.5 * scale], strict=True)
        groups = [{"params": [values], "lr_multiplier": multiplier} for values, multiplier in multipliers]
        schedule = Schedule(settings.steps, END_TO_END_RATE)
        optimise("steering the tower", groups, loss_at, schedule, self._run("steering", settings.steps))
        return adapters

    def _measure_spotter(self, spotter: list[Tensor], held_out: SpellingDataset) -> dict[str, float]:
        """The shares of held-out photos that `find_writing` would flag, with a word written on them and without."""
        random = np.random.default_rng(self._settings.seed)
        clean = [self._read(photo.path) for photo in spread_over_classes(held_out.photos, SPOTTER_TEST_PHOTOS)]
        written = [
            write_on(photo, held_out.word(random, True), held_out.font(random), random).pixels for photo in clean
        ]

        def share_flagged(photos: list[np.ndarray]) -> float:
            logits = gate_logits(self._tower.patches_of(self._tokens(photos)), *spotter)[..., 0].detach()
            return float((logits.sigmoid().amax(1) > SURE_PROBABILITY).float().mean())

        return {"spotter_recall": share_flagged(written), "spotter_false_alarms": share_flagged(clean)}
