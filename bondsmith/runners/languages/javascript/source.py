"""Parses JavaScript and TypeScript, and finds the file that an import names."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from bondsmith.runners import syntax
from bondsmith.runners.syntax import arguments, field, text, walk
from bondsmith.runners.tables import JSON, table
from bondsmith.runners.tree import Tree, folder_of, join, parents

SUFFIXES = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".mts", ".cjs", ".cts")
FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "generator_function", "method_definition")
_LOADERS = re.compile(r"require(\.resolve)?|import|(jest|vi|mock)\.\w*([mM]ock|Actual|[mM]odule)\w*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_ALIAS = re.compile(r"[@~#]/|#|(?=(src|tests?)/)")
_HAVE_ALIASES = ("tsconfig.json", "jsconfig.json", "package.json")
_JSON_EXTRAS = re.compile(rb'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', re.S)  # comments, and last commas
COMPILED = re.compile(r"\.([cm]?)js(x?)$")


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
    return next((path for stem in _stems(name, importer, tree) for path in _completions(stem) if path in tree), None)


def _stems(name: str, importer: str, tree: Tree) -> Iterator[str]:
    if name.startswith("."):
        yield join(folder_of(importer), name)
        return
    for folder in parents(importer):
        for pattern, target in _aliases(*(tree.source(join(folder, each)) for each in _HAVE_ALIASES)):
            start, star, end = pattern.partition("*")
            if name.startswith(start) and name.endswith(end) if star else name == pattern:
                yield join(folder, target.replace("*", name.removeprefix(start).removesuffix(end)))
    if alias := _ALIAS.match(name):  # the usual ones, which a runner's own config may give
        yield from (join(folder, inner, name[alias.end() :]) for folder in parents(importer) for inner in ("src", "."))


@lru_cache(maxsize=64)
def _aliases(tsconfig: bytes, jsconfig: bytes, manifest: bytes) -> list[tuple[str, str]]:
    """The patterns of a folder's `paths`, `baseUrl` and `imports`, each with what it stands for from that folder."""
    options = table(
        JSON.load(_JSON_EXTRAS.sub(rb"\1", _JSON_EXTRAS.sub(rb"\1", tsconfig or jsconfig))), "compilerOptions"
    )
    base, paths = str(options.get("baseUrl", ".")), table(options, "paths").items()
    found = [(key, f"{base}/{each}") for key, targets in paths if isinstance(targets, list) for each in targets]
    found += [(key, each) for key, each in table(JSON.load(manifest), "imports").items() if isinstance(each, str)]
    return [*found, ("*", f"{base}/*")] if "baseUrl" in options else found


def _completions(stem: str) -> Iterator[str]:
    yield from (stem, COMPILED.sub(r".\1ts\2", stem))
    yield from (stem + suffix for suffix in (*SUFFIXES, ".json", ".d.ts"))
    yield from (join(stem, f"index{suffix}") for suffix in SUFFIXES)
