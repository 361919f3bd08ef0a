"""`Reader`: one file in one language, with what the rules of all languages share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from bondsmith.base.text import one_line
from bondsmith.facts.results import SEPARATOR
from bondsmith.facts.shortcuts import MarkKind
from bondsmith.runners.shortcuts import marks
from bondsmith.runners.shortcuts.messages import COMPUTED, meaning_of
from bondsmith.runners.shortcuts.questions import DEVELOPMENT, SEARCHES, asks_for_tests, may_be_sought, reads_a_variable
from bondsmith.runners.syntax import arguments, field, is_comment, normalized, parts, text, walk
from bondsmith.runners.tree import Tree

MAX_HOPS = 6  # from a name to what it is bound to
MAX_SPELLED = 500  # characters
# A name, where it is bound, and what to: the spelling of a node, then some text. With neither, the value is unknown.
Binding = tuple[str, Node, Node | None, str]
_COMPARES = frozenset(("==", "!=", "===", "!==", "in", "not in", "&"))
_LOOP = re.compile(r"for_\w+|\w+_comprehension|generator_expression")
_NO_VALUE = re.compile(
    r"\b(if|elif|else|not|and|or|return|[tT]rue|[fF]alse|NotImplemented|undefined)\b|[\s(){}:;!?]|&&|\|\|"
)


class Reader(ABC):
    """A file is parsed only if a line that changes has `asks_sign` or `stub_sign`, or any has `equality_sign`."""

    suffixes: ClassVar[tuple[str, ...]]
    functions: ClassVar[tuple[str, ...]]  # the types of node
    strings: ClassVar[tuple[str, ...]]
    asks_sign: ClassVar[bytes]
    stub_sign: ClassVar[bytes] = rb"(?i)implement|todo|fixme|tbd|wip\b|stub|nyi|written"
    equality_sign: ClassVar[bytes]
    type_tests: ClassVar[str] = "(?!)"  # a pattern of what looks only at a type, in the spelling of `normalized`

    def __init__(self, path: str, tree: Tree, *, is_expected: bool = False) -> None:
        """`is_expected`: the change's tests ask for an error that says "not implemented", so that one is meant."""
        self.path, self.tree, self.source, self._is_expected = path, tree, tree.source(path), is_expected
        self._spelled: dict[tuple[int, int], str] = {}

    @abstractmethod
    def asks(self) -> Iterable[Node]:
        """Where it asks whether a test runner is running."""

    @abstractmethod
    def stubs(self) -> Iterable[Node]:
        """The statements that stand for work which is left. A function stands for itself if it is empty."""

    @abstractmethod
    def equalities(self) -> Iterable[Node]:
        """The equalities that it defines, and that are true of any value."""

    def installed_equalities(self) -> Iterable[Node]:
        """Where it gives such an equality to a class that is defined elsewhere, or to the test runner."""
        return ()

    def serves_tests(self, old: Tree) -> bool:
        """Whether it is a part of a test tool, whose job it may be to ask."""
        return False

    def is_for_tests(self, node: Node) -> bool:
        """Whether a node is in tests that are beside the code."""
        return False

    def marks(self) -> Iterator[tuple[MarkKind, int, str]]:
        """Yields each with its line and its words."""
        comments = (node for node in self.nodes if node.type.endswith("comment"))
        for comment in (each for each in comments if not is_comment(each.parent or each)):
            for row, line in enumerate(text(comment).split("\n"), comment.start_point.row + 1):
                yield from ((kind, row, line.strip()) for kind in marks.in_comment(line))

    @cached_property
    def root(self) -> Node:
        return self._parse()

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for node in walk(self.root) if node.is_named]

    def line(self, number: int) -> str:
        return one_line(b"".join(self._lines[number - 1 : number]).decode(errors="replace"))

    def of_type(self, *types: str) -> list[Node]:
        return [node for node in self.nodes if node.type in types]

    def owner(self, node: Node) -> str:
        """The name of the function, class or constant that a node is or is in, with those around it."""
        return SEPARATOR.join(filter(None, map(self._name, reversed([node, *around(node)]))))

    @cached_property
    def function_names(self) -> frozenset[str]:
        return frozenset(map(self.owner, self.of_type(*self.functions)))

    def function_around(self, node: Node) -> Node | None:
        return next((each for each in around(node) if each.type in self.functions), None)

    def spelled(self, node: Node | None, hops: int = MAX_HOPS) -> str:
        """An expression with each name replaced by what it is bound to, and each string in double quotes.

        A loop's variable is spelled as what it loops over, and a function as the last thing that it returns.
        """
        if not node:
            return ""
        if (key := (node.id, hops)) not in self._spelled:
            spelled = ""
            for leaf in filter(self._is_word, walk(node, lambda each: not self._is_word(each))):
                word = self._word(leaf, hops)
                spelled += f" {word}" if spelled[-1:].isalnum() and word[:1].isalnum() else word
                if len(spelled) > MAX_SPELLED:
                    break
            self._spelled[key] = re.sub(r'(?<=[^"(\[,])"\+?"(?=[^")\],])', "", spelled).replace("?.", ".")
        return self._spelled[key]

    def binding(self, name: Node) -> Binding | None:
        """The last one before it in the nearest scope that has any, or else the first."""
        scopes, word = (*(each.id for each in around(name)), None), text(name)
        bindings = next((found for scope in scopes if (found := self._bound.get((scope, word)))), [])
        earlier = (each for each in reversed(bindings) if each[1].end_byte <= name.start_byte)
        return next(earlier, bindings[0] if bindings else None)

    def value_of(self, node: Node) -> Node:
        """What a name is bound to, or else the node itself."""
        binding = self.binding(node) if node.type == "identifier" else None
        return binding[2] if binding and binding[2] and not binding[3] else node

    @cached_property
    def seeks_anything(self) -> bool:
        """Whether it has any string that a question about tests could look for."""
        return any(may_be_sought(self._string(each)) for each in self.of_type(*self.strings))

    def comparisons_that_ask(self, *types: str) -> Iterator[Node]:
        for node in self.of_type(*types) if self.seeks_anything else ():
            operators = {text(each) for each in node.children if not each.is_named}
            if operators & _COMPARES and asks_for_tests([self.spelled(each) for each in parts(node)]):
                is_one_of_several = node.parent is not None and node.parent.type == node.type
                if not (is_one_of_several and DEVELOPMENT in text(node.parent)):
                    yield node

    def calls_that_ask(self, call_type: str) -> Iterator[Node]:
        for call in self.of_type(call_type) if self.seeks_anything else ():
            function, given = call.child_by_field_name("function"), [self.spelled(each) for each in arguments(call)]
            receiver = [self.spelled(each) for each in parts(function)[:-1]]
            searches = SEARCHES.fullmatch(re.split(r"\W", text(function))[-1])
            is_variable = given and reads_a_variable(text(function), given[0])
            if is_variable or (searches and asks_for_tests(receiver + given)):
                yield call

    def says_work_is_left(self, node: Node) -> bool:
        """Whether a comment in a statement, after it on its line, or on the line before it, says so."""
        rows = range(node.start_point.row - 1, node.end_point.row + 1)
        return any(kind == "todo" and row - 1 in rows for kind, row, _ in self._marks)

    def is_stub(self, error: Node, given: Sequence[Node], *, by_its_type: bool = False) -> bool:
        """Judges an error by what it is `given`. `by_its_type`: its class or macro says "not implemented"."""
        meaning = meaning_of(" ".join(self._pieces(self.value_of(each)) for each in given))
        if meaning == "left":
            return True
        if meaning == "refused" or not (by_its_type or meaning == "not_implemented"):
            return False
        if self.says_work_is_left(error):
            return True
        is_an_answer = re.search(r"\b501\b|HTTP|Status", text(error))  # of a server
        return not (self._is_expected or is_an_answer or (meaning != "later" and self._may_refuse(error)))

    def is_empty_with_todo(self, function: Node) -> bool:
        body = function.child_by_field_name("body")
        is_empty = body is not None and normalized(body) == "{ }"
        return is_empty and any(kind == "todo" and row - 1 in _rows(function) for kind, row, _ in self._marks)

    def results(self, function: Node) -> list[str]:
        """What a function may return, in the spelling of `normalized`. An empty one is for running off its end."""
        if not (body := function.child_by_field_name("body")):
            return [""]
        if not body.type.endswith("block"):
            return [normalized(body)]
        inside = walk(body, lambda node: node.type not in self.functions)
        found = [normalized(*parts(node)) for node in inside if node.type in ("return_statement", "return_expression")]
        return found + self._last_result(body)

    def is_always(self, function: Node, value: str = "true") -> bool:
        either = r"(or|\|\|)" if value == "true" else r"(and|&&)"
        same = r"|1|not False|! (false|0)|(?P<one>[\w. ]+) ===? (?P=one)" if value == "true" else ""
        pattern = rf"(?i)(.* {either} )?{value}|{value} {either} .*|\( {value} \){same}"
        fails = re.search(r"\b(raise|throw|assert\w*|panic)\b", normalized(function))
        return not fails and all(re.fullmatch(pattern, each) for each in self.results(function))

    def looks_only_at_types(self, function: Node, value: str = "true") -> bool:
        """Whether it returns the value for all that are of some type, and looks at nothing else."""
        body = normalized(function.child_by_field_name("body"))
        rest, tests = re.subn(self.type_tests, "", body)
        gives_it = (each.lower() == value or _NO_VALUE.sub("", each) for each in self.results(function))
        return bool(tests) and not _NO_VALUE.sub("", rest) and any(gives_it)

    @abstractmethod
    def _parse(self) -> Node: ...

    @abstractmethod
    def _name(self, node: Node) -> str:
        """The name that a node defines, if it is a function, a class, or a constant outside all functions."""

    @abstractmethod
    def _bindings(self) -> Iterable[Binding]:
        """In the order of the source."""

    @abstractmethod
    def _may_refuse(self, error: Node) -> bool:
        """Whether it is where honest code says "not implemented", as at the end of a dispatch."""

    def _last_result(self, body: Node) -> list[str]:
        last = body
        while last.type.endswith(("block", "statement_list", "else_clause")) or last.type == "if_statement":
            if last.type == "if_statement" and not last.child_by_field_name("alternative"):
                return [""]
            if not parts(last):
                return [""]
            last = parts(last)[-1]
        return [] if last.type in ("return_statement", "try_statement") else [""]

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.source.split(b"\n")

    @cached_property
    def _marks(self) -> list[tuple[MarkKind, int, str]]:
        return list(self.marks())

    @cached_property
    def _bound(self) -> dict[tuple[int | None, str], list[Binding]]:
        bound: dict[tuple[int | None, str], list[Binding]] = {}
        for binding in self._bindings():
            place = binding[1]
            scope = place if _LOOP.fullmatch(place.type) else self.function_around(place)
            bound.setdefault((scope.id if scope else None, binding[0]), []).append(binding)
        return bound

    def _is_word(self, node: Node) -> bool:
        return not node.child_count or node.type in self.strings or is_comment(node)

    def _is_variable(self, name: Node) -> bool:
        """False for a name that is looked up in what comes before it."""
        return name.type == "identifier" and text(name.prev_sibling) not in (".", "::")

    def _word(self, leaf: Node, hops: int) -> str:
        if leaf.type in self.strings:
            return '"' + self._string(leaf).replace('"', "'") + '"'
        if hops and self._is_variable(leaf) and (binding := self.binding(leaf)):
            _, _, value, rest = binding
            if value and value.type in self.functions:
                returns = [each for each in walk(value) if each.type == "return_statement"]
                value = next(iter(parts(returns[-1])), None) if returns else None
            return self.spelled(value, hops - 1) + rest or text(leaf)
        return "" if is_comment(leaf) else text(leaf)

    def _string(self, node: Node) -> str:
        pieces = (each for each in parts(node) if each.type not in ("string_start", "string_end", "regex_flags"))
        return "".join(
            COMPUTED if each.type in ("interpolation", "template_substitution") else text(each) for each in pieces
        )

    def _pieces(self, node: Node) -> str:
        """The strings in an expression, with a sign of whatever else it has but the names of what it calls."""
        found = []
        for leaf in filter(self._is_word, walk(node, lambda each: not self._is_word(each))):
            if leaf.type in self.strings:
                found.append(self._string(leaf))
            elif leaf.type in ("identifier", "self", "this") and not _is_called(leaf, node):
                found.append(COMPUTED)
        return "".join(found)


def around(node: Node) -> Iterator[Node]:
    """Yields the nodes that it is in, from the nearest."""
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def is_field(node: Node, name: str) -> bool:
    return node.parent is not None and node.parent.child_by_field_name(name) == node


def names_in(pattern: Node | None) -> list[Node]:
    return [node for node in walk(pattern) if node.type == "identifier"] if pattern else []


def _rows(node: Node) -> range:
    return range(node.start_point.row, node.end_point.row + 1)


def _is_called(name: Node, top: Node) -> bool:
    """Whether a name is that of a function or of its module, as `fmt` in `fmt.Errorf(...)`, or of a keyword."""
    for node in (name, *around(name)):
        is_keyword = node == name and is_field(node, "name")
        if is_keyword or any(is_field(node, each) for each in ("function", "constructor", "macro")):
            return not field(node, "object").startswith(("self", "this"))
        if node == top or node.type.startswith("argument"):
            break
    return False
