"""Writes Markdown for a forge.

Other people's text must stay text: it mentions nobody and closes no issue. What Bondsmith writes carries a marker, an
HTML comment by which a repeat finds it again.
"""

import re
from hashlib import sha256

from bondsmith.base.text import plain, quoted
from bondsmith.verbs.rules.markdown import code_in, first_line

MAX_HEADLINE_LENGTH = 100
_JOINER = "\u2060"  # shows as nothing, and ends a forge's search for a name or a number
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_REFERENCE = r"(?:[\w./-]{0,200}[#!]|GH-|https?://\S{1,300}/)\d"
_CLOSING = re.compile(rf"\b(clos|fi|resol|reop)(?=[a-z]{{1,4}}[:\s]{{1,9}}{_REFERENCE})", re.IGNORECASE)
_OWN = "<!-- bondsmith:"
_BEGIN, _END = f"{_OWN}begin -->", f"{_OWN}end -->"


def inert(text: str) -> str:
    """Changes text so that it mentions nobody and closes no issue."""
    return _CLOSING.sub(rf"\1{_JOINER}", _MENTION.sub(f"@{_JOINER}", plain(text)))


def inert_markdown(markdown: str) -> str:
    """Like `inert`, but leaves code as it is, so that it can be copied."""
    first, *pieces = inert(markdown).split(_JOINER)
    # The parser gives no position for a span of code, so each joiner is numbered to see where it ends up.
    numbered = first + "".join(f"{_JOINER}{number}{_JOINER}{piece}" for number, piece in enumerate(pieces))
    in_code = {number for code in code_in(numbered) for number in code.split(_JOINER)[1::2]}
    return first + "".join(piece if str(number) in in_code else _JOINER + piece for number, piece in enumerate(pieces))


def line(text: str) -> str:
    """One line of Markdown that shows the text as it is."""
    return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", inert(" ".join(text.split())))


def quoted_within(text: str, limit: int) -> str:
    """Fences printable text, and says how much of it was cut."""
    text = plain(text)
    if len(text) > limit:
        text = f"{text[:limit]}\n[{len(text) - limit:,} more characters are on the forge]"
    return quoted(text)


def marker(key: str) -> str:
    return f"{_OWN}{sha256(key.encode(errors='replace')).hexdigest()[:24]} -->"


def is_own(body: str) -> bool:
    """Whether Bondsmith wrote it. A reply that quotes Bondsmith has the marker further in."""
    return body.startswith(_OWN)


def with_own_part(description: str, part: str) -> str:
    """Replaces Bondsmith's part of a description, or adds it."""
    before, _, rest = description.partition(_BEGIN)
    gap = "\n\n" if before and not before.endswith("\n") else ""
    return f"{before}{gap}{_BEGIN}\n\n{part.replace(_OWN, '').strip()}\n\n{_END}{rest.partition(_END)[2]}"


def headline(text: str) -> str:
    """The first line of a text, as a title."""
    first = " ".join(first_line(text).split())
    return first if len(first) <= MAX_HEADLINE_LENGTH else f"{first[:MAX_HEADLINE_LENGTH].rsplit(' ', 1)[0]}…"
