"""Matches cargo's names to files, functions and rows."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.crates import files_by_module
from bondsmith.runners.languages.rust.items import items
from bondsmith.runners.reports.cargo_output import DOCTESTS
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.tree import MAX_FILES_KEPT, Tree

_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line (\d{1,9})\)")


@lru_cache(maxsize=MAX_FILES_KEPT)
def _test_paths(source: bytes) -> frozenset[tuple[str, ...]]:
    return frozenset(item.path for item in items(source) if item.is_test) if b"#[" in source else frozenset()


def _may_define(source: bytes, name: str) -> bool:
    """Whether a file may have a function of this name. Most have none named like a module, and so need no parse."""
    return not _function_names(source).isdisjoint((name.encode(), b"/"))


@lru_cache(maxsize=16)
def _function_names(source: bytes) -> frozenset[bytes]:
    """A slash stands for a name behind a comment."""
    return frozenset(re.findall(rb"fn\s*(?=(/|[^\s(</]{1,1000}))", source))


def _in_order(cases: Iterable[Case]) -> Iterator[Case]:
    """Puts the doctests last, by their line."""
    later = []
    for case in cases:
        if case.titles and "(line " in case.titles[0] and (found := _DOCTEST.match(case.titles[0])) and int(found[3]):
            later.append((int(found[3]), case))
        else:
            yield case
    yield from (case for _, case in sorted(later, key=lambda each: each[0]))


class RustMatcher:
    def __init__(self, tree: Tree, cwd: str) -> None:
        self._tree, self._cwd = tree, cwd
        self._modules = cache(lambda target: files_by_module(tree.find(target, cwd), tree))
        self._module = lru_cache(maxsize=4096)(self._find_module)
        self._examples = cache(lambda file: doctests.examples(tree.source(file)))

    def results(self, cases: Iterable[Case]) -> Iterator[TestResult]:
        """Matches cases to the source. Doctests finish in any order, so they are sorted before they are numbered."""
        return numbered(result for case in _in_order(cases) if (result := self._result(case)))

    def _result(self, case: Case) -> TestResult | None:
        if not case.titles:
            return case.result(self._broken_file(case.file))
        if case.file == DOCTESTS and case.outcome == "skipped":
            return None  # an example marked `ignore` is prose
        return case.result(*(self._doctest(case.titles[0]) if case.file == DOCTESTS else self._test(case)))

    def _test(self, case: Case) -> tuple[str, str, str]:
        """A test's file, name and row. Macros such as rstest make a module of a function, with a test per row."""
        *around, title = case.titles[0].split("::", 100)
        file, inner, size = self._module(case.file, tuple(around))
        path = (*inner, title)
        return file, SEPARATOR.join(path[:size]), "::".join(path[size:])

    def _find_module(self, target: str, path: tuple[str, ...]) -> tuple[str, tuple[str, ...], int]:
        """A module's file, its path in that, and how many parts of a test's path there name the function."""
        modules = self._modules(target)
        depth = next(size for size in range(len(path), -1, -1) if path[:size] in modules)
        file, path = modules[path[:depth]], path[depth:]
        source = self._tree.source(file)
        sizes = (size for size, name in enumerate(path, 1) if _may_define(source, name))
        return file, path, next((size for size in sizes if path[:size] in _test_paths(source)), len(path) + 1)

    def _doctest(self, title: str) -> tuple[str, str, str]:
        if not (found := _DOCTEST.match(title)):
            return "", title, ""
        file = self._tree.find(found[1], self._cwd)
        examples = (example for each in self._examples(file).values() for example in each)
        owner = next((example.owner for example in examples if example.covers(int(found[3]))), None)
        return file, DOCTEST + (owner or (found[2] or doctests.MODULE).replace("::", ".")), ""

    def _broken_file(self, reported: str) -> str:
        """The test file with a compile error. Empty for an error in a helper or in code, which breaks every test."""
        file = self._tree.find(reported, self._cwd)
        return file if _test_paths(self._tree.source(file)) else ""
