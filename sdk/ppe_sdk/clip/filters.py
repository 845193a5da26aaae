"""Filters: the small weights that CLIP's two engines take as inputs, and their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import DEFAULT_CLIP, ClipInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip import torch_file
from ppe_sdk.errors import BundleError, InputError, ModelError
from ppe_sdk.files import short_hash

NO_FILTER, ROBUST, FORGET_TO_SPELL, LEARN_TO_SPELL = "none", "robust", "forget-to-spell", "learn-to-spell"
# A name, a file, or None for the default.
FilterChoice = str | Path | None
# Of the names under which a bundle lists its filters.
FILTER_PREFIX, FILTER_ENDING = "filter-", ".safetensors"
GATE_WEIGHTS = ("gate_in", "gate_out")
# Version 1 has none, in filters or in graphs.
ADAPTER_WEIGHTS = ("adapter_in", "adapter_out")
# A second gate, trained only to say where writing is. It has the first row of `gate_out` alone.
SPOTTER_WEIGHTS = ("spotter_in", "spotter_out")
# The logit of a gate that lets everything through.
OPEN_GATE_LOGIT = -30.0
LEAST_SPOTTER_RECALL = 0.5
MAX_FILTERS = 8


@dataclass(frozen=True, eq=False)
class Filter:
    """A `projection` [K,D] of both towers' outputs, or the image tower's gate, adapters and spotter, or nothing."""

    name: str
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    # How it was trained, and for a gate its `spotter_recall`.
    record: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, clip: ClipInfo) -> bytes:
        arrays = {name: array.astype(np.float16) for name, array in self.arrays.items()}
        details = {"name": self.name, "clip": {"name": clip.public_name, "id": clip.id}, "record": self.record}
        return arrayfile.encode("filter", arrays, details)

    @classmethod
    def read(cls, path: Path, clip: ClipInfo) -> "Filter":
        """Ours, or a projection as the paper's authors save it. Refuses one that was made for another CLIP."""
        with arrayfile.as_model_error(path):
            if torch_file.is_torch_file(path):
                arrays, record = {"projection": torch_file.read_tensor(path, "W")}, {}
                name, owner, belongs = path.stem, DEFAULT_CLIP, clip.name == DEFAULT_CLIP
            else:
                arrays, details = arrayfile.read(path, "filter")
                name, record = str(details["name"]), details["record"]
                owner, belongs = f"id {details['clip']['id'][:12]}", details["clip"]["id"] == clip.id
            if not belongs:
                raise ModelError(f"{path} was made for another CLIP ({owner}) than {clip.name}")
            if set(arrays).difference(ADAPTER_WEIGHTS) != {*GATE_WEIGHTS, *SPOTTER_WEIGHTS}:
                rows, width = arrays["projection"].shape
                if not 0 < rows <= width == clip.dimensions:
                    raise ValueError(
                        f"its projection is [{rows}, {width}], not [at most {clip.dimensions}, {clip.dimensions}]"
                    )
            if not all(np.isfinite(array).all() and array.any() for array in arrays.values()):
                raise ValueError("its weights are all zero, or not finite")
        return cls(name, {key: array.astype(np.float32) for key, array in arrays.items()}, record)


@dataclass(frozen=True, eq=False)
class LoadedFilter:
    """As the engines take it. A projection is padded to [D,D], so only the first `dimensions` of an output count."""

    dimensions: int
    projection: np.ndarray
    # With the adapters.
    gate: Mapping[str, np.ndarray]
    spotter: Mapping[str, np.ndarray] | None
    name: str
    # Vectors can be compared if this is the same for both.
    space: str
    # The share of held-out notes that the spotter found, where that was measured.
    spotter_recall: float | None

    @classmethod
    def of(cls, source: Filter, bundle: Bundle) -> "LoadedFilter":
        width, shapes = bundle.manifest.clip.dimensions, bundle.manifest.graphs["image"].shared
        matrix = source.arrays.get("projection", np.eye(width, dtype=np.float32))
        gate = {name: np.zeros(shape, np.float32) for name, shape in shapes.items() if name != "projection"}
        gate["gate_out"][:, -1], spotter = OPEN_GATE_LOGIT, None
        if GATE_WEIGHTS[0] in source.arrays:
            first, last = (source.arrays[name] for name in SPOTTER_WEIGHTS)
            spotter = gate | {"gate_in": first, "gate_out": last.repeat(shapes["gate_out"][0], 0)}
            gate |= {name: values for name, values in source.arrays.items() if name not in SPOTTER_WEIGHTS}
            if not gate.keys() <= shapes.keys():
                raise BundleError(f"the filter {source.name!r} is newer than the bundle: run `{bundle.rebuild}`")
            if any(list(values.shape) != shapes[name] for one in (gate, spotter) for name, values in one.items()):
                raise ModelError(f"the gate {source.name!r} does not fit this bundle's image engine")
        # Its scale does not matter, and this one suits half precision.
        padded = np.pad(matrix / np.linalg.norm(matrix, axis=1).mean(), ((0, width - len(matrix)), (0, 0)))
        space = short_hash(bundle.manifest.clip.id, matrix.tobytes())
        return cls(len(matrix), padded, gate, spotter, source.name, space, source.record.get("spotter_recall"))

    def usable_spotter(self) -> Mapping[str, np.ndarray]:
        """Refuses one that would call most writing none."""
        if self.spotter is None:
            raise BundleError(f"the filter {self.name} is a projection, and only a gate can find writing")
        if self.spotter_recall is not None and self.spotter_recall < LEAST_SPOTTER_RECALL:
            raise BundleError(
                f"the filter {self.name} cannot find writing: it found {self.spotter_recall:.0%} of its held-out "
                "notes. Train it on more photos and --examples, or choose another filter"
            )
        return self.spotter


def check_filter_count(filters: Sequence[FilterChoice]) -> None:
    if isinstance(filters, str) or not isinstance(filters, Sequence) or not 0 < len(filters) <= MAX_FILTERS:
        raise InputError(f"give a list of 1 to {MAX_FILTERS} filters")


def filter_file(name: str) -> str:
    return f"{FILTER_PREFIX}{name}{FILTER_ENDING}"


def filter_names(bundle: Bundle) -> list[str]:
    listed = (name for name in bundle.manifest.files if name.startswith(FILTER_PREFIX))
    return [NO_FILTER, *sorted(name.removeprefix(FILTER_PREFIX).removesuffix(FILTER_ENDING) for name in listed)]


def load_filter(bundle: Bundle, choice: str | Path) -> LoadedFilter:
    """A string is a name in the bundle, never a file."""
    clip = bundle.manifest.clip
    if isinstance(choice, Path):
        return LoadedFilter.of(Filter.read(choice, clip), bundle)
    if choice == NO_FILTER:
        return LoadedFilter.of(Filter(NO_FILTER), bundle)
    if choice in filter_names(bundle):
        return LoadedFilter.of(Filter.read(bundle.file(filter_file(choice)), clip), bundle)
    if choice in (ROBUST, FORGET_TO_SPELL, LEARN_TO_SPELL):
        command = f"ppe train {'gate' if choice == ROBUST else f'projection {choice}'} PHOTOS{bundle.option()}"
        raise BundleError(
            f"the bundle has no {choice} filter for {clip.name}: run `{command}`, or choose the filter none"
        )
    raise InputError(f"unknown filter {choice!r}: choose from {', '.join(filter_names(bundle))}")


class FilterCache:
    """The default filter and the bundle's are loaded once. Any other file is read each time, as it may change."""

    def __init__(self, bundle: Bundle, default: str | Path) -> None:
        self._bundle, self._loaded = bundle, {default: load_filter(bundle, default)}

    def __getitem__(self, choice: str | Path) -> LoadedFilter:
        if not isinstance(choice, str | Path):
            raise InputError(f"a filter is a name, or the Path of a file, not {type(choice).__name__}")
        loaded = self._loaded.get(choice) or load_filter(self._bundle, choice)
        if isinstance(choice, str):
            self._loaded[choice] = loaded
        return loaded
