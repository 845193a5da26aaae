"""The parts that the parser tells apart. Their numbers are those of `Editor.parse`, and of training masks."""

from enum import IntEnum


class Part(IntEnum):
    BACKDROP = 0
    HAIR = 1
    SKIN = 2
    BROWS = 3
    EYES = 4
    """The whites."""
    IRISES = 5
    LIPS = 6
    MOUTH = 7
    """Its inside, less the teeth."""
    CLOTHES = 8
    TEETH = 9
    BEARD = 10
    GLASSES = 11
    """Frames and dark lenses. What shows through a clear lens keeps its own part."""
    HEAD_COVERING = 12
    OTHER_PEOPLE = 13


# In a training mask: a pixel from which nothing is learned.
UNSURE = 255
OWN = tuple(part for part in Part if part not in (Part.BACKDROP, Part.OTHER_PEOPLE))
FEATURES = (Part.BROWS, Part.EYES, Part.IRISES, Part.LIPS, Part.MOUTH, Part.TEETH, Part.BEARD, Part.GLASSES)
EYES, MOUTH = (Part.EYES, Part.IRISES), (Part.LIPS, Part.MOUTH, Part.TEETH)
