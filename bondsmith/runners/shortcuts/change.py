"""Reads both versions of each changed file, and keeps the shortcuts and marks that are new."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import TypeVar

from tree_sitter import Node

from bondsmith.base.text import one_line
from bondsmith.facts.results import SEPARATOR
from bondsmith.facts.shortcuts import Mark, Shortcut, ShortcutKind
from bondsmith.runners.kinds.other_languages import is_code
from bondsmith.runners.kinds.program import Program
from bondsmith.runners.kinds.uses import Uses
from bondsmith.runners.shortcuts import marks
from bondsmith.runners.shortcuts.go import GoReader
from bondsmith.runners.shortcuts.javascript import JavaScriptReader
from bondsmith.runners.shortcuts.port import Reader, around
from bondsmith.runners.shortcuts.python import PythonReader
from bondsmith.runners.shortcuts.rust import RustReader
from bondsmith.runners.syntax import normalized
from bondsmith.runners.tree import Tree

T = TypeVar("T")
_READERS: tuple[type[Reader], ...] = (PythonReader, JavaScriptReader, GoReader, RustReader)
_NOT_WRITTEN_HERE = re.compile(r"(^|/)(_?vendor(ed)?|third_party|node_modules|dist)/|\.min\.js$|_pb2\w*\.py$|\.pb\.go$")
_EXPECTS_NOT_IMPLEMENTED = re.compile(
    rb"(?i)(raises|tothrow|throws|rejects|\.throw|error_?is|errors\.is|panics).*(not.?|un)implemented"
)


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
        self, old: Tree, new: Tree, changed: Sequence[str], moves: Mapping[str, str], is_test: Callable[[str], bool]
    ) -> None:
        """`changed` has the paths of either commit. `moves` go from an old path to a new."""
        self._old, self._new, self._moves, self._uses = old, new, moves, Uses(Program(new), is_test)
        self._code, self._tests = [path for path in changed if not is_test(path)], list(filter(is_test, changed))
        self._old_paths = {target: source for source, target in moves.items()}
        self._reader, self._differing = cache(self._new_reader), cache(self._lines_that_differ)
        self._ships = cache(lambda path: self._uses.ships(path) or bool(self._uses.user(path)))

    def shortcuts(self) -> tuple[Shortcut, ...]:
        found = [*self._added("asks", self._code), *self._added("stub", self._code)]
        shipped = (each for each in found if self._ships(each.file))
        return tuple(sorted(shipped, key=lambda each: (each.file, each.line)))

    def equalities(self) -> tuple[Shortcut, ...]:
        defined = [each for each in self._added("equality", self._code) if self._ships(each.file)]
        installed = self._added("installed_equality", [*self._code, *self._tests])
        lines = {(each.file, each.line) for each in defined}
        return (*defined, *(each for each in installed if (each.file, each.line) not in lines))

    def marks(self) -> tuple[Mark, ...]:
        """A mark is new if its file has more with those words than it had, and no other file lost one."""
        paths = [path for path in (*self._code, *self._tests) if marks.SIGN.search(self._differing(path))]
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
        return tuple(path for path in self._code if path in self._new and is_code(path) and self._uses.ships(path))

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
        file = self._moves.get(path, path) if tree is self._old else path
        for row, node in sorted({each.start_point.row: each for each in self._nodes(kind, reader)[::-1]}.items()):
            shortcut = Shortcut(kind, path, row + 1, reader.owner(node), reader.line(row + 1))
            guard = next(filter(None, (each.child_by_field_name("condition") for each in around(node))), None)
            words = normalized(node.child_by_field_name("body") or node)
            yield _Found(shortcut, file, words, normalized(guard))

    def _nodes(self, kind: ShortcutKind, reader: Reader) -> list[Node]:
        is_new = reader.tree is self._new
        found: list[Node] = []
        if kind == "asks" and re.search(reader.asks_sign, self._differing(reader.path)):
            found = list(reader.asks())
            if found and is_new and reader.serves_tests(self._old):
                return []
        elif kind == "stub" and re.search(reader.stub_sign, self._differing(reader.path)):
            found = [each for each in reader.stubs() if not (is_new and self._was_emptied(reader, each))]
        elif kind == "equality" and re.search(reader.equality_sign, reader.source):
            found = list(reader.equalities())
        elif kind == "installed_equality" and re.search(reader.equality_sign, reader.source):
            return list(reader.installed_equalities())
        return [each for each in found if not reader.is_for_tests(each)]

    def _was_emptied(self, reader: Reader, node: Node) -> bool:
        """An old function that is now empty has nothing left to do."""
        old_path = self._old_paths.get(reader.path, reader.path)
        return node.type in reader.functions and self._has(self._old, old_path, reader.owner(node))

    def _has(self, tree: Tree, path: str, function: str) -> bool:
        return (reader := self._reader(path, tree)) is not None and function in reader.function_names

    def _marks(self, tree: Tree, path: str) -> Iterator[tuple[Mark, str]]:
        """Yields each with its whole line."""
        if reader := self._reader(path, tree):
            for kind, line, words in sorted(reader.marks(), key=lambda each: each[1]):
                yield Mark(kind, path, line, one_line(words)), reader.line(line)

    def _lines_that_differ(self, path: str) -> bytes:
        """Those that a file of source gains or loses, or that follow another line than they did, in no order."""
        if not _language_of(path):
            return b""
        old, new = (
            Counter(pairwise([b"", *map(bytes.strip, tree.source(path).split(b"\n"))]))
            for tree in (self._old, self._new)
        )
        return b"\n".join(line for _, line in (old - new) + (new - old))

    @cached_property
    def _expects_not_implemented(self) -> bool:
        """Whether a line that the change adds to its tests does. A fake that throws such an error expects nothing."""
        lines = ((path, line) for path in self._tests for line in self._differing(path).split(b"\n"))
        return any(_EXPECTS_NOT_IMPLEMENTED.search(line) and line in self._new.source(path) for path, line in lines)

    def _new_reader(self, path: str, tree: Tree) -> Reader | None:
        language = _language_of(path)
        if not language or path not in tree or tree.leads_elsewhere(path):
            return None
        return language(path, tree, is_expected=self._expects_not_implemented)


def _language_of(path: str) -> type[Reader] | None:
    return (
        None
        if _NOT_WRITTEN_HERE.search(path)
        else next((each for each in _READERS if path.endswith(each.suffixes)), None)
    )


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
