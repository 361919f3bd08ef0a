"""Parses JavaScript and TypeScript, finds the file that an import names, and renames it once that file has moved."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from bondsmith.runners import syntax
from bondsmith.runners.syntax import Edit, arguments, edited, field, text, walk
from bondsmith.runners.tree import Tree, folder_of, join, parents

SUFFIXES = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".mts", ".cjs", ".cts")
FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "generator_function", "method_definition")
_LOADERS = re.compile(r"require(\.resolve)?|import|(jest|vi|mock)\.\w*([mM]ock|Actual|[mM]odule)\w*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_ALIAS = re.compile(r"[@~#]/|#|(?=(src|tests?)/)")
_COMPILED = re.compile(r"\.([cm]?)js(x?)$")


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


def imports(path: str, tree: Tree) -> Iterator[str]:
    named = (text(node)[1:-1] for node in specifiers(parse(path, tree.source(path))))
    return filter(None, (resolve(name, path, tree) for name in named))


def resolve(name: str, importer: str, tree: Tree) -> str | None:
    return next((path for stem in _stems(name, importer) for path in _completions(stem) if path in tree), None)


def _stems(name: str, importer: str) -> Iterator[str]:
    if name.startswith("."):
        yield join(folder_of(importer), name)
    elif alias := _ALIAS.match(name):  # the usual `paths` of a tsconfig
        yield from (join(folder, inner, name[alias.end() :]) for folder in parents(importer) for inner in ("src", "."))


def _completions(stem: str) -> Iterator[str]:
    yield from (stem, _COMPILED.sub(r".\1ts\2", stem))
    yield from (stem + suffix for suffix in (*SUFFIXES, ".json"))
    yield from (join(stem, f"index{suffix}") for suffix in SUFFIXES)


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> bytes:
    source, edits = old.read(path) or b"", list[Edit]()
    for node in specifiers(parse(path, source)):
        name = text(node)[1:-1]
        before = resolve(name, path, old)
        if before and before in renames and resolve(name, path, new) != renames[before]:
            edits.append((node.start_byte + 1, node.end_byte - 1, _specifier(renames[before], path, name, before)))
    return edited(source, edits)


def _specifier(target: str, importer: str, name: str, before: str) -> str:
    """Writes a specifier in the style of the old one: with the file's suffix, the compiled file's, or none."""
    relative = "./" + posixpath.relpath(f"/{target}", posixpath.dirname(f"/{importer}"))
    stem, suffix = posixpath.splitext(relative.replace("./../", "../", 1) if relative.startswith("./../") else relative)
    if name.endswith(posixpath.splitext(before)[1]):
        return stem + suffix
    return stem + suffix.replace("t", "j") if _COMPILED.search(name) else stem
