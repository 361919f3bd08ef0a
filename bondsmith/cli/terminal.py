"""Prints colours, tables, JSON and verdicts. Text stays text, whoever wrote it."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

import click

from bondsmith.base.text import one_line, plain
from bondsmith.views.steps import VerdictView

if TYPE_CHECKING:
    from bondsmith.verbs.verdict import Verdict

EVIDENCE_LINES = 60


def paint(text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Colours text, unless NO_COLOR is set. In a pipe, `click.echo` drops the colours."""
    if os.environ.get("NO_COLOR"):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)


def echo_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Lines with the cells in columns."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def behind_bar(lines: Iterable[str]) -> Iterator[str]:
    """Sets apart what a Gate or a Worker wrote."""
    return (f"  │ {line}".rstrip() for line in lines)


def verdict_lines(given: "Iterable[Verdict | VerdictView]") -> Iterator[str]:
    """Each condition, with required beside found; then the evidence of those that fail."""
    verdicts = [each if isinstance(each, dict) else cast(VerdictView, each.model_dump()) for each in given]
    width = min(max((len(verdict["condition"]) for verdict in verdicts), default=0), 44)
    for verdict in verdicts:
        condition, found = one_line(verdict["condition"]).ljust(width), one_line(verdict["found"], 400)
        if verdict["holds"]:
            yield f"  {paint('holds', 'green')}  {condition}  {paint(found, dim=True)}"
        else:
            required = one_line(verdict["required"], 400)
            yield f"  {paint('FAILS', 'red', bold=True)}  {condition}  required: {required}; found: {found}"
    for text in dict.fromkeys(each["evidence"] for each in verdicts if not each["holds"] and each.get("evidence")):
        lines = plain(text).strip("\n").splitlines()
        yield from ("", *behind_bar(lines[:EVIDENCE_LINES]))
        if len(lines) > EVIDENCE_LINES:
            yield f"  │ … and {len(lines) - EVIDENCE_LINES} more lines, which --json has"
