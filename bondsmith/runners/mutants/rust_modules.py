"""Finds what a name of a type means in a module of a Rust crate, by its definitions and its `use` lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from bondsmith.runners.languages.rust.crates import file_of
from bondsmith.runners.languages.rust.items import MAX_DEPTH, Item, items
from bondsmith.runners.languages.rust.paths import Path, used
from bondsmith.runners.syntax import normalized, parts
from bondsmith.runners.tree import Tree

_DEFINITIONS = ("struct_item", "enum_item", "union_item", "type_item", "trait_item", "mod_item")


@dataclass(frozen=True)
class Binding:
    """A name that a module has for something."""

    module: "Module"
    name: str
    item: Item  # a definition, or a `use`


@dataclass(frozen=True)
class Own:
    """Something that the crate defines."""

    names: tuple[Binding, ...]  # those that led to it. The last is its definition

    @property
    def module(self) -> "Module":
        return self.names[-1].module

    @property
    def item(self) -> Item:
        return self.names[-1].item

    def path_from(self, user: "Module") -> str | None:
        """A path by which another module may name it."""
        for each in self.names:
            if user.may_enter(each.module) and user.sees(visibility(each.item.node), each.module):
                return "::".join((*user.path_to(each.module), each.name))
        return None


class Module:
    def __init__(self, tree: Tree, file: str, parent: "Module | None", item: Item | None, is_2015: bool) -> None:
        self._tree, self._file, self._parent, self._item, self._is_2015 = tree, file, parent, item, is_2015
        self._around: tuple[Module, ...] = (*parent._around, self) if parent else (self,)
        self._children: dict[int, Module] = {}
        self._globbed: list[Module] | None = None

    def inner(self, names: Sequence[str], file: str) -> "Module | None":
        """The module in that file which has this path from here. There may be several, each with its own `cfg`."""
        if not names:
            return self if self._file == file else None
        declared = (each for each in self._items if each.node.type == "mod_item" and each.name == names[0])
        return next(filter(None, (self._child(each).inner(names[1:], file) for each in declared)), None)

    def find(self, path: Path) -> "Own | Path | None":
        """What is not the crate's has its whole path, or its bare name if no `use` gives it. None if it is in doubt."""
        found = self._find(path, ())
        return None if isinstance(found, Module) else found

    def sees(self, visible: str, home: "Module") -> bool:
        """Whether it may use what another module declares with this visibility."""
        if visible in ("pub", "pub(crate)"):
            return True
        return (home._parent if visible == "pub(super)" else home) in self._around

    def may_enter(self, other: "Module") -> bool:
        steps = (each for each in other._around if each not in self._around)
        return all(each._item and each._parent and self._may_name(each._item, each._parent) for each in steps)

    def path_to(self, other: "Module") -> Path:
        up = ["super" for each in self._around if each not in other._around]
        down = [each._item.name for each in other._around if each._item and each not in self._around]
        return *(up or ["self"]), *down

    def _may_name(self, item: Item, home: "Module") -> bool:
        return self.sees(visibility(item.node), home)

    @cached_property
    def _items(self) -> list[Item]:
        inline = self._item.node.start_byte if self._item and self._item.body else None
        found = (each for each in items(self._tree.source(self._file)) if not each.is_for_tests)
        return [each for each in found if (each.around[-1].node.start_byte if each.around else None) == inline]

    @cached_property
    def _uses(self) -> list[tuple[str, Path, Item]]:
        lines = (each for each in self._items if each.node.type == "use_declaration")
        return [(name, path, each) for each in lines for name, path in used(each.node)]

    def _child(self, item: Item) -> "Module":
        if item.node.start_byte not in self._children:
            file = self._file if item.body else file_of(item, self._file, self._tree) or ""
            self._children[item.node.start_byte] = Module(self._tree, file, self, item, self._is_2015)
        return self._children[item.node.start_byte]

    def _find(self, path: Path, asked: "_Asked") -> "_Found":
        found: _Found = self
        for index, name in enumerate(path):
            if isinstance(found, tuple):
                return *found, *path[index:]
            if not isinstance(found, Module):
                return None
            if name in ("self", "super", "crate"):
                found = {"self": found, "super": found._parent, "crate": self._around[0]}[name]
            elif meanings := list(found._meanings(name, asked)):
                found = meanings[0] if len(set(map(_identity, meanings))) == 1 else None
            else:
                found = None if index else (name,)
        return found

    def _meanings(self, name: str, asked: "_Asked") -> "Iterator[_Found]":
        """Yields one for each `cfg` that gives the name its own."""
        if (self, name) in asked or len(asked) > MAX_DEPTH:
            return
        asked = (*asked, (self, name))
        defined = [each for each in self._has(name) if each.node.type in _DEFINITIONS]
        for item in defined:
            yield self._child(item) if item.node.type == "mod_item" else Own((Binding(self, name, item),))
        if any(not has_cfg(each) for each in defined):
            return  # a `use` of the same name is a function's or a macro's
        imported = [(path, item) for bound, path, item in self._uses if bound == name]
        for path, item in imported:
            yield self._bound(name, item, self._imported(path, asked))
        if not (defined or imported):
            yield from self._through_globs(name, asked)

    def _through_globs(self, name: str, asked: "_Asked") -> "Iterator[_Found]":
        reached = [self]
        for module in reached:
            for other in (each for each in module._globs() if each not in reached):
                if not other._has(name):
                    reached.append(other)
                elif any(module._may_name(item, other) for item in other._has(name)):
                    yield from other._meanings(name, asked)

    def _has(self, name: str) -> list[Item]:
        defined = [each for each in self._items if each.node.type in _DEFINITIONS and each.name == name]
        return defined + [item for bound, _, item in self._uses if bound == name]

    def _globs(self) -> "list[Module]":
        if self._globbed is None:
            self._globbed = []  # finding them may ask for them again
            found = [self._imported(path, ()) for bound, path, _ in self._uses if bound == "*"]
            self._globbed = [each for each in found if isinstance(each, Module)]
        return self._globbed

    def _imported(self, path: Path, asked: "_Asked") -> "_Found":
        is_from_the_root = self._is_2015 and path[0] not in ("self", "super")
        return (self._around[0] if is_from_the_root else self)._find(path, asked)

    def _bound(self, name: str, item: Item, found: "_Found") -> "_Found":
        return Own((Binding(self, name, item), *found.names)) if isinstance(found, Own) else found


_Found = Module | Own | Path | None
_Asked = tuple[tuple[Module, str], ...]  # the names that are being looked up, since imports may form a cycle


def _identity(found: _Found) -> object:
    if isinstance(found, Own):
        return found.module, found.item.span
    return ("std", *found[1:]) if isinstance(found, tuple) and found[0] in ("core", "alloc") else found


def visibility(node: Node) -> str:
    return "".join(normalized(each).replace(" ", "") for each in parts(node) if each.type == "visibility_modifier")


def has_cfg(item: Item) -> bool:
    return any(each.startswith("#[cfg(") for each in item.attributes)
