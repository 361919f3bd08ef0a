"""Python's imports: which file a name stands for."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.runners.languages.python.syntax import find, parse, string
from bondsmith.runners.syntax import arguments, field, parts, text
from bondsmith.runners.tree import Tree, folder_of, join, parents

STATEMENTS = "[(import_statement) (import_from_statement)] @x"
_IMPORTERS = re.compile(r"(import_module|__import__|run_module|modules\.get|modules)$")
_NAME_LOADERS = re.compile(rb"\b(import_module|__import__|run_module|resolve_name)\b")
_PATH_LOADERS = re.compile(rb"\b(run_path|spec_from_file_location|SourceFileLoader)\b|(?<![\w.])exec\(")


@dataclass(frozen=True)
class Importer:
    """The imports of one file."""

    path: str
    tree: Tree

    def find(self, name: str) -> tuple[str, str] | None:
        """The folder from which a module is found, and its file. A relative name starts with dots."""
        level, name = len(name) - len(name.lstrip(".")), name.lstrip(".")
        if not re.fullmatch(r"[\w.]*", name):
            return None
        stem = name.replace(".", "/")
        for root in [*parents(self.path)][level - 1 : level] if level else self._roots():
            for file in (join(root, stem, "__init__.py"), join(root, f"{stem}.py")):
                if file in self.tree:
                    return root, file
        return None if level or name.partition(".")[0] in sys.stdlib_module_names else self._anywhere(stem)

    def files(self) -> frozenset[str]:
        source = parse(self.tree.source(self.path))
        names = [name for statement in find(source.root, STATEMENTS) for name in _modules(statement)]
        by_name, by_path = (each.search(source.content) for each in (_NAME_LOADERS, _PATH_LOADERS))
        by_call = by_name or b"modules" in source.content
        for node in find(source.root, "[(call) (subscript)] @x") if by_call else ():
            if _IMPORTERS.search(field(node, "function") or field(node, "value")):
                names += [name for each in (arguments(node) or parts(node)[1:])[:1] if (name := string(each))]
        # A file that loads modules as it runs may keep their names or paths in any of its strings.
        literals = find(source.root, "[(string) (concatenated_string)] @x") if by_name or by_path else ()
        strings = set(filter(None, map(string, literals)))
        paths = {each for each in strings if by_path and each.endswith(".py")}
        names += [each for each in strings - paths if by_name and re.fullmatch(r"\w+(\.\w+)+", each)]
        loaded = (self.tree.find(each.lstrip("./"), folder_of(self.path)) for each in paths)
        return frozenset(filter(None, loaded)).union(self.resolve(names))

    def resolve(self, names: Iterable[str]) -> Iterator[str]:
        return (found[1] for found in map(self.find, set(names)) if found)

    def _roots(self) -> Iterator[str]:
        for folder in parents(self.path):
            if folder == "." or join(folder, "__init__.py") not in self.tree:
                yield from (folder, join(folder, "src"))

    def _anywhere(self, stem: str) -> tuple[str, str] | None:
        """Looks for a module in every folder, since runners and code can put any on sys.path."""
        for ending in (f"/{stem}.py", f"/{stem}/__init__.py"):
            for file in self.tree.named(ending.rpartition("/")[2]):
                if file.endswith(ending) and f"{file.removesuffix(ending)}/__init__.py" not in self.tree:
                    return file.removesuffix(ending), file
        return None


def dotted(node: Node | None) -> str:
    """A dotted name as Python reads it, to which a full-width letter is the plain one."""
    return unicodedata.normalize("NFKC", re.sub(r"[\s\\]", "", text(node)))


def aliases(statement: Node) -> list[tuple[str, str]]:
    """Each name that an import statement lists, with what follows its `as`."""
    listed = statement.children_by_field_name("name")
    return [(dotted(each.child_by_field_name("name") or each), field(each, "alias")) for each in listed] or [("*", "")]


def _modules(statement: Node) -> list[str]:
    """The modules that an import statement may load."""
    package = dotted(statement.child_by_field_name("module_name"))
    return [*filter(None, [package]), *(inside(package, name) for name, _ in aliases(statement))]


def inside(package: str, name: str) -> str:
    return f"{package}.{name}" if package.strip(".") else package + name
