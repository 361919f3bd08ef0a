"""A test as a report names it, and the report of Bondsmith's own shims: JSON lines between a start and an end."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from bondsmith.base.text import storable
from bondsmith.facts.results import Outcome, TestResult
from bondsmith.runners.port import UnusableReport

MAX_CASES = 500_000
CUT_SHORT = "the report is cut short: something ended the runner before its last test"
_START, _END = b'"start"', b'"end"'
_WORST_FIRST = ("broken", "failed", "skipped", "passed")


@dataclass(frozen=True)
class Case:
    file: str  # as the report has it
    titles: tuple[str, ...]  # from the outermost suite to the test; none when the whole file is meant
    outcome: Outcome
    output: str = ""
    group: str = ""  # JUnit's classname

    def result(self, file: str, name: str = "", row: str = "") -> TestResult:
        return TestResult(file=file, name=name, row=row, outcome=self.outcome, output=self.output)


def worst(results: Iterable[TestResult]) -> Iterable[TestResult]:
    """One result for each test, where a runner reports a test's phases or repeats apart."""
    found: dict[tuple[str, str, str], TestResult] = {}
    for result in results:
        key = (result.file, result.name, result.row)
        found[key] = min(found.get(key, result), result, key=lambda each: _WORST_FIRST.index(each.outcome))
    return found.values()


def numbered(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Gives a row of its own to each test that has the title of an earlier one."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for result in results:
        key = (result.file, result.name, result.row)
        seen[key] += 1
        yield result if seen[key] == 1 or not result.name else result.but(row=f"{result.row}#{seen[key]}")


def is_lines(report: bytes) -> bool:
    return report.startswith(_START)


def read_lines(report: bytes) -> list[Case]:
    return [_case(line) for line in whole_lines(report)]


def whole_lines(report: bytes) -> list[bytes]:
    """The lines between the starts and the ends."""
    return [line for line in _checked_lines(report) if line not in (_START, _END)]


def each_run(report: bytes) -> list[bytes]:
    """The text between each start and its end."""
    groups = groupby(_checked_lines(report), key=lambda line: line in (_START, _END))
    return [b"\n".join(lines) for is_mark, lines in groups if not is_mark]


def _checked_lines(report: bytes) -> list[bytes]:
    if report.count(b"\n") > MAX_CASES:
        raise UnusableReport(f"the report has over {MAX_CASES:,} lines: split the Gate, or have the tests log less")
    lines = report.splitlines()
    if lines.count(_START) != lines.count(_END):
        raise UnusableReport(CUT_SHORT)
    return lines


def json_in(line: bytes | str) -> object:
    """Parses a line of a report. None for one that is not JSON."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _case(line: bytes) -> Case:
    match json_in(line):
        case [str(file), list(titles), "passed" | "failed" | "skipped" | "broken" as outcome, str(output)]:
            return Case(storable(file), tuple(storable(title) for title in titles), outcome, storable(output))
    raise UnusableReport("the report has a line that is no result: let nothing but the runner write to it")
