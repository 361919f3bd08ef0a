"""A test as a report names it, and the report of Bondsmith's own shims: JSON lines between a start and an end."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, filterfalse, groupby

from pydantic_core import from_json

from bondsmith.base.text import storable
from bondsmith.facts.results import Outcome, TestResult
from bondsmith.runners.port import UnusableReport

MAX_LINES = 2_000_000  # or elements. A test may take several.
CUT_SHORT = "the report is cut short: something ended the runner before its last test"
_MARKS = _START, _END = b'"start"', b'"end"'
_WORST_FIRST: tuple[Outcome, ...] = ("broken", "failed", "skipped", "passed")
_OUTCOMES: dict[str, Outcome] = {each: each for each in _WORST_FIRST}
_PART_BYTES = 2**18


@dataclass(slots=True)  # not frozen, which would take four times as long to make
class Case:
    file: str  # as the report has it
    titles: tuple[str, ...]  # from the outermost suite to the test; none when the whole file is meant
    outcome: Outcome
    output: str = ""
    group: str = ""  # JUnit's classname

    def result(self, file: str, name: str = "", row: str = "") -> TestResult:
        return TestResult(file, name, self.outcome, row, self.output)


def worst(results: Iterable[TestResult]) -> Iterable[TestResult]:
    """One result for each test, where a runner reports a test's phases or repeats apart."""
    found: dict[tuple[str, str, str], TestResult] = {}
    for result in results:
        key = (result.file, result.name, result.row)
        earlier = found.setdefault(key, result)
        if earlier is not result and _WORST_FIRST.index(result.outcome) < _WORST_FIRST.index(earlier.outcome):
            found[key] = result
    return found.values()


def numbered(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Gives a row of its own to each test that has the title of an earlier one."""
    seen: dict[tuple[str, str, str], int] = {}
    for result in results:
        key = (result.file, result.name, result.row)
        seen[key] = count = seen.get(key, 0) + 1
        yield result if count == 1 or not result.name else result.but(row=f"{result.row}#{count}")


def is_lines(report: bytes) -> bool:
    return report.startswith(_START)


def read_lines(report: bytes) -> Iterator[Case]:
    return map(_case, whole_lines(report))


def whole_lines(report: bytes) -> Iterator[bytes]:
    """The lines between the starts and the ends."""
    return filterfalse(_MARKS.__contains__, _checked_lines(report))


def each_run(report: bytes) -> list[bytes]:
    """The text between each start and its end."""
    groups = groupby(_checked_lines(report), key=_MARKS.__contains__)
    return [b"\n".join(lines) for is_mark, lines in groups if not is_mark]


def _checked_lines(report: bytes) -> Iterator[bytes]:
    if report.count(b"\n") > MAX_LINES:
        raise UnusableReport(f"the report has over {MAX_LINES:,} lines: split the Gate, or have the tests log less")
    if sum(lines.count(_START) - lines.count(_END) for lines in _some_lines(report)):
        raise UnusableReport(CUT_SHORT)
    return chain.from_iterable(_some_lines(report))


def _some_lines(report: bytes) -> Iterator[list[bytes]]:
    """Yields the lines a part at a time, so that a big report is not in memory twice."""
    start = 0
    while start < len(report):
        end = report.find(b"\n", start + _PART_BYTES) + 1 or len(report)
        yield report[start:end].splitlines()
        start = end


def json_in(line: bytes | str) -> object:
    """Parses a line of a report, into text that can be stored. None for one that is not JSON."""
    try:
        return from_json(line)
    except (ValueError, TypeError):  # it is the quicker parser, but refuses half a surrogate pair
        with suppress(ValueError, RecursionError):
            return json.loads(storable(json.dumps(json.loads(line), ensure_ascii=False)))
    return None


def _case(line: bytes) -> Case:
    if isinstance(parts := json_in(line), list) and len(parts) == 4:  # a `match` would take longer than the parse
        file, titles, outcome, output = parts
        if type(file) is type(output) is type(outcome) is str and isinstance(titles, list) and outcome in _OUTCOMES:
            return Case(file, tuple(map(str, titles)), _OUTCOMES[outcome], output)
    raise UnusableReport("the report has a line that is no result: let nothing but the runner write to it")
