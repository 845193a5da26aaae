"""The engines that work on a photo's own pixels, which a bundle from an earlier release may lack."""

from ppe_sdk.errors import BundleError
from ppe_sdk.runtimes.engine import Engine
from ppe_sdk.runtimes.engine_set import EngineSet

# The dyer and the restorer take a square of uint8 RGB, and give it back changed, with their gate as a fourth channel.
DYE_SIZE, RESTORE_SIZE = 640, 448
NEEDS = {
    "parse": "photos and colours need the parser",
    "dye": "hair colours need the dyer",
    "restore": "removals, retouching and ageing need the restorer",
}


def photo_engine(engines: EngineSet, graph: str) -> Engine:
    if graph not in engines.bundle.manifest.graphs:
        raise BundleError(
            f"{NEEDS[graph]}, which this bundle lacks: `ppe build{engines.bundle.option()}` adds it in place, and "
            "keeps all that the bundle holds"
        )
    return engines[graph]
