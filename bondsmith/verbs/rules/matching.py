"""Finds each old test among the new ones: under the same name anywhere, or with the same body under another name."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import Outcome, TestFunction, TestResult, function_of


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
