"""Which file an import names, and what it should name once that file has moved."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from bondsmith.runners.languages.javascript.syntax import SUFFIXES, parse, specifiers
from bondsmith.runners.syntax import Edit, edited, text
from bondsmith.runners.tree import Tree, folder_of, join, parents

_ALIAS = re.compile(r"[@~#]/|#|(?=(src|tests?)/)")
_COMPILED = re.compile(r"\.([cm]?)js(x?)$")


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
