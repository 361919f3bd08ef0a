"""The ways in which a suite gets weaker, or an old test stops passing."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from bondsmith.facts.results import TestFunction, TestResult, failures, function_of, passes, unloaded, within
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.matching import KnownTest, Matching, known_tests, match_tests

_HIDDEN_ROW = "has a row that is in no report"


@dataclass(frozen=True)
class Regression:
    function: TestFunction
    what: str
    failures: tuple[TestResult, ...] = ()  # what failed, if that is the cause

    def __str__(self) -> str:
        return f"{self.function} {self.what}"


def weakened(matching: Matching, broken: Sequence[TestResult], allowed: TestSelector) -> Iterator[Regression]:
    """Compares the old tests on the old code with the new tests on the new code."""
    for old in (test for test in matching.gone if not allowed.function(test.function)):
        yield _absent(old, broken, "is no longer run" if old.rows and not old.written else "is gone")
    for old, new in (each for each in matching.kept if not allowed.function(each[0].function)):
        if regression := _weaker(_without_allowed(old, allowed), _without_allowed(new, allowed, old), broken):
            yield replace(regression, function=old.function)
        elif old.rows and new.hidden_rows > old.hidden_rows:
            yield Regression(old.function, _HIDDEN_ROW)
    for new in (test for test in matching.added if not allowed.function(test.function)):
        if regression := _unproven(new, broken, allowed):
            yield regression


def uncollected(
    before: Sequence[TestResult], after: Sequence[TestResult], changed: Container[str], allowed: TestSelector
) -> Iterator[Regression]:
    """Finds the unchanged files that used to skip themselves as they loaded, and are now in no report."""
    skipped = {test.file for test in before if test.outcome == "skipped" and not test.name}
    for file in sorted(skipped - {test.file for test in after}):
        if file and file not in changed and not allowed.file(file):
            yield Regression(TestFunction(file, ""), "is deselected")


def regressed(before: Sequence[TestResult], after: Sequence[TestResult], allowed: TestSelector) -> Iterator[Regression]:
    """Compares the old tests on the old code with the same tests on the new code."""
    matching, broken = match_tests(known_tests(before), known_tests(after)), unloaded(after)
    never_loaded = [test.file for test in unloaded(before)]
    for test in failures(after) if never_loaded else ():
        if any(within(test.file, file) for file in never_loaded) and not allowed.test(test):
            yield Regression(function_of(test), "still fails", (test,))
    for old in (test for test in matching.gone if not allowed.function(test.function)):
        if _without_allowed(old, allowed).count("passed", "failed"):
            yield _absent(old, broken, "does not run on the new code")
    for old, new in (each for each in matching.kept if not allowed.function(each[0].function)):
        if regression := _worse(_without_allowed(old, allowed), _without_allowed(new, allowed, old)):
            yield regression


def _without_allowed(test: KnownTest, allowed: TestSelector, was: KnownTest | None = None) -> KnownTest:
    """Drops a test's allowed rows, by the name that it `was` known by, so that moving it cannot allow it."""
    if not allowed.words:
        return test
    identity = (was or test).function._asdict()
    return replace(test, rows=tuple(row for row in test.rows if not allowed.test(row.but(**identity))))


def _absent(test: KnownTest, broken: Sequence[TestResult], otherwise: str) -> Regression:
    if causes := tuple(each for each in broken if within(test.function.file, each.file)):
        return Regression(test.function, "does not import or compile", causes)
    return Regression(test.function, otherwise)


def _failing(test: KnownTest) -> tuple[TestResult, ...]:
    return tuple(failures(test.rows))


def _weaker(old: KnownTest, new: KnownTest, broken: Sequence[TestResult]) -> Regression | None:
    if old.rows and not new.rows:
        return _absent(new, broken, "is deselected")
    if old.rows and (new.count("skipped") > old.count("skipped") or _swaps_a_skip(old, new)):
        wholly = new.count("skipped") == len(new.rows)
        return Regression(new.function, "is now skipped" if wholly else "has a newly skipped row")
    if (failing := _failing(new)) and (new.count("passed") < old.count("passed") or len(failing) > len(_failing(old))):
        return Regression(new.function, "fails", failing)
    if new.count("passed") < old.count("passed"):
        return Regression(new.function, f"has {new.count('passed')} passing rows, where it had {old.count('passed')}")
    return None


def _swaps_a_skip(old: KnownTest, new: KnownTest) -> bool:
    """Whether a row that passed is now skipped. Rows are often numbered by position, so only if none was added."""
    passed = {row.row for row in passes(old.rows)} - {row.row for row in passes(new.rows)}
    return len(old.rows) == len(new.rows) and any(row.outcome == "skipped" and row.row in passed for row in new.rows)


def _unproven(new: KnownTest, broken: Sequence[TestResult], allowed: TestSelector) -> Regression | None:
    if not new.rows:
        return _absent(new, broken, "is added, but is in no report")
    if new.hidden_rows:
        return Regression(new.function, _HIDDEN_ROW)
    if failing := _failing(_without_allowed(new, allowed)):
        return Regression(new.function, "is added, and fails", failing)
    return (
        Regression(new.function, "is added, but skipped") if _without_allowed(new, allowed).count("skipped") else None
    )


def _worse(old: KnownTest, new: KnownTest) -> Regression | None:
    """Compares one test's two runs. A row that was skipped, or that only the new code brings in, may fail."""
    ran = {row.row for row in old.rows if row.outcome != "skipped"}
    fewer = new.count("passed") < old.count("passed")
    if failing := tuple(row for row in _failing(new) if fewer or row.row in ran):
        return Regression(old.function, "fails" if old.count("passed") else "still fails", failing)
    if fewer or any(row.outcome == "skipped" and row.row in ran for row in new.rows if len(ran) == len(old.rows)):
        return Regression(
            old.function, "is skipped on the new code" if new.count("skipped") else "has fewer passing rows"
        )
    return None
