"""A terminal's output as pieces of plain text, each with the classes that colour it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.ansi import AnsiDecoder
from rich.color import Color, ColorSystem
from rich.style import Style

from bondsmith.base.text import plain

Piece = tuple[str, str]
# Titles and links; and codes too long to be any terminal's.
_UNWANTED = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-9;]{100,}m?")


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
