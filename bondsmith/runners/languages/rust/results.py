"""Matches cargo's names to files, functions and rows."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.crates import files_by_module
from bondsmith.runners.languages.rust.items import items
from bondsmith.runners.reports.cargo_output import DOCTESTS
from bondsmith.runners.reports.cases import Case, numbered
from bondsmith.runners.tree import Tree

_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line (\d{1,9})\)")


@lru_cache(maxsize=4096)
def _test_paths(source: bytes) -> frozenset[tuple[str, ...]]:
    return frozenset(item.path for item in items(source) if item.is_test) if b"#[" in source else frozenset()


class RustMatcher:
    def __init__(self, tree: Tree, cwd: str) -> None:
        self._tree, self._cwd = tree, cwd
        self._modules = cache(partial(files_by_module, tree=tree))
        self._examples = cache(lambda file: doctests.examples(tree.source(file)))

    def results(self, cases: Iterable[Case]) -> Iterator[TestResult]:
        """Matches cases to the source. Doctests finish in any order, so they are sorted before they are numbered."""
        in_order = sorted(
            cases, key=lambda case: int(found[3]) if (found := _DOCTEST.match("".join(case.titles))) else 0
        )
        return numbered(result for case in in_order if (result := self._result(case)))

    def _result(self, case: Case) -> TestResult | None:
        if not case.titles:
            return case.result(self._broken_file(case.file))
        if case.file == DOCTESTS and case.outcome == "skipped":
            return None  # an example marked `ignore` is prose
        return case.result(*(self._doctest(case.titles[0]) if case.file == DOCTESTS else self._test(case)))

    def _test(self, case: Case) -> tuple[str, str, str]:
        """A test's file, name and row. Macros such as rstest make a module of a function, with a test per row."""
        modules, path = self._modules(self._tree.find(case.file, self._cwd)), tuple(case.titles[0].split("::", 100))
        depth = next(size for size in range(len(path) - 1, -1, -1) if path[:size] in modules)
        file, path = modules[path[:depth]], path[depth:]
        declared = _test_paths(self._tree.source(file))
        size = next((size for size in range(1, len(path)) if path[:size] in declared), len(path))
        return file, SEPARATOR.join(path[:size]), "::".join(path[size:])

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
