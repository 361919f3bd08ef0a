"""Python's imports: which file a name stands for, and what it is called once that file has moved."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.facts.results import within
from bondsmith.runners.languages.python.syntax import elements, find, parse, string
from bondsmith.runners.syntax import Edit, arguments, edited, field, parts, text
from bondsmith.runners.tree import Tree, folder_of, join, moved_folders, parents

_STATEMENTS = "[(import_statement) (import_from_statement)] @x"
_IMPORTERS = re.compile(r"(import_module|__import__|run_module|modules\.get|modules)$")
_NAME_LOADERS = re.compile(rb"\b(import_module|__import__|run_module|resolve_name)\b")
_PATH_LOADERS = re.compile(rb"\b(run_path|spec_from_file_location|SourceFileLoader)\b|(?<![\w.])exec\(")
_PATCHERS = re.compile(r"(import_module|importorskip|patch|patch\.\w+|setattr|delattr)$")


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
        names = [name for statement in find(source.root, _STATEMENTS) for name in _modules(statement)]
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


def _name(node: Node | None) -> str:
    """A dotted name as Python reads it, to which a full-width letter is the plain one."""
    return unicodedata.normalize("NFKC", re.sub(r"[\s\\]", "", text(node)))


def aliases(statement: Node) -> list[tuple[str, str]]:
    """Each name that an import statement lists, with what follows its `as`."""
    listed = statement.children_by_field_name("name")
    return [(_name(each.child_by_field_name("name") or each), field(each, "alias")) for each in listed] or [("*", "")]


def _modules(statement: Node) -> list[str]:
    """The modules that an import statement may load."""
    package = _name(statement.child_by_field_name("module_name"))
    return [*filter(None, [package]), *(_inside(package, name) for name, _ in aliases(statement))]


def _inside(package: str, name: str) -> str:
    return f"{package}.{name}" if package.strip(".") else package + name


class ImportRewriter:
    """Rewrites one file of the old tree, so that it imports the new tree's modules under the names that it knows."""

    def __init__(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> None:
        packages = {
            join(a, "__init__.py"): join(b, "__init__.py") for a, b in moved_folders(renames, new, ".py").items()
        }
        self._renames, self._new = {**renames, **packages}, new
        self._importer, self._source = Importer(path, old), parse(old.read(path) or b"")
        imports = find(self._source.root, "(import_statement) @x")
        self._bound = {name.partition(".")[0] for each in imports for name, alias in aliases(each) if not alias}

    def content(self) -> bytes:
        return edited(self._source.content, self._edits())

    def _edits(self) -> Iterator[Edit]:
        root = self._source.root
        for node in find(root, _STATEMENTS):
            if any(map(self._new_name, _modules(node))):
                package = _name(node.child_by_field_name("module_name"))
                yield *node.byte_range, "; ".join(self._import(package, *each) for each in aliases(node))
        for node in find(root, "(attribute) @x"):
            if (name := _name(node)).partition(".")[0] in self._bound and (new := self._new_name(name)):
                yield *node.byte_range, f"__import__('importlib').import_module({new!r})"
        for call in find(root, "(call) @x"):
            for target in arguments(call)[:1] if _PATCHERS.search(field(call, "function")) else ():
                if new := self._new_target(string(target) or ""):
                    yield *target.byte_range, repr(new)
        for node in find(root, "(assignment) @x"):
            if field(node, "left") == "pytest_plugins" and (value := node.child_by_field_name("right")):
                plugins = {each: self._new_name(string(each) or "") for each in elements(value) or [value]}
                if any(plugins.values()):
                    written = (repr(new) if new else text(each) for each, new in plugins.items())
                    yield *value.byte_range, f"[{', '.join(written)}]"

    def _import(self, package: str, name: str, alias: str) -> str:
        """A statement that binds the same name as `from package import name as alias`, or as `import` alone."""
        new, binding = self._new_name(_inside(package, name)), f" as {alias}" if alias else ""
        if package and new:
            parent, _, last = new.rpartition(".")
            return f"from {parent} import {last} as {alias or name}" if parent else f"import {last} as {alias or name}"
        if package:
            return f"from {self._new_name(package) or package} import {name}{binding}"
        if alias or not new:
            return f"import {new or name}{binding}"
        top = name.partition(".")[0]
        return f"__import__({new!r}); import {self._new_name(top) or top} as {top}"

    def _new_target(self, name: str) -> str | None:
        """Renames the module in a dotted name, as mocks take it."""
        words = name.split(".")
        for length in range(len(words), 0, -1):
            if new := self._new_name(".".join(words[:length])):
                return ".".join([new, *words[length:]])
        return None

    def _new_name(self, name: str) -> str | None:
        """A module's full name in the new tree, if its file has moved."""
        found = self._importer.find(name) if name else None
        if not found or not (file := self._renames.get(found[1])) or not file.endswith(".py"):
            return None
        root = found[0]
        if name.startswith(".") or not within(file, root) or within(file, join(root, "src")):
            root = next(each for each in parents(file) if each == "." or join(each, "__init__.py") not in self._new)
        module = folder_of(file) if file.endswith("/__init__.py") else file.removesuffix(".py")
        new = module.removeprefix(f"{root}/").replace("/", ".")
        return new if new != name and all(map(str.isidentifier, new.split("."))) else None
