"""Opening a bundle: the folder of graphs and trained files that the SDK runs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.held_files import HeldFiles
from ppe_sdk.bundle.layout import FILES, MANIFEST, bundle_folder, graph_file, probes_file, weights_file
from ppe_sdk.bundle.manifest import GeneratorInfo, GraphInfo, read_manifest
from ppe_sdk.errors import BundleError
from ppe_sdk.files import PathLike, sha256, short_hash


class Bundle:
    """Every file's size is checked on opening, and its SHA-256 before it is first used.

    It stays as it was when opened, even if its folder is rebuilt or replaced.
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = bundle_folder(folder)
        if not (self.folder / MANIFEST).is_file():
            raise BundleError(f"there is no bundle at {self.folder}: make one with `ppe build{self.option('--out')}`")
        self._verified: set[str] = set()
        while True:
            self.manifest, self._held = read_manifest(self.folder / MANIFEST), HeldFiles()
            try:
                return self._hold_files()
            except BundleError:
                if read_manifest(self.folder / MANIFEST) == self.manifest:  # Otherwise, a build has just finished.
                    raise

    def close(self) -> None:
        self._held.close()

    def _hold_files(self) -> None:
        for name, info in self.manifest.files.items():
            try:
                size = self._held.hold(self._path(name))
            except FileNotFoundError as error:
                raise self._damaged(name, "is missing") from error
            except OSError as error:
                raise self._damaged(name, f"cannot be read ({error.strerror})") from error
            if size != info.bytes:
                raise self._damaged(name, "has the wrong size")

    def digest(self, name: str) -> str:
        """The SHA-256 of a file, or nothing if the bundle has none of this name."""
        return self.manifest.files[name].sha256 if name in self.manifest.files else ""

    @property
    def id(self) -> str:
        """Differs between bundles that could give different results."""
        return short_hash(
            sorted((name, file.sha256) for name, file in self.manifest.files.items()), self.manifest.mappers
        )

    def option(self, flag: str = "--bundle") -> str:
        """What a suggested command needs in order to mean this bundle."""
        return "" if self.folder == bundle_folder(None) else f" {flag} {self.folder}"

    @property
    def rebuild(self) -> str:
        """The command that brings it up to date."""
        return f"ppe build{self.option()}"

    @property
    def generator(self) -> GeneratorInfo:
        return self.require_generator()

    def require_generator(self) -> GeneratorInfo:
        if self.manifest.generator is None:
            raise BundleError(
                f"the bundle at {self.folder} has no generator, only embeddings: "
                f"run `{self.rebuild} --generator mobile`"
            )
        return self.manifest.generator

    def file(self, name: str, *companions: str) -> Path:
        """The `companions`, which it refers to, lie in the same folder."""
        for companion in companions:
            self.file(companion)
        if name not in self.manifest.files:
            raise self._damaged(name, "is not listed")
        try:
            if name not in self._verified and sha256(self._held.locate(self._path(name))) != self.digest(name):
                raise self._damaged(name, "has the wrong SHA-256")
            self._verified.add(name)
            return self._held.locate(*map(self._path, (name, *companions)))
        except OSError as error:
            raise self._damaged(name, f"cannot be read ({error.strerror})") from error

    def graph(self, name: str) -> "Graph":
        return Graph(self, name, self.manifest.graphs[name])

    def _path(self, name: str) -> Path:
        return self.folder / FILES / self.manifest.stored_name(name)

    def _damaged(self, name: str, fault: str) -> BundleError:
        return BundleError(f"the bundle at {self.folder} is damaged: {name} {fault}; copy it again, or rebuild it")


@dataclass(frozen=True)
class Graph:
    bundle: Bundle
    name: str
    info: GraphInfo

    def file(self, precision: str) -> Path:
        shares = precision != "int8" and weights_file(self.name) in self.bundle.manifest.files
        return self.bundle.file(graph_file(self.name, precision), *[weights_file(self.name)] * shares)

    def digest(self, precision: str) -> str:
        """It covers the shared weights too, since the graph holds the name of their file."""
        self.bundle.file(graph_file(self.name, precision))
        return self.bundle.digest(graph_file(self.name, precision))

    def probes(self) -> dict[str, np.ndarray]:
        """Inputs, and the fp32 network's outputs for them, by name."""
        return arrayfile.read(self.bundle.file(probes_file(self.name)), "probes")[0]

    def inputs_of(self, probes: dict[str, np.ndarray], rows: slice | np.ndarray = slice(None)) -> dict[str, np.ndarray]:
        return {name: probes[name][rows] for name in self.info.inputs} | {
            name: probes[name] for name in self.info.shared
        }

    def probe_inputs(self, rows: int) -> dict[str, np.ndarray]:
        """The probes' inputs, repeated to so many rows, each no longer than usual."""
        probes = self.probes()
        probes |= {name: probes[name][:, : usual[0]] for name, (_, usual, _) in self.info.inputs.items()}
        return self.inputs_of(probes, np.arange(rows) % len(probes[next(iter(self.info.inputs))]))
