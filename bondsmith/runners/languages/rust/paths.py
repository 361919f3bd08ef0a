"""Rust's paths: those that a `use` binds, and those in code."""

from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners.syntax import field, parts, text

Path = tuple[str, ...]
RELATIVE = ("crate", "super", "self")


def used(node: Node, before: Path = ()) -> Iterator[tuple[str, Path]]:
    """Yields each name that a `use` binds, with its whole path. A glob binds `*` to its module."""
    inner = [each for each in parts(node) if each.type != "visibility_modifier"]
    if node.type in ("use_declaration", "use_list"):
        yield from (found for each in inner for found in used(each, before))
    elif node.type == "scoped_use_list":
        yield from used(inner[-1], (*before, *_names(field(node, "path"))))
    elif path := (*before, *_names(field(node, "path") if node.type == "use_as_clause" else text(node))):
        whole = path[:-1] if path[1:] and path[-1] in ("self", "*") else path
        yield field(node, "alias") or ("*" if path[-1] == "*" else whole[-1]), whole


def _names(path: str) -> list[str]:
    return [name for name in "".join(path.split()).split("::") if name]
