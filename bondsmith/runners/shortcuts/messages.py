"""Tells from an error's message whether it stands for work that is left, or refuses a case for good."""

import re
from typing import Literal

COMPUTED = "{}"  # stands in a message for what is only known as the code runs
Meaning = Literal["left", "later", "not_implemented", "refused", "other"]

_LEFT = re.compile(
    r"^\W*(?i:todo|fixme|tbd|wip|stub|nyi)\W*$|^(?i:todo|fixme):? implement"
    r"|\b(TODO|FIXME)\b(?! (not|is|item|list|with|\{))"
    r"|(?i:\bnot yet (been )?(implemented|written)|(not|n't)( been)? (implemented|written) yet"
    r"|\bimplement (me|this|later)\W*$|\bto be implemented\W*$|\bcoming soon\b)"
)
_NOT_IMPLEMENTED = re.compile(r"(?i)(\bnot|n't)[ _-]?implemented|\bunimplemented\b")
_FOR_OTHERS = re.compile(
    r"(?i)sub-?class|overrid|abstract|derived|child class|base class"
    r"|\b(must|should|needs? to) (be )?(implement|define|provide)"
    r"|platform|windows|linux|mac ?os|darwin|wasm|browser|\bthis (os|system)\b"
)
_REFUSES = re.compile(
    r"(?i)support|\bcan(not|'t| not)\b|\b(only|must|requires?|needs?|instead|use|no|never|removed|deprecated)\b"
    r"|unknown|unexpected|unrecogni|unhandled|unreachable|invalid|available|allowed|possible|immutable|read-?only|n't\b"
    r"|\bnot\b"
)


def meaning_of(message: str) -> Meaning:
    """A message that names the case at hand, as `{} is not implemented` does, refuses that case."""
    if _FOR_OTHERS.search(message):
        return "refused"
    if _LEFT.search(message):
        return "left"
    if re.search(r"(?i)\b(yet|later|for now)\b", message) and not _NOT_IMPLEMENTED.search(message):
        return "later"
    if COMPUTED in message or re.search(r"%[#+]?[a-zA-Z]|\{[\w:?#]*\}", message):
        return "refused"
    if _NOT_IMPLEMENTED.search(message):
        return "not_implemented"
    return "refused" if _REFUSES.search(message) else "other"


def is_for_subclasses(words: str) -> bool:
    return bool(_FOR_OTHERS.search(words))
