"""What a source file does, apart from how it is written, and the walk that reads it from a syntax tree."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

from tree_sitter import Node

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.syntax import is_comment, text, walk
from bondsmith.runners.tree import Tree

TOP_LEVEL = "top-level code"
SideEffect = Literal["no", "unlikely", "likely"]  # whether an import whose name goes unused is there for its effect


@dataclass(frozen=True)
class Name:
    """A name in code, with the members that follow it, as in `os.path.join`."""

    parts: tuple[str, ...]


@dataclass(frozen=True)
class Import:
    """A module as the source names it, or something in that module."""

    module: str
    parts: tuple[str, ...] = ()
    side_effect: SideEffect = field(default="no", compare=False)
    after: int = field(default=0, compare=False)  # how many statements with an effect come before it


@dataclass(frozen=True)
class Text:
    """The value of a string."""

    value: str


@dataclass(frozen=True)
class Place:
    """The file or folder that code is tied to, as by `global` or `__file__`. The code moves only with the whole."""

    path: str


Word = str | Name | Import | Text | Place


@dataclass
class Definition:
    """All that a file says under one top-level name. Statements that have none are under `TOP_LEVEL`."""

    members: dict[str, list[Word]] = field(default_factory=dict)  # by full name: itself, and each of its methods
    is_type: bool = False  # it counts only where code uses it

    @property
    def words(self) -> Iterator[Word]:
        return (word for words in self.members.values() for word in words)


@dataclass
class Outline:
    definitions: dict[str, Definition] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)  # the definitions that do something as the file loads
    imports: dict[str, Import] = field(default_factory=dict)  # by the name that each binds
    exports: dict[str, Name | Import] = field(default_factory=dict)
    wildcards: list[Import] = field(default_factory=list)  # the modules of which it takes every name
    types: set[str] = field(default_factory=set)  # the names that its types declare or use
    package: str = ""  # what importers call it, where the source says so
    module_system: str = ""  # where the language has two
    aside: dict[Harmless, list[str]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def used(self) -> set[str]:
        """The names that its code uses."""
        names, waiting = set[str](), [each for each in self.definitions.values() if not each.is_type]
        while waiting:
            found = {word.parts[0] for word in waiting.pop().words if isinstance(word, Name)} - names
            names |= found
            waiting += (each for name in found if (each := self.definitions.get(name)) and each.is_type)
        return names

    @property
    def names(self) -> set[str]:
        """All that another file may import from it."""
        return {*self.code, *self.imports, *self.exports}

    @cached_property
    def code(self) -> dict[str, Definition]:
        return {name: each for name, each in self.definitions.items() if not each.is_type or name in self.used}


class Unreadable(Exception):
    """The source does not parse, or not as its own language would parse it."""


class Reader(ABC):
    """Reads one file into an Outline. A subclass reads the nodes of a type with its method `on_TYPE`.

    Any other node gives its type and then its children, so the words keep the nesting and need no punctuation.
    """

    suffixes: ClassVar[tuple[str, ...]]
    punctuation: ClassVar[frozenset[str]] = frozenset("(),;")
    binds_definitions: ClassVar[bool] = True  # False where all the files of a folder share their names
    must_export: ClassVar[bool] = False  # True where an import finds only what its module exports

    def __init__(self, path: str, tree: Tree) -> None:
        self.path, self.tree, self.source = path, tree, tree.source(path)
        self.outline, self.effects = Outline(), 0
        self._definition = Definition()
        self._words: list[Word] = []

    def read_file(self) -> Outline:
        root = self.parse()
        if root.has_error or self.source != self.tree.read(self.path) or self.tree.is_link(self.path):
            raise Unreadable
        try:
            self.read_root(root)
        except RecursionError:
            raise Unreadable from None
        return self.outline

    @abstractmethod
    def parse(self) -> Node: ...

    @abstractmethod
    def read_root(self, root: Node) -> None: ...

    @staticmethod
    @abstractmethod
    def locate(module: str, importer: str, tree: Tree) -> str | None:
        """Returns the path of a module, or None if it is not the repo's."""

    @staticmethod
    def submodule(path: str, name: str, tree: Tree) -> str | None:
        return None

    @staticmethod
    def foreign(module: str, names: tuple[str, ...]) -> tuple[str, ...]:
        """Returns the one spelling of something outside the repo."""
        return module, *names

    @staticmethod
    def is_public(name: str, outline: Outline) -> bool:
        return name in outline.exports

    def is_directive(self, comment: str) -> bool:
        return False

    def read(self, *nodes: Node | None) -> None:
        for node in nodes:
            if node is None:
                continue
            if is_comment(node):
                self._comment(node)
            elif node.is_named and (method := getattr(self, f"on_{node.type}", None)):
                method(node)
            else:
                self.plain(node)

    def plain(self, node: Node) -> None:
        if node.child_count:
            self.group(node.type, node.children)
        elif node.type not in self.punctuation:
            self.say(text(node))

    def group(self, label: str, nodes: Iterable[Node | None]) -> None:
        self.say(f"<{label}")
        self.read(*nodes)
        self.say(">")

    def say(self, *words: Word) -> None:
        self._words += words

    def select(self, owner: Node, member: str) -> None:
        """Reads `owner.member`, which is one Name if the owner is."""
        start = len(self._words)
        self.read(owner)
        match self._words[start:]:
            case [Name(names)]:
                self._words[start] = Name((*names, member))
            case _:
                self.say(f".{member}")

    def unwrap(self, node: Node) -> None:
        """Reads what is in brackets as if they were not there."""
        self.read(*node.named_children)

    def set_aside(self, what: Harmless, node: Node) -> None:
        """Notes what a part says that is no code, which serves only to tell the user what has changed."""
        for each in walk(node, lambda node: not is_comment(node)):
            if is_comment(each):
                self.outline.aside[Harmless.COMMENTS] += text(each).split()
            elif not each.child_count and each.type not in self.punctuation:
                self.outline.aside[what].append(text(each).replace("'", '"'))
                self.outline.types.update(re.findall(r"[\w$]+", text(each)) if what is Harmless.TYPES else ())

    def _comment(self, node: Node) -> None:
        if self.is_directive(text(node)):
            self.say(text(node).strip())
        elif "comment" in node.type:
            self.set_aside(Harmless.COMMENTS, node)

    @contextmanager
    def defining(self, name: str, *, in_order: bool = True, is_type: bool = False) -> Iterator[None]:
        """Puts the words that are read under a top-level name. If there are none, nothing is defined."""
        known = self.outline.definitions.get(name)
        self._definition = definition = known or Definition(is_type=is_type)
        definition.is_type &= is_type
        before = sum(map(len, definition.members.values()))
        with self.member(name):
            yield
        if sum(map(len, definition.members.values())) > before:
            self.outline.definitions[name] = definition
            self.outline.order += [name] if in_order else []

    @contextmanager
    def member(self, name: str) -> Iterator[None]:
        """Puts the words that are read under a method's name, so that it may change places with others."""
        around, self._words = self._words, []
        yield
        if self._words:
            self._definition.members.setdefault(name, []).extend(self._words)
        self._words = around
