"""The report that Bondsmith's own shims write: a line of JSON for each test, between a start and an end."""

import json

from bondsmith.base.text import storable
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.reports.cases import MAX_CASES, Case

CUT_SHORT = "the report is cut short: something ended the runner before its last test"
_START, _END = b'"start"', b'"end"'


def is_lines(report: bytes) -> bool:
    return report.startswith(_START)


def read_lines(report: bytes) -> list[Case]:
    return [_case(line) for line in whole_lines(report)]


def whole_lines(report: bytes) -> list[bytes]:
    """The lines between the starts and the ends."""
    if report.count(b"\n") > MAX_CASES:
        raise UnusableReport(f"the report has over {MAX_CASES:,} lines: split the Gate, or have the tests log less")
    lines = report.splitlines()
    if lines.count(_START) != lines.count(_END):
        raise UnusableReport(CUT_SHORT)
    return [line for line in lines if line not in (_START, _END)]


def _case(line: bytes) -> Case:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        found = None
    match found:
        case [str(file), list(titles), "passed" | "failed" | "skipped" | "broken" as outcome, str(output)]:
            return Case(storable(file), tuple(storable(title) for title in titles), outcome, storable(output))
    raise UnusableReport("the report has a line that is no result: let nothing but the runner write to it")
