"""Makes one Rust function wrong, by edits at the two ends of its body.

The body always stays, so that nothing which it uses becomes unused, and each line keeps its number.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.mutants import Wrong
from bondsmith.runners.languages.rust.items import is_inner_doc
from bondsmith.runners.languages.rust.paths import used
from bondsmith.runners.mutants.rust_builds import Build, ancestors
from bondsmith.runners.mutants.rust_results import Results
from bondsmith.runners.mutants.rust_types import OPAQUE, UNIT, Scope, Type, bound_type, bounds
from bondsmith.runners.syntax import Edit, edited, field, is_comment, normalized, parts, text, walk

LINTS = (  # that the added code may break
    *("deprecated", "irrefutable_let_patterns", "let_underscore_drop", "redundant_imports", "single_use_lifetimes"),
    *("unknown_lints", "unreachable_code", "unreachable_patterns", "unused_assignments", "unused_braces"),
    *("unused_imports", "unused_mut", "unused_qualifications", "edition_2024_expr_fragment_specifier"),
)
ALLOW = f"#[allow({', '.join(LINTS)})]"
_CONSTRUCTOR = re.compile(r"default|new|(new|with)_\w+")
_GIVES_WHAT_IS_EMPTY = re.compile(r"\{ (None|(Ok \( )?(None|vec ! \[ \]|& \[ \]|\w+ :: (new|default) \( \))( \))?) \}")
_TEXT = re.compile(r"impl (\w+ :: )*(Display|ToString|AsRef < str >)( \+ ' \w+)?")
_OWN_SCOPES = ("function_item", "closure_expression", "async_block")


class Body:
    def __init__(self, function: Node, block: Node, build: Build, shim: str) -> None:
        self._function, self._module, self._shim = function, build.module_of(function), shim
        self._block, self._written = block, function.child_by_field_name("return_type")
        self._is_async = any(each.type == "function_modifiers" and "async" in text(each) for each in function.children)
        self._moves = True  # whether the added closure takes what it uses
        self._enter_what_it_returns()

    @cached_property
    def has_result(self) -> bool:
        kind = self._type[0] if self._type.name == "Result" else self._type
        return kind != UNIT and kind.name not in ("!", "ExitCode") and not self._own_object

    def edits(self, wrong: Wrong) -> list[Edit] | None:
        """None if the function cannot be wrong in that way."""
        shim = self._shim
        results = Results(self._module, shim, is_constant=wrong is Wrong.CONSTANT, fills=not self._is_constructor)
        if self._type.name == "!" or (self._is_constructor and not self._stand_in(results)):
            return None
        if self._iterator:
            return self._for_an_iterator(self._iterator, wrong, results)
        if wrong in (Wrong.SHIFTED, Wrong.CONSTANT):
            return self._around(f"let mut _r = _r; {self._altering(results, self._type)}")
        if wrong is Wrong.NOTHING:
            given = self._own_object.replace("Ok", f"{shim}::Ok") or self._stand_in(results)
            return self._enclosed(f"{ALLOW} {{ if {shim}::_ran() {{ return {given}; }} }}") if given else None
        if not (given := self._stand_in(results)):
            return None
        if self._type.name == "Result":
            given = f"match _r {{ {shim}::Ok(_) => {given}, _e => _e }}"
        return self._around(f"let mut _r = _r; _r = {given}; _r")

    def _altering(self, results: Results, kind: Type) -> str:
        return f"if {self._shim}::_may_alter() {{ let _v = &mut _r; {results.altered(kind)} }} _r"

    def _stand_in(self, results: Results) -> str | None:
        """None also where it could be the only result that is right, as an empty struct is."""
        found = results.stand_in(self._type)
        kind = self._type[0] if self._type.name == "Result" else self._type
        is_always_empty = kind.name == "struct" or _GIVES_WHAT_IS_EMPTY.fullmatch(normalized(self._block))
        return None if not found or (found.is_empty and self.has_result and is_always_empty) else found.code

    def _for_an_iterator(self, kind: Type, wrong: Wrong, results: Results) -> list[Edit] | None:
        """Its stand-in is empty. `take` and `skip` would lose what a special iterator promises."""
        methods, is_plain = f"{self._shim}::iter::Iterator", kind.name == "iterator"
        if wrong in (Wrong.SHIFTED, Wrong.CONSTANT):
            each = f"|_r| {{ let mut _r: {_spelled(kind.node)} = _r; {self._altering(results, kind[0])} }}"
            items = f"{methods}::map(_r, {each})"
            items = f"{methods}::skip({items}, 1)" if wrong is Wrong.CONSTANT and is_plain else items
        elif is_plain and not re.search(r"\bempty\b", text(self._block)):
            items = f"{methods}::take(_r, 0)"  # the body only makes the iterator, which then does nothing
        else:
            return None
        return self._around(f"{self._shim}::Box::new({items})" if self._type.name == "Box" else items)

    def _around(self, result: str) -> list[Edit] | None:
        """`result` is the inside of a block, which has the body's own result in `_r`."""
        shim, kind = self._shim, _spelled(self._written)
        if "_" in kind.split() and not self._iterator and not _TEXT.fullmatch(normalized(self._written)):
            return None  # without the traits of its `impl`, the compiler may not infer the body's types
        if self._is_async:
            typed = f"{ALLOW} {{ if let {shim}::Some(_r) = {shim}::None::<{kind}> {{ return _r; }} }}"
            opening, closing = f"async move {{ {typed} let _r: {kind} = {{", "}; _r }.await"
        else:
            opening, closing = f"{shim}::_run::<{kind}, _>({'move' if self._moves else ''} || {{", "})"
        first = f"{shim}::_say({shim}::_RAN); {ALLOW} let _r = {opening}"
        return self._enclosed(first, f"{closing}; {ALLOW} let _r = {{ {result} }}; _r")

    def _enclosed(self, first: str, last: str = "") -> list[Edit]:
        start, end = self._block.byte_range
        if self._block.type == "block":
            start, end = start_of(self._block), end - 1
        else:
            first, last = f"{{ {first}", f"{last} }}"
        return [(start, start, f" {first} "), (end, end, f" {last} ")]

    def _enter_what_it_returns(self) -> None:
        """Where it ends with a closure or with `async move { … }`, takes that one's body and result for its own."""
        last = next(reversed(parts(self._block)), None)
        last = parts(last)[0] if last and last.type == "expression_statement" else last
        if not (last and self._written and text(self._written).startswith("impl")):
            return
        traits = bounds(self._written)
        if normalized(last).startswith("async move {") and (output := bound_type(traits, "Output")):
            self._block, self._written, self._is_async = parts(last)[0], output, True
        elif last.type == "closure_expression" and traits and re.match(r"Fn\w* \(", normalized(traits[0])):
            self._block, self._is_async = last.child_by_field_name("body") or last, False
            self._written, self._moves = traits[0].child_by_field_name("return_type"), False

    @cached_property
    def _scope(self) -> Scope:
        scope = Scope(self._module, {"Self": OPAQUE})
        for each in reversed([self._function, *ancestors(self._function)]):
            scope = scope.with_parameters(each)
            if each.type == "block":
                scope = scope.with_names(dict.fromkeys(_declared_in(each), OPAQUE))
            elif each.type == "impl_item":
                scope = scope.with_names({"Self": scope.read(each.child_by_field_name("type"))})
                for member in parts(each.child_by_field_name("body")):
                    if member.type == "type_item" and not member.child_by_field_name("type_parameters"):
                        kind = scope.read_elsewhere(member.child_by_field_name("type"))
                        scope = scope.with_names({f"Self::{field(member, 'name')}": kind})
        return scope

    @cached_property
    def _type(self) -> Type:
        return self._scope.read(self._written)

    @cached_property
    def _iterator(self) -> Type | None:
        kind = self._type[0] if self._type.name == "Box" else self._type
        return kind if kind.node else None

    @cached_property
    def _has_receiver(self) -> bool:
        declared = parts(self._function.child_by_field_name("parameters"))
        return any(each.type == "self_parameter" or field(each, "pattern") == "self" for each in declared)

    @cached_property
    def _is_constructor(self) -> bool:
        """What it makes is checked by its use, which need not show each field."""
        is_named_so = _CONSTRUCTOR.fullmatch(field(self._function, "name"))
        return bool(is_named_so and not self._has_receiver and self._type.is_same(self._scope.bound["Self"]))

    @cached_property
    def _own_object(self) -> str:
        """`self` or `Ok(self)`, if it returns nothing else but errors."""
        given = {each.replace(" ", "") for each in self._returned() if not each.startswith("Err (")}
        return (
            given.pop() if self._has_receiver and given in ({"self"}, {"Ok(self)"}) and self._returns_its_type else ""
        )

    @property
    def _returns_its_type(self) -> bool:
        """`self` may also be coerced, as from `&String` to `&str`, and is then a result like any other."""
        kind = self._type[0] if self._type.name == "Result" else self._type
        kind = kind[0] if kind.name in ("&", "&mut") else kind
        return kind.is_same(self._scope.bound["Self"]) or bool(re.search(r"\bSelf\b(?!::)", text(self._written)))

    def _returned(self) -> Iterator[str]:
        yield normalized(*parts(self._block)[-1:])
        for node in walk(self._block, lambda node: node.type not in _OWN_SCOPES):
            if node.type == "return_expression":
                yield normalized(*parts(node))


def start_of(block: Node) -> int:
    """Where the first statement of a block can go."""
    first = (each for each in block.children if each.type in ("{", "inner_attribute_item") or is_inner_doc(each))
    return max(each.end_byte for each in first)


def _declared_in(block: Node) -> Iterator[str]:
    for each in parts(block):
        if each.type == "use_declaration":
            yield from (name for name, _ in used(each))
        elif each.type.endswith("_item"):
            yield field(each, "name")


def _spelled(kind: Node | None) -> str:
    """A type on one line, with `_` for each `impl Trait`, as a body has to write it."""
    if kind is None:
        return "()"
    edits: list[Edit] = []
    for node in walk(kind):
        is_impl = node.type in ("abstract_type", "bounded_type") and re.match(r"impl\b", text(node))
        if is_impl or is_comment(node):
            start, end = (each - kind.start_byte for each in node.byte_range)
            edits.append((start, end, " _ " if is_impl else " "))
    return " ".join(edited(kind.text or b"", edits).decode(errors="replace").split())
