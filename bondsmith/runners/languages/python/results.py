"""Matches the names in a Python runner's report to files, functions and rows."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache

from bondsmith.facts.results import DOCTEST, SEPARATOR, TestResult
from bondsmith.runners.languages.python import doctests
from bondsmith.runners.reports.cases import Case, is_lines, read_lines, worst
from bondsmith.runners.reports.junit import read_junit
from bondsmith.runners.tree import Tree

_GENERATED = re.compile(r"_\d+(?=_|::|$)")
_DEFINED = re.compile(r"(?:def|class) ([^(\[:\s]*)(?=[(\[:])")
MAX_NAME_PARTS = 50


class PythonMatcher:
    def __init__(self, tree: Tree, cwd: str) -> None:
        self._tree, self._cwd = tree, cwd
        self._file, self._class = cache(self._find_file), cache(self._find_class)
        self._defined = lru_cache(maxsize=256)(lambda file: frozenset(_DEFINED.findall(tree.text(file))))

    def results(self, report: bytes) -> Iterable[TestResult]:
        """Reads a report. A doctest whose examples are all marked +SKIP is left out, as prose."""
        cases = read_lines(report) if is_lines(report) else map(self._placed, read_junit(report))
        results = map(self._result, cases)
        return worst(each for each in results if not (each.outcome == "skipped" and each.name.startswith(DOCTEST)))

    def _placed(self, case: Case) -> Case:
        """Splits JUnit's `tests.test_cart.TestCart` into a file and a class. A whole file has only a name."""
        if case.group.endswith("._FailedTest") or not case.group:
            return Case(case.titles[-1], (), "broken" if case.outcome == "failed" else case.outcome, case.output)
        file, classes = self._class(case.group)
        return replace(case, file=file or case.file, titles=(SEPARATOR.join([*classes, case.titles[-1]]),))

    def _find_class(self, group: str) -> tuple[str, list[str]]:
        parts = group.split(".", MAX_NAME_PARTS)
        for length in range(len(parts), 0, -1):
            if file := self._module(".".join(parts[:length])):
                return file, parts[length:]
        return self._tree.find("/".join([*parts[:-2], ".".join(parts[-2:])]), self._cwd), []

    def _module(self, name: str) -> str:
        same_name = self._tree.named(f"{name.rpartition('.')[2]}.py")
        in_dotted_folders = (path for path in same_name if f".{path.replace('/', '.')}".endswith(f".{name}.py"))
        return self._tree.find(f"{name.replace('.', '/')}.py", self._cwd) or next(in_dotted_folders, "")

    def _find_file(self, reported: str) -> str:
        """Finds a file by its path or its module's name. A package that did not import is its folder."""
        if "/" in reported or not reported:
            return self._tree.find(reported, self._cwd) or self._tree.find_folder(reported, self._cwd)
        found = self._tree.find(reported, self._cwd) or self._module(reported)
        return found or self._tree.find_folder(reported.replace(".", "/"), self._cwd)

    def _result(self, case: Case) -> TestResult:
        file = self._file(case.file)
        name, bracket, row = "".join(case.titles[-1:]).partition("[")
        if self._is_doctest(name, file):
            name = doctests.reported_name(name, file)
        elif not bracket and _GENERATED.search(name):
            name, row = _template(name, self._defined(file))
        return case.result(file, name, row.removesuffix("]"))

    def _is_doctest(self, name: str, file: str) -> bool:
        if not file.endswith(".py") or SEPARATOR in name:
            return False
        if "." in name or name.startswith("test"):
            return "." in name
        return f"/{file}".endswith((f"/{name}.py", f"/{name}/__init__.py"))


def _template(name: str, defined: frozenset[str]) -> tuple[str, str]:
    """Splits a name that `parameterized` or `ddt` made, such as `test_total_0_empty`, into a test and a row."""
    if defined.issuperset(name.split(SEPARATOR)):
        return name, ""
    titles, rows = [], []
    for title in name.split(SEPARATOR):
        stems = [title, *(title[: found.start()] for found in reversed(list(_GENERATED.finditer(title))))]
        titles.append(next((stem for stem in stems if stem in defined), title))
        rows.append(title.removeprefix(titles[-1]).lstrip("_"))
    return SEPARATOR.join(titles), "-".join(filter(None, rows))
