"""Taking colours from another picture, for `like=`."""

from dataclasses import replace

from ppe_sdk.editing.colours.palette import read_colour
from ppe_sdk.editing.colours.recolouring import Recolouring, colour_of
from ppe_sdk.editing.colours.requests import PART_WORDS
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.editing.plan import EditPlan
from ppe_sdk.errors import InputError
from ppe_sdk.images.photo import Picture
from ppe_sdk.images.reading import read_photo


class Reference:
    """The largest face of a picture. It is looked at only when a plan asks for one of its colours, and only once."""

    def __init__(self, finder: PeopleFinder, picture: Picture | None) -> None:
        self._finder, self._picture = finder, picture
        self._codes: dict[Part, str] = {}

    def fill_in(self, plan: EditPlan) -> EditPlan:
        """Each step such as "hair colour" becomes one with a hex code."""
        unnamed = {
            place: operator.part
            for place, (_, operator) in enumerate(plan.steps)
            if isinstance(operator, Recolouring) and operator.colour is None
        }
        if self._picture is None:
            if unnamed:
                text = plan.listed[min(unnamed)].text
                raise InputError(f"{text!r} names no colour: name one, or give a picture to take it from with like")
            return plan
        if not unnamed:
            raise InputError(
                'like gives its colour to "hair colour", "lip colour" or "eye colour": ask for one of those'
            )
        self._look(self._picture, set(unnamed.values()) - set(self._codes))
        steps = list(plan.steps)
        for place, part in unnamed.items():
            step = replace(steps[place][0], text=f"{self._codes[part]} {PART_WORDS[part][0]}")
            steps[place] = (step, Recolouring(part, read_colour(self._codes[part], part)))
        return replace(plan, steps=tuple(steps))

    def _look(self, picture: Picture, parts: set[Part]) -> None:
        if not parts:
            return
        try:
            photo = read_photo(picture, for_editing=False)
            (person,) = self._finder.find(photo, None, False, None)
            self._codes |= {part: colour_of(part, person, photo) for part in parts}
        except InputError as error:
            raise type(error)(f"in the picture given as like, {error}") from error
