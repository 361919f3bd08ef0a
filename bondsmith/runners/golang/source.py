"""Go source: its tests, its imports and its module."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from bondsmith.runners.edits import Edit, edited, moved_folders
from bondsmith.runners.syntax import field, is_comment, parse, parts, plain, text, walk
from bondsmith.runners.tree import Tree, folder_of, is_under, join, parents

if TYPE_CHECKING:
    from tree_sitter import Node

_RUN_BY_NAME = re.compile(r"(Test|Fuzz|Example)(?![a-z])")
_OUTPUT = re.compile(r"//\s*(unordered )?output:", re.I)


@dataclass(frozen=True)
class Function:
    name: str
    node: Node

    @property
    def is_run(self) -> bool:
        return bool(_RUN_BY_NAME.match(self.name))

    @property
    def body(self) -> str:
        """An example's expected output is in its comments."""
        comments = (
            [text(each) for each in walk(self.node) if is_comment(each)] if self.name.startswith("Example") else []
        )
        return " ".join([plain(self.node.child_by_field_name("body")), *comments])


def tests(source: bytes) -> Iterator[Function]:
    """With those whose name is one letter off, which `go test` passes over in silence."""
    for node in parts(parse("go", source)):
        name, parameters = field(node, "name"), field(node, "parameters")
        is_test = name.lower().startswith(("test", "fuzz")) and re.fullmatch(
            r"\(\s*\w*\s*\*(\w+\.)?[TF]\s*\)", parameters
        )
        is_example = name.startswith("Example") and parameters == "()" and _OUTPUT.search(text(node))
        if node.type == "function_declaration" and (is_test or is_example):
            yield Function(name, node)


@lru_cache(maxsize=4096)
def test_names(source: bytes) -> frozenset[str]:
    return frozenset(test.name for test in tests(source))


def import_specs(source: bytes) -> list[Node]:
    nodes = walk(
        parse("go", source), lambda node: node.type in ("source_file", "import_declaration", "import_spec_list")
    )
    return [node for node in nodes if node.type == "import_spec"]


def imported(spec: Node) -> str:
    return field(spec, "path")[1:-1]


class Modules:
    """Between the import paths and the folders of a tree."""

    def __init__(self, tree: Tree) -> None:
        declared = {path: re.search(r'^module\s+"?([^\s"]+)', tree.text(path), re.M) for path in tree.named("go.mod")}
        self._tree, self._names = tree, {folder_of(path): found[1] for path, found in declared.items() if found}

    def folder(self, package: str) -> str | None:
        around = [(name, folder) for folder, name in self._names.items() if is_under(package, name)]
        name, folder = max(around, key=lambda each: (len(each[0]), -len(each[1])), default=("", ""))
        return join(folder, package.removeprefix(name).lstrip("/")) if name else None

    def root(self, path: str) -> str | None:
        return next((folder for folder in parents(path) if folder in self._names), None)

    def package(self, folder: str) -> str | None:
        root = self.root(join(folder, "any.go"))
        return join(self._names[root], "." if folder == root else folder.removeprefix(f"{root}/")) if root else None

    def sources(self, folder: str | None) -> list[str]:
        return (
            sorted(path for path in self._tree.under(folder, (".go",)) if folder_of(path) == folder) if folder else []
        )

    def name(self, folder: str) -> str:
        """What the package in a folder calls itself."""
        code = (path for path in self.sources(folder) if not path.endswith("_test.go"))
        return next((text(_clause(self._tree.source(path))) for path in code), "")


def imports(path: str, tree: Tree) -> frozenset[str]:
    """The packages that it imports, and the files that it embeds."""
    modules, source = Modules(tree), tree.source(path)
    packages = (file for spec in import_specs(source) for file in modules.sources(modules.folder(imported(spec))))
    comments = (text(node).split() for node in parse("go", source).children if is_comment(node))
    globs = [
        join(folder_of(path), word.strip('"')) for words in comments if words[0] == "//go:embed" for word in words[1:]
    ]
    embedded = (file for glob in globs for file in tree.files if fnmatchcase(file, glob) or is_under(file, glob))
    return frozenset({*(file for file in packages if not file.endswith("_test.go")), *embedded})


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
    """A test is part of its package, so it moves with it, and so does its testdata."""
    moves = moved_folders({a: b for a, b in renames.items() if not a.endswith("_test.go")}, new, ".go")
    home, _, data = f"./{path}".partition("/testdata/")
    folder, source = (join(home) if data else folder_of(path)), old.read(path) or b""
    moved = join(moves.get(folder, folder), path.removeprefix(f"{folder}/"))
    if data or not path.endswith(".go"):
        return moved, source
    return moved, edited(source, _edits(source, folder, moves, Modules(old), Modules(new)))


def _edits(source: bytes, home: str, moves: Mapping[str, str], old: Modules, new: Modules) -> Iterator[Edit]:
    if home in moves and (clause := _clause(source)):
        yield clause.start_byte, clause.end_byte, new.name(moves[home]) + "_test" * text(clause).endswith("_test")
    for spec in import_specs(source):
        folder = old.folder(imported(spec))
        if folder and (now := new.package(moves.get(folder, folder))) and now != imported(spec):
            yield spec.start_byte, spec.end_byte, f'{field(spec, "name") or old.name(folder)} "{now}"'


def _clause(source: bytes) -> Node | None:
    return next(
        (name for node in parts(parse("go", source)) if node.type == "package_clause" for name in parts(node)), None
    )
