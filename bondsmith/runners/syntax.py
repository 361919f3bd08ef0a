"""Syntax trees from tree-sitter, whose grammars are loaded when a file first needs one."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_CLOSERS = frozenset(")]}")


@cache
def _language(grammar: str) -> Language:
    from tree_sitter import Language

    package, _, dialect = grammar.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return Language(getattr(module, f"language_{dialect}" if dialect else "language")())


@lru_cache(maxsize=64)
def parse(grammar: str, source: bytes) -> Node:
    """Source with mistakes gives a tree too, with what could be made out."""
    from tree_sitter import Parser

    return Parser(_language(grammar)).parse(source).root_node


def walk(node: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """In the order of the source, and without recursion, so depth does no harm."""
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
    return node.type.endswith("comment")


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)] if node else []


def plain(*nodes: Node | None) -> str:
    """Without comments, and without what a formatter changes: layout, quotes, semicolons and last commas."""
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
