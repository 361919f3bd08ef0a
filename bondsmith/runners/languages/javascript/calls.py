"""Finds the `describe` and `test` calls of a file, and the reported titles that each can stand for."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from typing import Literal

from tree_sitter import Node

from bondsmith.runners.languages.javascript.source import FUNCTIONS, parse, pieces
from bondsmith.runners.syntax import arguments, field, normalized, parts, text, walk

Kind = Literal["suite", "test"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("describe", "suite", "context", "xdescribe", "fdescribe"), "suite"),
    **dict.fromkeys(("it", "test", "xit", "xtest", "fit", "specify"), "test"),
}
_TAKE_ARGUMENTS = ("each", "for", "skipIf", "runIf")
_MODIFIERS = {"skip", "only", "todo", "concurrent", "sequential", "shuffle", "failing", "fails", *_TAKE_ARGUMENTS}
_WRAPPERS = ("call_expression", "parenthesized_expression", "ternary_expression", "member_expression")
_PLACEHOLDER = re.compile(r"(%[sdifjoOpc#$]|\$\{[^}]*\}|\$[\w#]+(?:\.\w+)*)")


@dataclass(frozen=True)
class Title:
    name: str
    pieces: tuple[str | None, ...]  # None stands for any text


_ANY_SUITES = Title("", (None,))


@dataclass(frozen=True)
class Pattern:
    """Literal chunks, with any text between them."""

    chunks: tuple[str, ...]

    @classmethod
    def of(cls, titles: Iterable[Title], joiner: str) -> "Pattern":
        chunks = [""]
        for title in titles:
            for piece in (*title.pieces, "" if title is _ANY_SUITES else joiner):
                if piece is None:
                    chunks.append("")
                else:
                    chunks[-1] += piece
        return cls((*chunks[:-1], chunks[-1].removesuffix(joiner)))

    @property
    def weight(self) -> int:
        return sum(map(len, self.chunks))

    def matches(self, text: str) -> bool:
        return bool(self._regex.match(text))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        return re.compile(translate("*".join(map(glob.escape, self.chunks))))


@dataclass(frozen=True)
class Call:
    """One test."""

    node: Node
    titles: tuple[Title, ...]  # from the outermost suite
    callee: str  # the function that declares it, without modifiers
    modifiers: frozenset[str]  # its own, and those of its suites
    in_helper: bool  # in a named function, which any suite may call

    @property
    def body(self) -> str:
        last = next((each for each in reversed(arguments(self.node)) if each.type in FUNCTIONS), None)
        return normalized(last.child_by_field_name("body")) if last else normalized(*arguments(self.node)[1:])

    @property
    def head(self) -> str:
        options = (each for each in arguments(self.node)[1:] if each.type == "object")
        return normalized(self.node.child_by_field_name("function"), *options).removeprefix(self.callee).strip()

    @property
    def rows(self) -> int:
        """The length of its own `each` table, where that is written out."""
        maker = self.node.child_by_field_name("function")
        is_table = maker and maker.type == "call_expression" and field(maker, "function").endswith((".each", ".for"))
        tables = [each for each in arguments(maker) if each.type == "array"] if maker and is_table else []
        return sum(row.type != "spread_element" for table in tables[:1] for row in parts(table))


def calls(path: str, source: bytes) -> Iterator[Call]:
    root = parse(path, source)
    kinds = _kinds(root)
    waiting: list[tuple[Node, tuple[Title, ...], frozenset[str], bool]] = [(root, (), frozenset(), False)]
    while waiting:
        node, titles, modifiers, in_helper = waiting.pop()
        inner = parts(node)
        if node.type == "call_expression" and (found := _declares(node, kinds)):
            kind, callee, own = found
            titles, modifiers, inner = (*titles, _title(arguments(node)[0], own)), modifiers | own, arguments(node)
            if kind == "test":
                yield Call(node, titles, callee, modifiers, in_helper)
                continue
        elif node.type in FUNCTIONS and not _runs_in_place(node, kinds):
            titles, in_helper = (*titles, _ANY_SUITES), in_helper or not _caller(node)
        waiting += ((child, titles, modifiers, in_helper) for child in reversed(inner))


def declarations(root: Node) -> Callable[[Node], Kind | None]:
    """Returns a function that says what a node of this file declares."""
    kinds = _kinds(root)
    return lambda node: found[0] if node.type == "call_expression" and (found := _declares(node, kinds)) else None


def _caller(function: Node) -> Node | None:
    """The call that it is an argument of."""
    return function.parent.parent if function.parent and function.parent.type == "arguments" else None


def _runs_in_place(function: Node, kinds: dict[str, Kind]) -> bool:
    """Whether a function runs where it is written. Any other may run inside suites that are not around it."""
    call = _caller(function)
    return bool(call and (_declares(call, kinds) or field(call, "function").endswith((".forEach", ".map"))))


def _declares(call: Node, kinds: dict[str, Kind]) -> tuple[Kind, str, frozenset[str]] | None:
    first, *rest = _chain(call.child_by_field_name("function"))
    if first not in kinds or not arguments(call):
        return None
    kind, callee = kinds[first], first
    if rest and rest[0] in _KINDS:  # test.describe, as node has it
        kind, callee, rest = _KINDS[rest[0]], f"{first}.{rest[0]}", rest[1:]
    is_half = rest and rest[-1] in _TAKE_ARGUMENTS and field(call, "function").endswith(rest[-1])
    return (kind, callee, frozenset(rest)) if _MODIFIERS.issuperset(rest) and not is_half else None


def _chain(node: Node | None) -> list[str]:
    """`test.skip.each([...])` is test, skip, each; `(ready ? it : it.skip)` is it."""
    names: list[str] = []
    while node and node.type in _WRAPPERS:
        if node.type == "member_expression":
            names.append(field(node, "property"))
        node = node.child_by_field_name("consequence") or next(iter(parts(node)), None)
    return [text(node) if node and node.type == "identifier" else "", *reversed(names)]


def _kinds(root: Node) -> dict[str, Kind]:
    """The usual names, with those that the file gives them, and without those that it uses for something else."""
    kinds = dict(_KINDS)
    for node in walk(root, lambda node: node.type not in FUNCTIONS and node.type != "arguments"):
        if node.type in ("import_specifier", "pair_pattern"):
            original, alias = text(parts(node)[0]) if parts(node) else "", field(node, "alias") or field(node, "value")
            kinds |= {alias: _KINDS[original]} if alias and original in _KINDS else {}
        elif node.type == "import_statement" and "node:test" in field(node, "source"):
            names = (
                each for each in walk(node, lambda each: each.type != "named_imports") if each.type == "identifier"
            )
            kinds |= dict.fromkeys(map(text, names), "test")
        elif node.type in ("variable_declarator", "function_declaration"):
            _rebind(kinds, field(node, "name"), node.child_by_field_name("value") or node)
    return kinds


def _rebind(kinds: dict[str, Kind], name: str, value: Node) -> None:
    first, *rest = _chain(value)
    if value.type in FUNCTIONS:
        kinds.pop(name, None)
    elif first == "require" and "node:test" in text(value):
        kinds[name] = _KINDS.get(rest[-1], "test") if rest else "test"
    elif first in kinds and _MODIFIERS.issuperset(set(rest) - {"extend"}):
        kinds[name] = kinds[first]


def _title(node: Node, modifiers: frozenset[str]) -> Title:
    found = pieces(node)
    name = "".join("*" if piece is None else piece for piece in found)
    if modifiers & {"each", "for"}:
        split = (enumerate(_PLACEHOLDER.split(piece.replace("%%", "\0"))) if piece else [(1, "")] for piece in found)
        found = [None if index % 2 else part.replace("\0", "%") for each in split for index, part in each]
    return Title(name, tuple(found))
