"""Reading a request as people word it.

CLIP matches pictures to captions. It takes "no glasses" for glasses, and "make him smile" partly for a man. So a text
is cut into clauses, and each is reduced to the look that it names and how much of that is wanted.
"""

import re
from dataclasses import dataclass

from ppe_sdk.tokenizer import clean

_OWNER = r"(?:her|his|their|my|its|the)"
_PERSON = r"(?:(?:the|this|that|my) (?:person|man|woman|guy|girl|boy|lady|face|photo|picture)|her|him|them|me|it|this)"
COLOUR = r"(?:black|white|gr[ae]y|silver|red|orange|yellow|gold|green|blue|purple|pink|brown|blonde?|salt)"
_PART = r"(?:hair|eyes|eyebrows|brows|lips|skin|nose|mouth|teeth|face|chin|jaw|cheeks|ears|beard|smile|forehead)"

# Each is taken off the front of a clause, as often as it fits, and multiplies the amount.
_OPENINGS = {
    r"please|(?:can|could|would) you|i(?: want| would like|'d like)(?: to)?|just|also|then|n?or": 1.0,
    rf"(?:make|give|let|have|turn|dye|change|get) (?:{_OWNER}(?= {_PART} )|{_PERSON})": 1.0,
    r"(?:she|he|they|i) (?:should|is|are|has|have|needs?)": 1.0,
    rf"{_PERSON} to|add|apply|grow|put on|put|have|be|look|appear|seem|like|into|more|some|{_OWNER}": 1.0,
    r"(?:a )?(?:little bit|little|bit|touch|hint|tad)(?: of)?(?! (?:girl|boy|kid|child|nose|mouth))": 0.6,
    r"slightly|(?:a )?(?:slight|subtle|faint)|somewhat": 0.6,
    r"very|much|really|extremely|a lot(?: of)?|lots of": 1.25,
    r"(?:with )?no(?: more| longer)?|not|without(?: any)?|remove|erase|lose|stop|hide|get rid of": -1.0,
    r"(?:take|shave|wipe) (?:off|away|out)|shave|smooth (?:out|away)|(?:don't|do not)": -1.0,
    r"(?:with )?(?:less|fewer)|reduce|tone down": -0.7,
}
_PATTERNS = [(re.compile(rf"(?:{words}),? (?=\S)"), factor) for words, factor in _OPENINGS.items()]
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"[\s.!?]+$|,? please[.!?]*$": "",
        rf"^((?:please )?)(take|shave|wipe) ({_OWNER} .+) off$": r"\1\2 off \3",
        rf" (?:on|to|from|for) (?:{_PERSON}|{_OWNER} face)$": "",
        r"^clean[ -]shaven$": "no beard",
        rf"^(open|close) {_OWNER} (eyes|mouth)$": lambda found: f"{found[1].replace('close', 'closed')} {found[2]}",
    }.items()
]
_PART_FIRST = re.compile(rf"({_PART})(?: colou?r)?(?: to| into| look)? (.+)")
# Never between two colours: "black and white hair" is one look.
_JOINT = re.compile(
    rf"\b({COLOUR} and {COLOUR}|salt and pepper)\b|,? (?:and|but|plus|&|\+) |[,;] |,? (?=(?:without|with no|n?or) )"
)

# Words that name one thing, for finding a trained edit.
_SAME = {
    "gray": "grey",
    "blonde": "blond",
    "moustache": "mustache",
    "fringe": "bangs",
    "eyeglasses": "glasses",
    "spectacles": "glasses",
    "smile": "smiling",
    "make-up": "makeup",
    "bearded": "beard",
    "wrinkled": "wrinkles",
    "ginger": "red",
    "brows": "eyebrows",
    "tanned": "tan",
}


def name_of(text: str) -> str:
    """The same for texts that differ only in case, spacing, spelling or a leading "with" or "a"."""
    words = re.sub(r"^(?:(?:with|wearing|wear|an?) )+(?=\S)", "", clean(text).replace("_", " ").strip()).split()
    return "".join(_SAME.get(word, word) for word in words)


@dataclass(frozen=True)
class Clause:
    look: str
    # Negative for less of it.
    amount: float


def read_clauses(text: str) -> list[Clause]:
    """At least one clause, each with a look that is not empty."""
    cleaned = clean(text)
    parts = _JOINT.sub(lambda found: found[1] or "\n", cleaned).split("\n")
    clauses: list[Clause] = []
    for part in parts:
        if not re.search(r"[^\s.,;!?]", part) or part.strip(".!?") == "please":
            continue
        if clauses and _reduce(part).look == part and _is_adjective(clauses[-1].look):
            # "Long and curly hair": the first word belongs to what follows.
            clauses[-1] = Clause(f"{clauses[-1].look} {part}", clauses[-1].amount)
        elif clauses and clauses[-1].amount < 0 and _continues_removal(part):
            clauses.append(Clause(_reduce(part).look, clauses[-1].amount))
        else:
            clauses.append(_reduce(part))
    return clauses or [Clause(cleaned, 1.0)]


def _is_adjective(look: str) -> bool:
    return bool(re.fullmatch(rf"{COLOUR}|long|short|curly|wavy|straight|thick|thin|big|small|dark|bright|full", look))


def _continues_removal(part: str) -> bool:
    """As in "remove the glasses and the beard", or "no glasses or beard"."""
    return bool(re.match(rf"(?:{_OWNER}|n?or) ", part))


def _reduce(part: str) -> Clause:
    look, amount, reordered = part, 1.0, False
    for pattern, replacement in _REWRITES:
        look = pattern.sub(replacement, look) or look  # type: ignore[call-overload]
    while True:
        for pattern, factor in _PATTERNS:
            if opening := pattern.match(look):
                reordered |= bool(re.search(rf"\b{_OWNER} $", opening[0]))
                look, amount = look[opening.end() :], amount * factor
                break
        else:
            break
    if reordered and (found := _PART_FIRST.fullmatch(look)):  # "Make her hair a bit darker".
        quality = _reduce(found[2])
        look, amount = f"{quality.look} {found[1]}", amount * quality.amount
    return Clause(look, max(-1.5, min(amount, 1.5)))
