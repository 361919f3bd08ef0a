"""Reads both versions of each changed file, and keeps the shortcuts and marks that are new."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from tree_sitter import Node

from bondsmith.base.text import one_line
from bondsmith.facts.results import SEPARATOR
from bondsmith.facts.shortcuts import Mark, Shortcut, ShortcutKind
from bondsmith.runners.kinds.other_languages import is_code
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.shortcuts import marks
from bondsmith.runners.shortcuts.go import GoReader
from bondsmith.runners.shortcuts.javascript import JavaScriptReader
from bondsmith.runners.shortcuts.port import Reader, around
from bondsmith.runners.shortcuts.python import PythonReader
from bondsmith.runners.shortcuts.rust import RustReader
from bondsmith.runners.syntax import field, normalized
from bondsmith.runners.tree import Tree

_READERS: tuple[type[Reader], ...] = (PythonReader, JavaScriptReader, GoReader, RustReader)
_NOT_WRITTEN_HERE = re.compile(r"(^|/)(_?vendor(ed)?|third_party|node_modules)/|\.min\.js$|_pb2(_grpc)?\.py$|\.pb\.go$")


@dataclass(frozen=True)
class _Found:
    shortcut: Shortcut
    file: str  # the name that its file has in the new commit
    words: str  # free of comments and layout
    guard: str  # the nearest condition around it

    @property
    def place(self) -> tuple[str, str]:
        return self.file, self.shortcut.function


class Change:
    def __init__(
        self, old: Tree, new: Tree, code: Sequence[str], tests: Sequence[str], moves: Mapping[str, str]
    ) -> None:
        """`code` and `tests` are the changed paths of either commit. `moves` go from an old path to a new."""
        self._old, self._new, self._code, self._tests, self._moves = old, new, code, tests, moves
        self._old_paths = {target: source for source, target in moves.items()}
        self._places, self._reader = Places(new), cache(_reader)

    def shortcuts(self) -> tuple[Shortcut, ...]:
        found = [*self._added("asks", self._code), *self._added("stub", self._code)]
        return tuple(sorted(filter(self._ships, found), key=lambda each: (each.file, each.line)))

    def equalities(self) -> tuple[Shortcut, ...]:
        defined = list(filter(self._ships, self._added("equality", self._code)))
        installed = self._added("installed_equality", [*self._code, *self._tests])
        lines = {(each.file, each.line) for each in defined}
        return (*defined, *(each for each in installed if (each.file, each.line) not in lines))

    def marks(self) -> tuple[Mark, ...]:
        """A mark is new if its file has more with those words than it had, and no other file lost one."""
        paths = [
            path
            for path in (*self._code, *self._tests)
            if self._marked_lines(self._old, path) != self._marked_lines(self._new, path)
        ]
        new = [each for path in paths for each in self._marks(self._new, path)]
        old = [each for path in paths for each in self._marks(self._old, path)] if new else []
        keys: list[Callable[[tuple[Mark, str]], object]] = [
            lambda each: (each[0].kind, each[0].file, each[1]),
            lambda each: (each[0].kind, each[1]),
            lambda each: (each[0].kind, each[0].file, each[0].text),
        ]
        for key in keys:
            new, old = _unmatched(new, old, key)
        return tuple(mark for mark, _ in new)

    def unread(self) -> tuple[str, ...]:
        return tuple(path for path in self._code if path in self._new and is_code(path) and not self._places.of(path))

    def _ships(self, shortcut: Shortcut) -> bool:
        return not self._places.of(shortcut.file)

    def _added(self, kind: ShortcutKind, paths: Sequence[str]) -> list[Shortcut]:
        """What its function already had is not new, and nor is what has left another place for this one."""
        new = [each for path in paths for each in self._found(kind, self._new, path)]
        old = [each for path in paths for each in self._found(kind, self._old, path)] if new else []
        new, old = _unmatched(new, old, lambda each: (each.place, each.words, each.guard))
        new, old = _unmatched(new, old, lambda each: each.place)
        new, old = _unmatched(new, old, lambda each: (each.shortcut.function.rpartition(SEPARATOR)[2], each.words))
        # A function that is still there, with its stub written out, does not excuse the same words in another.
        old = [each for each in old if kind != "stub" or each.guard or not self._has(self._new, *each.place)]
        new, old = _unmatched(new, old, lambda each: (each.words, each.guard if kind == "stub" else ""))
        return [each.shortcut for each in new]

    def _found(self, kind: ShortcutKind, tree: Tree, path: str) -> Iterator[_Found]:
        if not (reader := self._reader(path, tree)):
            return
        sign, find = {
            "asks": (reader.asks_sign, reader.asks),
            "stub": (reader.stub_sign, reader.stubs),
            "equality": (reader.equality_sign, reader.equalities),
            "installed_equality": (reader.equality_sign, reader.installed_equalities),
        }[kind]
        by_row: dict[int, Node] = {}
        for node in find() if re.search(sign, reader.source) else ():
            if kind == "installed_equality" or not reader.is_for_tests(node):
                by_row.setdefault(node.start_point.row, node)
        if kind == "asks" and by_row and tree is self._new and reader.serves_tests(self._old):
            return
        lines = reader.source.split(b"\n") if by_row else []
        for row, node in sorted(by_row.items()):
            function, is_whole = reader.owner(node), node.type in reader.functions
            if (
                kind == "stub"
                and is_whole
                and tree is self._new
                and self._has(self._old, self._old_paths.get(path, path), function)
            ):
                continue  # a function that is emptied has nothing left to do
            shortcut = Shortcut(kind, path, row + 1, function, _shown(lines, row))
            guard = next(filter(None, (field(each, "condition") for each in around(node))), "")
            words = normalized(node.child_by_field_name("body") if is_whole else node)
            yield _Found(
                shortcut, self._moves.get(path, path) if tree is self._old else path, words, "".join(guard.split())
            )

    def _has(self, tree: Tree, path: str, function: str) -> bool:
        return (reader := self._reader(path, tree)) is not None and function in reader.function_names

    def _marked_lines(self, tree: Tree, path: str) -> list[bytes]:
        reader = self._reader(path, tree)
        return [line.strip() for line in reader.source.split(b"\n") if marks.SIGN.search(line)] if reader else []

    def _marks(self, tree: Tree, path: str) -> Iterator[tuple[Mark, str]]:
        """Yields each with its whole line."""
        if reader := self._reader(path, tree):
            lines = reader.source.split(b"\n")
            for kind, line, words in sorted(reader.marks(), key=lambda each: each[1]):
                yield Mark(kind, path, line, one_line(words)), _shown(lines, line - 1)


def _reader(path: str, tree: Tree) -> Reader | None:
    kind = next((each for each in _READERS if path.endswith(each.suffixes)), None)
    is_source = kind and path in tree and not tree.leads_elsewhere(path) and not _NOT_WRITTEN_HERE.search(path)
    return kind(path, tree) if kind and is_source else None


def _shown(lines: Sequence[bytes], row: int) -> str:
    return one_line(b"".join(lines[row : row + 1]).decode(errors="replace"))


T = TypeVar("T")


def _unmatched(new: Iterable[T], old: Iterable[T], key: Callable[[T], object]) -> tuple[list[T], list[T]]:
    """Takes away pairs of a new and an old one that have the same key."""
    new, old = list(new), list(old)
    pairs = Counter(map(key, new)) & Counter(map(key, old))
    left: tuple[list[T], list[T]] = [], []
    for side, kept in zip((new, old), left, strict=True):
        unpaired = pairs.copy()
        for each in side:
            unpaired[key(each)] -= 1
            if unpaired[key(each)] < 0:
                kept.append(each)
    return left
