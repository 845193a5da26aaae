"""The directions and mappers in a bundle, by the texts that name them."""

from pathlib import Path

from ppe_sdk.bundle.layout import mapper_file
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import SHIPPED
from ppe_sdk.editing.direction import DIRECTION_PREFIX, TrainedDirection
from ppe_sdk.editing.plan import EditPlan, single_step
from ppe_sdk.editing.requests.names import canonical_name


def plan_of_direction(path: Path, bundle: Bundle) -> EditPlan:
    return _plan_of(TrainedDirection.read(path, bundle.generator))


def _plan_of(trained: TrainedDirection) -> EditPlan:
    return single_step(trained.text, "trained", trained.direction, trained.protected)


class EditCatalogue:
    """A bundle's directions and mappers, by the texts that name them. A mapper comes before a direction."""

    def __init__(self, bundle: Bundle) -> None:
        directions = {
            name: TrainedDirection.read(bundle.file(name), bundle.generator)
            for name in bundle.manifest.files
            if name.startswith(DIRECTION_PREFIX)
        }
        found = {name: _plan_of(trained) for name, trained in directions.items()}
        standard = {name for name, trained in directions.items() if trained.is_standard}
        for place, mapper in enumerate(bundle.manifest.mappers):
            found[mapper_file(place)] = single_step(mapper.text, "mapper", place, tuple(mapper.protected))
        self._plans: dict[str, EditPlan] = {}
        own: dict[str, bool] = {}
        # For each edit's own text: its kind, and the SHA-256 of its file.
        self.kinds: dict[str, str] = {}
        self.digests: dict[str, str] = {}
        for file, plan in found.items():
            ((step, _),) = plan.steps
            if replaced := self.find(step.text):
                del self.kinds[replaced.steps[0][0].text]
            self._plans[canonical_name(step.text)] = plan
            own[step.text] = bundle.manifest.files[file].recipe != SHIPPED and file not in standard
            self.kinds[step.text], self.digests[step.text] = step.kind, bundle.digest(file)
        # The texts of those that the user trained or imported.
        self.own_names = [text for text in self.kinds if own[text]]

    def find(self, text: str) -> EditPlan | None:
        return self._plans.get(canonical_name(text))
