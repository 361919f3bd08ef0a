"""What a file's source says of the tests that it will report.

Loading a file often costs more than running its tests, so its source lists them where it can.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from tree_sitter import Node

from bondsmith.facts.results import Outcome
from bondsmith.runners.languages.javascript.calls import Kind, calls, declarations
from bondsmith.runners.languages.javascript.source import FUNCTIONS, parse, pieces
from bondsmith.runners.languages.javascript.users import named_files
from bondsmith.runners.syntax import arguments, field, parts, walk
from bondsmith.runners.tree import Tree

Listed = tuple[tuple[str, ...], Outcome]  # a test's titles, and whether it is marked to be skipped

_HOOK = re.compile(r"(\w+\.)?((before|after)(All|Each)?|setup|teardown|suite(Setup|Teardown))")
_SETS_UP = re.compile(r"(before|after)(All|Each)?|(jest|vi)\.\w+|expect\.extend")
_PLAIN_CALLEE = re.compile(r"(describe|suite|it|test)(\.(concurrent|sequential))?(?P<skip>\.(skip|todo))?")
_DECLARES_NO_TEST = ("declaration", "import_statement", "export_statement", "empty_statement", "string")
_MAY_DECLARE = re.compile(rb"\b(it|test|describe|suite|specify)\b")


class _Computed(Exception):
    """A statement may declare tests that the source does not show."""


@lru_cache(maxsize=4096)
def written_out(path: str, source: bytes) -> tuple[Listed, ...] | None:
    """A file's tests, if each is a statement of its own with a literal title, and nothing else could declare one."""
    root = parse(path, source)
    try:
        return None if root.has_error else tuple(_in_block(root, (), "passed", declarations(root)))
    except (_Computed, RecursionError):
        return None


def _in_block(
    block: Node, titles: tuple[str, ...], outcome: Outcome, declared: Callable[[Node], Kind | None]
) -> Iterator[Listed]:
    for statement in parts(block):
        call = parts(statement)[0] if statement.type == "expression_statement" else statement
        if call.type.endswith(_DECLARES_NO_TEST) or _SETS_UP.fullmatch(field(call, "function")):
            if any(map(declared, walk(call))):
                raise _Computed
            continue
        kind, callee = declared(call), _PLAIN_CALLEE.fullmatch(field(call, "function"))
        if not (kind and callee) or None in (title := pieces(arguments(call)[0])):
            raise _Computed
        inner: Listed = (*titles, "".join(filter(None, title))), "skipped" if callee["skip"] else outcome
        if kind == "test":
            yield inner
        elif (body := arguments(call)[-1].child_by_field_name("body")) and body.type == "statement_block":
            yield from _in_block(body, *inner, declared)
        else:
            raise _Computed


def declares_as_it_runs(path: str, source: bytes) -> bool:
    """Whether a test or a hook may declare tests, which loading the file does not show."""
    root = parse(path, source)
    declared = declarations(root)
    every = [node for node in walk(root) if node.type == "call_expression"]
    running = (node for node in every if declared(node) == "test" or _HOOK.fullmatch(field(node, "function")))
    inside = (each for node in running for argument in arguments(node) for each in walk(argument))
    return any(map(_adds_a_test, every)) or any(map(declared, inside)) or any(_in_helpers(path, source))


def _in_helpers(path: str, source: bytes) -> Iterator[bool]:
    """A named function that declares tests may be called from anywhere in its file, a running test too."""
    return (call.in_helper for call in calls(path, source))


def _adds_a_test(call: Node) -> bool:
    """Whether it is like `t.test(title, body)`, and not the `test` of a regular expression."""
    callee, given = field(call, "function"), arguments(call)
    is_subtest = callee.endswith(".test") and (len(given) > 1 or any(each.type in FUNCTIONS for each in given))
    return is_subtest or callee.endswith((".addTest", ".addSuite"))


def has_root_hooks(path: str, source: bytes) -> bool:
    outside = walk(parse(path, source), lambda node: node.type not in FUNCTIONS)
    return any(node.type == "call_expression" and _HOOK.fullmatch(field(node, "function")) for node in outside)


def shares_tests(test_side: Iterable[str], tree: Tree) -> bool:
    """Whether one of these files loads a file that declares tests."""
    files = set(test_side)
    for path in {each for user in files for each in named_files(user, tree) if each != user}:
        source = tree.source(path)
        if _MAY_DECLARE.search(source) and (path in files or b"node:test" in source):
            every = (node for node in walk(parse(path, source)) if node.type == "call_expression")
            if any(calls(path, source)) or any(map(_adds_a_test, every)):
                return True
    return False
