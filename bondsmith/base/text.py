"""Makes text that someone else wrote safe to store, print or put into a prompt."""

import re
from collections.abc import Iterable

MAX_NAMES = 5

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def fence_for(text: str, least: int = 3) -> str:
    """Returns a row of backticks that nothing in the text can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def quoted(text: object) -> str:
    return f"{fence_for(str(text))}text\n{str(text).rstrip()}\n{fence_for(str(text))}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def named(things: Iterable[object], total: int = 0) -> str:
    """Names the first few. `total` is for things that are only the first of more."""
    names = list(dict.fromkeys(map(storable, things)))
    more = f" and {max(total, len(names)) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    return ", ".join(names[:MAX_NAMES]) + more


def storable(thing: object) -> str:
    """Replaces what UTF-8 cannot hold: an undecodable byte of a file's name, or half a surrogate pair from JSON."""
    return str(thing).encode(errors="replace").decode()


def paragraphs(*parts: str) -> str:
    """Joins the parts with blank lines, leaving out empty and repeated ones."""
    return storable("\n\n".join(part.strip("\n") for part in dict.fromkeys(parts) if part.strip()))


def plain(text: object) -> str:
    """Removes escape sequences and control characters, but for newlines and tabs."""
    return whole if (whole := str(text)).isprintable() else _CONTROLS.sub("", _ESCAPES.sub("", whole))


def typable(name: str) -> str:
    """Returns a name as it can be printed in a command: with a question mark for a newline, a tab or the like."""
    return name if name.isprintable() else "".join(each if each.isprintable() else "?" for each in name)


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def both_ends(text: str, length: int) -> str:
    """Shortens an output by its middle: some programs put the cause first, and some last."""
    return text if len(text) <= length else f"{text[: length // 2]}\n[...]\n{text[-length // 2 :]}"
