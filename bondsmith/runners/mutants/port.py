"""`Source`: what the verbs about mutants need to know of one file in one language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from bondsmith.facts.mutants import Exemption, Wrong
from bondsmith.runners.syntax import Edit, normalized, parts, text, walk
from bondsmith.runners.tree import Tree


@dataclass(frozen=True)
class Function:
    """A function or method that has a name. One without, such as a callback, is a part of what is around it."""

    name: str  # with the classes, types and functions around it, joined by `SEPARATOR`
    node: Node  # all of it, with its decorators
    body: Node
    has_result: bool  # False also where it only returns its own object, or only whether it has failed
    outer: "Function | None" = None  # the function that it is in
    exempt: Exemption | None = None
    takes_probes: bool = True  # False for what can say no word and has no mutants, as code that a compiler runs

    @property
    def lines(self) -> range:
        return lines_of(self.node)

    @cached_property
    def words(self) -> str:
        """Its body, free of comments and layout."""
        return normalized(self.body)


@dataclass(frozen=True)
class Probes:
    """The words to say as a file runs."""

    functions: Sequence[tuple[str, Function]] = ()  # each as its body begins
    statements: Sequence[tuple[str, Node]] = ()  # each just before it runs
    loaded: str = ""  # as the file loads, in a language where that is an event


@dataclass(frozen=True)
class SmallEdit:
    """A mutant of one line."""

    statement: Node
    edit: Edit
    line: int
    old: str  # the text that it replaces

    def __str__(self) -> str:
        return f"`{self.edit[2]}` in place of `{self.old}`"


class Source(ABC):
    """Rewritten source *says* a word by appending `WORD<tab>DETAIL<newline>` to the file $BONDSMITH_HITS, in one write.

    A process says each such line once. It never fails for want of the file, or because a test has replaced the
    environment or the file system. A probe's detail tells `test_files` which test was running. With probes, a file must
    compile and behave wherever it did without.
    """

    suffixes: ClassVar[tuple[str, ...]]
    says_when_loaded: ClassVar[bool] = True
    blocks: ClassVar[frozenset[str]]  # the types of node whose children are statements
    operations: ClassVar[frozenset[str]]  # and of those with an operator between two values
    swaps: ClassVar[dict[str, str]] = {
        "+": "-",
        "-": "+",
        "*": "/",
        "/": "*",
        "//": "*",
        "%": "*",
        "+=": "-=",
        "-=": "+=",
        "<": "<=",
        "<=": "<",
        ">": ">=",
        ">=": ">",
        "==": "!=",
        "!=": "==",
        "===": "!==",
        "!==": "===",
        "&&": "||",
        "||": "&&",
        "and": "or",
        "or": "and",
    }
    logging: ClassVar[str]  # a pattern of how a statement begins that only logs, in the spelling of `normalized`

    def __init__(self, path: str, tree: Tree) -> None:
        self.path, self.tree, self.source = path, tree, tree.source(path)

    @cached_property
    def root(self) -> Node:
        return self._parse()

    @cached_property
    def functions(self) -> list[Function]:
        """Those that have a body, in the order of the source. Tests beside the code, and their helpers, are none."""
        return list(self._functions())

    def helpers(self) -> Sequence[Function]:
        """Of a file with tests, what they may call. It may list the tests too."""
        return self.functions

    @abstractmethod
    def values(self) -> Iterable[Node]:
        """What is outside all functions and tests, and may alter behaviour: not imports, comments or docstrings."""

    @abstractmethod
    def probed(self, probes: Probes, edits: Sequence[Edit] = ()) -> bytes:
        """The file with these probes, and with further edits of its own bytes."""

    @abstractmethod
    def mutant(self, functions: Sequence[Function], wrong: Wrong) -> bytes | None:
        """The file in which these functions are wrong in one way. None if that cannot be written for their types.

        Each says `RAN` as it begins. Where it is `SHIFTED` or `CONSTANT`, it says `ALTERED` for the first result that
        is not the true one, with a detail such as `181 in place of 180`. Only `CRASH` is asked of several at once.
        """

    @classmethod
    @abstractmethod
    def test_files(cls, detail: str, cwd: str, tree: Tree) -> Iterable[str] | None:
        """The files of the tests that may have been running, by a probe's detail. None if that could be any."""

    def statements(self, function: Function) -> Iterator[Node]:
        """Yields those that a probe can go before, at any depth, but for those of its inner functions and logging."""
        inner = {each.body.id for each in self.functions if each is not function}
        for node in walk(function.body, lambda node: node.id not in inner and not self.only_logs(node)):
            if node.type in self.blocks and node.id not in inner:
                yield from (each for each in parts(node) if self._runs(each) and not self.only_logs(each))

    def only_logs(self, statement: Node) -> bool:
        is_statement = statement.parent is not None and statement.parent.type in self.blocks
        return is_statement and bool(re.match(self.logging, normalized(statement)))

    def small_edits(self, statement: Node, lines: Collection[int]) -> Iterator[SmallEdit]:
        """Yields a mutant for each operator that a statement has on these lines, outside its own blocks."""
        for node in walk(statement, lambda node: node.type not in self.blocks):
            for operator in node.children[1:-1] if node.type in self.operations else ():
                line = operator.start_point.row + 1
                if not operator.is_named and line in lines and (other := self.swaps.get(text(operator))):
                    yield SmallEdit(statement, (*operator.byte_range, other), line, text(operator))

    def other_values(self, statement: Node) -> Iterator[SmallEdit]:
        """Yields a mutant for each whole number and each piece of a string that it has outside its own blocks."""
        for node in walk(statement, lambda node: node.type not in self.blocks):
            is_text = node.type.endswith(("string_content", "string_fragment", "string_literal_content"))
            if is_text or (not node.child_count and re.fullmatch(r"0|[1-9][0-9]{0,17}", text(node))):
                other = f"x{text(node)}" if is_text else str(int(text(node)) + 1)
                yield SmallEdit(statement, (*node.byte_range, other), node.start_point.row + 1, text(node))

    @abstractmethod
    def _parse(self) -> Node: ...

    @abstractmethod
    def _functions(self) -> Iterable[Function]: ...

    def _runs(self, statement: Node) -> bool:
        """False for what is in a block and is not run, or cannot have a probe before it, as a declaration."""
        return True


def lines_of(node: Node) -> range:
    """The first line is 1."""
    return range(node.start_point.row + 1, node.end_point.row + 1 + bool(node.end_point.column))
