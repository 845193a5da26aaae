"""What the tagger can say of a word. The order of each list is that of the trained file's outputs."""

from ppe_sdk.editing.parsing.parts import Part

ADD, REMOVE, KEEP = ACTIONS = ("+", "-", "=")
# The mark of each amount in the training data, and the multiple of its strength that it gives an edit.
AMOUNTS = {"": 1.0, "~": 0.6, "!": 1.25}

# The looks that have a name: each concept, and the attribute that it stands for.
NAMED = {
    **{f"{style} hair": f"{style} hair" for style in ("long", "short", "wavy", "curly", "straight")},
    **{name: name for name in ("bald", "beard", "mustache", "goatee", "arched eyebrows", "thick eyebrows")},
    **{name: name for name in ("smiling", "sad", "angry", "closed eyes", "older", "younger", "sunglasses")},
    **{name: name for name in ("double chin", "pale", "tan skin", "blemishes", "smooth skin", "white teeth")},
    **{name: f"with {name}" for name in ("bangs", "wrinkles", "makeup", "lipstick", "glasses", "earrings")},
}
COLOURS = {
    "hair colour": Part.HAIR,
    "lip colour": Part.LIPS,
    "eye colour": Part.IRISES,
    "brow colour": Part.BROWS,
    "beard colour": Part.BEARD,
}
# Any other look, and the part that it is said of where that stands apart.
LOOK, PART = "look", "part"
# Words that carry nothing themselves; that choose a person; that are not about the face; and that cannot be read.
BARE, PERSON, OTHER, UNCLEAR, FOREIGN = "", "person", "other", "unclear", "foreign"
CONCEPTS = (BARE, *NAMED, *COLOURS, LOOK, PART, PERSON, OTHER, UNCLEAR, FOREIGN)
