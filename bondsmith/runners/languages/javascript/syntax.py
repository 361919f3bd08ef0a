"""JavaScript and TypeScript source: its strings, calls and imports."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bondsmith.runners import syntax
from bondsmith.runners.syntax import field, parts, text, walk

SUFFIXES = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".mts", ".cjs", ".cts")
FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "generator_function", "method_definition")
_LOADERS = re.compile(r"require(\.resolve)?|import|(jest|vi|mock)\.\w*([mM]ock|Actual|[mM]odule)\w*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def parse(path: str, source: bytes) -> Node:
    grammar = (
        "typescript.tsx" if path.endswith(".tsx") else "typescript.typescript" if path.endswith("ts") else "javascript"
    )
    return syntax.parse(grammar, source)


def pieces(node: Node) -> list[str | None]:
    """What is known of a string's value: its literal pieces, with None for each that is computed."""
    found: list[str | None] = []
    for each in walk(node, _is_made_of_pieces):
        if each.type in ("string_fragment", "number"):
            found.append(text(each).replace("\r\n", "\n"))
        elif each.type == "escape_sequence":
            found.append(_unescaped(text(each)))
        elif each.is_named and not _is_made_of_pieces(each) and not syntax.is_comment(each):
            found.append(None)
    return found


def _is_made_of_pieces(node: Node) -> bool:
    is_sum = node.type == "binary_expression" and field(node, "operator") == "+"
    return is_sum or node.type in ("string", "template_string", "parenthesized_expression")


def _unescaped(escape: str) -> str | None:
    if found := re.fullmatch(r"\\[xu]\{?([0-9a-fA-F]{2,5})\}?", escape):
        return None if 0xD800 <= (code := int(found[1], 16)) <= 0xDFFF else chr(code)
    return _ESCAPES.get(escape[1:], escape[1:])


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def specifiers(root: Node) -> Iterator[Node]:
    """The strings that name a module: in `import`, `export`, `require` and mocks."""
    for node in walk(root):
        if node.type in ("import_statement", "export_statement", "import_require_clause"):
            named = node.child_by_field_name("source")
        else:
            loads = node.type == "call_expression" and _LOADERS.fullmatch(field(node, "function"))
            named = next(iter(arguments(node)), None) if loads else None
        if named and named.type in ("string", "template_string"):
            yield named
