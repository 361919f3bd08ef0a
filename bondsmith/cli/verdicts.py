"""Shows verdicts: each condition, with required beside found, then the evidence of those that fail."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bondsmith.base.text import one_line, plain
from bondsmith.cli.terminal import paint

EVIDENCE_LINES = 60


def verdict_lines(verdicts: Sequence[Mapping[str, Any]], *, evidence: bool = True) -> Iterator[str]:
    width = min(max((len(verdict["condition"]) for verdict in verdicts), default=0), 44)
    for verdict in verdicts:
        condition, found = one_line(verdict["condition"]).ljust(width), one_line(verdict["found"], 400)
        if verdict["holds"]:
            yield f"  {paint('holds', 'green')}  {condition}  {paint(found, dim=True)}"
        else:
            required = one_line(verdict["required"], 400)
            yield f"  {paint('FAILS', 'red', bold=True)}  {condition}  required: {required}; found: {found}"
    if evidence:
        yield from _evidence_lines(verdicts)


def _evidence_lines(verdicts: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    failed = [verdict for verdict in verdicts if not verdict["holds"] and verdict.get("evidence")]
    for text in dict.fromkeys(verdict["evidence"] for verdict in failed):
        lines = plain(text).strip("\n").splitlines()
        yield ""
        yield from (f"  │ {line}".rstrip() for line in lines[:EVIDENCE_LINES])
        if len(lines) > EVIDENCE_LINES:
            yield f"  │ … and {len(lines) - EVIDENCE_LINES} more lines, which --json has"
