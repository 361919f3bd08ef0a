"""Go source: its tests, its imports and its module."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from tree_sitter import Node

from bondsmith.facts.results import within
from bondsmith.runners.renames import new_home
from bondsmith.runners.syntax import Edit, edited, field, is_comment, normalized, parse, parts, text, walk
from bondsmith.runners.tree import MAX_FILES_KEPT, Tree, folder_of, join, moved_folders, parents

RUN_BY_NAME = re.compile(r"(Test|Fuzz|Example)(?![a-z])")
_TAKES_T = re.compile(r"\(\s*\w*\s*\*(\w+\.)?[TF]\s*\)")
_OUTPUT = re.compile(r"//\s*(unordered )?output:", re.I)


def tests(source: bytes) -> Iterator[tuple[str, Node]]:
    """Yields a file's tests by name, with those whose name is one letter off, which `go test` silently skips."""
    for node in parts(parse("go", source)):
        name, parameters = field(node, "name"), field(node, "parameters")
        is_test = name.lower().startswith(("test", "fuzz")) and _TAKES_T.fullmatch(parameters)
        is_example = name.startswith("Example") and parameters == "()" and _OUTPUT.search(text(node))
        if node.type == "function_declaration" and (is_test or is_example):
            yield name, node


def body(test: Node) -> str:
    """Returns a test's normalized body, with an example's comments, which hold its expected output."""
    comments = filter(is_comment, walk(test)) if field(test, "name").startswith("Example") else ()
    return " ".join([normalized(test.child_by_field_name("body")), *map(text, comments)])


@lru_cache(maxsize=MAX_FILES_KEPT)
def test_names(source: bytes) -> tuple[str, ...]:
    return tuple(name for name, _ in tests(source))


@lru_cache(maxsize=4096)
def run_names(source: bytes) -> frozenset[str]:
    """The names by which `-run` selects a file's tests, however their parameter is written."""
    functions = (node for node in parts(parse("go", source)) if node.type == "function_declaration")
    names = (field(node, "name") for node in functions if not field(node, "parameters").endswith(".M)"))
    run = filter(RUN_BY_NAME.match, names)
    return frozenset(name for name in run if not name.startswith("Example") or name in test_names(source))


def import_specs(source: bytes) -> list[Node]:
    holders = ("source_file", "import_declaration", "import_spec_list")
    return [node for node in walk(parse("go", source), lambda node: node.type in holders) if node.type == "import_spec"]


def imported(spec: Node) -> str:
    return field(spec, "path")[1:-1]


class Modules:
    """Translates between the import paths and the folders of a tree."""

    def __init__(self, tree: Tree) -> None:
        declared = {path: re.search(r'^module\s+"?([^\s"]+)', tree.text(path), re.M) for path in tree.named("go.mod")}
        self._tree, self._names = tree, {folder_of(path): found[1] for path, found in declared.items() if found}

    def folder(self, package: str) -> str | None:
        around = [(name, folder) for folder, name in self._names.items() if within(package, name)]
        name, folder = max(around, key=lambda each: (len(each[0]), -len(each[1])), default=("", ""))
        return join(folder, package.removeprefix(name).lstrip("/")) if name else None

    def root(self, path: str) -> str | None:
        return next((folder for folder in parents(path) if folder in self._names), None)

    def package(self, folder: str) -> str | None:
        root = self.root(join(folder, "any.go"))
        return join(self._names[root], "." if folder == root else folder.removeprefix(f"{root}/")) if root else None

    def code_of(self, packages: Iterable[str]) -> Iterator[str]:
        return (file for folder in map(self.folder, packages) if folder for file in self._code_in(folder))

    def name(self, folder: str) -> str:
        """Returns what the package in a folder calls itself."""
        return next((text(_clause(self._tree.source(path))) for path in self._code_in(folder)), "")

    def new_home(self, name: str, folder: str, new: "Modules") -> str | None:
        """Returns the folder that a definition of this package has moved to."""
        homes = (new_home(name, path, path, self._tree, new._tree, (".go",)) for path in self._code_in(folder))
        return next((folder_of(home) for home in homes if home), None)

    def _code_in(self, folder: str) -> list[str]:
        files = self._tree.under(folder, (".go",))
        return sorted(path for path in files if folder_of(path) == folder and not path.endswith("_test.go"))


def imports(path: str, tree: Tree) -> frozenset[str]:
    """The packages that it imports, and the files that it embeds."""
    return frozenset({*Modules(tree).code_of(map(imported, import_specs(tree.source(path)))), *embedded(path, tree)})


def embedded(path: str, tree: Tree) -> Iterator[str]:
    comments = (text(node).split() for node in walk(parse("go", tree.source(path))) if is_comment(node))
    named = (
        word.strip('"`').removeprefix("all:") for words in comments if words[0] == "//go:embed" for word in words[1:]
    )
    globs = [join(folder_of(path), each) for each in named]
    return (file for glob in globs for file in tree.files if fnmatchcase(file, glob) or within(file, glob))


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
    """Moves a test or its testdata with its package, or with the file of its name, and rewrites its imports."""
    code = Tree([each for each in new.files if not each.endswith("_test.go")], new.read)
    moves = moved_folders({a: b for a, b in renames.items() if not a.endswith("_test.go")}, code, ".go")
    package, _, data = f"./{path}".partition("/testdata/")
    folder, source = (join(package) if data else folder_of(path)), old.read(path) or b""
    subject = renames.get(path.replace("_test.go", ".go")) if path.endswith("_test.go") and path not in new else None
    place = moves.get(folder) or (folder_of(subject) if subject else folder)
    moved = join(place, path.removeprefix(f"{folder}/"))
    if data or not path.endswith(".go"):
        return moved, source
    before, after = Modules(old), Modules(new)
    edits = [edit for spec in import_specs(source) for edit in _import_edits(spec, source, moves, before, after)]
    if (clause := _clause(source)) and (now := after.name(place)) and now != before.name(folder):
        edits.append((*clause.byte_range, now + ("_test" if text(clause).endswith("_test") else "")))
    return moved, edited(source, edits)


def _import_edits(spec: Node, source: bytes, moves: Mapping[str, str], old: Modules, new: Modules) -> Iterator[Edit]:
    """Keeps the name of an imported package. Each definition that has left it gets an import of its own."""
    if not (folder := old.folder(imported(spec))):
        return
    name, place = field(spec, "name") or old.name(folder), moves.get(folder, folder)
    links = (node for node in walk(parse("go", source)) if node.type in ("selector_expression", "qualified_type"))
    uses = [(parts(node)[0], text(parts(node)[-1])) for node in links if text(parts(node)[0]) == name]
    homes = {member: old.new_home(member, folder, new) or place for member in {member for _, member in uses}}
    names = {home: f"{name}_{at}" if at else name for at, home in enumerate(sorted(set(homes.values()) or [place]))}
    packages = {names[home]: new.package(home) or imported(spec) for home in names}
    if packages != {name: imported(spec)} or new.name(place) not in ("", old.name(folder)):
        between = "; " if spec.parent and spec.parent.type == "import_spec_list" else "; import "
        yield *spec.byte_range, between.join(f'{alias} "{package}"' for alias, package in packages.items())
        yield from ((*node.byte_range, names[homes[member]]) for node, member in uses)


def _clause(source: bytes) -> Node | None:
    clauses = (node for node in parts(parse("go", source)) if node.type == "package_clause")
    return next((name for clause in clauses for name in parts(clause)), None)
