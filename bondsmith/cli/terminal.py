"""Puts text on a terminal so that it stays text, whoever wrote it."""

import json
import os
from collections.abc import Sequence

import click

from bondsmith.base.text import one_line, plain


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
