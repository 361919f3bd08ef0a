"""Finds each old test among the new ones, by name or by body, and names the ways in which the suite got weaker."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import (
    Outcome,
    TestFunction,
    TestResult,
    failures,
    function_of,
    id_of,
    passes,
    unloaded,
    within,
)
from bondsmith.facts.selector import TestSelector

_HIDDEN_ROW = "has a row that is in no report"


@dataclass(frozen=True)
class KnownTest:
    """One test function, as a report and the source have it. Either may lack it."""

    function: TestFunction
    rows: tuple[TestResult, ...]
    written: tuple[SourceTest, ...]

    @property
    def body(self) -> str | None:
        return self.written[-1].body if self.written else None

    @property
    def text(self) -> frozenset[tuple[str, str]]:
        return frozenset((each.head, each.body) for each in self.written)

    @property
    def hidden_rows(self) -> int:
        """How many of the rows that its source lists are in no report, though others are."""
        listed = sum(each.rows or 0 for each in self.written)
        return max(0, listed - len(self.rows)) if self.rows else 0

    def count(self, *outcomes: Outcome) -> int:
        return sum(row.outcome in outcomes for row in self.rows)


@dataclass(frozen=True)
class Matching:
    kept: tuple[tuple[KnownTest, KnownTest], ...]
    gone: tuple[KnownTest, ...]
    added: tuple[KnownTest, ...]

    @property
    def edited(self) -> list[TestFunction]:
        return [new.function for old, new in self.kept if old.written and new.written and old.text != new.text]

    @property
    def new_names(self) -> dict[TestFunction, TestFunction]:
        return {old.function: new.function for old, new in self.kept}


# From the surest match to the loosest. An empty key matches nothing.
_KEYS: Sequence[Callable[[KnownTest], Hashable]] = (
    lambda test: (test.function, test.text),
    lambda test: test.text and (test.function.name, test.text),
    lambda test: test.text,
    lambda test: test.function,
    lambda test: test.body and (test.function.title, test.body),
    lambda test: test.function.name,
    lambda test: test.body,
    lambda test: test.function.title,
)


def known_tests(reported: Iterable[TestResult] | None, written: Iterable[SourceTest] = ()) -> list[KnownTest]:
    rows: dict[TestFunction, list[TestResult]] = defaultdict(list)
    sources: dict[TestFunction, list[SourceTest]] = defaultdict(list)
    for test in (test for test in reported or () if test.name):
        rows[function_of(test)].append(test)
    for each in (each for each in written if each.expected or each.function in rows):
        sources[each.function].append(each)
    return [KnownTest(each, tuple(rows.get(each, ())), tuple(sources.get(each, ()))) for each in rows | sources]


def match_tests(old: Sequence[KnownTest], new: Sequence[KnownTest]) -> Matching:
    """Matches the tests one to one: two old tests of one name need two new ones."""
    kept: list[tuple[KnownTest, KnownTest]] = []
    for key in _KEYS:
        found = _matches(old, new, key)
        taken_old, taken_new = {each.function for each, _ in found}, {each.function for _, each in found}
        old = [test for test in old if test.function not in taken_old]
        new = [test for test in new if test.function not in taken_new]
        kept += found
    return Matching(tuple(kept), tuple(old), tuple(new))


def _matches(
    old: Sequence[KnownTest], new: Sequence[KnownTest], key: Callable[[KnownTest], Hashable]
) -> list[tuple[KnownTest, KnownTest]]:
    waiting: dict[Hashable, deque[KnownTest]] = defaultdict(deque)
    for test in filter(key, new):
        waiting[key(test)].append(test)
    return [(test, waiting[key(test)].popleft()) for test in old if waiting.get(key(test))]


@dataclass(frozen=True)
class Regression:
    function: TestFunction
    what: str
    failures: Sequence[TestResult] = ()  # what failed, if that is the cause

    def __str__(self) -> str:
        return f"{self.function} {self.what}"


def weakened(
    matching: Matching, broken: Sequence[TestResult], allowed: TestSelector, skipped_either_way: Container[str]
) -> Iterator[Regression]:
    """Compares the old tests on the old code with the new tests on the new code."""
    for old in (test for test in matching.gone if not allowed.function(test.function)):
        yield _absent(old, broken, "is no longer run" if old.rows and not old.written else "is gone")
    for old, new in (each for each in matching.kept if not allowed.function(each[0].function)):
        if regression := _weaker(_without_allowed(old, allowed), _without_allowed(new, allowed, old), broken):
            yield replace(regression, function=old.function)
        elif old.rows and new.hidden_rows > old.hidden_rows:
            yield Regression(old.function, _HIDDEN_ROW)
    for new in (test for test in matching.added if not allowed.function(test.function)):
        if regression := _unproven(new, broken, allowed, skipped_either_way):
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


def _weaker(old: KnownTest, new: KnownTest, broken: Sequence[TestResult]) -> Regression | None:
    if old.rows and not new.rows:
        return _absent(new, broken, "is deselected")
    if old.rows and (new.count("skipped") > old.count("skipped") or _swaps_a_skip(old, new)):
        wholly = new.count("skipped") == len(new.rows)
        return Regression(new.function, "is now skipped" if wholly else "has a newly skipped row")
    failing, fewer = failures(new.rows), new.count("passed") < old.count("passed")
    if failing and (fewer or len(failing) > len(failures(old.rows))):
        return Regression(new.function, "fails", failing)
    if fewer:
        return Regression(new.function, f"has {new.count('passed')} passing rows, where it had {old.count('passed')}")
    return None


def _swaps_a_skip(old: KnownTest, new: KnownTest) -> bool:
    """Whether a row that passed is now skipped. Rows are often numbered by position, so only if none was added."""
    passed = {row.row for row in passes(old.rows)} - {row.row for row in passes(new.rows)}
    return len(old.rows) == len(new.rows) and any(row.outcome == "skipped" and row.row in passed for row in new.rows)


def _unproven(
    new: KnownTest, broken: Sequence[TestResult], allowed: TestSelector, skipped_either_way: Container[str]
) -> Regression | None:
    """Judges an added test. It may skip a row that it was handed, as by a fixture, unless the new code does that."""
    if not new.rows:
        return _absent(new, broken, "is added, but is in no report")
    if new.hidden_rows:
        return Regression(new.function, _HIDDEN_ROW)
    judged = _without_allowed(new, allowed)
    if failing := failures(judged.rows):
        return Regression(new.function, "is added, and fails", failing)
    excused = () if any(each.rows for each in new.written) else skipped_either_way
    is_skipped = any(row.outcome == "skipped" and id_of(row) not in excused for row in judged.rows)
    return Regression(new.function, "is added, but skipped") if is_skipped else None


def _worse(old: KnownTest, new: KnownTest) -> Regression | None:
    """Compares one test's two runs. A row that was skipped, or that only the new code brings in, may fail."""
    ran = {row.row for row in old.rows if row.outcome != "skipped"}
    fewer = new.count("passed") < old.count("passed")
    if failing := tuple(row for row in failures(new.rows) if fewer or row.row in ran):
        return Regression(old.function, "fails" if old.count("passed") else "still fails", failing)
    if fewer or any(row.outcome == "skipped" and row.row in ran for row in new.rows if len(ran) == len(old.rows)):
        what = "is skipped on the new code" if new.count("skipped") else "has fewer passing rows"
        return Regression(old.function, what)
    return None
