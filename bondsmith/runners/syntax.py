"""Parses source with tree-sitter, and edits it by byte ranges. A grammar is loaded when a file first needs it."""

import importlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

Edit = tuple[int, int, str]  # from, to, and what takes their place
_CLOSERS = frozenset(")]}")


@cache
def language(grammar: str) -> Language:
    package, _, dialect = grammar.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return Language(getattr(module, f"language_{dialect}" if dialect else "language")())


@lru_cache(maxsize=64)
def parse(grammar: str, source: bytes) -> Node:
    """Returns the root, also for source with errors. Each call makes a parser, since threads cannot share one."""
    return Parser(language(grammar)).parse(source).root_node


def errors(root: Node) -> list[tuple[int, int]]:
    """The byte ranges that did not parse. That of a missing token is empty."""
    nodes = walk(root, lambda node: node.has_error and not node.is_error)
    return [node.byte_range for node in nodes if node.is_error or node.is_missing]


def walk(node: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """Yields nodes in the order of the source, without recursion, so that depth does no harm."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if enter(node):
            waiting += reversed(node.children)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def is_comment(node: Node) -> bool:
    return node.type.endswith(("comment", "line_continuation"))


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)] if node else []


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def normalized(*nodes: Node | None) -> str:
    """The text without comments, and without what a formatter changes: layout, quotes, semicolons and last commas."""
    words: list[str] = []
    for leaf in (each for node in nodes if node for each in walk(node, _has_words) if not _has_words(each)):
        word = f'"{text(leaf)[1:-1]}"' if leaf.type == "string" else text(leaf)
        if word in _CLOSERS and words[-1:] == [","]:
            words.pop()
        if not is_comment(leaf) and word.strip() not in ("", ";"):
            words.append(word)
    return " ".join(words)


def _has_words(node: Node) -> bool:
    return bool(node.child_count) and "string" not in node.type and not is_comment(node)


def quoted_words(source: str) -> set[str]:
    """The strings that could name a file or module, found without parsing."""
    return set(re.findall(r"""(?<=["'`])[^\s"'`]+(?=["'`])""", source))


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    """Applies edits. One that lies inside an earlier one is left out."""
    pieces, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= done:
            pieces += [source[done:start], new.encode(errors="replace")]
            done = end
    return b"".join([*pieces, source[done:]])


def appended(source: bytes, new: str) -> bytes:
    return source + b"\n\n" + new.encode(errors="replace")
