"""The engines that work on a photo's own pixels, which a bundle from an earlier release may lack."""

from ppe_sdk.errors import BundleError
from ppe_sdk.runtimes.engine import Engine
from ppe_sdk.runtimes.engine_set import EngineSet

# The restorer takes a square of uint8 RGB, and gives it back changed, with its gate as a fourth channel.
RESTORE_SIZE = 448
NEEDS = {
    "parse": "photos and colours need the parser",
    "restore": "taking off glasses or a beard needs the restorer",
}


def photo_engine(engines: EngineSet, graph: str) -> Engine:
    if graph not in engines.bundle.manifest.graphs:
        raise BundleError(
            f"{NEEDS[graph]}, which this bundle lacks: `{engines.bundle.rebuild}` adds it in place, and "
            "keeps all that the bundle holds"
        )
    return engines[graph]
