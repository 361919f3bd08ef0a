"""The shortcuts of Rust."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.shortcuts import MarkKind
from bondsmith.runners.languages.rust.crates import file_of
from bondsmith.runners.languages.rust.items import items
from bondsmith.runners.shortcuts import marks
from bondsmith.runners.shortcuts.port import Binding, Reader, around, names_in
from bondsmith.runners.shortcuts.questions import VARIABLE
from bondsmith.runners.syntax import arguments, field, is_comment, normalized, parse, parts, text
from bondsmith.runners.tree import folder_of

_TEST = r"(?<![\w\"])test(?![\w\"-])"
_IN_TESTS = re.compile(rf"#!?\[(cfg\((?!.*not\((any\(|all\()?test\b).*{_TEST}|(\w+::)*(test|rstest|bench)\b)")
_OUTSIDE_TESTS = re.compile(r"#\[cfg\(.*not\(((any|all)\(([^()]*,)?)?test\b")
_HAS_TWINS = ("function_item", "const_item", "static_item", "macro_definition", "impl_item", "mod_item")


class RustReader(Reader):
    suffixes = (".rs",)
    functions = ("function_item", "closure_expression")
    strings = ("string_literal", "raw_string_literal")
    asks_sign = rb"cfg!|cfg\(.*\btest\b|env::|env!|current|Backtrace|NEXTEST|BONDSMITH|\"[^\" ]*(test|deps)"
    equality_sign = rb"\bfn (eq|ne)\b"

    def asks(self) -> Iterator[Node]:
        found = [*self.comparisons_that_ask("binary_expression"), *self.calls_that_ask("call_expression")]
        # A macro's arguments are only tokens, so a name is all that shows another macro among them.
        for node in (each for each in self.of_type("identifier") if each.text in (b"cfg", b"env", b"option_env")):
            bang = node.next_sibling or (node.parent and node.parent.next_sibling)
            given = normalized(bang.next_sibling) if bang and text(bang) == "!" else ""
            if (text(node) == "cfg" and re.search(_TEST, given) and "debug_assertions" not in given) or (
                text(node) in ("env", "option_env") and VARIABLE.fullmatch(given.strip('( ")'))
            ):
                found.append(node)
        attributes = (each for each in self.of_type("attribute_item") if "cfg" in text(each))
        return iter([*found, *filter(_gives_tests_other_code, attributes)])

    def is_for_tests(self, node: Node) -> bool:
        outer = around(node) if node.type == "attribute_item" else (node, *around(node))
        inner = (
            _squeezed(each) for holder in around(node) for each in parts(holder) if each.type == "inner_attribute_item"
        )
        words = (*(words for each in outer for words in _attributes(each)), *inner)
        return any(map(_IN_TESTS.match, words)) or self._is_a_test_module

    @cached_property
    def _is_a_test_module(self) -> bool:
        """Whether another file has it as `#[cfg(test)] mod name;`."""
        for path in self.tree.under(folder_of(folder_of(folder_of(self.path))), self.suffixes):
            if re.search(rb"test\b[^;{]*\bmod\s+\S+\s*;", self.tree.source(path)):
                for item in items(self.tree.source(path)):
                    file = file_of(item, path, self.tree) if any(map(_IN_TESTS.match, item.attributes)) else None
                    if file and (file == self.path or self.path.startswith(re.sub(r"(/mod)?\.rs$", "/", file))):
                        return True
        return False

    def stubs(self) -> Iterator[Node]:
        for node in self.of_type("macro_invocation"):
            name = field(node, "macro").rpartition("::")[2]
            fails, given = name in ("unimplemented", "panic", "unreachable", "bail"), parts(parts(node)[-1])
            if name == "todo" or (fails and self.is_stub(node, given, by_its_type=name == "unimplemented")):
                yield node
        for node in self.of_type("call_expression"):
            is_named = bool(re.fullmatch(r"\((\w+::)*(Not(Yet)?Implemented|Unimplemented)\)", field(node, "arguments")))
            if field(node, "function") == "Err" and self.is_stub(
                node, [] if is_named else arguments(node), by_its_type=is_named
            ):
                yield node
        for function in parts(self.root):
            if function.type == "function_item" and self.is_empty_with_todo(function):
                yield function

    def _may_refuse(self, node: Node) -> bool:
        """Whether it is for another platform or build, a trait's default, or what is left after two or more cases."""
        if any(words.startswith("#[cfg(") for each in (node, *around(node)) for words in _attributes(each)):
            return True
        arm = next((each for each in around(node) if each.type in ("match_arm", "function_item")), None)
        if arm and arm.type == "match_arm":
            return bool(re.fullmatch(r"[a-z_]\w*", field(arm, "pattern"))) and len(parts(arm.parent)) > 2
        return any(each.type == "trait_item" for each in around(node))

    def equalities(self) -> Iterator[Node]:
        for function in self.of_type("function_item"):
            value, holder = {"eq": "true", "ne": "false"}.get(field(function, "name")), _holder(function)
            trait = field(holder, "trait").rpartition("::")[2] if holder else ""
            is_always = value and trait.startswith("PartialEq") and self.is_always(function, value)
            if is_always and holder and (trait != "PartialEq" or self._has_fields(_type_name(holder))):
                yield function

    def _has_fields(self, name: str) -> bool:
        marker = r"(pub\s+)?(\w+\s*:\s*)?(\w+::)*PhantomData<[^;{}]*>,?"
        empty = rf"\b(struct|enum)\s+{re.escape(name)}\b(<[^;{{(]*>)?\s*(;|[({{]\s*({marker})?\s*[)}}])".encode()
        return not any(re.search(empty, self.tree.source(path)) for path in self.tree.under(".", self.suffixes))

    def marks(self) -> Iterator[tuple[MarkKind, int, str]]:
        yield from super().marks()
        for node in self.of_type("attribute_item", "inner_attribute_item"):
            if marks.is_suppression(_squeezed(node)):
                yield "suppression", node.start_point.row + 1, " ".join(text(node).split())

    def _last_result(self, body: Node) -> list[str]:
        last = normalized(*parts(body)[-1:])
        return [] if last.startswith("return ") else [last]

    def _parse(self) -> Node:
        return parse("rust", self.source)

    def _name(self, node: Node) -> str:
        if node.type == "attribute_item":
            return self._name(_item_after(node)) if _item_after(node) != node else ""
        if node.type == "impl_item":
            return _type_name(node)
        return field(node, "name") if node.type.endswith("_item") else ""

    def _bindings(self) -> Iterator[Binding]:
        for node in self.nodes:
            if node.type in (
                "const_item",
                "static_item",
                "let_declaration",
                "let_condition",
                "for_expression",
                "parameter",
            ):
                pattern = node.child_by_field_name("name") or node.child_by_field_name("pattern")
                names = (text(each) for each in names_in(pattern) if text(each) not in ("Some", "Ok"))
                yield from ((name, node, node.child_by_field_name("value"), "") for name in names)
            elif node.type == "closure_parameters":  # they stand for what the closure's method is called on
                call = next((each for each in around(node) if each.type == "call_expression"), None)
                receiver = next(iter(parts(call and call.child_by_field_name("function"))), None)
                yield from ((text(name), node, receiver, "") for name in names_in(node))
            elif node.type == "use_declaration" and (module := re.match(r"use (?:std::)(env|thread)::", text(node))):
                yield from ((text(name), node, None, f"{module[1]}::{text(name)}") for name in names_in(node)[2:])


def _squeezed(node: Node) -> str:
    return normalized(node).replace(" ", "")


def _item_after(attribute: Node) -> Node:
    node = attribute
    while (node.type == "attribute_item" or is_comment(node)) and node.next_named_sibling:
        node = node.next_named_sibling
    return attribute.parent if attribute.parent and attribute.parent.type == "match_arm" else node


def _attributes(node: Node) -> Iterator[str]:
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        yield _squeezed(before)
        before = before.prev_named_sibling


def _gives_tests_other_code(attribute: Node) -> bool:
    """More code, such as a counter or a helper, is not other code. Of two twins, the one that users get is named."""
    words, item = _squeezed(attribute), _item_after(attribute)
    in_block = item.parent is not None and item.parent.type in ("block", "match_block")
    is_statement = in_block and not item.type.endswith(("_item", "use_declaration"))
    if _OUTSIDE_TESTS.match(words):
        return is_statement or (item.type in _HAS_TWINS and any(_is_twin(each, item) for each in parts(item.parent)))
    if not (is_statement and _IN_TESTS.match(words) and _alters_the_result(item)):
        return False
    return not any(_OUTSIDE_TESTS.match(words) for each in parts(item.parent) for words in _attributes(each))


def _is_twin(other: Node, item: Node) -> bool:
    """Whether tests get it under the item's name."""
    imported = re.findall(r"\w+", text(other)) if other.type == "use_declaration" else []
    has_name = _title(other) == _title(item) or field(item, "name") in imported
    return has_name and any(map(_IN_TESTS.match, _attributes(other)))


def _title(item: Node) -> tuple[str, ...]:
    return item.type, field(item, "name") or field(item, "type"), field(item, "trait")


def _alters_the_result(statement: Node) -> bool:
    """Whether a statement leaves its function, is an arm of a `match`, or gives a variable another value."""
    words = normalized(statement)
    return statement.type == "match_arm" or bool(re.search(r"\breturn\b|^(\{ )?(let (mut )?)?[a-z]\w* =(?!=)", words))


def _holder(function: Node) -> Node | None:
    return function.parent and function.parent.parent


def _type_name(impl: Node) -> str:
    return field(impl, "type").partition("<")[0].rpartition("::")[2]
