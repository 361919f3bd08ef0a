"""Compares a run of some files with a run of the whole suite, and puts the two together."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from bondsmith.facts.results import GateResult, TestFunction, TestResult, failures, function_of

Outcomes = list[tuple[str, str, str]]  # each test's name, row and outcome, sorted


def has_results(result: GateResult) -> bool:
    return result.ending == "exited" and result.tests is not None


def is_clean(result: GateResult) -> bool:
    """Whether it has results and no failure. Part of a suite may well exit with an error, as for its coverage."""
    return has_results(result) and not failures(result.tests)


def skipped(tests: Iterable[TestResult]) -> set[TestFunction]:
    return {function_of(test) for test in tests if test.outcome == "skipped"}


def by_file(tests: Iterable[TestResult]) -> dict[str, Outcomes]:
    found: dict[str, Outcomes] = defaultdict(list)
    for test in tests:
        found[test.file].append((test.name, test.row, test.outcome))
    return {file: sorted(outcomes) for file, outcomes in found.items()}


def inside(tests: Iterable[TestResult] | None, files: Collection[str]) -> list[TestResult]:
    wanted = frozenset(files)
    return [test for test in tests or () if test.file in wanted]


def outside(tests: Iterable[TestResult] | None, files: Collection[str]) -> list[TestResult]:
    unwanted = frozenset(files)
    return [test for test in tests or () if test.file not in unwanted]


def agree(one: GateResult, other: GateResult, files: Collection[str]) -> bool:
    """Whether these files' tests have the same outcomes in both runs. Rows are only counted: an id may be random."""
    ours, theirs = (
        sorted((test.file, test.name, test.outcome) for test in inside(run.tests, files)) for run in (one, other)
    )
    return has_results(one) and has_results(other) and ours == theirs


def in_place_of(whole: GateResult, part: GateResult, files: Collection[str]) -> GateResult:
    """Returns the part's run, with the whole's results for all tests but those in these files."""
    unplaced = [test for test in failures(outside(part.tests, files)) if not test.name]
    return part.but(tests=(*outside(whole.tests, files), *inside(part.tests, files), *unplaced), rest_from=whole.tree)
