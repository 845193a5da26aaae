"""The five measures of an edit, by open_clip in fp32."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import open_clip
import torch
from PIL import Image
from tqdm import tqdm

from ppe_sdk import Editor
from ppe_sdk.batching import batched
from ppe_sdk.contact_sheet import thumbnail
from ppe_sdk.pictures import centre_square
from ppe_sdk.predict import Hierarchy, Predictor, phrases_of
from ppe_training.evaluation.face_embedder import FaceEmbedder
from ppe_training.networks.clip import ARCHITECTURE, load_clip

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
SHOWN = 8


@dataclass(frozen=True)
class Measures:
    effect: float
    indicator: float
    drift: float
    identity: float | None
    backdrop: float


@dataclass(frozen=True)
class Evaluation:
    measures: dict[str, Measures]
    # The first few faces, small: the originals, then a column for each text.
    columns: list[list[np.ndarray]]

    def mean(self) -> Measures:
        def over_commands(name: str) -> float:
            return float(np.mean([getattr(row, name) for row in self.measures.values()]))

        has_identity = all(row.identity is not None for row in self.measures.values())
        identity = over_commands("identity") if has_identity else None
        return Measures(*map(over_commands, ("effect", "indicator", "drift")), identity, over_commands("backdrop"))

    def table(self) -> str:
        rows = [*self.measures.items(), ("mean", self.mean())]
        width = max(len(text) for text, _ in [*rows, ("command", None)])
        lines = [f"{'command':{width}}  effect  indicator  drift  identity  backdrop"]
        for text, row in rows:
            identity = "-" if row.identity is None else f"{row.identity:.3f}"
            figures = f"{row.effect:6.3f}  {row.indicator:9.3f}  {row.drift:5.3f}  {identity:>8}  {row.backdrop:8.2f}"
            lines.append(f"{text:{width}}  {figures}")
        return "\n".join(lines)


class ReferenceClip:
    """open_clip's own forward pass, so that no shortcut of ours touches a measurement."""

    def __init__(self) -> None:
        self._model, self._tokenize = load_clip(), open_clip.get_tokenizer(ARCHITECTURE)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._model.encode_text(self._tokenize(list(texts)), normalize=True).numpy()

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


def _observe(pictures: Iterable[np.ndarray], clip: ReferenceClip, recogniser: FaceEmbedder | None) -> _Observed:
    embeddings, identities, corners, thumbnails = [], [], [], []  # type: ignore[var-annotated]
    for batch in batched(pictures, BATCH):
        side = max(round(CORNER * batch[0].shape[1]), 1)
        embeddings.append(clip.images(batch))
        corners += [np.stack([picture[:side, :side], picture[:side, -side:]]) for picture in batch]
        identities += [recogniser.embed(picture) for picture in batch] if recogniser else []
        thumbnails += [thumbnail(picture) for picture in batch[: SHOWN - len(thumbnails)]]
    mean = np.concatenate(embeddings).mean(0)
    return _Observed(mean, np.stack(identities) if recogniser else None, np.stack(corners), thumbnails)


def evaluate_edits(
    editor: Editor,
    latents: np.ndarray,
    texts: Sequence[str],
    hierarchy: Hierarchy,
    image_set: np.ndarray,
    recogniser: FaceEmbedder | None = None,
) -> Evaluation:
    editor.edit_batch(latents[:1].repeat(len(texts), 0), texts)  # A bad text fails now, not minutes later.
    clip = ReferenceClip()
    predictor = Predictor(hierarchy, clip.texts(phrases_of(hierarchy)), image_set)
    before = _observe((editor.render(latent[None])[0] for latent in latents), clip, recogniser)
    measures, columns = {}, [before.thumbnails]
    for text, vector in zip(tqdm(texts, "measuring", disable=None, leave=False), clip.texts(texts), strict=True):
        after = _observe((editor.edit(latent, text).image for latent in latents), clip, recogniser)
        measures[text] = _measure(predictor, hierarchy, vector, before, after)
        columns.append(after.thumbnails)
    return Evaluation(measures, columns)


def _measure(
    predictor: Predictor, hierarchy: Hierarchy, command: np.ndarray, before: _Observed, after: _Observed
) -> Measures:
    vectors = np.vstack([predictor.vectors, command])
    moved = vectors @ (after.mean_embedding - before.mean_embedding) / predictor.ranges(vectors)
    effect, prediction = float(moved[-1]), predictor.predict(command)
    own = hierarchy[prediction.category] if prediction.category else ()
    rest = [i for i, name in enumerate(predictor.attributes) if name not in own and i not in prediction.protected]
    identity = None
    if before.identities is not None and after.identities is not None:
        identity = float((before.identities * after.identities).sum(1).mean())
    return Measures(
        effect,
        indicator=float(np.abs(moved[prediction.protected]).mean() / abs(effect)),
        drift=float(np.abs(moved[rest]).mean() / abs(effect)),
        identity=identity,
        backdrop=float(np.abs(after.corners.astype(np.int16) - before.corners).mean()),
    )
