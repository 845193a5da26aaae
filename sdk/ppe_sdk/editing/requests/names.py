"""Reading a request as people word it.

CLIP matches pictures to captions. It takes "no glasses" for glasses, and "make him smile" partly for a man. So a text
is cut into clauses, and each is reduced to the attribute that it names and how much of that is wanted.
"""

import re
from dataclasses import dataclass

from ppe_sdk.clip.tokenizer import clean_text

_OWNER = r"(?:her|his|their|my|its|the)"
_PERSON = r"(?:(?:the|this|that|my) (?:person|man|woman|guy|girl|boy|lady|face|photo|picture)|her|him|them|me|it|this)"
_COLOUR = r"(?:black|white|gr[ae]y|silver|red|orange|yellow|gold|green|blue|purple|pink|brown|blonde?|salt)"
_PART = r"(?:hair|eyes|eyebrows|brows|lips|skin|nose|mouth|teeth|face|chin|jaw|cheeks|ears|beard|smile|forehead)"

# How much of an edit the words ask for, as a multiple of its strength.
SLIGHT, STRONG, LESS, MAX_AMOUNT = 0.6, 1.25, -0.7, 1.5
# Each is taken off the front of a clause, as often as it fits, and multiplies the amount.
_OPENINGS = {
    r"please|(?:can|could|would) you|i(?: want| would like|'d like)(?: to)?|just|also|then|n?or": 1.0,
    rf"(?:make|give|let|have|turn|dye|change|get) (?:{_OWNER}(?= {_PART} )|{_PERSON})": 1.0,
    r"(?:she|he|they|i) (?:should|is|are|has|have|needs?)": 1.0,
    rf"{_PERSON} to|add|apply|grow|put on|put|have|be|look|appear|seem|like|into|more|some|{_OWNER}": 1.0,
    r"(?:a )?(?:little bit|little|bit|touch|hint|tad)(?: of)?(?! (?:girl|boy|kid|child|nose|mouth))": SLIGHT,
    r"slightly|(?:a )?(?:slight|subtle|faint)|somewhat": SLIGHT,
    r"very|much|really|extremely|a lot(?: of)?|lots of": STRONG,
    r"(?:with )?no(?: more| longer)?|not|without(?: any)?|remove|erase|lose|stop|hide|get rid of": -1.0,
    r"(?:take|shave|wipe) (?:off|away|out)|shave|smooth (?:out|away)|(?:don't|do not)": -1.0,
    r"(?:with )?(?:less|fewer)|reduce|tone down": LESS,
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
# Never between two colours: "black and white hair" is one attribute.
_CONJUNCTION = re.compile(
    rf"\b({_COLOUR} and {_COLOUR}|salt and pepper)\b|,? (?:and|but|plus|&|\+) |[,;] |,? (?=(?:without|with no|n?or) )"
)

# Words that name one thing, for finding a trained edit.
_SYNONYMS = {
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


def canonical_name(text: str) -> str:
    """The same for texts that differ only in case, spacing, spelling or a leading "with" or "a"."""
    words = re.sub(r"^(?:(?:with|wearing|wear|an?) )+(?=\S)", "", clean_text(text).replace("_", " ").strip()).split()
    return "".join(_SYNONYMS.get(word, word) for word in words)


@dataclass(frozen=True)
class Clause:
    attribute: str
    # Negative for less of it.
    amount: float


def parse_request(text: str) -> list[Clause]:
    """At least one clause, each with an attribute that is not empty."""
    cleaned = clean_text(text)
    parts = _CONJUNCTION.sub(lambda found: found[1] or "\n", cleaned).split("\n")
    clauses: list[Clause] = []
    for part in parts:
        if not re.search(r"[^\s.,;!?]", part) or part.strip(".!?") == "please":
            continue
        if clauses and _parse_clause(part).attribute == part and _is_adjective(clauses[-1].attribute):
            # "Long and curly hair": the first word belongs to what follows.
            clauses[-1] = Clause(f"{clauses[-1].attribute} {part}", clauses[-1].amount)
        elif clauses and clauses[-1].amount < 0 and _continues_removal(part):
            clauses.append(Clause(_parse_clause(part).attribute, clauses[-1].amount))
        else:
            clauses.append(_parse_clause(part))
    return clauses or [Clause(cleaned, 1.0)]


def _is_adjective(attribute: str) -> bool:
    return bool(
        re.fullmatch(rf"{_COLOUR}|long|short|curly|wavy|straight|thick|thin|big|small|dark|bright|full", attribute)
    )


def _continues_removal(part: str) -> bool:
    """As in "remove the glasses and the beard", or "no glasses or beard"."""
    return bool(re.match(rf"(?:{_OWNER}|n?or) ", part))


def _parse_clause(part: str) -> Clause:
    attribute, amount, reordered = part, 1.0, False
    for pattern, replacement in _REWRITES:
        attribute = pattern.sub(replacement, attribute) or attribute  # type: ignore[call-overload]
    while True:
        for pattern, factor in _PATTERNS:
            if opening := pattern.match(attribute):
                reordered |= bool(re.search(rf"\b{_OWNER} $", opening[0]))
                attribute, amount = attribute[opening.end() :], amount * factor
                break
        else:
            break
    if reordered and (found := _PART_FIRST.fullmatch(attribute)):  # "Make her hair a bit darker".
        quality = _parse_clause(found[2])
        attribute, amount = f"{quality.attribute} {found[1]}", amount * quality.amount
    return Clause(attribute, max(-MAX_AMOUNT, min(amount, MAX_AMOUNT)))
