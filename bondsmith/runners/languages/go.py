"""Go source: its tests, its imports and its module."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from tree_sitter import Node

from bondsmith.runners.syntax import Edit, edited, field, is_comment, normalized, parse, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of, is_under, join, moved_folders, parents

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
        """Its normalized body, with an example's comments, which hold its expected output."""
        comments = (
            [text(each) for each in walk(self.node) if is_comment(each)] if self.name.startswith("Example") else []
        )
        return " ".join([normalized(self.node.child_by_field_name("body")), *comments])


def tests(source: bytes) -> Iterator[Function]:
    """Yields a file's tests, with those whose name is one letter off, which `go test` silently skips."""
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
    """Translates between the import paths and the folders of a tree."""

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

    def code_of(self, packages: Iterable[str]) -> Iterator[str]:
        return (file for each in packages for file in self.sources(self.folder(each)) if not file.endswith("_test.go"))

    def name(self, folder: str) -> str:
        """What the package in a folder calls itself."""
        code = (path for path in self.sources(folder) if not path.endswith("_test.go"))
        return next((text(_clause(self._tree.source(path))) for path in code), "")


def imports(path: str, tree: Tree) -> frozenset[str]:
    """The packages that it imports, and the files that it embeds."""
    source = tree.source(path)
    comments = (text(node).split() for node in parse("go", source).children if is_comment(node))
    globs = [
        join(folder_of(path), word.strip('"')) for words in comments if words[0] == "//go:embed" for word in words[1:]
    ]
    embedded = (file for glob in globs for file in tree.files if fnmatchcase(file, glob) or is_under(file, glob))
    return frozenset({*Modules(tree).code_of(map(imported, import_specs(source))), *embedded})


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
    """Moves a test or its testdata with its package, and rewrites its imports."""
    moves = moved_folders({a: b for a, b in renames.items() if not a.endswith("_test.go")}, new, ".go")
    home, _, data = f"./{path}".partition("/testdata/")
    folder, source = (join(home) if data else folder_of(path)), old.read(path) or b""
    moved = join(moves.get(folder, folder), path.removeprefix(f"{folder}/"))
    if data or not path.endswith(".go"):
        return moved, source
    return moved, edited(source, _edits(source, folder, moves, Modules(old), Modules(new)))


def _edits(source: bytes, home: str, moves: Mapping[str, str], old: Modules, new: Modules) -> Iterator[Edit]:
    if home in moves and (clause := _clause(source)):
        yield *clause.byte_range, new.name(moves[home]) + ("_test" if text(clause).endswith("_test") else "")
    for spec in import_specs(source):
        folder = old.folder(imported(spec))
        if folder and (now := new.package(moves.get(folder, folder))) and now != imported(spec):
            yield *spec.byte_range, f'{field(spec, "name") or old.name(folder)} "{now}"'


def _clause(source: bytes) -> Node | None:
    return next(
        (name for node in parts(parse("go", source)) if node.type == "package_clause" for name in parts(node)), None
    )
