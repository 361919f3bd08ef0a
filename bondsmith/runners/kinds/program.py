"""The source of one tree: each file's Outline, and what each name in it stands for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from bondsmith.runners.kinds.go import GoReader
from bondsmith.runners.kinds.javascript import JavaScriptReader
from bondsmith.runners.kinds.outline import TOP_LEVEL, Definition, Import, Name, Outline, Reader, Unreadable
from bondsmith.runners.kinds.python import WILDCARD, PythonReader
from bondsmith.runners.kinds.rust import RustReader
from bondsmith.runners.tree import Tree, folder_of

MAX_HOPS = 20
UNBOUND, FOREIGN = "", "//"  # neither is a path
Origin = tuple[str, ...]  # a module's path or one of those two, and then names
_READERS: tuple[type[Reader], ...] = (PythonReader, JavaScriptReader, GoReader, RustReader)


def reader_of(path: str) -> type[Reader] | None:
    return next((each for each in _READERS if path.endswith(each.suffixes)), None)


class Program:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.outline, self._locate = tree, cache(self._outline), cache(self._located)

    def _outline(self, path: str) -> Outline | None:
        """Returns None for a file that cannot be read. One that is not there does nothing."""
        if path not in self.tree:
            return Outline()
        with suppress(Unreadable):
            return reader(path, self.tree).read_file() if (reader := reader_of(path)) else None
        return None

    def _located(self, module: str, path: str) -> str | None:
        return reader.locate(module, path, self.tree) if (reader := reader_of(path)) else None

    def origin(self, path: str, word: Name | Import) -> Origin:
        """Returns where a name is defined, through any number of imports."""
        if isinstance(word, Import):
            return self._imported(path, word, (), frozenset())
        reader, outline = reader_of(path), self.outline(path)
        if reader and outline and not reader.binds_definitions and word.parts[0] not in outline.imports:
            return folder_of(path), *word.parts
        return self._inside(path, word.parts, frozenset()) or (UNBOUND, *word.parts)

    def _imported(self, path: str, imported: Import, rest: Sequence[str], seen: frozenset[Origin]) -> Origin:
        names, reader = (*imported.parts, *rest), reader_of(path) or Reader
        if not (module := self._locate(imported.module, path)):
            return FOREIGN, *reader.foreign(imported.module, names)
        while names and not (found := self._exported(module, names, seen)):
            if not (inner := reader.submodule(module, names[0], self.tree)):
                break
            module, names = inner, names[1:]
        return (found if names else None) or (module, *names)

    def _exported(self, path: str, names: Sequence[str], seen: frozenset[Origin]) -> Origin | None:
        if (path, names[0]) in seen or len(seen) > MAX_HOPS or not (outline := self.outline(path)):
            return None
        match outline.exports.get(names[0]):
            case Import() as imported:
                return self._imported(path, imported, names[1:], seen | {(path, names[0])})
            case Name(parts):
                return self._inside(path, (*parts, *names[1:]), seen) or (path, *parts, *names[1:])
        if names[0] in outline.names and (reader_of(path) or Reader).must_export:
            return path, names[0], "which is not exported", *names[1:]
        return self._inside(path, names, seen)

    def _inside(self, path: str, names: Sequence[str], seen: frozenset[Origin]) -> Origin | None:
        outline, seen = self.outline(path) or Outline(), seen | {(path, names[0])}
        if names[0] in outline.definitions:
            return None if outline.definitions[names[0]].is_type and names[0] not in outline.used else (path, *names)
        if imported := outline.imports.get(names[0]):
            return self._imported(path, imported, names[1:], seen)
        for module, *inner in (self._imported(path, each, (), seen) for each in outline.wildcards):
            if not inner and (found := self._exported(module, names, seen)):
                return found
        return None

    def offers(self, path: str, name: str, seen: frozenset[str] = frozenset()) -> bool:
        """Whether the users of a module can import a name from it."""
        if path in seen or not ((reader := reader_of(path)) and (outline := self.outline(path))):
            return False
        modules = (self.origin(path, each)[0] for each in outline.wildcards)
        return reader.is_public(name, outline) or any(self.offers(each, name, seen | {path}) for each in modules)

    def star_names(self, path: str, seen: frozenset[str] = frozenset()) -> set[str] | None:
        """Returns the names that Python's `import *` takes from a module, or None where they cannot be known."""
        if path not in self.tree or path in seen or not (outline := self.outline(path)):
            return None
        if listed := outline.definitions.get("__all__"):
            names = {word.parts[0] for word in listed.words if isinstance(word, Name)}
            is_written_out = all(isinstance(word, Name) for word in listed.words) and "__all__" not in outline.used
            return names if is_written_out else None
        if set(outline.code.get(TOP_LEVEL, Definition()).words) - {WILDCARD}:  # such code may bind any name
            return None
        names = {name for name in outline.names if not name.startswith("_") and name.isidentifier()}
        for each in outline.wildcards:
            if (more := self.star_names(self.origin(path, each)[0], seen | {path})) is None:
                return None
            names |= more
        return names

    def loads(self, path: str) -> set[str]:
        """Returns the modules of the repo that a file imports, with the packages that lead to them."""
        reader, found = reader_of(path) or Reader, set[str]()
        for imported in self._imports(path):
            module, names = self._locate(imported.module, path), list(imported.parts)
            while module:
                found.add(module)
                module = reader.submodule(module, names.pop(0), self.tree) if names else None
        return found

    def _imports(self, path: str) -> Iterator[Import]:
        outline = self.outline(path) or Outline()
        words = (word for each in outline.code.values() for word in each.words)
        yield from (*outline.imports.values(), *outline.wildcards)
        yield from (each for each in (*outline.exports.values(), *words) if isinstance(each, Import))
