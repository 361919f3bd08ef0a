"""The items of a Rust file, each with the attributes and doc comments before it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.runners.syntax import field, is_comment, normalized, parse, text

MAX_DEPTH = 30
_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case|test_matrix|quickcheck|proptest)[(\]]")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((all\(([^()]*,)?)?(doc)?test[,)]")
_HOLDERS = ("mod_item", "impl_item", "trait_item", "struct_item", "enum_item")
_INNER_DOC = ("//!", "/*!")


@dataclass(frozen=True)
class Item:
    node: Node
    leading: tuple[Node, ...]
    around: "tuple[Item, ...]"  # the modules and impls that it is in

    @property
    def name(self) -> str:
        return field(self.node, "name") or field(self.node, "type").partition("<")[0] or self.node.type

    @property
    def path(self) -> tuple[str, ...]:
        return (*(each.name for each in self.around), self.name)

    @property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body")

    @property
    def span(self) -> tuple[int, int]:
        return (self.leading or (self.node,))[0].start_byte, self.node.end_byte

    @property
    def attributes(self) -> list[str]:
        return [normalized(each).replace(" ", "") for each in self.leading if each.type == "attribute_item"]

    @property
    def is_test(self) -> bool:
        return self.node.type == "function_item" and any(map(_TEST.match, self.attributes))

    @property
    def is_for_tests(self) -> bool:
        """Whether only tests compile it. A field or variant never counts: it cannot move to another version."""
        movable = self.node.type not in ("field_declaration", "enum_variant")
        return movable and (self.is_test or any(map(_ONLY_IN_TESTS.match, self.attributes)))

    @property
    def is_in_tests(self) -> bool:
        return any(each.is_for_tests for each in self.around)


def items(source: bytes | None) -> Iterator[Item]:
    """Yields the items at every depth, in the order of the source."""
    return _inside(parse("rust", source or b""), ())


def _inside(holder: Node, around: tuple[Item, ...]) -> Iterator[Item]:
    leading: list[Node] = []
    for node in holder.named_children:
        if is_inner_doc(node) or node.type == "inner_attribute_item":
            leading = []
        elif is_comment(node) or node.type == "attribute_item":
            leading.append(node)
        else:
            yield (item := Item(node, tuple(leading), around))
            leading = []
            if node.type in _HOLDERS and item.body and len(around) < MAX_DEPTH:
                yield from _inside(item.body, (*around, item))


def is_inner_doc(node: Node) -> bool:
    return is_comment(node) and text(node).startswith(_INNER_DOC)


def item_at(node: Node) -> Item:
    """An item, a field or a statement at any depth, without what is around it."""
    leading, before = [], node.prev_named_sibling
    while before and (is_comment(before) or before.type == "attribute_item"):
        leading.append(before)
        before = before.prev_named_sibling
    return Item(node, tuple(reversed(leading)), ())
