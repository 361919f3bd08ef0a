"""Keeps other people's text as text, in a document or on a forge's page."""

import re

from bondsmith.base.text import plain

_JOINER = "\u2060"  # shows as nothing, and ends a forge's search for a name or a number
_CODE = re.compile(r"(^ {0,3}```.*?^ {0,3}```|`[^`\n]+`)", re.MULTILINE | re.DOTALL)
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_REFERENCE = r"(?:[\w./-]{0,200}[#!]|GH-|https?://\S{1,300}/)\d"
_CLOSING = re.compile(rf"\b(clos|fi|resol|reop)(?=[a-z]{{1,4}}[:\s]{{1,9}}{_REFERENCE})", re.IGNORECASE)


def inert(text: str) -> str:
    """Text that calls nobody and closes no issue."""
    return _CLOSING.sub(rf"\1{_JOINER}", _MENTION.sub(f"@{_JOINER}", plain(text)))


def inert_markdown(markdown: str) -> str:
    """The same, but code is left as it is, so that it can be copied."""
    return "".join(part if index % 2 else inert(part) for index, part in enumerate(_CODE.split(markdown)))


def line(text: str) -> str:
    """One line of Markdown that shows the text as it is."""
    return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", inert(" ".join(text.split())))


def clipped(text: str, limit: int) -> str:
    """Printable text of bounded length, which says what it leaves out."""
    text = plain(text)
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters are on the forge]"
