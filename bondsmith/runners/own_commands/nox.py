"""Reads the test session of a noxfile.py, as far as its calls are written out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tree_sitter import Node

from bondsmith.runners.own_commands.invocations import Invocation, Job, followed
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.syntax import arguments, field, parse, parts, text, walk
from bondsmith.runners.tree import Tree, join

_SESSION = re.compile(r"(run_)?(unit_?)?tests?|unit|pytest")
_BRANCHES = ("if_statement", "for_statement", "while_statement", "except_clause")


def jobs(folder: str, tree: Tree) -> Iterator[Job]:
    if source := tree.source(join(folder, "noxfile.py")):
        root = parse("python", source)
        constants = _assigned([node for statement in parts(root) for node in parts(statement)])
        for node in walk(root, lambda node: node.type != "function_definition"):
            if node.type == "function_definition" and _SESSION.fullmatch(field(node, "name")):
                yield list(_in_session(node, Invocation(folder=folder), constants, tree))


def _in_session(session: Node, place: Invocation, constants: Mapping[str, Node], tree: Tree) -> Iterator[Invocation]:
    plain = list(walk(session, lambda node: node.type not in _BRANCHES))
    names = {**constants, **_assigned(plain)}
    for node in plain:
        if node.type == "assignment" and (key := re.fullmatch(r"\w+\.env\[.(\w+).\]", field(node, "left"))):
            place = place.with_env({key[1]: "".join(_words(node.child_by_field_name("right"), names))})
        elif node.type == "call":
            given = (each for each in arguments(node) if each.type != "keyword_argument")
            words = tuple(word for each in given for word in _words(each, names))
            method = field(node, "function").rpartition(".")[2]
            if method in ("chdir", "cd") and words:
                place = place.moved(words[0])
            elif method == "run":
                yield from followed(replace(place, words=words).with_env(_variables(node, names)), tree)


def _assigned(nodes: list[Node]) -> dict[str, Node]:
    values = ((field(node, "left"), node.child_by_field_name("right")) for node in nodes if node.type == "assignment")
    return {name: value for name, value in values if value}


def _variables(call: Node, names: Mapping[str, Node]) -> dict[str, str]:
    given = (each.child_by_field_name("value") for each in arguments(call) if field(each, "name") == "env")
    pairs = (pair for each in given for pair in parts(names.get(text(each), each)) if pair.type == "pair")
    return {field(pair, "key")[1:-1]: "".join(_words(pair.child_by_field_name("value"), names)) for pair in pairs}


def _words(node: Node | None, names: Mapping[str, Node]) -> list[str]:
    """What an expression comes to when the user gives nox no arguments."""
    if not node or (text(node).endswith(".posargs") and node.type == "attribute"):
        return []
    match node.type:
        case "string":
            return ["".join(_piece(each) for each in parts(node)[1:-1])]
        case "list" | "tuple" | "list_splat" | "parenthesized_expression":
            return [word for each in parts(node) for word in _words(each, names)]
        case "boolean_operator" if field(node, "operator") == "or":
            return _words(parts(node)[0], names) or _words(parts(node)[-1], names)
        case "conditional_expression" if text(parts(node)[1]).endswith(".posargs"):
            return _words(parts(node)[-1], names)
        case "identifier" if text(node) in names:
            return _words(names[text(node)], {name: value for name, value in names.items() if name != text(node)})
    return [UNKNOWN]


def _piece(node: Node) -> str:
    return text(node) if node.type == "string_content" and "\\" not in text(node) else UNKNOWN
