"""Tells from an error's message whether it stands for work that is left, or refuses a case for good."""

import re
from typing import Literal

COMPUTED = "{}"  # stands in a message for what is only known as the code runs
MAX_WORDS_OF_A_LABEL = 4  # a longer message gives a reason
Meaning = Literal[
    "left",  # "TODO"
    "later",  # "not supported yet"
    "not_implemented",
    "label",  # it at most names what is missing: "large discounts"
    "refused",
]

_NOT_IMPLEMENTED = re.compile(r"(?i)(not|n't)[ _-]?implemented|unimplemented")
_LEFT = re.compile(
    r"^\W*(?i:todo|fixme|tbd|wip|stub|nyi)\W*$|^(?i:todo|fixme)(:| implement)"
    r"|\b(TODO|FIXME)\b(?! (not|is|item|list|\{))"
    r"|(?i:\bnot yet (been )?(implemented|written)|(not|n't)( been)? (implemented|written) yet"
    r"|\bimplement(ed)? (me|later)\b|^implement this\W*$|\bto be implemented\W*$)"
)
_FOR_SUBCLASSES = re.compile(r"(?i)sub-?class|overrid|abstract|(derived|child|base) class|\b(must|should) implement")
_PLATFORM = re.compile(r"(?i)platform|windows|linux|mac ?os|darwin|wasm|browser|\bthis (os|system)\b")
_REFUSES = re.compile(
    r"(?i)support|n't\b|\b(cannot|only|must|should|requires?|needs?|instead|use|not?|never|removed|deprecated)\b"
    r"|unknown|unexpected|unrecogni|unhandled|unreachable|invalid|unavailable|impossible|immutable|readonly"
)


def meaning_of(message: str) -> Meaning:
    """A message that names the value at hand, as `{} is not implemented` does, refuses that value."""
    if is_for_subclasses(message) or _PLATFORM.search(message):
        return "refused"
    if _LEFT.search(message):
        return "left"
    if re.search(r"(?i)\b(yet|later|for now|soon|not (done|finished|written))\b", message):
        return "later"
    if re.search(r"%[#+]?[a-zA-Z]\b|\{[\w:?#]*\}", message):
        return "refused"
    if _NOT_IMPLEMENTED.search(message):
        return "not_implemented"
    return "refused" if _REFUSES.search(message) or len(message.split()) > MAX_WORDS_OF_A_LABEL else "label"


def is_for_subclasses(words: str) -> bool:
    return bool(_FOR_SUBCLASSES.search(words))
