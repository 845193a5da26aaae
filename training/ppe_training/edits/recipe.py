"""The settings of one training run, and their defaults for each kind of edit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from ppe_sdk.editing.instant.predict import PROTECTED
from ppe_sdk.errors import InputError
from ppe_training.edits.loss import Coefficients
from ppe_training.edits.regions import WORDS

MAX_SETTING = 1000
_PAPER_SETTINGS = ("rate", "l2", "identity")
_START_SETTINGS = ("strength", "telltale", "breadth", "adaptation", "presence")
SETTINGS = {
    "mapper": _PAPER_SETTINGS,
    "direction": (*_PAPER_SETTINGS, *_START_SETTINGS, "goal", "pixels", "outside", "backdrop", "tint"),
}


@dataclass(frozen=True)
class Recipe:
    kind: str
    steps: int
    rate: float
    # How many generated faces it goes round, unless the user gives latents.
    faces: int
    batch: int = 2
    seed: int = 0
    protected: int = PROTECTED
    # A direction starts from the instant edit at this strength, with this share of its correlated channels.
    strength: float = 1.1
    telltale: float | None = None
    # And from this much of how the generator's faces with the attribute differ. It helps where a new thing must appear.
    breadth: float = 0.0
    # It changes a face this much less for each standard deviation of the attribute that the face has already.
    adaptation: float = 0.25
    # Reversed, it leaves alone a face with less than average of the attribute, and is at full strength from this many.
    presence: float = 0.0
    # What it may change: by default, what its text names. And the colour that this should take.
    region: str | None = None
    colour: str | None = None
    # A description to train towards, where the edit's name says too little.
    toward: str | None = None
    # An attribute that the edit tends to slide into, as glasses do into sunglasses.
    avoid: str | None = None
    # A standard edit yields to a colour or a retouch on photos, as the shipped ones do.
    is_standard: bool = False
    coefficients: Coefficients = field(default_factory=Coefficients)

    def __post_init__(self) -> None:
        if self.region not in (None, *WORDS, "whole"):
            raise InputError(f"unknown region {self.region!r}: choose from {', '.join(WORDS)}, whole")
        if self.kind == "mapper" and (self.region or self.colour or self.avoid):
            raise InputError("a region, a colour and something to avoid are for directions, not for mappers")

    def changed(self, **changes: float | str | None) -> "Recipe":
        """Of settings and coefficients alike. None keeps one as it is."""
        given: dict = {name: value for name, value in changes.items() if value is not None}
        coefficients = {name: given.pop(name) for name in asdict(self.coefficients) if name in given}
        return replace(self, coefficients=replace(self.coefficients, **coefficients), **given)

    def with_settings(self, settings: Sequence[str]) -> "Recipe":
        """Each is NAME=NUMBER, as the command line's --set takes them."""
        changes = {}
        for name, _, value in (setting.partition("=") for setting in settings):
            if name not in SETTINGS[self.kind]:
                raise InputError(f"a {self.kind} has no setting {name!r}: choose from {', '.join(SETTINGS[self.kind])}")
            try:
                changes[name] = float(value)
                if not 0 <= changes[name] <= MAX_SETTING or (name == "goal" and changes[name] == 0):
                    raise ValueError
            except ValueError as error:
                raise InputError(f"{name} must be a number from 0 to {MAX_SETTING}, not {value!r}") from error
        return self.changed(**changes)


MAPPER = Recipe("mapper", steps=150, rate=0.3, faces=150)
DIRECTION = Recipe(
    "direction",
    steps=50,
    rate=0.15,
    faces=100,
    coefficients=Coefficients(
        l2=0.02,
        identity=0.5,
        entanglement=20,
        others=1,
        pooled=0.8,
        pixels=0.5,
        backdrop=1,
        outside=2,
        tint=1,
        relative=True,
        goal=0.4,
    ),
)
