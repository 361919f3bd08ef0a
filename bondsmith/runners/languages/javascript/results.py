"""Matches the titles in a report to the calls in the source."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from bondsmith.facts.results import SEPARATOR, TestResult, within
from bondsmith.runners.languages.javascript.calls import Call, Pattern, calls
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.tree import MAX_FILES_KEPT, Tree

JOINER = " > "
_FRAME_OF_OTHERS = re.compile(r"(?m)\n[ \t]+(?:at|❯) .*(?:/node_modules/|\bnode:|\(<anonymous>\)).*$")


def grouped(path: str, source: bytes) -> dict[str, list[Call]]:
    """A file's tests by name. Calls that no report could tell apart are rows of one test."""
    names: dict[Pattern, str] = {}
    found: dict[str, list[Call]] = {}
    for call in calls(path, source):
        name = SEPARATOR.join(title.name for title in call.titles if title.name) or "*"
        found.setdefault(names.setdefault(Pattern.of(call.titles, JOINER), name), []).append(call)
    return found


def named_alike(path: str, tree: Tree) -> list[str]:
    """The source files with the same name but for its suffix, in any folder."""
    stem = posixpath.basename(path).rpartition(".")[0]
    return [each for suffix in SUFFIXES for each in tree.named(stem + suffix)]


class _Known(NamedTuple):
    name: str
    weight: int  # of its pattern
    is_computed: bool  # whether that matches more than one title
    must_fail: bool  # `test.failing`, which is reported as passed when it fails


class _Index:
    def __init__(self, path: str, source: bytes, joiner: str) -> None:
        self._exact: dict[str, _Known] = {}
        self._computed: list[tuple[Pattern, _Known]] = []
        for name, group in grouped(path, source).items():
            for call in group:
                pattern, must_fail = Pattern.of(call.titles, joiner), bool(call.modifiers & {"failing", "fails"})
                known = _Known(name, pattern.weight, len(pattern.chunks) > 1, must_fail)
                if known.is_computed:
                    self._computed.append((pattern, known))
                else:
                    self._exact[pattern.chunks[0]] = known
        self._computed.sort(key=lambda each: -each[1].weight)

    def titles(self) -> list[str | None]:
        """Those that are written out, and None if any is computed."""
        return [*self._exact, None] if self._computed else [*self._exact]

    def find(self, title: str) -> _Known | None:
        if known := self._exact.get(title):
            return known
        for pattern, known in self._computed:
            if pattern.matches(title):
                return known
        return None


_index = lru_cache(maxsize=MAX_FILES_KEPT)(_Index)


@dataclass(frozen=True)
class JavaScriptMatcher:
    tree: Tree
    cwd: str
    is_test: Callable[[str], bool]
    has_subtests: bool
    joiner: str = JOINER

    def results(self, cases: Iterable[Case]) -> Iterator[TestResult]:
        seen: Counter[tuple[str, ...]] = Counter()
        return numbered(self._result(case if case.file else self._placed(case, seen)) for case in cases)

    def _result(self, case: Case) -> TestResult:
        file = self.source_of(case.file)
        known, row = self._match(file, case.titles) if case.titles else (None, "")
        outcome = "skipped" if known and known.must_fail and case.outcome == "passed" else case.outcome
        name = known.name if known else SEPARATOR.join(case.titles)
        return TestResult(file, name, outcome, row, case.output and _FRAME_OF_OTHERS.sub("", case.output))

    def _match(self, file: str, titles: tuple[str, ...]) -> tuple[_Known | None, str]:
        index = self._index_of(file)
        if not self.has_subtests or len(titles) == 1:
            known = index.find(self.joiner.join(titles))
            return known, JOINER.join(titles) if known and known.is_computed else ""
        lengths = range(1, len(titles) + 1)
        found = [(known, size) for size in lengths if (known := index.find(self.joiner.join(titles[:size])))]
        if not found:
            return None, ""
        known, size = max(found, key=lambda each: each[0].weight)
        return known, JOINER.join(titles if known.is_computed else titles[size:])

    def _placed(self, case: Case, seen: Counter[tuple[str, ...]]) -> Case:
        """Finds a case's file by its title. Files run in order, so a second result is in the second such file."""
        matches = ((file, self._match(file, case.titles)[0]) for file in self._may_have(case.titles))
        weights = {file: known.weight for file, known in matches if known}
        most = max(weights.values(), default=0)
        files = [file for file, weight in weights.items() if weight == most]
        seen[case.titles] += 1
        return replace(case, file=files[min(seen[case.titles], len(files)) - 1]) if files else case

    def _may_have(self, titles: tuple[str, ...]) -> list[str]:
        """The test files that have one of these titles written out, or have some title that is computed."""
        starts = (self.joiner.join(titles[:size]) for size in range(len(titles) + 1))
        return sorted({file for start in (None, *starts) for file in self._by_title.get(start, ())})

    @cached_property
    def _by_title(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for file in filter(self.is_test, self.tree.under(self.cwd, SUFFIXES)):
            for title in self._index_of(file).titles():
                found.setdefault(title, []).append(file)
        return found

    @cached_property
    def _index_of(self) -> Callable[[str], _Index]:
        tree, joiner = self.tree, self.joiner
        return cache(lambda file: _index(file, tree.source(file), joiner))

    @cached_property
    def source_of(self) -> Callable[[str], str]:
        """Gives the file that a report means, or the one that it was compiled from."""
        return lru_cache(maxsize=4096)(partial(_source_of, self.tree, self.cwd))


def _source_of(tree: Tree, cwd: str, reported: str) -> str:
    if (found := tree.find(reported, cwd)) or not reported.endswith(SUFFIXES):
        return found
    stem = posixpath.basename(reported).rpartition(".")[0]
    alike = [path for suffix in SUFFIXES for path in tree.named(stem + suffix) if within(path, cwd)]
    return max(alike, key=lambda path: len(set(path.split("/")) & set(reported.split("/"))), default="")
