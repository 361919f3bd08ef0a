"""Which of a target's tests a change to one file's tests can reach, as they are compiled and as they run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from tree_sitter import Node

from bondsmith.runners.languages.rust.crates import files_by_module
from bondsmith.runners.languages.rust.items import Item, items
from bondsmith.runners.languages.rust.names import names
from bondsmith.runners.languages.rust.paths import Path
from bondsmith.runners.languages.rust.targets import Place, Target, Targets, invoked, is_declaration
from bondsmith.runners.syntax import normalized, parse, parts, text, walk
from bondsmith.runners.tree import folder_of

_FOR_THE_PROGRAM = (
    r"\b(macro_export|macro_use|no_mangle|export_name|link_section|ctor|dtor|global_allocator|inventory|linkme"
    r"|distributed_slice|extern|global_asm)\b|\binclude\s*!|#\s*\[\s*(unsafe\s*\(\s*)?(used|link)\b"
)
_ACTS_ON_ALL = re.compile(_FOR_THE_PROGRAM)
_MAY_ACT_ON_ALL = re.compile(rf"{_FOR_THE_PROGRAM}|\b(impl|pub)\b")  # in a macro, where no more can be told
_WRITES_FILES = re.compile(
    r"\bfs::(write|create_dir|remove_|rename|copy|hard_link)|\bFile::(create|options)|OpenOptions"
)
_TEMPORARY = re.compile(r"(?i)te?mp_?(dir|file)")
_OWN_SNAPSHOTS = re.compile(rb"snapshot_path|prepend_module|\.snap\b")


class ChangedFile:
    """A source file of either tree. One that `is_test` is all on the tests' side, and any other has test regions."""

    def __init__(self, path: str, old: Targets, new: Targets, is_test: bool) -> None:
        self._path, self._sides, self._is_test = path, (old, new), is_test
        self.places = [(side, place) for side in self._sides for place in side.places_of(path)]
        self._items = {side: _test_items(side.tree.source(path), is_test) for side in self._sides}
        self._is_closed = cache(self._offers_nothing)

    def users(self) -> set[str] | None:
        """The files whose tests are given something of the change. None if those of any target may be."""
        if any(self._path in side.tree and not side.places_of(self._path) for side in self._sides):
            return None
        is_also_code = self._is_test and not all(map(self._is_only_for_tests, self.places))
        texts = [text(item.node) for _, item in self.changed]
        if is_also_code or any(_WRITES_FILES.search(each) and not _TEMPORARY.search(each) for each in texts):
            return None
        if self._is_named_as_data():
            return None
        if self._is_misread() or not all(self._is_confined(side, item) for side, item in self.changed):
            return self.in_its_targets()
        below = {(side, place.file) for side, item in self.changed for place in self._below(side, item)}
        if any(_offers_anything(_test_items(side.tree.source(file), is_test=True), side) for side, file in below):
            return self.in_its_targets()
        return {self._path, *(file for _, file in below)}

    def in_its_targets(self) -> set[str]:
        """The files with tests in the targets that it is a part of."""
        roots = {place.target.root for _, place in self.places}
        targets = ((side, target) for side in self._sides for target in side.all if target.root in roots)
        places = ((side, place) for side, target in targets for place in side.places_in(target))
        return {self._path, *(place.file for side, place in places if names(place, side))}

    @cached_property
    def changed(self) -> list[tuple[Targets, Item]]:
        """The items on the tests' side that only one tree has in that form."""
        old, new = (dict(_forms(self._items[side])) for side in self._sides)
        pairs = zip(self._sides, (old, new), (new, old), strict=True)
        # What a macro's name means depends on the order.
        has_moved = [form for form in old if form in new] != [form for form in new if form in old]
        return [
            (side, item)
            for side, ours, theirs in pairs
            for form, item in ours.items()
            if form not in theirs or (has_moved and item.node.type == "macro_definition")
        ]

    def _is_only_for_tests(self, found: tuple[Targets, Place]) -> bool:
        side, place = found
        return place.is_for_tests or bool(re.search(rb"^#!\[cfg\(test\)\]", side.tree.source(place.file), re.M))

    def _is_named_as_data(self) -> bool:
        """Whether a file may take it in some other way than as a module."""
        name = re.escape(self._path.rpartition("/")[2]).encode(errors="replace")
        quoted, tree = re.compile(rb'(?<!#\[path = )"([^"\n]*/)?%s"' % name), self._sides[1].tree
        sources = map(tree.source, tree.under(".", (".rs",)))
        return any(b'.rs"' in each and quoted.search(each) for each in sources)

    def _is_misread(self) -> bool:
        """Whether it does not parse, or its tests would be reported as another file's."""
        for side, place in self.places:
            source = side.tree.source(place.file)
            if source != side.tree.read(place.file) or parse("rust", source).has_error or not place.target.has_harness:
                return True
            if files_by_module(place.target.root, side.tree).get(place.module) != place.file:
                return True
        return False

    def _is_confined(self, side: Targets, item: Item) -> bool:
        """Whether it can make a difference only to its own test module, and to the modules in that."""
        if _acts_on_all([item], self._items[side], side):
            return False
        modules = [each for each in (*item.around, item) if each.node.type == "mod_item" and each.is_for_tests]
        outermost = modules[0].path if modules and not self._is_test else ()
        if (self._is_test or modules) and (is_declaration(item) or self._is_closed(side, outermost)):
            return True
        # A test is for nobody to call, but its name hides one that a `use` of `*` brings in.
        return item.is_test and not _may_use(item.name, side.tree.text(self._path))

    def _offers_nothing(self, side: Targets, module: Path) -> bool:
        return not _offers_anything([each for each in self._items[side] if each.path[: len(module)] == module], side)

    def _below(self, side: Targets, item: Item) -> Iterator[Place]:
        """Yields the modules in other files that are a part of an item, or could use it."""
        for place in side.places_of(self._path):
            module = (*place.module, *(item.path if item.node.type == "mod_item" else item.path[:-1]))
            inside = (each for each in side.places_in(place.target) if each.module[: len(module)] == module)
            others = (each for each in inside if each.file != self._path)
            yield from (each for each in others if not item.is_test or _may_use(item.name, side.tree.text(each.file)))


def _may_use(name: str, code: str) -> bool:
    return bool(re.search(rf"(?<!fn )\b{re.escape(name)}\b", code))


def _test_items(source: bytes, is_test: bool) -> list[Item]:
    """The modules, and what is directly in them. A `#[cfg(test)]` method is there too."""
    ours = (item for item in items(source) if is_test or item.is_for_tests or item.is_in_tests)
    return [item for item in ours if item.is_for_tests or all(each.node.type == "mod_item" for each in item.around)]


def _forms(some: Iterable[Item]) -> Iterator[tuple[str, Item]]:
    """Yields all that gives each its meaning, with the attributes of the modules around it. A module is its head."""
    inner_attributes = cache(_inner_attributes)
    for item in some:
        inner = [inner_attributes(each.node.parent) for each in (*item.around, item)]
        outer = [attribute for each in (*item.around, item) for attribute in each.attributes]
        is_module = item.node.type == "mod_item" and item.body
        own = text(item.node).partition("{")[0] if is_module else normalized(item.node)
        yield f"{item.path[:-1]} {outer} {inner} {own}", item


def _inner_attributes(holder: Node | None) -> str:
    return normalized(*(node for node in parts(holder) if node.type == "inner_attribute_item"))


def _acts_on_all(some: Iterable[Item], beside: Sequence[Item], targets: Targets) -> bool:
    """Whether they may act on tests that never name them, as an impl does, but for a type of the tests' own."""
    own_types = {each.name for each in beside if each.node.type in ("struct_item", "enum_item")}
    for item in some:
        is_module = item.node.type == "mod_item"
        if _ACTS_ON_ALL.search(" ".join([*item.attributes, _inner_attributes(item.body) if is_module else ""])):
            return True
        if is_module:
            continue
        words = normalized(item.node)
        if _ACTS_ON_ALL.search(words) or not targets.macros_with(_MAY_ACT_ON_ALL).isdisjoint(invoked(words)):
            return True
        nodes = list(walk(item.node)) if "impl" in words else []
        own_types |= {text(node.child_by_field_name("name")) for node in nodes if node.type == "struct_item"}
        for node in nodes:
            if node.type == "impl_item" and Item(node, (), ()).name not in own_types:
                return True
            if text(node) == "impl" and node.parent and node.parent.type == "token_tree":
                return True
    return False


def _offers_anything(scope: Sequence[Item], targets: Targets) -> bool:
    """Whether the items of a test module are of any use outside it."""
    if any(text(item.node).startswith("pub") and item.node.type != "mod_item" for item in scope):
        return True
    has_macros = any(item.node.type == "macro_definition" and not item.around for item in scope)
    if has_macros and any(b"macro_use" in targets.tree.source(path) for path in targets.tree.under(".", (".rs",))):
        return True
    return _acts_on_all(scope, scope, targets)


def snapshot_users(path: str, old: Targets, new: Targets) -> set[str] | None:
    """The files whose tests could be given a snapshot of insta's, which is named after the module that asserts it."""
    folder, _, name = f"./{path}".rpartition("/snapshots/")
    found = set()
    for side in (old, new):
        sources = side.tree.under(".", (".rs",))
        if "/" in name or any(_OWN_SNAPSHOTS.search(side.tree.source(each)) for each in sources):
            return None
        beside = (each for each in sources if folder_of(each) == (folder.removeprefix("./") or "."))
        for place in (place for each in beside for place in side.places_of(each)):
            if name.startswith("__".join([_crate(place.target), *place.module, ""])):
                if _shares_a_snapshot(place, side):
                    return None
                found.add(place.file)
    return found or None


def _crate(target: Target) -> str:
    return target.name.replace("-", "_")


def _shares_a_snapshot(place: Place, targets: Targets) -> bool:
    """Whether another file's test may assert a snapshot through this one."""
    source = targets.tree.source(place.file)
    tests = _test_items(source, place.is_for_tests)
    in_tests = sum((item.node.text or b"").count(b"snapshot!") for item in tests if item.node.type != "mod_item")
    is_open = any(map(is_declaration, tests)) or _offers_anything(tests, targets)
    return b"snapshot" in source and (is_open or in_tests < source.count(b"snapshot!"))
