"""Probes and mutants in Python."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from bondsmith.facts.mutants import RAN, Exemption, Wrong
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.python.syntax import parse
from bondsmith.runners.mutants.port import Function, Probes, Source
from bondsmith.runners.mutants.python_platforms import Platforms
from bondsmith.runners.script import shim_text
from bondsmith.runners.syntax import Edit, edited, field, normalized, parts, text, walk
from bondsmith.runners.tree import Tree

_DEFINITIONS = ("function_definition", "class_definition")
_COMPOUND = re.compile(r"\w+_definition|(if|for|while|try|with|match)_statement")
_STRING_FORMS = re.compile(r"__(repr|str|format|unicode|rich|rich_repr|rich_console)__|_repr_\w+_")
_ANY_RESULT_IS_RIGHT = ("__hash__", "__sizeof__", "__length_hint__")
_NOT_IMPLEMENTED = re.compile(r"raise NotImplementedError\b|return NotImplemented$")
_DOES_NOTHING = re.compile(r"pass|None|\.\.\.|return( None| self| cls)?|yield")


class PythonSource(Source):
    suffixes = (".py",)
    blocks = frozenset({"block"})
    operations = frozenset({"binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"})
    logging = (
        r"(?i)(\w+ \. )*(\w+_|_)?(log|logger|logging) \. (getLogger \( [^()]*\) \. )?"
        r"(debug|info|warn|warning|error|exception|critical|trace|log) \("
    )

    def values(self) -> Iterable[Node]:
        def enter(node: Node) -> bool:
            return node.type != "function_definition" and not _is_simple(node)

        found = (node for node in walk(self.root, enter) if _is_simple(node) and self._runs(node))
        classes = (node for node in walk(self.root, enter) if node.type == "class_definition")
        headers = (part for each in classes for part in parts(_with_decorators(each)) + parts(each) if _is_header(part))
        return [*(node for node in found if "import" not in node.type and not _named_lambda(node)), *headers]

    def probed(self, probes: Probes, edits: Sequence[Edit] = ()) -> bytes:
        added = [self._at_start(function, f"_bondsmith.probe({word!r})") for word, function in probes.functions]
        added += [self._before(statement, f"_bondsmith.probe({word!r})") for word, statement in probes.statements]
        return self._rewritten([*added, *edits], f"; _bondsmith.probe({probes.loaded!r})" if probes.loaded else "")

    def mutant(self, functions: Sequence[Function], wrong: Wrong) -> bytes | None:
        if wrong is not Wrong.CRASH and functions[0].name.endswith(_ANY_RESULT_IS_RIGHT):
            return None
        return self._rewritten([edit for function in functions for edit in self._made_wrong(function, wrong)])

    @classmethod
    def test_files(cls, detail: str, cwd: str, tree: Tree) -> Iterable[str] | None:
        return [file] if detail and (file := tree.find(detail, cwd)) else None

    def _parse(self) -> Node:
        return parse(self.source).root

    def _functions(self) -> Iterator[Function]:
        found: dict[int, Function] = {}
        platforms = Platforms(self.path, self.root)
        for node in walk(self.root, lambda node: not _is_simple(node)):
            if not ((named := _named_lambda(node) or _named_function(node)) and named[1].text):
                continue
            (title, body), around = named, [each for each in _parents(node) if each.type in _DEFINITIONS]
            outer = next((found[each.id] for each in around if each.id in found), None)
            if body.type == "block" or not outer:
                name = SEPARATOR.join([*(field(each, "name") for each in reversed(around)), title])
                exempt = self._exemption(node, title, body) or ("optional" if platforms.is_optional(node) else None)
                has_result = any(text(value) not in ("None", "self", "cls") for value in _results(body))
                found[node.id] = Function(name, _with_decorators(node), body, has_result, outer, exempt)
                yield found[node.id]

    def _exemption(self, node: Node, title: str, body: Node) -> Exemption | None:
        statements = [each for each in parts(body) if self._runs(each)] if body.type == "block" else [body]
        is_declared = re.search(r"abstract|overload", " ".join(map(text, _with_decorators(node).children[:-1])))
        if _STRING_FORMS.fullmatch(title):
            return "string_form"
        if all(_DOES_NOTHING.fullmatch(normalized(each)) for each in statements):
            return "abstract"
        if statements and _NOT_IMPLEMENTED.match(normalized(statements[-1])) and (is_declared or len(statements) == 1):
            return "abstract"
        return "logging" if all(map(self._logs, statements)) else None

    def _logs(self, statement: Node) -> bool:
        if statement.type not in ("if_statement", "for_statement"):
            return self.only_logs(statement)
        blocks = (node for node in walk(statement, lambda node: node.type != "block") if node.type == "block")
        return all(self._logs(each) for block in blocks for each in parts(block))

    def _runs(self, statement: Node) -> bool:
        is_text = statement.type == "expression_statement" and all("string" in each.type for each in parts(statement))
        return not is_text and statement.type != "case_clause"

    def _made_wrong(self, function: Function, wrong: Wrong) -> Iterator[Edit]:
        start, results = f"_bondsmith.say({RAN!r})", list(_results(function.body))
        stand_in = _stand_in(function, results)
        start += " or 1 / 0" if wrong is Wrong.CRASH else ""
        yield self._at_start(function, start, stand_in if wrong is Wrong.NOTHING else "")
        for value in results if wrong not in (Wrong.CRASH, Wrong.NOTHING) else ():
            gives_many = value.prev_sibling is not None and value.prev_sibling.type == "from"
            other = f"[{stand_in}]" if gives_many else stand_in
            last = {
                Wrong.STAND_IN: other,
                Wrong.CONSTANT: str(value.start_byte if gives_many else function.body.start_byte),
            }.get(wrong, "")
            yield value.start_byte, value.start_byte, f" _bondsmith.{wrong.value}(("
            yield value.end_byte, value.end_byte, f"), {last})"

    def _at_start(self, function: Function, code: str, result: str = "") -> Edit:
        """Has a function begin with an expression that gives None, and perhaps then end. Its docstring stays first."""
        body, statements = function.body, parts(function.body)
        if body.type != "block":
            return (
                body.start_byte,
                body.start_byte,
                f" {result} if not {code} else " if result else f" 0 if {code} else ",
            )
        if result:
            is_generator = any(node.type == "yield" for node in _own_nodes(body))
            code += f"; yield {result}; return" if is_generator else f"; return {result}"
        if first := next(filter(self._runs, statements), None):
            return self._before(first, code)
        return statements[-1].end_byte, statements[-1].end_byte, f"; {code}"

    def _before(self, statement: Node, code: str) -> Edit:
        start = statement.start_byte
        indent = self.source[start - statement.start_point.column : start].removeprefix(codecs.BOM_UTF8)
        return start, start, f"{code}\n{indent.decode()}" if _COMPOUND.fullmatch(statement.type) else f"{code}; "

    def _rewritten(self, edits: Sequence[Edit], then: str = "") -> bytes:
        code = (each for each in parts(self.root) if self._runs(each) and each.type != "future_import_statement")
        if not (first := next(code, None)):
            return self.source
        return edited(
            self.source, [self._before(first, f"exec({shim_text('mutants_python.py')!a}, {{}}){then}"), *edits]
        )


def _is_simple(node: Node) -> bool:
    return node.type.endswith("_statement") and not _COMPOUND.fullmatch(node.type)


def _named_function(node: Node) -> tuple[str, Node] | None:
    body = node.child_by_field_name("body") if node.type == "function_definition" else None
    return (field(node, "name"), body) if body else None


def _named_lambda(statement: Node) -> tuple[str, Node] | None:
    """Returns the name and the body of one that a statement assigns."""
    for node in parts(statement) if statement.type == "expression_statement" else ():
        value = node.child_by_field_name("right") if node.type == "assignment" else None
        if value and value.type == "lambda" and (body := value.child_by_field_name("body")):
            return field(node, "left"), body
    return None


def _is_header(part: Node) -> bool:
    return part.type in ("decorator", "argument_list", "identifier")


def _parents(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _with_decorators(node: Node) -> Node:
    return node.parent if node.parent and node.parent.type == "decorated_definition" else node


def _own_nodes(body: Node) -> Iterator[Node]:
    return (node for node in walk(body, lambda node: node.type not in (*_DEFINITIONS, "lambda")) if node.is_named)


def _results(body: Node) -> Iterator[Node]:
    """Yields what is returned or yielded."""
    if body.type != "block":
        return iter([body])
    return (value for node in _own_nodes(body) if node.type in ("return_statement", "yield") for value in parts(node))


def _stand_in(function: Function, results: Sequence[Node]) -> str:
    """A function that only ever gives back one of its arguments is taken to need no more."""
    definition = function.node.child_by_field_name("definition") or function.node
    names = {text(value) for value in results} - {"None"}
    parameters = re.findall(r"[(,] (\w+)", normalized(definition.child_by_field_name("parameters")))
    is_an_argument = len(names) == 1 and names <= set(parameters)
    return names.pop() if is_an_argument else "7" if function.has_result else "None"


SOURCE = PythonSource
