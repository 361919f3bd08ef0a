"""The tests in a Python file, with those that its classes inherit."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice

from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.port import Declared
from bondsmith.runners.python.modules import Importer
from bondsmith.runners.python.syntax import Function, Source, blocks, definitions, docstring, parse, plain
from bondsmith.runners.tree import Tree

MAX_ANCESTORS = 30
_KEEPS_IT_A_TEST = re.compile(r"[\w.]*(mark|patch|skip|given|settings|expectedFailure)")


@dataclass(frozen=True)
class Module:
    """A test that the conventions collect is expected in the report.

    So is one that they do not, if it asserts something and nothing else uses it: that one is hidden, and no helper.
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

    def tests(self) -> Iterator[Declared]:
        for name, function in self._functions(self.source.module.body):
            usual = self.plain_tests and all(_KEEPS_IT_A_TEST.match(plain([each])) for each in function.decorator_list)
            rows = _rows(function.decorator_list, self.source.constants)
            yield _declare(name, function, (usual and self.collected) or self._hidden(function), rows)
            yield from self._nested(name, function)
        yield from self._classes(self.source.module.body)

    def _functions(self, body: list[ast.stmt]) -> Iterator[tuple[str, Function]]:
        for block in blocks(body):
            for index, node in enumerate(block):
                if isinstance(node, Function) and self._names_a_test(node.name) and "fixture" not in _decorators(node):
                    yield _visible_name(node, block[index + 1 :]), node

    def _names_a_test(self, name: str) -> bool:
        return any(name.startswith(each) or fnmatchcase(name, each) for each in self.names)

    def _classes(self, body: list[ast.stmt]) -> Iterator[Declared]:
        for block in blocks(body):
            for index, owner in enumerate(block):
                if isinstance(owner, ast.ClassDef):
                    prefix = _visible_name(owner, block[index + 1 :]) + SEPARATOR
                    inside = (*self._methods(owner), *self._classes(owner.body))
                    yield from (replace(test, name=prefix + test.name) for test in inside)

    def _methods(self, owner: ast.ClassDef) -> Iterator[Declared]:
        lineage = list(islice(self._lineage(owner, MAX_ANCESTORS), MAX_ANCESTORS))
        runs, taken = self._runs(owner, lineage), set[str]()
        for ancestor in lineage:
            constants = self.source.constants if ancestor is owner else {}  # an ancestor may be another module's
            for name, method in self._functions(ancestor.body):
                if name not in taken:
                    rows = _rows([*owner.decorator_list, *method.decorator_list], constants)
                    yield _declare(name, method, runs or self._hidden(method, owner), rows)
                    yield from self._nested(name, method)
            taken |= {name for name, _ in self._functions(ancestor.body)} | _assigned(ancestor)

    def _runs(self, owner: ast.ClassDef, lineage: list[ast.ClassDef]) -> bool:
        bases = plain(base for each in lineage for base in each.bases)
        usual = "TestCase" in bases or (self.plain_tests and owner.name.startswith("Test"))
        abstract = "__test__" in _assigned(owner) or "ABC" in plain([*owner.bases, *owner.keywords])
        heirs = (node for node in definitions(self.source.module.body) if isinstance(node, ast.ClassDef))
        extended = any(plain([base]) == owner.name for heir in heirs for base in heir.bases)
        sample = bool(owner.col_offset) and owner.name in self.source.mentioned
        return self.collected and usual and not (abstract or extended or sample)

    def _hidden(self, function: Function, owner: ast.ClassDef | None = None) -> bool:
        name = (owner or function).name
        if not _asserts(function) or name in self.source.mentioned:
            return False
        return not self.used_elsewhere(name) and (self.collected or not self.is_shared())

    def _nested(self, outer: str, function: Function) -> Iterator[Declared]:
        """A test that is indented into another, where nothing runs it."""
        for name, inner in self._functions(function.body):
            if not inner.decorator_list and _asserts(inner) and name not in self.source.mentioned:
                yield _declare(f"{outer}{SEPARATOR}{name}", inner, self.collected)

    def _lineage(self, owner: ast.ClassDef, depth: int) -> Iterator[ast.ClassDef]:
        yield owner
        for base in owner.bases if depth else ():
            found = self._class(plain([base]).partition("[")[0], owner)
            if found:
                yield from found[0]._lineage(found[1], depth - 1)

    def _class(self, written: str, heir: ast.ClassDef) -> "tuple[Module, ast.ClassDef] | None":
        name = written.rpartition(".")[2]
        for path in self._places(name):
            for node in definitions(parse(self.tree.source(path)).module.body):
                if isinstance(node, ast.ClassDef) and node.name == name and node is not heir:
                    return replace(self, path=path), node
        return None

    def _places(self, name: str) -> Iterator[str]:
        yield self.path
        if name not in ("object", "TestCase"):
            imported = sorted(Importer(self.path, self.tree).files())
            yield from (path for path in imported if f"class {name}".encode() in self.tree.source(path))


def _decorators(function: Function) -> str:
    return plain(each.func if isinstance(each, ast.Call) else each for each in function.decorator_list)


def _visible_name(node: Function | ast.ClassDef, later: list[ast.stmt]) -> str:
    """A definition that a later one replaces is in no report, so it is not given a name that is."""
    return f"{node.name} (shadowed)" if any(getattr(each, "name", "") == node.name for each in later) else node.name


def _assigned(owner: ast.ClassDef) -> set[str]:
    return {plain([target]) for node in owner.body if isinstance(node, ast.Assign) for target in node.targets}


def _asserts(function: Function) -> bool:
    return any(
        isinstance(node, ast.Assert) or (isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises")))
        for node in ast.walk(function)
    )


def _declare(name: str, function: Function, expected: bool, rows: int | None = None) -> Declared:
    body = plain(function.body[bool(docstring(function)) :])
    return Declared(name, body, plain(function.decorator_list), expected, rows)


def _rows(decorators: list[ast.expr], constants: Mapping[str, ast.expr]) -> int | None:
    tables = (table for decorator in decorators if (table := _table(decorator)))
    written = (constants.get(table.id, table) if isinstance(table, ast.Name) else table for table in tables)
    lists = (table.elts for table in written if isinstance(table, ast.List | ast.Tuple))
    sizes = [size for rows in lists if (size := sum(not isinstance(row, ast.Starred) for row in rows))]
    return math.prod(sizes) if sizes else None


def _table(decorator: ast.expr) -> ast.expr | None:
    match decorator:
        case ast.Call(func=ast.Attribute(attr="parametrize"), args=args, keywords=keywords):
            return next(iter([*args[1:], *(each.value for each in keywords if each.arg == "argvalues")]), None)
    return None
