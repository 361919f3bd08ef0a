"""Reads and searches a log of any size by byte offsets, never whole, and turns its colours into classes."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from pathlib import Path
from typing import BinaryIO

from rich.ansi import AnsiDecoder
from rich.color import Color, ColorSystem
from rich.style import Style

from bondsmith.base.errors import BadInput
from bondsmith.base.text import one_line, plain

Piece = tuple[str, str]
# Titles and links; and codes too long to be any terminal's.
_UNWANTED = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-9;]{100,}m?")
WINDOW_BYTES = 2**15
WINDOW_LINES = 400
SEARCH_BYTES = 2**20
MAX_MATCHES = 50
MAX_QUERY_LENGTH = 500
_CONTEXT_BYTES = 120
_LINES = re.compile(rb"[^\n]*\n|[^\n]+")


def coloured(lines: Iterable[str]) -> Iterator[list[Piece]]:
    """A colour lasts from one line into the next."""
    decoder = AnsiDecoder()
    for line in lines:
        shown = line.rstrip("\r\n").rpartition("\r")[2]  # what a progress bar left
        yield list(_pieces(decoder, shown)) if "\x1b" in shown else [(plain(shown), _classes(decoder.style))]


def _pieces(decoder: AnsiDecoder, line: str) -> Iterator[Piece]:
    text, done = decoder.decode_line(_UNWANTED.sub("", line)), 0
    for start, end, style in text.spans:
        if start > done:
            yield plain(text.plain[done:start]), ""
        yield plain(text.plain[start:end]), _classes(style)
        done = end
    if done < len(text):
        yield plain(text.plain[done:]), ""


@lru_cache(maxsize=256)
def _classes(style: Style | str) -> str:
    assert isinstance(style, Style)
    styles = [name for name in ("bold", "dim", "italic", "underline") if getattr(style, name)]
    return " ".join([*styles, *_hue("fg", style.color), *_hue("bg", style.bgcolor)])


def _hue(layer: str, colour: Color | None) -> list[str]:
    """One of eight, which each theme draws so that it can be read."""
    number = colour.downgrade(ColorSystem.STANDARD).number if colour else None
    return [] if number is None else [f"{layer}{number % 8}"]


@dataclass(frozen=True)
class LogWindow:
    """Whole lines, but for one that is longer than a window or is still being written."""

    size: int  # of the log
    start: int
    end: int
    lines: list[tuple[int, list[Piece]]]  # each with its offset


@dataclass(frozen=True)
class Matches:
    found: list[tuple[int, str]]  # an offset, and the text around it
    next: int | None  # where to search on from, if there are more


def window_from(path: Path, offset: int | None) -> LogWindow:
    """From the start of the line that the offset is in."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        start = _line_start(file, min(offset or 0, size))
        end = _whole_character(file, min(start + WINDOW_BYTES, size))
        lines = _LINES.findall(_between(file, start, end))
    is_cut = end < size and len(lines) > 1 and not lines[-1].endswith(b"\n")
    return _window(size, start, (lines[:-1] if is_cut else lines)[:WINDOW_LINES])


def window_before(path: Path, offset: int | None) -> LogWindow:
    """With no offset, the log's end."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        end = size if offset is None else min(offset, size)
        start = _whole_character(file, max(0, end - WINDOW_BYTES))
        lines = _LINES.findall(_between(file, start, end))
    is_cut = start > 0 and len(lines) > 1
    lines = (lines[1:] if is_cut else lines)[-WINDOW_LINES:]
    return _window(size, end - sum(map(len, lines)), lines)


def _window(size: int, start: int, lines: list[bytes]) -> LogWindow:
    offsets = list(accumulate(map(len, lines), initial=start))
    pieces = coloured(line.decode(errors="replace") for line in lines)
    return LogWindow(size, start, offsets[-1], list(zip(offsets, pieces, strict=False)))


def _between(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _line_start(file: BinaryIO, offset: int) -> int:
    """In a very long line, the offset itself."""
    start = max(0, offset - WINDOW_BYTES // 2)
    newline = _between(file, start, offset).rfind(b"\n")
    return start + newline + 1 if newline >= 0 or start == 0 else _whole_character(file, offset)


def _whole_character(file: BinaryIO, offset: int) -> int:
    """Steps back to where the UTF-8 character at this offset begins."""
    near = _between(file, start := max(0, offset - 3), offset + 1).ljust(offset + 1 - start)
    return next((start + index for index in reversed(range(len(near))) if near[index] & 0xC0 != 0x80), offset)


def search(path: Path, query: str, offset: int | None) -> Matches:
    """Finds plain text. The case of ASCII letters does not matter."""
    if not 0 < len(query) <= MAX_QUERY_LENGTH:
        raise BadInput(f"a search is 1 to {MAX_QUERY_LENGTH} characters long", where="q", fix="search for less")
    with path.open("rb") as file:
        places = list(islice(_places(file, query.encode(errors="replace").lower(), offset or 0), MAX_MATCHES + 1))
        found = [(place, _around(file, place)) for place in places[:MAX_MATCHES]]
    return Matches(found, places[-1] if len(places) > MAX_MATCHES else None)


def _places(file: BinaryIO, wanted: bytes, start: int) -> Iterator[int]:
    while piece := _between(file, start, start + SEARCH_BYTES + len(wanted) - 1).lower():
        at = -1
        while (at := piece.find(wanted, at + 1)) >= 0:
            yield start + at
        start += SEARCH_BYTES


def _around(file: BinaryIO, place: int) -> str:
    before = _between(file, max(0, place - _CONTEXT_BYTES // 3), place).rpartition(b"\n")[2]
    after = _between(file, place, place + _CONTEXT_BYTES).partition(b"\n")[0]
    return one_line((before + after).decode(errors="ignore"))
