"""Finds each old test among the new ones, by name or by body, and names the ways in which the suite got weaker."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import (
    Outcome,
    TestFunction,
    TestResult,
    by_function,
    failures,
    function_of,
    holders_of,
    id_of,
    passes,
    unloaded,
)
from bondsmith.facts.selector import TestSelector

_HIDDEN_ROW = "has a row that is in no report"
Broken = Callable[[str], tuple[TestResult, ...]]  # gives what did not load of a file, or around it
_NO_TEXT: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True, slots=True)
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
        return frozenset((each.head, each.body) for each in self.written) if self.written else _NO_TEXT

    @property
    def hidden_rows(self) -> int:
        """How many of the rows that its source lists are in no report, though others are."""
        listed = sum(each.rows or 0 for each in self.written)
        return max(0, listed - len(self.rows)) if self.rows else 0

    def count(self, *outcomes: Outcome) -> int:
        return len([row for row in self.rows if row.outcome in outcomes])


@dataclass(frozen=True)
class Matching:
    kept: tuple[tuple[KnownTest, KnownTest], ...]
    gone: tuple[KnownTest, ...]
    added: tuple[KnownTest, ...]
    same: int = 0  # how many more are kept, of which there is nothing to say: see `match_runs`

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
    for function, own in by_function(reported):
        if function.name:
            rows[function] += own
    for each in (each for each in written if each.expected or each.function in rows):
        sources[each.function].append(each)
    return [KnownTest(each, tuple(rows.get(each, ())), tuple(sources.get(each, ()))) for each in rows | sources]


def match_runs(
    before: Sequence[TestResult],
    after: Sequence[TestResult],
    old: Sequence[SourceTest] = (),
    new: Sequence[SourceTest] = (),
) -> Matching:
    """Matches the tests of two runs, with the source that each had of the changed files.

    Most of a suite is in no changed file, and has the same rows in both runs, none of which fails. Such a test matches
    itself and breaks no rule, so it is only counted.
    """
    notable = {(each.file, each.name) for each in (*_differing(before, after), *failures(after))}
    notable.update(each.function for each in (*old, *new))
    same = len({(test.file, test.name) for test in before if test.name} - notable)
    before, after = ([test for test in run if (test.file, test.name) in notable] for run in (before, after))
    return replace(match_tests(known_tests(before, old), known_tests(after, new)), same=same)


def _differing(before: Sequence[TestResult], after: Sequence[TestResult]) -> set[TestResult]:
    """Returns the results that are in only one run, or more than once in either."""
    old, new = set(before), set(after)
    found = old ^ new
    if len(old) < len(before) or len(new) < len(after):
        found.update(test for run in (before, after) for test, times in Counter(run).items() if times > 1)
    return found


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
    matching: Matching, not_loaded: Sequence[TestResult], allowed: TestSelector, skipped_either_way: Container[str]
) -> Iterator[Regression]:
    """Compares the old tests on the old code with the new tests on the new code."""
    broken = _by_file(not_loaded)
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
    matching, broken = match_runs(before, after), _by_file(unloaded(after))
    never_loaded = {test.file for test in unloaded(before)}
    for test in failures(after) if never_loaded else ():
        if not never_loaded.isdisjoint(holders_of(test.file)) and not allowed.test(test):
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
    is_allowed = allowed.rows_of((was or test).function)
    return replace(test, rows=tuple(row for row in test.rows if not is_allowed(row.row)))


def _by_file(not_loaded: Sequence[TestResult]) -> Broken:
    places: dict[str, list[int]] = defaultdict(list)
    for index, each in enumerate(not_loaded):
        places[each.file].append(index)

    @cache
    def causes(file: str) -> tuple[TestResult, ...]:
        return tuple(not_loaded[at] for at in sorted(at for each in holders_of(file) for at in places.get(each, ())))

    return causes


def _absent(test: KnownTest, broken: Broken, otherwise: str) -> Regression:
    if causes := broken(test.function.file):
        return Regression(test.function, "does not import or compile", causes)
    return Regression(test.function, otherwise)


def _weaker(old: KnownTest, new: KnownTest, broken: Broken) -> Regression | None:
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
    if len(old.rows) != len(new.rows) or not (skipped := {row.row for row in new.rows if row.outcome == "skipped"}):
        return False
    skipped.difference_update(row.row for row in passes(new.rows))
    return any(row.row in skipped for row in passes(old.rows))


def _unproven(
    new: KnownTest, broken: Broken, allowed: TestSelector, skipped_either_way: Container[str]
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
