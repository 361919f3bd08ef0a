"""Rewrites an old test, so that it finds the new tree's modules and definitions under the names that it knows."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from bondsmith.runners.languages.javascript.source import COMPILED, SUFFIXES, parse, resolve, specifiers
from bondsmith.runners.renames import new_home
from bondsmith.runners.syntax import Edit, edited, field, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of, join, relative

_MOCK = re.compile(r"(.*/)?__mocks__/([^/]+)\.(\w+)")
_ALWAYS_WRITTEN = (".mjs", ".cjs", ".mts", ".cts")  # no loader tries these suffixes by itself


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
    """Returns the test's place, which is its old one unless it is the mock beside a module, and its content."""
    source, place = old.read(path) or b"", path
    if not path.endswith(SUFFIXES):
        return path, source
    if (mock := _MOCK.fullmatch(path)) and (module := renames.get(resolve(f"../{mock[2]}", path, old) or "")):
        place = join(folder_of(module), "__mocks__", f"{posixpath.splitext(posixpath.basename(module))[0]}.{mock[3]}")
    return place, edited(source, _Follower(path, place, renames, old, new).edits(parse(path, source)))


@dataclass(frozen=True)
class _Follower:
    path: str
    place: str
    renames: Mapping[str, str]
    old: Tree
    new: Tree

    def edits(self, root: Node) -> Iterator[Edit]:
        for node in root.named_children:
            yield from self._moved_names(node) if node.type == "import_statement" else ()
        for node in {*specifiers(root), *(self._paths(root) if self.renames else ())}:
            if (new := self._followed(text(node)[1:-1])) != text(node)[1:-1]:
                yield node.start_byte + 1, node.end_byte - 1, new

    def _paths(self, root: Node) -> Iterator[Node]:
        """Yields the relative paths that any call or variable is given, as `proxyquire` and `new URL` are.

        One that the new test still has is data.
        """
        for node in walk(root):
            is_given = node.parent is not None and node.parent.type in ("arguments", "variable_declarator")
            if is_given and node.type == "string" and re.match(r".\.\.?/\W*\w", text(node)):
                yield from [] if text(node) in self.new.text(self.path) else [node]

    def _followed(self, name: str) -> str:
        module, mark, query = name.partition("?")
        if not (before := resolve(module, self.path, self.old)):
            return name
        if before not in self.renames and self.place == self.path:
            return name
        target = self.renames.get(before, before)
        is_found = resolve(module, self.place, self.new) == target
        return name if is_found else self._specifier(target, module, before) + mark + query

    def _moved_names(self, statement: Node) -> Iterator[Edit]:
        """Splits an import, some of whose names have moved to other files."""
        module = field(statement, "source")[1:-1]
        if not (before := resolve(module, self.path, self.old)):
            return
        now, named = (
            self.renames.get(before, before),
            [each for each in walk(statement) if each.type == "import_specifier"],
        )
        homes = {each: self._home(field(each, "name"), before, now) for each in named}
        if not any(homes.values()):
            return
        start = "import type" if statement.children[1].type == "type" else "import"
        default = (each for each in parts(parts(statement)[0]) if each.type == "identifier")
        clauses = [(text(each), None) for each in default] + [(f"{{ {text(each)} }}", homes[each]) for each in named]
        modules = (self._specifier(home, module, before) if home else self._followed(module) for _, home in clauses)
        written = (f"{start} {clause} from '{at}';" for (clause, _), at in zip(clauses, modules, strict=True))
        yield *statement.byte_range, " ".join(written)

    def _home(self, name: str, before: str, now: str) -> str | None:
        home = new_home(name, before, now, self.old, self.new, SUFFIXES)
        is_left_behind = home and re.search(
            rf"export\s*(type\s*)?(\*|\{{[^}}]*\b{re.escape(name)}\b)", self.new.text(now)
        )
        return None if is_left_behind else home

    def _specifier(self, target: str, name: str, before: str) -> str:
        """Writes a specifier as the new test does, or else in the style of the old one."""
        written = (text(node)[1:-1] for node in specifiers(parse(self.path, self.new.source(self.path))))
        for each in written:
            if each.startswith(".") and resolve(each, self.place, self.new) == target:
                return each
        way = relative(target, folder_of(self.place))
        stem, suffix = posixpath.splitext(way if way.startswith("../") else f"./{way}")
        if suffix not in SUFFIXES or (name.endswith(posixpath.splitext(before)[1]) and not COMPILED.search(name)):
            return stem + suffix
        stem = stem.removesuffix(".d")
        return stem + suffix.replace("t", "j") if COMPILED.search(name) or suffix in _ALWAYS_WRITTEN else stem
