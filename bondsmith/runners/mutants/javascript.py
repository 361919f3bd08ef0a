"""Probes and mutants for JavaScript and TypeScript.

A type checker is told to pass over the rewritten file, but other files still see its types, declared or inferred. So
the true code stays where it is, and what a mutant gives in its place is cast to `never`, which adds nothing to a type.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby

from tree_sitter import Node

from bondsmith.facts.mutants import ALTERED, RAN, Wrong
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.javascript.packages import is_test_file
from bondsmith.runners.languages.javascript.source import SUFFIXES, parse
from bondsmith.runners.mutants.javascript_exempt import LOGGING, Exemptions
from bondsmith.runners.mutants.javascript_functions import (
    FUNCTIONS,
    has_token,
    holder,
    is_in_source_test,
    named_functions,
    own_nodes,
)
from bondsmith.runners.mutants.port import Function, Probes, Source
from bondsmith.runners.script import shim_text
from bondsmith.runners.syntax import Edit, appended, edited, field, is_comment, normalized, parts, text, walk
from bondsmith.runners.tree import Tree

_TYPES = ("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature")
_NO_VALUES = frozenset(
    (*_TYPES, "method_signature", "abstract_method_signature", "index_signature", "type_annotation", "type_parameters")
) | {"import_statement", "export_clause", "namespace_export", "hash_bang_line", "empty_statement"}
_HOLD_A_STATEMENT = {"if_statement": "consequence", "for_statement": "body", "for_in_statement": "body"} | {
    "while_statement": "body",
    "do_statement": "body",
}
_REQUIRE = re.compile(r'(const|let|var) [\w$ {},:]+ = require \( "[^"]*" \)( \. [\w$]+)*')
_NO_RESULT = re.compile(r": ((Promise < )?(void|never|undefined)( >)?|asserts .*|this)")
_PLAIN = {r": number": "7", r": string": '"mutant"', r": (boolean|\w+ is .*)": "true"}
# After a call of this, a type checker does not count a way out of a constructor on which fields are not set.
_END = "/** @returns {{never}} */ function {name}_end(){returns} {{}}\n"


class JavaScriptSource(Source):
    suffixes = SUFFIXES
    blocks = frozenset(("statement_block", "switch_case", "switch_default"))
    operations = frozenset(("binary_expression", "augmented_assignment_expression"))
    logging = LOGGING

    def values(self) -> Iterator[Node]:
        wholes = {each.node.id for each in self.functions}
        starts = [each.body.start_byte for each in self.functions]
        waiting = [] if re.search(r"\.d\.[cm]?ts$", self.path) else parts(self.root)[::-1]
        while waiting:
            node = waiting.pop()
            if node.id in wholes or _is_no_value(node):
                continue
            if node.type == "export_statement" or any(node.start_byte <= each < node.end_byte for each in starts):
                waiting += parts(node)[::-1]
            else:
                yield node

    def statements(self, function: Function) -> Iterator[Node]:
        """Also those that stand without braces, and the one expression of an arrow."""
        if function.body.type != "statement_block" and not re.match(self.logging, function.words):
            yield function.body
        inner = {each.body.id for each in self.functions if each is not function}
        holders = walk(function.body, lambda node: node.id not in inner and not self.only_logs(node))
        bare = (each for each in map(_without_braces, holders) if each and not re.match(self.logging, normalized(each)))
        yield from sorted((*super().statements(function), *bare), key=lambda node: node.start_byte)

    def probed(self, probes: Probes, edits: Sequence[Edit] = ()) -> bytes:
        openings = {function.body: self._says(word) for word, function in probes.functions}
        own: list[Edit] = []
        for word, statement in probes.statements:
            if statement.parent and statement.parent.type == "arrow_function":
                openings[statement] = openings.get(statement, "") + self._says(word)
            elif statement.parent and statement.parent.type in self.blocks:
                own.append(_before(statement, self._says(word)))
            else:
                own += [_before(statement, "{" + self._says(word)), _after(statement, "}")]
        opened = [edit for body, code in openings.items() for edit in _opened(body, code)]
        return self._rewritten([*opened, *own, *edits], self._says(probes.loaded) if probes.loaded else "")

    def mutant(self, functions: Sequence[Function], wrong: Wrong) -> bytes:
        edits = [edit for function in functions for edit in self._made_wrong(function, wrong)]
        end = _END.format(name=self._name, returns=": never" if self._is_typescript else "")
        return self._rewritten(edits) + (self._shim("mutants_javascript_results.js") + end).encode()

    @classmethod
    def test_files(cls, detail: str, cwd: str, tree: Tree) -> list[str] | None:
        """Mocha gives no detail. Under node:test it is the main file, also of a process that a test starts."""
        path = tree.find(detail, cwd) if detail else ""
        return [path] if path and is_test_file(path) else None

    def _parse(self) -> Node:
        """Most of Flow's annotations are TypeScript's too."""
        return parse(".tsx" if b"@flow" in self.source else self.path, self.source)

    def _functions(self) -> Iterator[Function]:
        found: dict[Node | None, Function] = {}
        exemptions = Exemptions(self.root, self.tree)
        for name, node, outer in named_functions(self.root):
            if body := node.child_by_field_name("body"):
                exempt = exemptions.of(name, node, body)
                found[node] = Function(
                    name, holder(node), body, _has_result(name, node, body), found.get(outer), exempt
                )
                yield found[node]

    def _runs(self, statement: Node) -> bool:
        runs = statement.type.endswith("_statement") or statement.type in (
            "lexical_declaration",
            "variable_declaration",
        )
        return runs and statement.type not in _NO_VALUES and not _must_come_first(statement)

    def _made_wrong(self, function: Function, wrong: Wrong) -> Iterator[Edit]:
        body, ran = function.body, self._says(RAN, "")
        if wrong is Wrong.CRASH:
            yield from _opened(body, f'{ran}if(1)throw new globalThis.Error("mutant");')
        elif wrong is Wrong.NOTHING:
            yield from self._skipped(function, ran)
        elif body.type != "statement_block":
            start, end, result = self._replaced(body, function, wrong)
            yield start, end, f"{{{ran}return {result}}}"
        else:
            yield from _opened(body, ran)
            yield from self._wrong_results(function, wrong)

    def _skipped(self, function: Function, ran: str) -> Iterator[Edit]:
        """`if (1)`, unlike `if (true)`, leaves the rest reachable in the eyes of a type checker."""
        node, body = _node_of(function), function.body
        calls = [
            each for each in own_nodes(body) if each.type == "call_expression" and field(each, "function") == "super"
        ]
        end = f"{self._name}_end();" if function.name.endswith(f"{SEPARATOR}constructor") else ""
        if calls and calls[0].parent and _must_come_first(calls[0].parent):
            yield *calls[0].byte_range, "super()"
            skip = "return"
        elif calls:
            skip = "super();return"
        elif _is_generator(node):
            skip = f"yield {self._never(self._wrong('void 0', function, Wrong.NOTHING))};return {self._never('void 0')}"
        elif function.has_result:
            skip = f"return {self._never(self._wrong('void 0', function, Wrong.NOTHING))}"
        elif _return_type(node) == ": this" or "this" in map(text, _results(body)):
            skip = f"return {self._never('this')}"
        elif _return_type(node).startswith(": Promise"):
            skip = f"return {self._never('globalThis.Promise.resolve()')}"
        else:
            skip = "return"
        yield from _opened(body, f"{ran}if(1){{{end}{skip}}}")

    def _wrong_results(self, function: Function, wrong: Wrong) -> Iterator[Edit]:
        """Also where it gives `undefined`, by a bare `return` or by coming to its end."""
        body, is_generator = function.body, _is_generator(_node_of(function))
        absent = f"if({self._is_there})return {self._never(self._wrong('void 0', function, wrong))};"
        for node in own_nodes(body):
            if node.type == "yield_expression" and has_token(node, "*"):
                if wrong is not Wrong.STAND_IN:
                    yield self._replaced(parts(node)[0], function, wrong)
            elif node.type in ("return_statement", "yield_expression") and parts(node):
                yield self._replaced(parts(node)[0], function, wrong)
            elif node.type == "return_statement" and not is_generator:
                yield *node.byte_range, f"{{{absent}return}}"
        if not is_generator:
            yield body.end_byte - 1, body.end_byte - 1, f";{absent}"

    def _replaced(self, result: Node, function: Function, wrong: Wrong) -> Edit:
        start, end = result.start_byte, _end(result)
        true = self.source[start:end].decode(errors="replace")
        return start, end, f"({self._is_there}?{self._never(self._wrong(true, function, wrong))}:({true}))"

    def _wrong(self, result: str, function: Function, wrong: Wrong) -> str:
        node = _node_of(function)
        declared = _return_type(node)
        declared = re.sub(r"Promise < (.*) >", r"\1", declared) if has_token(node, "async") else declared
        plain = next((value for pattern, value in _PLAIN.items() if re.fullmatch(pattern, declared)), "void 0")
        owner = 0 if _is_generator(node) else function.body.start_byte + 1
        return f'{self._name}_wrong("{wrong.value}",({result}),{plain},{owner})'

    def _never(self, value: str) -> str:
        return f"({value} as never)" if self._is_typescript else f"/** @type {{never}} */({value})"

    def _says(self, *words: str) -> str:
        return f";{self._is_there}&&{self._name}({','.join(map(json.dumps, words))});"

    def _rewritten(self, edits: Iterable[Edit], as_it_loads: str = "") -> bytes:
        statements = [each for each in parts(self.root) if each.type != "hash_bang_line"]
        start = statements[0].start_byte if statements else len(self.source)
        later = (each for each in statements if each.type != "import_statement" and not _must_come_first(each))
        first = next((each.start_byte for each in later), None)
        own = [(start, start, "// @ts-nocheck\n")] if statements and self._is_checked else []
        own += [(first, first, as_it_loads)] if first is not None else []
        end = as_it_loads if first is None else ""
        return appended(edited(self.source, _joined([*own, *edits])), f"{end};\n{self._shim('mutants_javascript.js')}")

    def _shim(self, name: str) -> str:
        names = {"SAY": self._name, "WRONG": f"{self._name}_wrong", "ALTERED": ALTERED}
        return re.sub(r"\b(SAY|WRONG|ALTERED)\b", lambda found: names[found[0]], _shim_text(name))

    @cached_property
    def _name(self) -> str:
        """Scripts share one scope. Babel lets the factory of a hoisted mock use only names that begin with `mock`."""
        return f"mock_bondsmith_{hashlib.sha256(self.path.encode(errors='replace')).hexdigest()[:8]}"

    @property
    def _is_there(self) -> str:
        """It is not, where a function was turned into text to be run in a page or a worker."""
        return f'typeof {self._name}==="function"'

    @property
    def _is_typescript(self) -> bool:
        return self.path.endswith(("ts", "tsx"))

    @property
    def _is_checked(self) -> bool:
        configs = (path for name in ("tsconfig.json", "jsconfig.json") for path in self.tree.named(name))
        return (
            self._is_typescript
            or b"@ts-check" in self.source
            or any(b"checkJs" in self.tree.source(each) for each in configs)
        )


_shim_text = cache(shim_text)


def _node_of(function: Function) -> Node:
    assert function.body.parent
    return function.body.parent


def _is_generator(function: Node) -> bool:
    return has_token(function, "*")


def _return_type(function: Node) -> str:
    return normalized(function.child_by_field_name("return_type"))


def _results(body: Node) -> list[Node]:
    if body.type != "statement_block":
        return [body]
    return [value for node in own_nodes(body) if node.type == "return_statement" for value in parts(node)]


def _has_result(name: str, function: Node, body: Node) -> bool:
    if _is_generator(function):
        return True
    own = name.rpartition(SEPARATOR)[2]
    if _NO_RESULT.fullmatch(_return_type(function)) or has_token(function, "set") or own == "constructor":
        return False
    results = [normalized(each) for each in _results(body)]
    if re.search(r"\bthis instanceof\b|\bnew\.target\b", text(body)):  # it may be called without `new`
        results = [each for each in results if not each.startswith(f"new {own} (")]
    return any(each not in ("this", "undefined") and not each.startswith("void ") for each in results)


def _is_no_value(node: Node) -> bool:
    if node.type in _NO_VALUES or is_in_source_test(node):
        return True
    if node.type == "export_statement":
        return node.child_by_field_name("source") is not None
    return node.type.endswith("_declaration") and "require" in text(node) and bool(_REQUIRE.fullmatch(normalized(node)))


def _must_come_first(statement: Node) -> bool:
    """A directive such as `"use strict"`, or a `super(...)` that comes first: compilers set fields up after that."""
    inner = parts(statement) if statement.type == "expression_statement" else []
    if inner and field(inner[0], "function") == "super":
        block = statement.parent
        is_body = block is not None and block.parent is not None and block.parent.type in FUNCTIONS
        return is_body and all(_must_come_first(each) for each in parts(block) if each.end_byte <= statement.start_byte)
    return bool(inner) and inner[0].type == "string"


def _without_braces(node: Node) -> Node | None:
    """The one statement of an `if`, an `else` or a loop, if that is no block."""
    inner = (
        parts(node)[0]
        if node.type == "else_clause"
        else node.child_by_field_name(_HOLD_A_STATEMENT.get(node.type, "none"))
    )
    return inner if inner and inner.type not in ("statement_block", "empty_statement", "if_statement") else None


def _opened(body: Node, code: str) -> Iterator[Edit]:
    """Yields the edits that have some statements run as a body begins."""
    if body.type != "statement_block":
        yield from (_before(body, f"{{{code}return "), _after(body, "}"))
        return
    start = body.start_byte + 1
    for statement in parts(body):
        if not _must_come_first(statement):
            break
        start = _end(statement)
    yield start, start, code


def _joined(edits: Iterable[Edit]) -> Iterator[Edit]:
    """Makes one of the edits that begin at one place, since `edited` leaves out an insertion where another replaces."""
    for start, group in groupby(sorted(edits, key=lambda edit: edit[:2]), lambda edit: edit[0]):
        alike = list(group)
        yield start, alike[-1][1], "".join(edit[2] for edit in alike)


def _before(node: Node, code: str) -> Edit:
    return node.start_byte, node.start_byte, code


def _after(node: Node, code: str) -> Edit:
    return _end(node), _end(node), code


def _end(node: Node) -> int:
    """Where its last token ends. A node that has no semicolon may take in a comment after that."""
    while tokens := [each for each in node.children if not is_comment(each)]:
        node = tokens[-1]
    return node.end_byte


SOURCE = JavaScriptSource
