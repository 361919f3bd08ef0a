"""Rewrites an old test, so that it finds the new tree's modules and definitions under the names that it knows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from tree_sitter import Node

from bondsmith.facts.results import within
from bondsmith.runners.languages.python.imports import STATEMENTS, Importer, aliases, dotted, inside
from bondsmith.runners.languages.python.syntax import Source, elements, find, parse, string
from bondsmith.runners.renames import defined, new_home
from bondsmith.runners.syntax import Edit, arguments, edited, field, parts
from bondsmith.runners.tree import Tree, folder_of, join, moved_folders, parents

_TAKES_A_MODULE = re.compile(r"(import_module|__import__|importorskip|run_module|patch(\.\w+)?|[sd]e[tl]attr|modules)$")
_TARGET = re.compile(r"(\w+(?:\.\w+)*)(\.?|:[\w.]+)")  # as a mock, a logger or an entry point has it
_EXAMPLE = re.compile(rb"(?<=>>> )(?:import|from) [\w., *]+")


class Follower:
    """Follows the renames in one file of the old tree."""

    def __init__(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> None:
        folders = moved_folders(renames, new, ".py").items()
        self._renames = {**renames, **{join(a, "__init__.py"): join(b, "__init__.py") for a, b in folders}}
        self._path, self._old, self._new = path, old, new
        self._find, self._moved = cache(Importer(path, old).find), cache(self._moved_to)

    def content(self) -> bytes:
        """Returns the file, which is source or else a page with doctests."""
        content = self._old.read(self._path) or b""
        if self._path.endswith(".py"):
            content = edited(content, self._edits(parse(content)))
        return _EXAMPLE.sub(lambda found: edited(found[0], self._statements(parse(found[0]))), content)

    def _edits(self, source: Source) -> Iterator[Edit]:
        yield from self._statements(source)
        yield from self._attributes(source)
        for node in find(source.root, "(string) @x"):
            if new := self._new_string(node):
                yield *node.byte_range, new

    def _statements(self, source: Source) -> Iterator[Edit]:
        for node in find(source.root, STATEMENTS):
            package = dotted(node.child_by_field_name("module_name"))
            if any(self._moved(each) for name, _ in aliases(node) for each in (package, inside(package, name))):
                yield *node.byte_range, "; ".join(self._import(package, *each) for each in aliases(node))

    def _import(self, package: str, name: str, alias: str) -> str:
        """A statement that binds the same name as `from package import name as alias`, or as `import` alone."""
        new, binding = self._moved(inside(package, name)), f" as {alias}" if alias else ""
        if package and new and not self._is_shadowed(package, name):
            parent, _, last = new.rpartition(".")
            return f"from {parent} import {last} as {alias or name}" if parent else f"import {last} as {alias or name}"
        if package:
            return f"from {self._moved(package) or package} import {name}{binding}"
        if alias or not new:
            return f"import {new or name}{binding}"
        top = name.partition(".")[0]
        return f"__import__({new!r}); import {self._moved(top) or top} as {top}"

    def _attributes(self, source: Source) -> Iterator[Edit]:
        """Follows `shop.cart` in `shop.cart.total`, however `shop` was imported."""
        bound = {}
        for node in find(source.root, STATEMENTS):
            package = dotted(node.child_by_field_name("module_name"))
            for name, alias in aliases(node):
                first = name if alias else name.partition(".")[0]
                bound[alias or first] = inside(package, first)
        for node in find(source.root, "(attribute) @x"):
            first, *rest = dotted(node).split(".")
            if first not in bound or not (new := self._moved(name := ".".join([bound[first], *rest]))):
                continue
            if not self._find(name):
                module, _, last = new.rpartition(".")
                yield *node.byte_range, f"__import__('importlib').import_module({module!r}).{last}"
            elif not (_is_assigned(node) or self._is_shadowed(*name.rsplit(".", 1))):
                yield *node.byte_range, f"__import__('importlib').import_module({new!r})"

    def _is_shadowed(self, package: str, name: str) -> bool:
        """Whether a package binds a module's name to something else, as with `from .total import total`."""
        if not (found := self._find(package)) or not self._find(inside(package, name)):
            return False
        imports = find(parse(self._old.source(found[1])).root, "(import_from_statement) @x")
        named = (each for each in imports if dotted(each.child_by_field_name("module_name")).endswith(f".{name}"))
        return any((alias or inner) == name for each in named for inner, alias in aliases(each))

    def _new_string(self, node: Node) -> str | None:
        """Follows a dotted name in a string. Where no call shows it to be one, the new test must have dropped it."""
        value, call = string(node) or "", _call_around(node)
        if call and value.startswith(".") and field(call, "function").endswith("import_module"):
            package = "".join(string(each.child_by_field_name("value") or each) or "" for each in arguments(call)[1:])
            return repr(new) if (new := self._moved(package + value if package else value)) else None
        if not (target := _TARGET.fullmatch(value)):
            return None
        words = target[1].split(".")
        length = next((size for size in range(len(words), 0, -1) if self._moved(".".join(words[:size]))), 0)
        if not length or not (_names_a_module(node, call) or self._is_dropped(node, words, length)):
            return None
        return repr(".".join([self._moved(".".join(words[:length])) or "", *words[length:]]) + target[2])

    def _is_dropped(self, node: Node, words: Sequence[str], length: int) -> bool:
        """A bare word, or one with a suffix as in `cart.json`, names a module only by chance."""
        if length == 1 and not (words[1:] and words[1] in self._names_in(words[0])):
            return False
        kept = self._new.text(self._renames.get(self._path, self._path))
        return not re.search(rf"""["']{re.escape(string(node) or "")}["']""", kept)

    def _names_in(self, module: str) -> frozenset[str]:
        return defined(self._old.source(found[1])) if (found := self._find(module)) else frozenset()

    def _moved_to(self, name: str) -> str | None:
        """The full name in the new tree of a module or a top-level definition, if it has moved."""
        if found := self._find(name) if name else None:
            new = self._module_name(name, found[0], self._renames.get(found[1], ""))
            return new if new != name else None
        module, _, last = name.rpartition(".")
        if not (module.strip(".") and (found := self._find(module))):
            return None
        now = self._renames.get(found[1], found[1])
        if not (home := new_home(last, found[1], now, self._old, self._new, (".py",))):
            return None
        imports = find(parse(self._new.source(now)).root, STATEMENTS)
        is_left_behind = any((alias or inner) in (last, "*") for each in imports for inner, alias in aliases(each))
        return None if is_left_behind or not (new := self._module_name(module, found[0], home)) else f"{new}.{last}"

    def _module_name(self, old_name: str, root: str, file: str) -> str | None:
        if not file.endswith(".py"):
            return None
        if old_name.startswith(".") or not within(file, root) or within(file, join(root, "src")):
            root = next(each for each in parents(file) if each == "." or join(each, "__init__.py") not in self._new)
        module = folder_of(file) if file.endswith("/__init__.py") else file.removesuffix(".py")
        names = module.removeprefix(f"{root}/").split("/")
        return ".".join(names) if all(map(str.isidentifier, names)) else None


def _call_around(node: Node) -> Node | None:
    """Returns the call or subscript of which a string is the first argument."""
    given = node.parent if node.parent and node.parent.type == "keyword_argument" else node
    if given.parent and given.parent.type == "argument_list":
        is_first = parts(given.parent)[0] == given and field(given, "name") in ("", "target", "name", "modname")
        return given.parent.parent if is_first else None
    return given.parent if given.parent and given.parent.type == "subscript" else None


def _names_a_module(node: Node, call: Node | None) -> bool:
    if call:
        return bool(_TAKES_A_MODULE.search(field(call, "function") or field(call, "value")))
    listed = node.parent if node.parent and elements(node.parent) else node
    is_run = listed is not node and string(node.prev_named_sibling or node) == "-m"
    return is_run or field(listed.parent or listed, "left") == "pytest_plugins"


def _is_assigned(node: Node) -> bool:
    return node.parent is not None and node.parent.type == "assignment" and parts(node.parent)[0] == node
