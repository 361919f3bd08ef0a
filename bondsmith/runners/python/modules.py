"""Python's imports: which file a name stands for, and what it is called once that file has moved."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bondsmith.runners.edits import Edit, edited, moved_folders
from bondsmith.runners.python.syntax import Source, parse, plain
from bondsmith.runners.tree import Tree, folder_of, is_under, join, parents

_IMPORTERS = re.compile(r"(import_module|__import__|run_module|modules\.get|modules)$")
_NAME_LOADERS = re.compile(rb"\b(import_module|__import__|run_module|resolve_name)\b")
_PATH_LOADERS = re.compile(rb"\b(run_path|spec_from_file_location|SourceFileLoader)\b|(?<![\w.])exec\(")
_PATCHERS = re.compile(r"(import_module|importorskip|patch|patch\.\w+|setattr|delattr)$")


@dataclass(frozen=True)
class Importer:
    """The imports of one file."""

    path: str
    tree: Tree

    def find(self, name: str, level: int = 0) -> tuple[str, str] | None:
        """The folder from which a module is found, and its file."""
        stem = name.replace(".", "/")
        for root in [*parents(self.path)][level - 1 : level] if level else self._roots():
            for file in (join(root, stem, "__init__.py"), join(root, f"{stem}.py")):
                if file in self.tree:
                    return root, file
        return None if level or name.partition(".")[0] in sys.stdlib_module_names else self._anywhere(stem)

    def files(self) -> frozenset[str]:
        found = (self.find(name, level) for node in ast.walk(self._source.module) for name, level in _named(node))
        return frozenset(each[1] for each in found if each).union(self._loaded())

    def _loaded(self) -> Iterator[str]:
        """A file that loads modules as it runs may keep their names or paths in any of its strings."""
        by_name, by_path = (each.search(self._source.content) for each in (_NAME_LOADERS, _PATH_LOADERS))
        nodes = ast.walk(self._source.module) if by_name or by_path else ()
        for text in {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}:
            if by_path and text.endswith(".py"):
                yield from filter(None, [self.tree.find(text.lstrip("./"), folder_of(self.path))])
            elif by_name and re.fullmatch(r"\w+(\.\w+)+", text) and (found := self.find(text)):
                yield found[1]

    @property
    def _source(self) -> Source:
        return parse(self.tree.source(self.path))

    def _roots(self) -> Iterator[str]:
        for folder in parents(self.path):
            if folder == "." or join(folder, "__init__.py") not in self.tree:
                yield from (folder, join(folder, "src"))

    def _anywhere(self, stem: str) -> tuple[str, str] | None:
        """Runners put test folders on sys.path, and so can any code."""
        for ending in (f"/{stem}.py", f"/{stem}/__init__.py"):
            for file in self.tree.named(ending.rpartition("/")[2]):
                if file.endswith(ending) and f"{file.removesuffix(ending)}/__init__.py" not in self.tree:
                    return file.removesuffix(ending), file
        return None


def _named(node: ast.AST) -> Iterator[tuple[str, int]]:
    match node:
        case ast.Import(names=names):
            yield from ((alias.name, 0) for alias in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            yield module or "", level
            yield from ((_dotted(module, alias.name), level) for alias in names)
        case (
            ast.Call(func=via, args=[ast.Constant(value=str(name)), *_])
            | ast.Subscript(value=via, slice=ast.Constant(value=str(name)))
        ) if _IMPORTERS.search(plain([via])) and re.fullmatch(r"\w[\w.]*", name):
            yield name, 0


def _dotted(*parts: str | None) -> str:
    return ".".join(filter(None, parts))


class Follower:
    """Rewrites one file of the old tree, so that it imports the new tree's modules under the names that it knows."""

    def __init__(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> None:
        packages = {
            join(a, "__init__.py"): join(b, "__init__.py") for a, b in moved_folders(renames, new, ".py").items()
        }
        self._renames, self._new = {**renames, **packages}, new
        self._importer, self._source = Importer(path, old), parse(old.read(path) or b"")
        imports = (node for node in ast.walk(self._source.module) if isinstance(node, ast.Import))
        self._bound = {alias.name.partition(".")[0] for node in imports for alias in node.names if not alias.asname}

    def content(self) -> bytes:
        return edited(self._source.content, filter(None, map(self._edit, ast.walk(self._source.module))))

    def _edit(self, node: ast.AST) -> Edit | None:
        match node:
            case ast.Import() if any(self._now(alias.name) for alias in node.names):
                return *self._source.span(node), "; ".join(map(self._import, node.names))
            case ast.ImportFrom() if any(self._now(name, level) for name, level in _named(node)):
                return *self._source.span(node), "; ".join(self._import_from(node, alias) for alias in node.names)
            case ast.Attribute() if (name := plain([node])).partition(".")[0] in self._bound and (
                now := self._now(name)
            ):
                return *self._source.span(node), f"__import__('importlib').import_module({now!r})"
            case ast.Call(args=[ast.Constant(value=str(name)) as target, *_]) if _PATCHERS.search(plain([node.func])):
                return (*self._source.span(target), repr(now)) if (now := self._target(name)) else None
            case ast.Assign(targets=[ast.Name(id="pytest_plugins")], value=value):
                return self._plugins(value)
        return None

    def _plugins(self, value: ast.expr) -> Edit | None:
        """pytest imports the modules that this names."""
        items = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        moved = [self._now(str(each.value)) if isinstance(each, ast.Constant) else None for each in items]
        written = (repr(now) if now else plain([each]) for each, now in zip(items, moved, strict=True))
        return (*self._source.span(value), f"[{', '.join(written)}]") if any(moved) else None

    def _import(self, alias: ast.alias) -> str:
        top, now = alias.name.partition(".")[0], self._now(alias.name)
        if alias.asname or not now:
            return f"import {now or alias.name}" + (f" as {alias.asname}" if alias.asname else "")
        return f"__import__({now!r}); import {self._now(top) or top} as {top}"

    def _import_from(self, node: ast.ImportFrom, alias: ast.alias) -> str:
        bound = alias.asname or alias.name
        if now := self._now(_dotted(node.module, alias.name), node.level):
            package, _, last = now.rpartition(".")
            return f"from {package} import {last} as {bound}" if package else f"import {last} as {bound}"
        module = self._now(node.module or "", node.level) or "." * node.level + (node.module or "")
        return f"from {module} import {plain([alias])}"

    def _target(self, name: str) -> str | None:
        """A dotted name in a string, as mocks take it."""
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            if now := self._now(".".join(parts[:length])):
                return _dotted(now, *parts[length:])
        return None

    def _now(self, name: str, level: int = 0) -> str | None:
        """The module's full name in the new tree, if its file has moved."""
        found = self._importer.find(name, level) if re.fullmatch(r"[\w.]*", name) else None
        if not found or not (file := self._renames.get(found[1])) or not file.endswith(".py"):
            return None
        root = found[0]
        if level or not is_under(file, root) or is_under(file, join(root, "src")):
            root = next(each for each in parents(file) if each == "." or join(each, "__init__.py") not in self._new)
        module = folder_of(file) if file.endswith("/__init__.py") else file.removesuffix(".py")
        now = module.removeprefix(f"{root}/").replace("/", ".")
        return now if now != name and all(map(str.isidentifier, now.split("."))) else None
