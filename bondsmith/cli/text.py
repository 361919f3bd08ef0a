"""Puts text on a terminal so that it stays text, whoever wrote it."""

import json
import os
import re
from collections.abc import Sequence

import click

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """Without escape sequences or control characters, but for newlines and tabs."""
    return _CONTROLS.sub("", _ESCAPES.sub("", str(text)))


def one_line(text: object, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def paint(text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`click.echo` drops the colours again in a pipe."""
    if os.environ.get("NO_COLOR"):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines with the cells in columns."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
