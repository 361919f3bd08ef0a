"""Reads a type as it is written in Rust source, with the crate's own aliases, structs and enums."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, repeat

from tree_sitter import Node

from bondsmith.runners.languages.rust.items import MAX_DEPTH, item_at
from bondsmith.runners.languages.rust.paths import Path
from bondsmith.runners.mutants.rust_modules import Module, Own, has_cfg, visibility
from bondsmith.runners.syntax import field, normalized, parts, text

_PRELUDE = r"Option|Vec|String|Box|str|bool|char|[iuf](\d+|size)"
_ITERATORS = ("Iterator", "DoubleEndedIterator", "ExactSizeIterator", "FusedIterator")
_MARKERS = ("Send", "Sync", "Unpin", "Clone", "Debug")
_NO_ARGUMENTS = ("lifetime", "lifetime_parameter", "type_binding", "attribute_item")
# Any other attribute before the first `derive` may be a macro, which can change the fields.
_LEAVES_THE_FIELDS = re.compile(r"#\[(doc|allow|expect|warn|deny|must_use|non_exhaustive|repr|cfg|deprecated|rustfmt)")


@dataclass(frozen=True)
class Type:
    """`name` is that of a primitive or of a type of std, or `tuple`, `&`, `&mut`, `slice`, `array`, `!`, `struct`,
    `enum`, `iterator` or `special iterator`, which promises more than `Iterator`. It is empty for any other.
    """

    name: str = ""
    arguments: tuple["Type", ...] = ()
    own: Own | None = None
    node: Node | None = None  # for an iterator, the type of its items as it is written

    def __getitem__(self, index: int) -> "Type":
        return self.arguments[index] if index < len(self.arguments) else OPAQUE

    def is_same(self, other: "Type") -> bool:
        return bool(self.own and other.own and self.own.names[-1].item is other.own.names[-1].item)


OPAQUE, UNIT = Type(), Type("tuple")


@dataclass(frozen=True)
class Field:
    name: str  # or its number
    type: Type
    visibility: str


@dataclass(frozen=True)
class Variant:
    """One of an enum, or all of a struct."""

    name: str
    fields: tuple[Field, ...]
    is_whole: bool  # False if it has more fields under some `cfg`


@dataclass(frozen=True)
class Scope:
    module: Module
    bound: Mapping[str, Type]  # what hides the module's names: generic parameters, `Self` and `Self::Item`
    depth: int = 0  # of aliases

    def with_names(self, names: Mapping[str, Type]) -> "Scope":
        return replace(self, bound={**self.bound, **names})

    def with_parameters(self, item: Node, arguments: tuple[Type, ...] = ()) -> "Scope":
        declared = parts(item.child_by_field_name("type_parameters"))
        names = [field(each, "name") for each in declared if each.type not in _NO_ARGUMENTS]
        return self.with_names(dict(zip(names, chain(arguments, repeat(OPAQUE)), strict=False)))

    def read(self, node: Node | None) -> Type:
        if node is None or node.type == "unit_type":
            return UNIT
        match node.type:
            case "never_type":
                return Type("!")
            case "tuple_type":
                inner = tuple(map(self.read, parts(node)))
                return Type("tuple", inner) if any(each.type == "," for each in node.children) else inner[0]
            case "reference_type":
                is_mutable = any(each.type == "mutable_specifier" for each in node.children)
                return Type("&mut" if is_mutable else "&", (self.read(node.child_by_field_name("type")),))
            case "array_type":
                name = "array" if node.child_by_field_name("length") else "slice"
                return Type(name, (self.read(node.child_by_field_name("element")),))
            case "generic_type":
                given = parts(node.child_by_field_name("type_arguments"))
                inner = tuple(self.read(each) for each in given if each.type not in _NO_ARGUMENTS)
                return self._named(field(node, "type"), inner)
            case "primitive_type" | "type_identifier" | "scoped_type_identifier":
                return self._named(text(node), ())
            case "abstract_type" | "dynamic_type" | "bounded_type":
                return self._iterator(node)
        return OPAQUE

    def read_elsewhere(self, node: Node | None) -> Type:
        """For a type that is not in the function's own signature, where the type of an iterator's items has to be."""
        return _without_iterators(self.read(node))

    def _named(self, written: str, arguments: tuple[Type, ...]) -> Type:
        written = "".join(written.split()).removesuffix("::")
        path = tuple(written.removeprefix("::").split("::"))
        if written in self.bound or path[0] in self.bound or "<" in written or self.depth > MAX_DEPTH:
            return self.bound.get(written, OPAQUE)
        found = self.module.find(path)
        if isinstance(found, Own):
            return self._own(found, arguments)
        return _foreign(found, arguments) if found else OPAQUE

    def _own(self, own: Own, arguments: tuple[Type, ...]) -> Type:
        node = own.item.node
        if node.type == "type_item":
            scope = Scope(own.module, {}, self.depth + 1).with_parameters(node, arguments)
            return scope.read_elsewhere(node.child_by_field_name("type"))
        return Type(node.type.removesuffix("_item"), arguments, own) if node.type != "trait_item" else OPAQUE

    def _iterator(self, node: Node) -> Type:
        """One of which nothing is promised that `map` would lose."""
        traits = bounds(node)
        names = [_last_name(each) for each in traits]
        item = bound_type(traits, "Item")
        if not item or not set(names) <= {*_ITERATORS, *_MARKERS}:
            return OPAQUE
        is_plain = set(names).isdisjoint(_ITERATORS[1:])
        return Type("iterator" if is_plain else "special iterator", (self.read(item),), node=item)


def _without_iterators(found: Type) -> Type:
    return OPAQUE if found.node else replace(found, arguments=tuple(map(_without_iterators, found.arguments)))


def _foreign(path: Path, arguments: tuple[Type, ...]) -> Type:
    if path[-2:] == ("fmt", "Result"):
        return Type("Result", (UNIT,))
    if path[-1] == "Result":  # other crates' are aliases of std's
        return Type("Result", arguments) if arguments else OPAQUE
    is_std = path[0] in ("std", "core", "alloc") or (not path[1:] and re.fullmatch(_PRELUDE, path[0]))
    return Type(path[-1], arguments) if is_std else OPAQUE


def bounds(node: Node) -> list[Node]:
    """The traits of an `impl` or `dyn` type."""
    if node.type in ("bounded_type", "abstract_type", "dynamic_type"):
        return [found for each in parts(node) for found in bounds(each)]
    return [] if node.type in ("lifetime", "use_bounds") else [node]


def bound_type(traits: list[Node], name: str) -> Node | None:
    """The `T` of `Trait<name = T>`."""
    given = (each for trait in traits for each in parts(trait.child_by_field_name("type_arguments")))
    found = (each for each in given if each.type == "type_binding" and field(each, "name") == name)
    return next((each.child_by_field_name("type") for each in found), None)


def _last_name(trait: Node) -> str:
    return normalized(trait).partition("<")[0].rpartition("::")[2].strip()


def variants(of: Type) -> list[Variant]:
    """None are known of a type that a macro may have changed, or whose fields cannot be borrowed."""
    if not of.own or of.name not in ("struct", "enum") or of.own.item.node.has_error:
        return []
    item, attributes = of.own.item, of.own.item.attributes
    first_derive = next((index for index, each in enumerate(attributes) if "derive(" in each), len(attributes))
    is_packed = any("repr(" in each and "packed" in each for each in attributes)
    if is_packed or not all(map(_LEAVES_THE_FIELDS.match, attributes[:first_derive])):
        return []
    scope = Scope(of.own.module, {"Self": of}).with_parameters(item.node, of.arguments)
    if of.name == "struct":
        return [_variant(item.node, scope)]
    declared = (each for each in parts(item.body) if each.type == "enum_variant")
    return [_variant(each, scope) for each in declared if not has_cfg(item_at(each))]


def _variant(node: Node, scope: Scope) -> Variant:
    declared = list(_fields(node.child_by_field_name("body")))
    is_whole = not any(is_optional for *_, is_optional in declared)
    # After a field that may be absent, the numbers of a tuple's fields are in doubt.
    sure = (each for each in declared if is_whole or not (each[3] or each[0].isdigit()))
    fields = tuple(Field(name, scope.read_elsewhere(kind), visible) for name, kind, visible, _ in sure)
    return Variant(field(node, "name"), fields, is_whole)


def _fields(body: Node | None) -> Iterator[tuple[str, Node | None, str, bool]]:
    """Yields the name, type and visibility of each, and whether it has a `cfg`."""
    for each in parts(body):
        if each.type == "field_declaration":
            yield field(each, "name"), each.child_by_field_name("type"), visibility(each), has_cfg(item_at(each))
    for number, each in enumerate(body.children_by_field_name("type") if body else ()):
        before = each.prev_named_sibling
        first = before if before and before.type == "visibility_modifier" else each
        yield str(number), each, "" if first is each else "".join(text(first).split()), has_cfg(item_at(first))
