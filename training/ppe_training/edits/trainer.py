"""The one training loop, for mappers and directions."""

import math
import time
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_sdk.aims import Aim, Aimer
from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import Bundle
from ppe_sdk.direction import Direction
from ppe_sdk.errors import InputError, ModelError
from ppe_sdk.files import write_bytes
from ppe_sdk.instant import InstantEdits
from ppe_sdk.predict import PROTECTED
from ppe_sdk.wording import read_clauses
from ppe_training.edits.learners import DirectionLearner, Learner, MapperLearner
from ppe_training.edits.loss import Coefficients, Loss, View, view
from ppe_training.resuming import SavedRun
from ppe_training.rig import Rig
from ppe_training.vocabulary import Vocabulary

TRUNCATION = 0.8
WARM_UP = 0.05
SAVE_SECONDS = 10
REMEMBERED_FACES = 512
MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Recipe:
    kind: str
    steps: int
    rate: float
    # How many generated faces it goes round, unless the user gives latents.
    faces: int
    batch: int = 2
    seed: int = 0
    protected: int = PROTECTED
    # A direction starts from the instant edit at this strength, with this share of its telltale part.
    strength: float = 1.2
    telltale: float | None = None
    # It changes a face this much less for each standard deviation of the look that the face has already.
    adaptation: float = 0.25
    coefficients: Coefficients = field(default_factory=Coefficients)

    def changed(self, entanglement: float | None = None, **changes: int | None) -> "Recipe":
        """None keeps a setting."""
        coefficients = (
            self.coefficients if entanglement is None else replace(self.coefficients, entanglement=entanglement)
        )
        given: dict = {name: value for name, value in changes.items() if value is not None}
        return replace(self, coefficients=coefficients, **given)


MAPPER = Recipe("mapper", steps=100, rate=0.3, faces=100)
DIRECTION = Recipe(
    "direction",
    steps=60,
    rate=0.05,
    faces=40,
    coefficients=Coefficients(
        l2=1.0, identity=0.5, entanglement=20, others=1, pooled=0.8, pixels=0.5, backdrop=1.0, relative=True, goal=0.3
    ),
)


def look_to_train(text: str) -> str:
    """Refuses a text that is read as several changes, or as less of something."""
    clauses = read_clauses(text)
    if len(clauses) > 1 or clauses[0].amount < 0:
        looks = " and ".join(repr(clause.look) for clause in clauses)
        raise InputError(f"an edit is trained towards one look: train {looks}, and {text!r} will then use that")
    return clauses[0].look


class Trainer:
    """Holds the networks and the unedited faces, which several edits can share."""

    def __init__(self, bundle: Bundle, rig: Rig, vocabulary: Vocabulary, latents: np.ndarray | None = None) -> None:
        self._bundle, self._rig, self._latents = bundle, rig, latents
        self._aimer = Aimer(rig.embed_texts, vocabulary.hierarchy, vocabulary.images)
        self._data = (vocabulary.hierarchy, vocabulary.images, latents)
        self._face = lru_cache(REMEMBERED_FACES)(self._look_at)

    def train(self, text: str, recipe: Recipe, path: Path) -> None:
        """Writes the trained file. A run that was killed goes on from its last saved step."""
        aim = self._aimer.aims([look_to_train(text)], recipe.protected)[0]
        learner = self._learner(aim, recipe)
        run = SavedRun(self._rig.key, *self._data, aim.look, recipe)
        self._optimise(learner, Loss(self._rig, self._aimer.predictor, aim, recipe.coefficients), recipe, run, aim.look)
        record: dict = asdict(recipe) | {"identity": self._rig.identity.name, "clip": self._rig.clip.name}
        record["coefficients"] = {key: value for key, value in record["coefficients"].items() if math.isfinite(value)}
        write_bytes(path, learner.encode(aim, record))
        run.discard()

    @cached_property
    def _instant(self) -> InstantEdits:
        return InstantEdits(Atlas.of(self._bundle), self._aimer)

    def _learner(self, aim: Aim, recipe: Recipe) -> Learner:
        if recipe.kind == "mapper":
            return MapperLearner(self._rig, recipe.seed)
        return DirectionLearner(self._rig, self._start(aim, recipe), self._instant.costs, recipe.adaptation)

    def _start(self, aim: Aim, recipe: Recipe) -> Direction:
        start = self._instant.direction(aim, recipe.telltale)
        return Direction(start.channels, np.float32(recipe.strength) * start.offsets)

    def _optimise(self, learner: Learner, loss: Loss, recipe: Recipe, run: SavedRun, title: str) -> None:
        optimiser = torch.optim.Adam(learner.groups(), betas=(0.8, 0.99), fused=True)
        state = _live_state(learner, optimiser) | {"mean change": loss.mean_change}
        done, stored = run.load(self._rig.device)
        for name, values in stored.items():
            state[name].data.copy_(values)
        saved = time.monotonic()
        for step in tqdm(range(done, recipe.steps), title, recipe.steps, initial=done, disable=None, leave=False):
            progress = (step + 1) / (recipe.steps + 1)
            rate = recipe.rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"]
            latents, before = self._batch(recipe, step)
            styles, size = learner.edit(latents)
            total = loss(before, view(self._rig, styles), size)
            if not total.isfinite():
                raise ModelError(f"training {title!r} went out of range at step {step + 1}: lower its coefficients")
            optimiser.zero_grad()
            total.backward()
            optimiser.step()
            if time.monotonic() - saved >= SAVE_SECONDS:
                run.save(step + 1, state)
                saved = time.monotonic()

    def _batch(self, recipe: Recipe, step: int) -> tuple[Tensor, View]:
        """Depends on the step alone, so a resumed run sees what an unbroken one would."""
        count = recipe.faces if self._latents is None else len(self._latents)
        rounds = (divmod(place, count) for place in range(step * recipe.batch, (step + 1) * recipe.batch))
        faces = [
            self._face(recipe.seed, int(np.random.default_rng([recipe.seed, lap]).permutation(count)[place]))
            for lap, place in rounds
        ]
        latents, *parts = (torch.cat(column) for column in zip(*faces, strict=True))
        return latents, View(*parts)

    def _look_at(self, seed: int, index: int) -> tuple[Tensor, ...]:
        if self._latents is None:
            latent = self._rig.faces(1, (seed + 1) * 2**32 + index, TRUNCATION)
        else:
            latent = torch.tensor(self._latents[index : index + 1], device=self._rig.device)
        return latent, *view(self._rig, self._rig.generator.styles(latent))


def _live_state(learner: Learner, optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """The very tensors that the steps change. Adam's are made here, as it would make them at its first step."""
    state: dict[str, Tensor] = {}
    for name, parameter in learner.named_parameters():
        zeros = (parameter.new_zeros(()), torch.zeros_like(parameter), torch.zeros_like(parameter))
        optimiser.state[parameter] = moments = dict(zip(MOMENTS, zeros, strict=True))
        state |= {name: parameter} | {f"{name} {moment}": values for moment, values in moments.items()}
    return state
