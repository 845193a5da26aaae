"""Running the generator: latents and their plans to pictures."""

from collections.abc import Sequence

import numpy as np

from ppe_sdk.editing.plan import EditPlan
from ppe_sdk.runtimes.engine_set import EngineSet

UNEDITED = EditPlan((), ())


class Renderer:
    def __init__(self, engines: EngineSet) -> None:
        self._engines = engines

    def unedited(self, latent: np.ndarray) -> np.ndarray:
        """One latent [rows, width] to uint8 RGB [H,W,3]."""
        return self.render(latent[None], [UNEDITED])[0]

    def render(self, latents: np.ndarray, plans: Sequence[EditPlan]) -> np.ndarray:
        """Latents [N, rows, width], with a plan for each, to uint8 RGB [N,H,W,3]."""
        engine, size = self._engines["edit"], self._engines.bundle.generator.resolution
        if 0 < len(plans) <= engine.max_batch:
            return engine.run(latents=latents, **self._edit_inputs(latents, plans))["pixels"]
        images = np.empty((len(plans), size, size, 3), np.uint8)
        for start in range(0, len(plans), engine.max_batch):
            rows = slice(start, start + engine.max_batch)
            images[rows] = self.render(latents[rows], plans[rows])
        return images

    def _edit_inputs(self, latents: np.ndarray, plans: Sequence[EditPlan]) -> dict[str, np.ndarray]:
        """Each row's style offsets, and its strength for each mapper."""
        bundle = self._engines.bundle
        offsets = np.zeros((len(plans), bundle.generator.style_width), np.float32)
        mappers = np.zeros((len(plans), len(bundle.manifest.mappers)), np.float32)
        for row, plan in enumerate(plans):
            for operator, strength in plan.drawings.items():
                if isinstance(operator, int):
                    mappers[row, operator] = strength
                else:
                    offsets[row, operator.channels] += operator.offsets_for(latents[row], strength)
        return {"offsets": offsets, "mappers": mappers} if bundle.manifest.mappers else {"offsets": offsets}
