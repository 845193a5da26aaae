"""The networks of a build: those that its command names, and for the rest those that the bundle has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppe_export.graphs.spec import Networks
from ppe_models.checkpoints.clip import ClipCheckpoint, find_clip
from ppe_models.checkpoints.encoders import EncoderCheckpoint, read_encoder
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.generators import NAMED, generator_path, load_generator
from ppe_models.checkpoints.mappers import MapperCheckpoint, read_mapper
from ppe_models.checkpoints.parsers import SHIPPED_PARSER, ParserCheckpoint
from ppe_models.checkpoints.restorers import SHIPPED_RESTORER, RestorerCheckpoint
from ppe_models.encoder_files import SHIPPED_ENCODER, choose_encoder, embedded_encoder
from ppe_sdk.bundle.layout import ENCODER, GENERATOR, PARSER, RESTORER, mapper_file
from ppe_sdk.bundle.manifest import DEFAULT_CLIP, GeneratorInfo, Manifest, MapperInfo
from ppe_sdk.bundle.writer import SHIPPED, USERS_OWN, intact_file, read_sound_manifest
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.errors import BundleError, InputError, ModelError
from ppe_sdk.files import PathLike, local_path, sha256
from ppe_sdk.installing import FILTERS

NO_GENERATOR, DEFAULT_GENERATOR = "none", "mobile"
PHOTO_FILES = {"parser": PARSER, "restorer": RESTORER}


@dataclass(frozen=True)
class _Generator:
    name: str
    checkpoint: GeneratorCheckpoint
    # The file that it was read from, which may hold an encoder too. None if it came from the bundle.
    file: Path | None


class BuildSources:
    def __init__(self, folder: Path) -> None:
        self._folder, self.previous = folder, read_sound_manifest(folder)
        # The names of the previous bundle's files that do not fit the new generator.
        self.unfit: list[str] = []

    def load(
        self,
        generator: str | Path | None,
        clip: str | None,
        mappers: Sequence[MapperCheckpoint],
        encoder: Path | None,
        photo_networks: Mapping[str, PathLike | None],
        forget: Sequence[str],
    ) -> tuple[Networks, Manifest]:
        """`photo_networks` are the files named for the parser and the restorer. The manifest lists no files yet."""
        chosen, found = self._generator(generator, mappers), self._clip(clip)
        networks, info = Networks(found.info, clip_settings=(found.config, found.preprocess)), None
        if chosen is not None:
            networks.checkpoint = chosen.checkpoint
            network = networks.generator
            sizes = (network.resolution, network.mapping.noise_width, *network.latent_shape, network.style_width)
            info = GeneratorInfo(chosen.name, chosen.checkpoint.id, chosen.checkpoint.architecture, *sizes)
            networks.parser = ParserCheckpoint(self._photo_network("parser", photo_networks, SHIPPED_PARSER))
            networks.restorer = RestorerCheckpoint(self._photo_network("restorer", photo_networks, SHIPPED_RESTORER))
        elif named := list(filter(None, [encoder, *photo_networks.values(), *(one.path for one in mappers)])):
            raise ModelError(f"{named[0]} needs a generator, and this bundle has none")
        else:
            self.unfit += filter(self._is_users_own, PHOTO_FILES.values())
        networks.mappers = self._mappers(info, mappers, forget)
        networks.encoder = self._encoder(info, chosen.file if chosen else None, encoder)
        fused = [MapperInfo(mapper.text, mapper.protected) for mapper in networks.mappers]
        encoder_name = networks.encoder.name if networks.encoder else None
        return networks, Manifest(found.info, info, mappers=fused, encoder=encoder_name)

    def max_batch(self) -> int | None:
        """The one that the bundle was built with. By default, graphs differ in theirs."""
        sizes = {graph.max_batch for graph in self.previous.graphs.values()} if self.previous else set()
        return sizes.pop() if len(sizes) == 1 else None

    def _clip(self, name: str | None) -> ClipCheckpoint:
        if name is not None or self.previous is None:
            return find_clip(name or DEFAULT_CLIP)
        own = self.previous.clip
        if Path(own.name).is_absolute() and not Path(own.name).is_dir():
            raise ModelError(f"the bundle's CLIP came from {own.name}, which is not here: give its folder as --clip")
        if (found := find_clip(own.name)).info.id != own.id:
            raise ModelError(f"the weights of {own.name} have changed since the bundle was built: name them by --clip")
        return found

    def _generator(self, named: str | Path | None, mappers: Sequence[MapperCheckpoint]) -> _Generator | None:
        if named is not None:
            return None if named == NO_GENERATOR else _read_generator(named)
        own = self.previous.generator if self.previous else None
        holder = next((mapper for mapper in mappers if mapper.generator), None)
        if holder is not None and holder.generator is not None:
            if own is None or self._has_only_the_default_generator():
                return _Generator(holder.path.name, holder.generator, holder.path)
            if holder.generator.id != own.id:
                raise ModelError(
                    f"{holder.path} holds another generator than the bundle's {own.name}: build a new bundle with "
                    f"--out DIR, or replace this one's with --generator {holder.path}"
                )
        if own is None:
            return None if self.previous else _read_generator(DEFAULT_GENERATOR)
        if stored := intact_file(self._folder, self.previous, GENERATOR):
            return _Generator(own.name, GeneratorCheckpoint.read(stored), None)
        if own.name in NAMED:
            return _read_generator(own.name)
        raise BundleError(f"the bundle's copy of {own.name} is damaged: give its file as --generator")

    def _mappers(
        self, generator: GeneratorInfo | None, given: Sequence[MapperCheckpoint], forget: Sequence[str]
    ) -> list[MapperCheckpoint]:
        named: dict[str, MapperCheckpoint] = {}
        for mapper in given:
            assert generator is not None
            mapper.check_fits(generator)
            if (first := named.setdefault(canonical_name(mapper.text), mapper)) is not mapper:
                raise InputError(
                    f"{first.path} and {mapper.path} are both mappers for {mapper.text!r}: "
                    "give one another name, with --mapper NAME=FILE"
                )
        kept: dict[str, MapperCheckpoint] = {}
        for place, listed in enumerate(self.previous.mappers if self.previous else []):
            name = canonical_name(listed.text)
            if name in named:
                kept[name] = named[name]
            elif name in map(canonical_name, forget):
                continue
            elif not self._has_generator(generator):
                self.unfit.append(mapper_file(place))
            elif stored := intact_file(self._folder, self.previous, mapper_file(place)):
                kept[name] = read_mapper(stored)
            else:
                raise BundleError(f"the bundle's mapper for {listed.text!r} is damaged: give --mapper, or --forget it")
        return list((kept | named).values())

    def _encoder(
        self, generator: GeneratorInfo | None, source: Path | None, given: Path | None
    ) -> EncoderCheckpoint | None:
        """The given one, else the bundle's, unless a generator's file was named that brings an e4e of its own."""
        stored = None if given else intact_file(self._folder, self.previous, ENCODER)
        if stored and not self._has_generator(generator):
            self.unfit += [] if sha256(stored) == sha256(SHIPPED_ENCODER) else [ENCODER]
            stored = None
        if generator is None:
            return None
        if stored is None:
            return choose_encoder(generator, source, given)
        own = read_encoder(stored, generator)
        return (embedded_encoder(generator, source) if own.space is None else None) or own

    def _photo_network(self, kind: str, given: Mapping[str, PathLike | None], shipped: Path) -> Path:
        """The given one, else the user's own in the bundle, else this release's."""
        if (named := given[kind]) is not None:
            return shipped if named == SHIPPED else local_path(named)
        if not self._is_users_own(PHOTO_FILES[kind]):
            return shipped
        if stored := intact_file(self._folder, self.previous, PHOTO_FILES[kind]):
            return stored
        raise BundleError(f"the bundle's {kind} is damaged: give its file as --{kind}, or --{kind} {SHIPPED}")

    def _is_users_own(self, name: str) -> bool:
        file = self.previous.files.get(name) if self.previous else None
        return file is not None and file.recipe != SHIPPED

    def _has_only_the_default_generator(self) -> bool:
        """With nothing that the user made for it, so that a mapper's own generator may take its place."""
        previous = self.previous
        if previous is None or previous.generator is None or previous.generator.name != DEFAULT_GENERATOR:
            return False
        own = [name for name, file in previous.files.items() if file.recipe == USERS_OWN]
        return not previous.mappers and all(name.startswith(FILTERS.prefix) for name in own)

    def _has_generator(self, generator: GeneratorInfo | None) -> bool:
        own = self.previous.generator if self.previous else None
        return own is not None and generator is not None and own.id == generator.id


def _read_generator(source: str | Path) -> _Generator:
    return _Generator(Path(source).name, load_generator(source), generator_path(source))
