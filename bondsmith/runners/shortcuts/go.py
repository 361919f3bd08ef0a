"""The shortcuts of Go."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners.languages.go import imported
from bondsmith.runners.shortcuts.port import Binding, Reader, around, names_in
from bondsmith.runners.syntax import arguments, field, parse, parts, text
from bondsmith.runners.tree import Tree, folder_of

_ASKS = re.compile(r'testing\.(Testing|Short|Verbose)\(\)|flag\.(CommandLine\.)?Lookup\("test\.[\w.]+"\)')
_PLATFORM = re.compile(r"_(aix|android|darwin|\w*bsd|ios|js|linux|plan9|solaris|wasip1|wasm|windows)(_\w+)?\.go$")
_MAKES_AN_ERROR = re.compile(r"\w*errors\.(New|Errorf)|fmt\.Errorf")
_NOT_IMPLEMENTED = re.compile(r"(\w+\.)?[eE]rr(Not(Yet)?Implemented|Unimplemented)\w*")


class GoReader(Reader):
    suffixes = (".go",)
    functions = ("function_declaration", "method_declaration", "func_literal")
    strings = ("interpreted_string_literal", "raw_string_literal")
    asks_sign = rb"(?i)test|os\.(Args|Executable|\w*env)|Lookup|Caller|Stack|tRunner|bondsmith"
    equality_sign = rb"\) Equals?\("
    type_tests = r"_ , \w+ := \w+ \. \( (\* )?[\w. ]+ \)|\bok\b|\w+ [!=]= nil"

    def asks(self) -> Iterator[Node]:
        yield from self.comparisons_that_ask("binary_expression")
        yield from self.calls_that_ask("call_expression")
        calls = self.of_type("call_expression") if re.search(rb'"(testing|flag)"', self.source) else []
        yield from (call for call in calls if _ASKS.fullmatch(self.spelled(call)))

    def serves_tests(self, old: Tree) -> bool:
        return any(re.fullmatch(r"testing\.(T|TB|B|M|F)", text(each)) for each in self.of_type("qualified_type"))

    def stubs(self) -> Iterator[Node]:
        for node in self.of_type("call_expression"):
            function = self.spelled(node.child_by_field_name("function"))
            is_returned = _MAKES_AN_ERROR.fullmatch(function) and _is_returned(node)
            ends = is_returned or re.fullmatch(r"panic|log\.(Fatal|Panic)\w*", function)
            if ends and self.is_stub(node, arguments(node)):
                yield node
        for node in self.of_type("identifier", "selector_expression"):
            if (
                _NOT_IMPLEMENTED.fullmatch(text(node))
                and _is_returned(node)
                and self.is_stub(node, [], by_its_type=True)
            ):
                yield node
        yield from filter(self.is_empty_with_todo, self.of_type("function_declaration", "method_declaration"))

    def _may_refuse(self, node: Node) -> bool:
        """Whether it is generated, for another platform, in a type that is there to be embedded, or a last case."""
        if _PLATFORM.search(self.path) or re.search(rb"(?m)^// ?(go:build|Code generated) ", self.source):
            return True
        if re.match(r"(?i)unimplemented|unsupported|base|no-?op|nop", self.owner(node)):
            return True
        clause = next((each for each in around(node) if each.type.endswith(("_case", "block"))), None)
        if clause and clause.type == "default_case":
            return sum(each.type.endswith("_case") for each in parts(clause.parent)) > 2
        statement = next((each for each in around(node) if each.type.endswith("_statement")), node)
        follows = statement.prev_named_sibling
        return bool(follows and follows.type.endswith("switch_statement")) or any(
            "runtime.GO" in field(each, "condition") + field(each, "value") for each in around(node)
        )

    def equalities(self) -> Iterator[Node]:
        for method in self.of_type("method_declaration"):
            if field(method, "name") in ("Equal", "Equals"):
                takes_any = re.search(r"\b(any|interface)\b", field(method, "parameters"))
                is_always = self.is_always(method)
                if (is_always and takes_any) or (
                    (is_always or self.looks_only_at_types(method)) and self._has_fields(method)
                ):
                    yield method

    def _has_fields(self, method: Node) -> bool:
        empty = re.compile(rf"\b{_receiver(method)}(\[.*\])?\s+struct\s*\{{\s*\}}".encode())
        return not any(
            empty.search(self.tree.source(path)) for path in self.tree.under(folder_of(self.path), self.suffixes)
        )

    def _parse(self) -> Node:
        return parse("go", self.source)

    def _name(self, node: Node) -> str:
        if node.type == "method_declaration":
            return f"{_receiver(node)}::{field(node, 'name')}"
        is_constant = node.type in ("var_spec", "const_spec") and not self.function_around(node)
        return field(node, "name") if is_constant or node.type == "function_declaration" else ""

    def _bindings(self) -> Iterator[Binding]:
        for node in self.nodes:
            if node.type == "import_spec" and field(node, "name"):
                yield field(node, "name"), node, None, imported(node).rpartition("/")[2]
            elif node.type == "function_declaration":
                yield field(node, "name"), node, node, ""
            elif node.type == "parameter_declaration":
                yield from ((text(name), node, None, "") for name in node.children_by_field_name("name"))
            elif node.type in ("var_spec", "const_spec", "short_var_declaration", "range_clause"):
                names = node.children_by_field_name("name") or names_in(node.child_by_field_name("left"))
                right = node.child_by_field_name("value") or node.child_by_field_name("right")
                values = parts(right) if right and right.type == "expression_list" else []
                place = node.parent if node.parent and node.type == "range_clause" else node
                for index, name in enumerate(names):
                    yield text(name), place, values[index] if len(values) == len(names) else right, ""


def _receiver(method: Node) -> str:
    return "".join(re.findall(r"(\w+)(?:\[.*\])?\s*\)$", field(method, "receiver")))


def _is_returned(node: Node) -> bool:
    holder = node.parent and node.parent.parent
    return bool(holder and holder.type == "return_statement" and node.parent and node.parent.type == "expression_list")
