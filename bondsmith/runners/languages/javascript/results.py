"""Matches the titles in a report to the calls in the source."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from bondsmith.facts.results import SEPARATOR, TestResult, within
from bondsmith.runners.languages.javascript.calls import Call, Pattern, calls
from bondsmith.runners.languages.javascript.source import SUFFIXES
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.tree import Tree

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


@dataclass(frozen=True)
class _Known:
    name: str
    pattern: Pattern
    must_fail: bool  # `test.failing`, which is reported as passed when it fails


class _Index:
    def __init__(self, path: str, source: bytes, joiner: str) -> None:
        known = [
            _Known(name, Pattern.of(call.titles, joiner), bool(call.modifiers & {"failing", "fails"}))
            for name, group in grouped(path, source).items()
            for call in group
        ]
        self._exact = {each.pattern.chunks[0]: each for each in known if len(each.pattern.chunks) == 1}
        self._computed = [each for each in known if len(each.pattern.chunks) > 1]
        self._computed.sort(key=lambda each: -each.pattern.weight)

    def find(self, title: str) -> _Known | None:
        return self._exact.get(title) or next((each for each in self._computed if each.pattern.matches(title)), None)


_index = lru_cache(maxsize=4096)(_Index)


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
        return TestResult(file=file, name=name, row=row, outcome=outcome, output=_FRAME_OF_OTHERS.sub("", case.output))

    def _match(self, file: str, titles: tuple[str, ...]) -> tuple[_Known | None, str]:
        index = _index(file, self.tree.source(file), self.joiner)
        lengths = range(1, len(titles) + 1) if self.has_subtests else [len(titles)]
        found = [(known, size) for size in lengths if (known := index.find(self.joiner.join(titles[:size])))]
        if not found:
            return None, ""
        known, size = max(found, key=lambda each: each[0].pattern.weight)
        return known, JOINER.join(titles[size:] if len(known.pattern.chunks) == 1 else titles)

    def _placed(self, case: Case, seen: Counter[tuple[str, ...]]) -> Case:
        """Finds a case's file by its title. Files run in order, so a second result is in the second such file."""
        matches = ((file, self._match(file, case.titles)[0]) for file in self._test_files)
        weights = {file: known.pattern.weight for file, known in matches if known}
        files = [file for file, weight in weights.items() if weight == max(weights.values())]
        seen[case.titles] += 1
        return replace(case, file=files[min(seen[case.titles], len(files)) - 1]) if files else case

    @cached_property
    def _test_files(self) -> list[str]:
        return sorted(filter(self.is_test, self.tree.under(self.cwd, SUFFIXES)))

    def source_of(self, reported: str) -> str:
        """The file itself, or the one that it was compiled from."""
        if (found := self.tree.find(reported, self.cwd)) or not reported.endswith(SUFFIXES):
            return found
        alike = [path for path in named_alike(reported, self.tree) if within(path, self.cwd)]
        return max(alike, key=lambda path: len(set(path.split("/")) & set(reported.split("/"))), default="")
