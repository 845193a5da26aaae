"""The five measures of an edit, by open_clip in fp32."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from ppe_sdk import Editor
from ppe_sdk.aims import Aimer
from ppe_sdk.batching import batched
from ppe_sdk.contact_sheet import contact_sheet, thumbnail
from ppe_sdk.pictures import centre_square
from ppe_training.evaluation.subjects import Subject
from ppe_training.networks.clip import TextTower, load_clip, tokens_of
from ppe_training.vocabulary import Vocabulary

PAPER_COMMANDS = (
    "grey hair",
    "wavy hair",
    "with bangs",
    "with wrinkles",
    "with glasses",
    "pale",
    "double chin",
    "with lipstick",
    "arched eyebrows",
    "blue eyes",
    "with earrings",
)
CORNER = 0.12
BATCH = 16
SHOWN = 10
SWEEP = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0)
SWEPT_FACES = 2

# A picture to a unit vector.
Recogniser = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Measures:
    effect: float
    indicator: float
    drift: float
    identity: float | None
    backdrop: float


@dataclass(frozen=True)
class Result:
    subject: Subject
    measures: Measures
    # How far each attribute that Predict names has moved: the rows of the paper's Table 1.
    protected: dict[str, float]
    thumbnails: list[np.ndarray]


class ReferenceClip:
    """Pictures take open_clip's own forward pass, so that no shortcut of ours touches their measurement."""

    def __init__(self) -> None:
        self._model = load_clip()

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return TextTower(self._model)(tokens_of(texts)).numpy()

    def images(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        config = self._model.visual.preprocess_cfg
        pixels = np.stack([centre_square(Image.fromarray(picture), config["size"][0]) for picture in pictures])
        scaled = torch.tensor((pixels / 255 - config["mean"]) / config["std"], dtype=torch.float32)
        return self._model.encode_image(scaled.permute(0, 3, 1, 2), normalize=True).numpy()


@dataclass(frozen=True)
class _Observed:
    """What the measures need of a set of pictures."""

    mean_embedding: np.ndarray
    identities: np.ndarray | None
    corners: np.ndarray
    thumbnails: list[np.ndarray]


class Evaluator:
    """Measures edits on one set of faces. Identity is measured only with a `recogniser`."""

    def __init__(
        self, editor: Editor, latents: np.ndarray, vocabulary: Vocabulary, recogniser: Recogniser | None = None
    ) -> None:
        self._latents, self._recogniser, self._clip = latents, recogniser, ReferenceClip()
        self._aimer = Aimer(self._clip.texts, vocabulary.hierarchy, vocabulary.images)
        self._before = self._observe((editor.render(latent[None])[0] for latent in latents), "unedited")

    def measure(self, subject: Subject) -> Result:
        before, predictor, aim = self._before, self._aimer.predictor, self._aimer.aims([subject.command])[0]
        after = self._observe((subject.apply(latent, 1.0) for latent in self._latents), subject.label)
        vectors = np.vstack([predictor.vectors, aim.vector])
        moved = vectors @ (after.mean_embedding - before.mean_embedding) / predictor.ranges(vectors)
        effect, prediction = subject.sign * float(moved[-1]), aim.prediction
        rest = np.setdiff1d(np.flatnonzero(~np.isin(predictor.categories, prediction.categories)), prediction.protected)
        identity = None
        if before.identities is not None and after.identities is not None:
            identity = float((before.identities * after.identities).sum(1).mean())
        measures = Measures(
            effect,
            indicator=_share(moved[prediction.protected], effect),
            drift=_share(moved[rest], effect),
            identity=identity,
            backdrop=float(np.abs(after.corners.astype(np.int16) - before.corners).mean()),
        )
        protected = dict(zip(prediction.names, moved[prediction.protected].tolist(), strict=True))
        return Result(subject, measures, protected, after.thumbnails)

    def sheet(self, results: Sequence[Result]) -> np.ndarray:
        columns = [self._before.thumbnails, *(result.thumbnails for result in results)]
        return contact_sheet(columns, ["original", *(result.subject.label for result in results)])

    def sweep(self, subjects: Sequence[Subject]) -> np.ndarray:
        """The first few faces under each edit, with a column for each strength."""
        rows = [(subject, latent) for subject in subjects for latent in self._latents[:SWEPT_FACES]]
        columns = [[thumbnail(subject.apply(latent, strength)) for subject, latent in rows] for strength in SWEEP]
        return contact_sheet(columns, [f"strength {strength:g}" for strength in SWEEP])

    def _observe(self, pictures: Iterable[np.ndarray], label: str) -> _Observed:
        embeddings, identities, corners, thumbnails = [], [], [], []  # type: ignore[var-annotated]
        for batch in batched(tqdm(pictures, f"measuring {label}", len(self._latents), False, disable=None), BATCH):
            side = max(round(CORNER * batch[0].shape[1]), 1)
            embeddings.append(self._clip.images(batch))
            corners += [np.stack([picture[:side, :side], picture[:side, -side:]]) for picture in batch]
            identities += map(self._recogniser, batch) if self._recogniser else []
            thumbnails += map(thumbnail, batch[: SHOWN - len(thumbnails)])
        mean = np.concatenate(embeddings).mean(0)
        return _Observed(mean, np.stack(identities) if identities else None, np.stack(corners), thumbnails)


def _share(moved: np.ndarray, effect: float) -> float:
    return float(np.abs(moved).mean() / abs(effect)) if len(moved) and effect else float("nan")
