"""Reads from source what decides that a test is skipped, or what a test reads, in any language that has a grammar.

A *skip* is a use of `skip`, `skipif` or the like. Its *condition* is its arguments and the branches around it,
with the definitions of the names in those. It *governs* the test, class or suite that it stands in or on, and through
a helper, marker or fixture those that use that. So a variable that another test of the file mentions does not count.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from tree_sitter import Node

from bondsmith.facts.results import SEPARATOR, TestResult
from bondsmith.runners.port import Runner
from bondsmith.runners.syntax import arguments, field, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of, join, parents

MAX_DEPTH = 3
MAX_FILES = 30
MAX_DEFINITIONS = 60
NO_ROWS = "got empty parameter set"  # pytest's reason for a table with no rows
_SKIP = re.compile(r"(?i)skip(_?(if|unless|test|now)|f)?|importorskip|runIf|xit|xdescribe")
_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "function_item")
_CALLS = ("call", "call_expression")
_BRANCHES = ("if_statement", "elif_clause", "ternary_expression", "conditional_expression", "if_expression")
_ASSIGNMENTS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec", "const_spec", "const_item")
_STRINGS = ("string_content", "string_fragment", "interpreted_string_literal_content")
_IS_UNSET = re.compile(r"""\bnot |!(?!=)|==+ *(""|''|undefined|null)|is None|is_(err|none|empty)\b|Err\(""")
_RETURNS_NOTHING = re.compile(r"\breturn( Ok\(\(\)\))? *([;,}\n]|$)")
_IS_TEST = re.compile(r"(?i)test")


class Reasons:
    """Reads one tree for one Gate."""

    def __init__(self, runner: Runner, tree: Tree) -> None:
        self.runner, self.tree = runner, tree
        self._file, self._files_for = cache(self._parsed), cache(self._files_near)

    def of_skip(self, test: TestResult) -> tuple[str, str]:
        """Returns the source of the conditions that skipped a test, and the part of its reason that was computed."""
        files = self._files_for(test.file)
        conditions, reason = list[str](), test.output if test.output.count("\n") < 5 else ""
        for file in files:
            for skip in file.calls_of("parametrize") if NO_ROWS in test.output else file.skips:
                written = _reason_of(skip)
                is_told = any(each in test.output for each in written)
                if written and test.output and not is_told and NO_ROWS not in test.output:
                    continue
                uses = list(_governing(skip, file, files[0], test.name.split(SEPARATOR), MAX_DEPTH))
                if uses or (is_told and file is not files[0]):
                    conditions += _with_definitions([*_condition(skip), *(each for each in uses if each)], files)
                    for each in written:
                        reason = reason.replace(each, " ")
        return "\n".join(conditions), reason

    def of_guard(self, test: TestResult, *, is_reported: bool) -> str:
        """Returns the source of the conditions under which a test returns at once, or else is declared at all."""
        files, title = self._files_for(test.file), test.name.rpartition(SEPARATOR)[2]
        guards: list[Node] = []
        for node in (node for file in files[:1] for node in file.nodes if title and _title(node) == title):
            if is_reported:
                guards += (each for each in walk(node) if _leaves_if_unset(each))
            else:
                guards += _condition(node)
        return "\n".join(_with_definitions(guards, files))

    def read_by(self, test: TestResult) -> str:
        """Returns the source of a test, with the definitions that it uses."""
        files, title = self._files_for(test.file), test.name.rpartition(SEPARATOR)[2]
        own = [node for node in files[0].nodes if title and _title(node) == title] if files else []
        return "\n".join(_with_definitions(own, files))

    def _files_near(self, file: str) -> list["_File"]:
        """A test's file, and then those whose names it can use."""
        if file not in self.tree or not file.endswith(self.runner.suffixes):
            return []
        shared = [path for folder in parents(file) if (path := join(folder, "conftest.py")) in self.tree]
        imported = (path for each in (file, *shared) for path in sorted(self.runner.imports(each, self.tree)))
        package = self.tree.under(folder_of(file), ("_test.go",)) if file.endswith(".go") else []
        paths = dict.fromkeys([file, *shared, *sorted(imported, key=self.runner.is_test, reverse=True), *package])
        return [self._file(path) for path in list(paths)[:MAX_FILES]]

    def _parsed(self, path: str) -> "_File":
        root = self.runner.syntax(path, self.tree)
        return _File([node for node in walk(root) if node.is_named] if root else [])


class _File:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.definitions: dict[str, list[Node]] = {}
        self.uses: dict[str, list[Node]] = {}
        for node in nodes:
            for name in _defined(node):
                self.definitions.setdefault(name, []).append(node)
            if node.type.endswith("identifier"):
                self.uses.setdefault(text(node), []).append(node)
        named = (node for name, found in self.uses.items() if _SKIP.fullmatch(name) for node in found)
        self.skips = [_with_call(node) for node in named if not _is_being_defined(node)]

    def calls_of(self, name: str) -> list[Node]:
        return list(map(_with_call, self.uses.get(name, ())))


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _defined(node: Node) -> list[str]:
    if node.type in _FUNCTIONS:
        return [field(node, "name")]
    if node.type in _ASSIGNMENTS:
        return re.findall(r"\w+", field(node, "left") or field(node, "name"))
    return []


def _is_being_defined(name: Node) -> bool:
    is_imported = any("import" in each.type for each in _ancestors(name))
    return is_imported or bool(name.parent and text(name) in _defined(name.parent) and parts(name.parent)[0] == name)


def _with_call(name: Node) -> Node:
    """Widens `skipif` to `pytest.mark.skipif(...)`, and an option's key to the option."""
    node = name
    while node.parent and node.parent.end_byte == node.end_byte and text(node.parent).endswith(f".{text(node)}"):
        node = node.parent
    is_called = node.parent and node.parent.type in (*_CALLS, "pair") and node.parent.start_byte == node.start_byte
    return node.parent if node.parent and is_called else node


def _title(node: Node) -> str:
    """The name of the function, class, test or suite that a node is."""
    if node.type == "decorated_definition":
        node = node.child_by_field_name("definition") or node
    if node.type in (*_FUNCTIONS, "class_definition"):
        return field(node, "name")
    given = arguments(node) if node.type == "call_expression" else []
    has_body = any("function" in each.type for each in given[1:])
    return text(given[0])[1:-1] if has_body and given[0].type in ("string", "template_string") else ""


def _leaves_if_unset(node: Node) -> bool:
    """Whether it is a statement such as `if not key: return`, which is how a Rust test skips."""
    if node.type not in ("if_statement", "if_expression", "let_declaration", "match_expression"):
        return False
    is_negative = node.type == "let_declaration" or _IS_UNSET.search(field(node, "condition") or text(node))
    return bool(is_negative and _RETURNS_NOTHING.search(text(node)) and not re.search(r"assert|expect\(", text(node)))


def _takes_a_condition(skip: Node) -> bool:
    return bool(re.search(r"(?i)if|unless", field(skip, "function").rpartition(".")[2]))


def _reason_of(skip: Node) -> list[str]:
    """The literal pieces of the reason that a skip gives."""
    given = [] if _title(skip) or "importorskip" in field(skip, "function") else arguments(skip)
    rest = given[_takes_a_condition(skip) :]
    chosen = (each for each in rest if "string" in each.type or field(each, "name") == "reason")
    pieces = (text(node) for each in chosen for node in walk(each) if node.type in _STRINGS)
    return [part for piece in pieces for part in re.split(r"%\w|\{\w*\}|['\"\\]", piece) if len(part.strip()) > 2]


def _condition(skip: Node) -> Iterator[Node]:
    if skip.type == "pair" or "importorskip" in field(skip, "function"):
        yield skip
    elif not _title(skip):
        has_reason = bool(_reason_of(skip)) and "parametrize" not in field(skip, "function")
        yield from arguments(skip)[: _takes_a_condition(skip) if has_reason else None]
    for node in _ancestors(skip):
        if node.type in _BRANCHES:
            test = parts(node)[1] if node.type == "conditional_expression" else node.child_by_field_name("condition")
            yield from filter(None, [test, node.child_by_field_name("initializer")])
        elif node.type == "for_statement":
            yield from filter(None, [node.child_by_field_name("right")])
        elif node.type in ("except_clause", "catch_clause") and node.parent:
            yield from filter(None, [node.parent.child_by_field_name("body")])


def _governing(node: Node, file: _File, own: _File, titles: Sequence[str], depth: int) -> Iterator[Node | None]:
    """Yields for each way in which a node bears on the test with these titles: the use that leads there, or None."""
    for around in (node, *_ancestors(node)):
        title = _title(around)
        if title and (title in titles or ("${" in title and any("*" in each for each in titles))):
            yield from [None] if file is own else []
            return
        if title and (around.type == "call_expression" or _IS_TEST.match(title)) and title != "TestMain":
            return  # it is another test's
        is_inner = any(each.type in _FUNCTIONS for each in _ancestors(around))
        names = [] if is_inner else [title] if title else _defined(around)
        uses = [(each, use) for each in {file, own} for name in names for use in each.uses.get(name, ())]
        if uses := [(each, use) for each, use in uses if not _is_being_defined(use) and around not in _ancestors(use)]:
            for each, use in uses if depth else ():
                for further in _governing(use, each, own, titles, depth - 1):
                    call = _with_call(use)
                    yield from (further, None if _title(call) else call)
            return
    yield from [None] if file is own else []


def _with_definitions(nodes: Sequence[Node], files: Sequence[_File]) -> Iterator[str]:
    """Yields the text of some nodes, and of what defines the names in them: nearby, or at the top of a file."""
    seen, waiting = set[Node](), [(node, MAX_DEPTH) for node in nodes]
    while waiting and len(seen) < MAX_DEFINITIONS:
        node, depth = waiting.pop(0)
        if node not in seen:
            seen.add(node)
            yield text(node)
            names = {text(each) for each in walk(node) if each.type.endswith("identifier")} if depth else set()
            around = set(_ancestors(node))
            for name in sorted(name for name in names if not _SKIP.fullmatch(name) or name.isupper()):
                found = ([each for each in file.definitions.get(name, ()) if _is_seen(each, around)] for file in files)
                waiting += ((each, depth - 1) for each in next(filter(None, found), []))


def _is_seen(definition: Node, around: set[Node]) -> bool:
    scope = next((each for each in _ancestors(definition) if "function" in each.type), None)
    return scope is None or scope in around
