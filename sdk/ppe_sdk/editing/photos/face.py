"""An inverted photo, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.face_search import MAX_FACES, check_frame
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path, write_bytes
from ppe_sdk.images.metadata import Metadata
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.reading import read_photo
from ppe_sdk.images.writing import encode_picture

FACE_ENDING = ".face"


@dataclass(frozen=True, eq=False)
class Face:
    """A photo with one or more of its faces inverted. It can be edited many times, saved and loaded."""

    photo: Photo = field(repr=False)
    frames: tuple[FaceFrame, ...]
    latents: np.ndarray = field(repr=False)
    """float32 [faces, rows, width]."""
    generator: dict[str, str]
    """The name and id of the generator that the latents belong to."""
    detected: tuple[FaceFrame, ...] = field(default=(), repr=False)
    """Where the faces were found, before inversion moved their frames. The parser looks there, if it is known."""

    def save(self, path: PathLike) -> None:
        """The file holds the whole photo, losslessly, and no location."""
        photo = np.frombuffer(encode_picture(self.photo, "PNG"), np.uint8)
        arrays = {"photo": photo, "frames": frame_rows(self.frames), "latents": self.latents}
        arrays |= {"detected": frame_rows(self.detected)} if self.detected else {}
        details = {"generator": self.generator, "metadata": self.photo.metadata.to_json()}
        write_bytes(Path(path), arrayfile.encode("face", arrays, details))

    @classmethod
    def load(cls, path: PathLike) -> "Face":
        arrays, details = arrayfile.read(local_path(path), "face")
        with arrayfile.as_model_error(Path(path)):
            generator = {key: str(details["generator"][key]) for key in ("name", "id")}
            photo = read_photo(arrays["photo"].tobytes())
            if "metadata" in details:  # Without it, the PNG's own is all there is.
                photo = replace(photo, metadata=Metadata.from_json(details["metadata"]))
            return cls.of(photo, arrays["frames"], arrays["latents"], generator, arrays.get("detected"))

    @classmethod
    def of(
        cls,
        photo: Photo,
        frames: np.ndarray,
        latents: np.ndarray,
        generator: dict[str, str],
        detected: np.ndarray | None,
    ) -> "Face":
        """From parts that came from outside."""

        def checked(rows: np.ndarray) -> tuple[FaceFrame, ...]:
            if rows.shape != (len(latents), 4) or not 0 < len(rows) <= MAX_FACES:
                raise InputError(f"a face needs 1 to {MAX_FACES} frames, and a latent for each")
            return tuple(check_frame(FaceFrame(complex(x, y), complex(u, v)), photo.pixels) for x, y, u, v in rows)

        return cls(photo, checked(frames), latents, generator, () if detected is None else checked(detected))


def frame_rows(frames: Sequence[FaceFrame]) -> np.ndarray:
    """[faces, 4]: the x and y of each frame's centre, and of its `across`."""
    return np.array([(frame.centre, frame.across) for frame in frames], complex).view(np.float64)
