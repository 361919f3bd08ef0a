"""The report that Bondsmith's own shims write: a line of JSON for each test, between a start and an end."""

import json

from bondsmith.evidence.runners.port import UnusableReport
from bondsmith.evidence.runners.reports.cases import MAX_CASES, Case

_START, _END = b'"start"', b'"end"'


def is_lines(report: bytes) -> bool:
    return report.startswith(_START)


def read_lines(report: bytes) -> list[Case]:
    if report.count(b"\n") > MAX_CASES:
        raise UnusableReport(f"the report has over {MAX_CASES:,} results: split the Gate")
    lines = report.splitlines()
    if lines.count(_START) != lines.count(_END):
        raise UnusableReport("the report is cut short: something ended the runner before its last test")
    return [_case(line) for line in lines if line not in (_START, _END)]


def _case(line: bytes) -> Case:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        found = None
    match found:
        case [str(file), list(titles), "passed" | "failed" | "skipped" | "broken" as outcome, str(output)]:
            return Case(whole(file), tuple(whole(str(title)) for title in titles), outcome, whole(output))
    raise UnusableReport("the report has a line that is no result: let nothing but the runner write to it")


def whole(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing could store."""
    return text if text.isascii() else text.encode(errors="replace").decode()
