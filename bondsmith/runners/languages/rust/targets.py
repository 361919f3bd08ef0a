"""The targets of a tree's packages, each of which is a program of tests, and the files that each is built from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bondsmith.runners.languages.rust.crates import MANIFEST, MAX_FILES, file_of
from bondsmith.runners.languages.rust.items import MAX_DEPTH, Item, items
from bondsmith.runners.syntax import text
from bondsmith.runners.tables import TOML, Data, table
from bondsmith.runners.tree import Tree, folder_of, join

_FOLDERS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}
_SWITCHES = {"bin": "autobins", "test": "autotests", "example": "autoexamples", "bench": "autobenches"}
_ROOT = re.compile(r"/([^/.][^/]*)(\.rs|/main\.rs)")
_DECLARES_A_MODULE = re.compile(rb"\bmod\s+\S+\s*;")


@dataclass(frozen=True)
class Target:
    package: str
    manifest: str
    kind: str  # lib, or a key of _FOLDERS
    name: str
    root: str
    is_plain: bool  # whether it is tested when others of its kind are, and only then
    has_harness: bool


@dataclass(frozen=True)
class Place:
    """A file as a module of a target."""

    target: Target
    file: str
    module: tuple[str, ...]
    is_for_tests: bool  # whether nothing but that target's tests compile it there


class Targets:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.all = [target for manifest in sorted(tree.named(MANIFEST)) for target in _of_package(manifest, tree)]
        self._places: dict[Target, list[Place]] = {}
        self._macros_with: dict[re.Pattern[str], set[str]] = {}

    def places_in(self, target: Target) -> list[Place]:
        if target not in self._places:
            self._places[target] = _places(target, self.tree)
        return self._places[target]

    def places_of(self, path: str) -> list[Place]:
        return self._by_file.get(path, [])

    def unplaced_beside(self, target: Target) -> list[str]:
        """The files near its own that are in no known target, as one is that a macro declares or includes."""
        near = self.tree.under(folder_of(target.root), (".rs",)) if target.kind in ("lib", "bin") else []
        return [path for path in near if not self.places_of(path)]

    def macros_with(self, words: re.Pattern[str]) -> set[str]:
        """The tree's macros that have one of these words, or use a macro that has."""
        if words not in self._macros_with:
            found = {name for name, body in self._macros if words.search(body)}
            while more := {name for name, body in self._macros if not found.isdisjoint(invoked(body))} - found:
                found |= more
            self._macros_with[words] = found
        return self._macros_with[words]

    @cached_property
    def _macros(self) -> list[tuple[str, str]]:
        sources = (each for each in map(self.tree.source, self.tree.under(".", (".rs",))) if b"macro_rules" in each)
        found = (item for source in sources for item in items(source) if item.node.type == "macro_definition")
        return [(item.name, macro_body(item)) for item in found]

    @cached_property
    def _by_file(self) -> dict[str, list[Place]]:
        found = defaultdict(list)
        for place in (place for target in self.all for place in self.places_in(target)):
            found[place.file].append(place)
        return dict(found)


def invoked(code: str) -> list[str]:
    """The names of the macros in some code."""
    return re.findall(r"\b(\w+)\s*!\s*[(\[{]", code)


def macro_body(definition: Item) -> str:
    return text(definition.node).partition("!")[2].partition(definition.name)[2]


def is_declaration(item: Item) -> bool:
    """Whether it is a module whose body is in another file."""
    return item.node.type == "mod_item" and not item.body


def _places(target: Target, tree: Tree) -> list[Place]:
    found = [Place(target, target.root, (), target.kind == "test")]
    for place in found:
        source = tree.source(place.file)
        if len(found) < MAX_FILES and len(place.module) < MAX_DEPTH and _DECLARES_A_MODULE.search(source):
            for item in items(source):
                if file := file_of(item, place.file, tree):
                    is_for_tests = place.is_for_tests or item.is_for_tests or item.is_in_tests
                    found.append(Place(target, file, (*place.module, *item.path), is_for_tests))
    return found


def _of_package(manifest: str, tree: Tree) -> Iterator[Target]:
    data, folder = TOML.read(manifest, tree), folder_of(manifest)
    if not isinstance(package := table(data, "package").get("name"), str):
        return
    library = table(data, "lib")
    if (root := join(folder, str(library.get("path", "src/lib.rs")))) in tree:
        yield _target(package, manifest, "lib", {"name": package.replace("-", "_"), **library}, root)
    for kind in _FOLDERS:
        usual = _in_usual_places(kind, package, folder, tree)
        listed = data[kind] if isinstance(data.get(kind), list) else []
        named = {str(each["name"]): each for each in listed if isinstance(each, dict) and "name" in each}
        roots = {name: usual.get(name, "") for name in named}
        roots |= {name: join(folder, str(each["path"])) for name, each in named.items() if "path" in each}
        is_old_edition = table(data, "package").get("edition", "2015") == "2015"
        if table(data, "package").get(_SWITCHES[kind], not (named and is_old_edition)):
            roots = {name: root for name, root in usual.items() if root not in roots.values()} | roots
        for name, root in roots.items():
            if root in tree:
                yield _target(package, manifest, kind, named.get(name, {"name": name}), root)


def _in_usual_places(kind: str, package: str, folder: str, tree: Tree) -> dict[str, str]:
    """The first file of each target that cargo finds by itself."""
    place = join(folder, _FOLDERS[kind])
    matches = (_ROOT.fullmatch(path.removeprefix(place)) for path in tree.under(place, (".rs",)))
    found = {match[1]: place + match[0] for match in matches if match}
    return found | {package: main} if kind == "bin" and (main := join(folder, "src/main.rs")) in tree else found


def _target(package: str, manifest: str, kind: str, settings: Data, root: str) -> Target:
    usual = {"test": kind not in ("example", "bench"), "required-features": []}
    if kind == "bench":
        usual["bench"] = True
    is_plain = all(settings.get(key, value) == value for key, value in usual.items())
    return Target(package, manifest, kind, str(settings["name"]), root, is_plain, settings.get("harness") is not False)
