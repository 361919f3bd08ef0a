"""A test as a report names it, before it is matched to the source."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bondsmith.facts.results import Outcome, TestResult

MAX_CASES = 500_000
_WORST_FIRST = ("broken", "failed", "skipped", "passed")


@dataclass(frozen=True)
class Case:
    file: str  # as the report has it
    titles: tuple[str, ...]  # from the outermost suite to the test; none when the whole file is meant
    outcome: Outcome
    output: str = ""
    group: str = ""  # JUnit's classname


def worst(results: Iterable[TestResult]) -> Iterable[TestResult]:
    """One result for each test, where a runner reports a test's phases or repeats apart."""
    found: dict[tuple[str, str, str], TestResult] = {}
    for result in results:
        key = (result.file, result.name, result.row)
        found[key] = min(found.get(key, result), result, key=lambda each: _WORST_FIRST.index(each.outcome))
    return found.values()


def numbered(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Where different tests may have one title, each but the first gets a row of its own."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for result in results:
        key = (result.file, result.name, result.row)
        seen[key] += 1
        yield result if seen[key] == 1 or not result.name else result.but(row=f"{result.row}#{seen[key]}")
