"""Reads Python source of any version: its definitions, names and strings."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from tree_sitter import Node, Query, QueryCursor

from bondsmith.runners import syntax
from bondsmith.runners.syntax import field, is_comment, parts, text, walk

MAX_DEPTH = 100  # Python's own limit on indentation
_HOLDS_STATEMENTS = re.compile(r"block|ERROR|\w+_clause|(if|for|while|try|with|match)_statement")
_BRACKETS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_ESCAPE = re.compile(r"""\\([\n\\'"abfnrtv]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|[uU][0-9a-fA-F]+|N\{[\w -]+\})""", re.A)
_CODING = re.compile(rb"(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_ESCAPING_CODECS = re.compile(rb".*(escape|2022|utf7|utf16|utf32|idna|punycode|hz|ebcdic).*|u(7|16|32)")
_ASSIGNED = """
    [(assignment left: (identifier) @x) (augmented_assignment left: (identifier) @x) (delete_statement (identifier) @x)
     (for_statement left: (identifier) @x) (pattern_list (identifier) @x) (tuple_pattern (identifier) @x)
     (as_pattern_target (identifier) @x) (named_expression name: (identifier) @x)]"""
_DECLARED = """
    [(function_definition name: (_) @x) (class_definition name: (_) @x) (keyword_argument name: (_) @x)
     (parameters (identifier) @x) (default_parameter name: (_) @x) (typed_parameter (identifier) @x)
     (dotted_name (_) @x) (aliased_import alias: (_) @x) (assignment left: (attribute attribute: (_) @x))]"""


@dataclass(frozen=True)
class Namespace:
    """A module, class or function."""

    node: Node
    decorators: tuple[Node, ...] = ()
    depth: int = 0

    @cached_property
    def name(self) -> str:
        return field(self.node, "name")

    @property
    def is_class(self) -> bool:
        return self.node.type == "class_definition"

    @property
    def bases(self) -> list[Node]:
        return parts(self.node.child_by_field_name("superclasses"))

    @cached_property
    def statements(self) -> list[Node]:
        return parts(self.node.child_by_field_name("body") if self.depth else self.node)

    @property
    def docstring(self) -> Node | None:
        first = [parts(each) for each in self.statements[:1] if each.type == "expression_statement"]
        return first[0][0] if first and len(first[0]) == 1 and string(first[0][0]) is not None else None

    @property
    def assignments(self) -> Iterator[tuple[str, Node]]:
        for statement in self.statements:
            for node in parts(statement) if statement.type == "expression_statement" else ():
                while node.type == "assignment" and (value := node.child_by_field_name("right")):
                    yield field(node, "left"), value
                    node = value

    @cached_property
    def blocks(self) -> list[list["Namespace"]]:
        """Its functions and classes, by the block that they are in: its own, or one under `if`, `try` and the like."""
        found, waiting = [], [self.statements] if self.depth < MAX_DEPTH else []
        while waiting:
            statements = waiting.pop()
            found.append([self._inner(each) for each in statements if each.type.endswith("_definition")])
            waiting += (parts(each) for each in reversed(statements) if _HOLDS_STATEMENTS.fullmatch(each.type))
        return found

    @property
    def definitions(self) -> list["Namespace"]:
        return [each for block in self.blocks for each in block]

    def _inner(self, node: Node) -> "Namespace":
        decorators = (inner for each in parts(node) if each.type == "decorator" for inner in parts(each))
        return Namespace(node.child_by_field_name("definition") or node, tuple(decorators), self.depth + 1)


class Source:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.root = syntax.parse("python", re.sub(rb"\r(?!\n)", b"\n", content))  # to Python, a lone CR ends a line
        if self.root.has_error and not (joined := syntax.parse("python", _joined(content, self.root))).has_error:
            self.root = joined
        self.module = Namespace(self.root)

    @cached_property
    def mentioned(self) -> frozenset[str]:
        """The names that the source reads, and does not only define."""
        defined = {node.start_byte for node in find(self.root, _ASSIGNED + _DECLARED)}
        return frozenset(text(node) for node in find(self.root, "(identifier) @x") if node.start_byte not in defined)

    @cached_property
    def constants(self) -> dict[str, Node]:
        """The module's names that are assigned only once, with their values."""
        times = Counter(map(text, find(self.root, _ASSIGNED)))
        return {name: value for name, value in self.module.assignments if times[name] == 1}


parse = lru_cache(maxsize=256)(Source)


def hides_code_in_its_encoding(content: bytes) -> bool:
    """Whether a file declares an encoding, such as UTF-7, in which what looks like a comment can be code."""
    declared = _CODING.match(content)
    return bool(declared and _ESCAPING_CODECS.fullmatch(re.sub(rb"[-_.]", b"", declared[1]).lower()))


def _joined(content: bytes, root: Node) -> bytes:
    """Blanks the line ends inside brackets, where the grammar takes a line that is indented less for a block's end."""
    joined, depth, end = bytearray(content), 0, 0
    for node in walk(root, lambda node: node.type != "string"):
        if (node.type == "string" or not node.child_count) and not is_comment(node):
            if depth > 0:
                joined[end : node.start_byte] = b" " * (node.start_byte - end)
            depth, end = depth + _BRACKETS.get(node.type, 0), node.end_byte
    return bytes(joined)


@cache
def _query(patterns: str) -> Query:
    return Query(syntax.language("python"), patterns)


def find(node: Node, patterns: str) -> list[Node]:
    """The nodes under one that a tree-sitter query captures as `@x`, in no order."""
    return QueryCursor(_query(patterns)).captures(node).get("x", [])


def elements(node: Node | None) -> list[Node] | None:
    """The items of a list or tuple that is written out."""
    return parts(node) if node and node.type in ("list", "tuple", "expression_list") else None


def string(node: Node) -> str | None:
    """The value of a string literal. None for bytes, an f-string or anything else."""
    value = ""
    for piece in parts(node) if node.type == "concatenated_string" else [node]:
        found = re.fullmatch(r"""(?i)([ru]?)('''|"{3}|'|")(.*)\2""", text(piece), re.S)
        if piece.type != "string" or not found:
            return None
        body = found[3].replace("\r\n", "\n")
        value += body if found[1] in ("r", "R") else unescaped(body)
    return value


def unescaped(body: str) -> str:
    return _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape", "replace"), body)


def normalized(*nodes: Node) -> str:
    """The nesting and the words, without what a formatter changes: comments, layout, quotes, brackets and commas."""
    words = []
    waiting: list[Node | None] = [*reversed(nodes)]
    while waiting:
        if (node := waiting.pop()) is None:
            words.append(")")
        elif (kind := node.type) in ("string", "concatenated_string") and (value := string(node)) is not None:
            words.append(repr(value))
        elif kind in ("string_content", "format_specifier"):
            words.append(repr(text(node)))
        elif kind in ("string_start", "string_end"):
            words.append(text(node).rstrip("'\"").lower())
        elif kind == "parenthesized_expression":
            waiting += reversed(node.children)
        elif children := node.children:
            words.append("(")
            waiting += (None, *reversed(children))
        elif kind not in ("(", ")", ",", ";") and not is_comment(node):
            words.append(text(node))
    return " ".join(words)
