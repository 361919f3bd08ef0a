"""The top-level declarations of a Go tree's packages, and the names that each of them uses."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tree_sitter import Node

from bondsmith.runners.languages import go
from bondsmith.runners.syntax import field, parse, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of

TEST = "_test.go"
MAX_FILES_KEPT, MAX_PACKAGES_KEPT = 512, 16
_GROUPS = ("source_file", "var_declaration", "var_spec_list", "type_declaration")
_KINDS = ("function_declaration", "method_declaration", "const_declaration", "var_spec", "type_spec", "type_alias")
_NAMES = ("identifier", "type_identifier", "true", "false", "nil", "iota")
_QUALIFIED = ("selector_expression", "qualified_type")


@dataclass(frozen=True)
class Declaration:
    file: str
    start: int
    node: Node = dataclasses.field(compare=False)
    imports: Mapping[str, str] = dataclasses.field(compare=False)  # of its file, from the name to the package

    @cached_property
    def names(self) -> tuple[str, ...]:
        """What it declares. A method adds to its type, and so has that name."""
        if receiver := self.node.child_by_field_name("receiver"):
            return tuple(text(each) for each in walk(receiver) if each.type == "type_identifier")[:1]
        specs = parts(self.node) if self.node.type == "const_declaration" else [self.node]
        return tuple(text(name) for spec in specs for name in spec.children_by_field_name("name") if name.is_named)

    @cached_property
    def text(self) -> str:
        return text(self.node)

    @cached_property
    def mentions(self) -> Mapping[tuple[str, str], list[Node]]:
        """Where it uses each name, by the package of that, or "" for its own. Local names are among those."""
        found = defaultdict(list)
        for node in walk(self.node):
            if node.type in _NAMES:
                found["", text(node)].append(node)
            elif node.type in _QUALIFIED and (package := self.imports.get(text(parts(node)[0]))):
                found[package, text(parts(node)[-1])].append(node)
        return dict(found)

    def uses(self, name: str) -> list[Node]:
        """Where it has this name, of whichever package."""
        if name not in self.text:
            return []
        nodes = [node for (_, used), nodes in self.mentions.items() if used == name for node in nodes]
        return [node for node in nodes if not (node.parent and node.parent.type == "qualified_type")]


class Packages:
    """Reads a file when it is first asked about. A package's external tests count as a part of it."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.modules = tree, go.Modules(tree)
        self.declarations = lru_cache(MAX_FILES_KEPT)(self._declarations)
        self._by_name = lru_cache(MAX_PACKAGES_KEPT)(self._index)
        self._names: dict[str, str] = {}
        self._files = defaultdict(list)
        for path in sorted(tree.under(".", (".go",))):
            self._files[folder_of(path)].append(path)

    def files(self, folder: str) -> list[str]:
        return self._files.get(folder, [])

    def test_files(self, folder: str) -> list[str]:
        return [path for path in self.files(folder) if path.endswith(TEST)]

    def imports(self, path: str) -> list[tuple[str, str]]:
        """Each name and package. The name of another module's package is a guess."""
        specs = go.import_specs(self.tree.source(path))
        return [(field(spec, "name") or self._name(go.imported(spec)), go.imported(spec)) for spec in specs]

    def near(self, name: str, folder: str) -> Iterator[Declaration]:
        """Yields the declarations of a package that have this word in them."""
        word = name.encode(errors="replace")
        files = (path for path in self.files(folder) if word in self.tree.source(path))
        return (each for path in files for each in self.declarations(path) if name in each.text)

    def named(self, name: str, folder: str) -> list[Declaration]:
        """What declares a name in a package, on any platform, with the methods of a type."""
        return self._by_name(folder).get(name, [])

    def is_readable(self, path: str) -> bool:
        source = self.tree.source(path)
        return path not in self.tree or (bool(source) and not parse("go", source).has_error)

    def _declarations(self, path: str) -> list[Declaration]:
        nodes = walk(parse("go", self.tree.source(path)), lambda node: node.type in _GROUPS)
        imports = {name: package for name, package in self.imports(path) if name not in ("_", ".")}
        return [Declaration(path, node.start_byte, node, imports) for node in nodes if node.type in _KINDS]

    def _index(self, folder: str) -> Mapping[str, list[Declaration]]:
        found = defaultdict(list)
        for each in (each for path in self.files(folder) for each in self.declarations(path)):
            for name in each.names:
                found[name].append(each)
        return found

    def _name(self, package: str) -> str:
        if package not in self._names:
            folder = self.modules.folder(package)
            guess = re.sub(r"[/.]v\d+$", "", package).rpartition("/")[2]
            self._names[package] = (self.modules.name(folder) if folder else "") or guess
        return self._names[package]
