"""Finds the tests in a Python file, with those that its classes inherit."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice

from tree_sitter import Node

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.python.imports import Importer
from bondsmith.runners.languages.python.syntax import Namespace, Source, elements, find, normalized, parse
from bondsmith.runners.syntax import arguments, field, text
from bondsmith.runners.tree import Tree

MAX_ANCESTORS = 30
_KEEPS_IT_A_TEST = re.compile(r"[\w.]*(mark|patch|skip|given|settings|expectedFailure)")


@dataclass(frozen=True)
class Module:
    """One test file. A test that the runner's conventions collect is expected in the report.

    So is one that they do not, if it asserts something and nothing else uses it: that is a hidden test, not a helper.
    """

    path: str
    tree: Tree
    collected: bool  # by its file's name
    plain_tests: bool  # whether the runner collects tests outside a TestCase
    used_elsewhere: Callable[[str], bool]  # whether another test file has this word
    is_shared: Callable[[], bool]  # whether another test file imports this one
    names: tuple[str, ...]  # the prefixes or globs that make a function a test

    @property
    def source(self) -> Source:
        return parse(self.tree.source(self.path))

    def tests(self) -> Iterator[SourceTest]:
        for name, function in self._functions(self.source.module):
            usual = self.plain_tests and all(_KEEPS_IT_A_TEST.match(text(each)) for each in function.decorators)
            rows = _rows(function.decorators, self.source)
            yield _declare(name, function, (usual and self.collected) or self._hidden(function), rows)
            yield from self._nested(name, function)
        yield from self._classes(self.source.module)

    def _functions(self, scope: Namespace) -> Iterator[tuple[str, Namespace]]:
        for name, each in _visible(scope):
            named = any(each.name.startswith(start) or fnmatchcase(each.name, start) for start in self.names)
            callees = (field(decorator, "function") or text(decorator) for decorator in each.decorators)
            if named and not each.is_class and not any("fixture" in callee for callee in callees):
                yield name, each

    def _classes(self, scope: Namespace) -> Iterator[SourceTest]:
        for name, owner in _visible(scope):
            for test in (*self._methods(owner), *self._classes(owner)) if owner.is_class else ():
                yield replace(test, name=name + SEPARATOR + test.name)

    def _methods(self, owner: Namespace) -> Iterator[SourceTest]:
        lineage = list(islice(self._lineage(owner, MAX_ANCESTORS), MAX_ANCESTORS))
        runs, taken = self._runs(owner, lineage), set[str]()
        for ancestor in lineage:
            source = self.source if ancestor is owner else None  # an ancestor may be another module's
            methods = list(self._functions(ancestor))
            for name, method in methods:
                if name not in taken:
                    rows = _rows((*owner.decorators, *method.decorators), source)
                    yield _declare(name, method, runs or self._hidden(method, owner), rows)
                    yield from self._nested(name, method)
            taken.update(name for name, _ in (*methods, *ancestor.assignments))

    def _runs(self, owner: Namespace, lineage: list[Namespace]) -> bool:
        is_test_case = any("TestCase" in text(base) for each in lineage for base in each.bases)
        usual = is_test_case or (self.plain_tests and owner.name.startswith("Test"))
        abstract = "__test__" in dict(owner.assignments) or "ABC" in field(owner.node, "superclasses")
        extended = any(text(base) == owner.name for child in self.source.module.definitions for base in child.bases)
        sample = bool(owner.node.start_point[1]) and owner.name in self.source.mentioned
        return self.collected and usual and not (abstract or extended or sample)

    def _hidden(self, function: Namespace, owner: Namespace | None = None) -> bool:
        name = (owner or function).name
        if not _asserts(function) or name in self.source.mentioned:
            return False
        return not self.used_elsewhere(name) and (self.collected or not self.is_shared())

    def _nested(self, outer: str, function: Namespace) -> Iterator[SourceTest]:
        """The tests that are indented into another, where nothing runs them."""
        for name, inner in self._functions(function):
            if not inner.decorators and _asserts(inner) and name not in self.source.mentioned:
                yield _declare(f"{outer}{SEPARATOR}{name}", inner, self.collected)

    def _lineage(self, child: Namespace, depth: int) -> Iterator[Namespace]:
        yield child
        for base in child.bases if depth else ():
            name = text(base).partition("[")[0].rpartition(".")[2]
            classes = (
                (path, each)
                for path in (self._places(name) if base.type != "keyword_argument" else ())
                for each in parse(self.tree.source(path)).module.definitions
                if each.name == name and each.is_class and each is not child
            )
            for path, found in islice(classes, 1):
                yield from replace(self, path=path)._lineage(found, depth - 1)

    def _places(self, name: str) -> Iterator[str]:
        yield self.path
        if name not in ("object", "TestCase"):
            imported = sorted(Importer(self.path, self.tree).files())
            yield from (path for path in imported if f"class {name}".encode() in self.tree.source(path))


def _visible(scope: Namespace) -> Iterator[tuple[str, Namespace]]:
    """Names each definition. One that a later one replaces is in no report, so it gets a name that is in none."""
    for block in scope.blocks:
        last = {each.name: each for each in block}
        yield from ((each.name if last[each.name] is each else f"{each.name} (shadowed)", each) for each in block)


def _asserts(function: Namespace) -> bool:
    found = find(function.node, '["assert" @x (attribute attribute: (_) @x)]')
    return any(text(each).startswith(("assert", "raises")) for each in found)


def _declare(name: str, function: Namespace, expected: bool, rows: int | None = None) -> SourceTest:
    body = function.statements[1:] if function.docstring else function.statements
    return SourceTest(name, normalized(*body), normalized(*function.decorators), expected, rows)


def _rows(decorators: Iterable[Node], source: Source | None) -> int | None:
    """Multiplies the lengths of the `parametrize` tables that are written out, in place or as a constant."""
    sizes = []
    for call in (each for each in decorators if field(each, "function").endswith(".parametrize")):
        for index, given in enumerate(arguments(call)):
            table = given.child_by_field_name("value") if field(given, "name") == "argvalues" else None
            if table := table or (given if index == 1 else None):
                rows = elements(source.constants.get(text(table), table) if source else table)
                sizes.append(sum(row.type != "list_splat" for row in rows or ()))
    return math.prod(filter(None, sizes)) if any(sizes) else None
