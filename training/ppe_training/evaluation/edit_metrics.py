"""The five measures of an edit, by open_clip in fp32."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from ppe_models.checkpoints.clip import clip_of
from ppe_models.networks.clip import TextTower
from ppe_sdk import EditFailedError, Editor, Face
from ppe_sdk.batching import batched
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.preprocessing import model_input
from ppe_sdk.editing.instant.targets import TargetEncoder
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.images.contact_sheet import contact_sheet, thumbnail
from ppe_training.attribute_vocabulary import Vocabulary
from ppe_training.evaluation.edits_under_test import EditUnderTest
from ppe_training.evaluation.skin import lightness, tone_groups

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
SHOWN, SHOWN_SIZE, SHOWN_MARGIN = 10, 256, 1.15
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
    # The change in the cheeks' lightness, in CIE L*.
    skin: float


@dataclass(frozen=True)
class Result:
    edit: EditUnderTest
    measures: Measures
    by_tone: dict[str, Measures]
    # How far each attribute that Predict names has moved: the rows of the paper's Table 1.
    protected: dict[str, float]
    thumbnails: list[np.ndarray]


class ReferenceClip:
    """Pictures take open_clip's own forward pass, so that no shortcut of ours touches their measurement."""

    def __init__(self, info: ClipInfo) -> None:
        self._clip = clip_of(info)
        self._model = self._clip.network()

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return TextTower(self._model)(self._clip.tokens(texts)).numpy()

    def images(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        config = self._model.visual.preprocess_cfg
        pixels = np.stack([model_input(Image.fromarray(picture), self._clip.info) for picture in pictures])
        scaled = torch.tensor((pixels / 255 - config["mean"]) / config["std"], dtype=torch.float32)
        return self._model.encode_image(scaled.permute(0, 3, 1, 2), normalize=True).numpy()


@dataclass(frozen=True)
class _Observed:
    """What the measures need of each of a set of pictures."""

    embeddings: np.ndarray
    identities: np.ndarray | None
    corners: list[np.ndarray]
    lightness: np.ndarray
    thumbnails: list[np.ndarray]


def _edited(edit: EditUnderTest, face: np.ndarray | Face, strength: float = 1.0) -> np.ndarray:
    """A photo on which the edit is refused counts as one on which it has no effect."""
    try:
        return edit.apply(face, strength)
    except EditFailedError:
        if not isinstance(face, Face):
            raise
        return face.photo.pixels


class Evaluator:
    """Measures edits on one set of latents or inverted photos. Identity is measured only with a `recogniser`."""

    def __init__(
        self,
        editor: Editor,
        clip: ClipInfo,
        faces: np.ndarray | Sequence[Face],
        vocabulary: Vocabulary,
        recogniser: Recogniser | None = None,
    ) -> None:
        self._faces, self._recogniser, self._clip = list(faces), recogniser, ReferenceClip(clip)
        self._target_encoder = TargetEncoder(self._clip.texts, vocabulary.hierarchy, vocabulary.images)
        pictures = (
            face.photo.pixels if isinstance(face, Face) else editor.render(face[None])[0] for face in self._faces
        )
        self._before = self._observe(pictures, "unedited")

    def measure(self, edit: EditUnderTest) -> Result:
        before, predictor, target = (
            self._before,
            self._target_encoder.predictor,
            self._target_encoder.encode([edit.command])[0],
        )
        after = self._observe((_edited(edit, face) for face in self._faces), edit.label)
        vectors, prediction = np.vstack([predictor.vectors, target.vector]), target.prediction
        moves = (after.embeddings - before.embeddings) @ vectors.T / predictor.ranges(vectors)
        rest = np.setdiff1d(np.flatnonzero(~np.isin(predictor.categories, prediction.categories)), prediction.protected)

        def over(rows: np.ndarray) -> Measures:
            moved, identity = moves[rows].mean(0), None
            effect = edit.sign * float(moved[-1])
            if before.identities is not None and after.identities is not None:
                identity = float((before.identities * after.identities)[rows].sum(1).mean())
            return Measures(
                effect,
                indicator=_share(moved[prediction.protected], effect),
                drift=_share(moved[rest], effect),
                identity=identity,
                backdrop=float(np.mean([np.abs(after.corners[i] - before.corners[i]).mean() for i in rows])),
                skin=float((after.lightness - before.lightness)[rows].mean()),
            )

        protected = dict(zip(prediction.names, moves.mean(0)[prediction.protected].tolist(), strict=True))
        by_tone = {tone: over(rows) for tone, rows in tone_groups(before.lightness).items()}
        return Result(edit, over(np.arange(len(moves))), by_tone, protected, after.thumbnails)

    def sheet(self, results: Sequence[Result]) -> np.ndarray:
        columns = [self._before.thumbnails, *(result.thumbnails for result in results)]
        return contact_sheet(columns, ["original", *(result.edit.label for result in results)])

    def sweep(self, edits: Sequence[EditUnderTest]) -> np.ndarray:
        """The first few faces under each edit, with a column for each strength."""
        rows = [(edit, face) for edit in edits for face in self._faces[:SWEPT_FACES]]
        columns = [[_shown(_edited(edit, face, strength), face) for edit, face in rows] for strength in SWEEP]
        return contact_sheet(columns, [f"strength {strength:g}" for strength in SWEEP])

    def _observe(self, pictures: Iterable[np.ndarray], label: str) -> _Observed:
        embeddings, identities, corners, tones, thumbnails = [], [], [], [], []  # type: ignore[var-annotated]
        shown = tqdm(pictures, f"measuring {label}", len(self._faces), False, disable=None)
        for batch in batched(zip(shown, self._faces, strict=True), BATCH):
            embeddings.append(self._clip.images([picture for picture, _ in batch]))
            for picture, face in batch:
                side = max(round(CORNER * picture.shape[1]), 1)
                corners.append(np.stack([picture[:side, :side], picture[:side, -side:]]).astype(np.int16))
                tones.append(lightness(picture, _frame(picture, face)))
                identities += [self._recogniser(picture)] if self._recogniser else []
                thumbnails += [_shown(picture, face)] if len(thumbnails) < SHOWN else []
        recognised = np.stack(identities) if identities else None
        return _Observed(np.concatenate(embeddings), recognised, corners, np.array(tones), thumbnails)


def _frame(picture: np.ndarray, face: np.ndarray | Face) -> FaceFrame:
    return face.frames[0] if isinstance(face, Face) else FaceFrame.whole(picture)


def _shown(picture: np.ndarray, face: np.ndarray | Face) -> np.ndarray:
    return (
        face.frames[0].scaled(SHOWN_MARGIN).crop(picture, SHOWN_SIZE) if isinstance(face, Face) else thumbnail(picture)
    )


def _share(moved: np.ndarray, effect: float) -> float:
    return float(np.abs(moved).mean() / abs(effect)) if len(moved) and effect else float("nan")
