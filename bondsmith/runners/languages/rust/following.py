"""Rewrites an old test, so that it finds the new tree's modules and definitions under the names that it knows.

Each path is made absolute, as a crate's folder and then names. It is written anew only if it no longer leads there.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from tree_sitter import Node

from bondsmith.runners.languages.rust.crates import MANIFEST
from bondsmith.runners.languages.rust.paths import RELATIVE, Path, used
from bondsmith.runners.renames import new_home
from bondsmith.runners.syntax import Edit, edited, field, is_comment, parse, text, walk
from bondsmith.runners.tables import TOML, table
from bondsmith.runners.tree import Tree, folder_of, join, relative

_MODULE = re.compile(r"(?:(.*)/)?src/(.*?)(?:/mod)?\.rs")
_EXAMPLE = re.compile(r"(//[/!][ #]*)(.*::.*)", re.S)


def followed(path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
    """Returns the test's place, which is its old one unless it is a part of a module that moved, and its content."""
    source = old.read(path) or b""
    if not path.endswith(".rs"):
        return path, source
    follower = _Follower(path, renames, old, new)
    return follower.place, edited(source, follower.edits(parse("rust", source)))


def _module(path: str) -> Path:
    """Returns the absolute path of a file's module. It is empty for a file outside `src`."""
    if not (found := _MODULE.fullmatch(path)):
        return ()
    return found[1] or ".", *(() if found[2] in ("lib", "main") else found[2].split("/"))


def _crates(tree: Tree) -> dict[str, str]:
    """Returns each crate's name, by its folder."""
    manifests = {folder_of(path): TOML.read(path, tree) for path in tree.named(MANIFEST)}
    names = {at: table(data, "lib").get("name") or table(data, "package").get("name") for at, data in manifests.items()}
    return {folder: str(name).replace("-", "_") for folder, name in names.items() if name}


class _Follower:
    def __init__(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> None:
        self._path, self._renames, self._old, self._new = path, renames, old, new
        self._files = {_module(each): each for each in old.under(".", (".rs",))}
        self._old_crates, self._new_crates = _crates(old), _crates(new)
        self._moved = cache(self._moved_to)
        self._own = _module(path)
        self.place = renames.get(path, path)
        if path not in renames and (now := self._moved(self._own)) != self._own:
            self.place = join(now[0], "src", *now[1:]) + ("/mod.rs" if path.endswith("/mod.rs") else ".rs")

    def edits(self, root: Node, *, in_example: bool = False) -> Iterator[Edit]:
        """Finds paths word by word, since a macro's arguments have no syntax tree."""
        nodes = list(
            walk(root, lambda node: not (is_comment(node) or node.type.endswith(("use_declaration", "literal"))))
        )
        uses = [node for node in nodes if node.type == "use_declaration"]
        bound = [(name, self._absolute(path, self._scope(node))) for node in uses for name, path in used(node)]
        words: list[Node] = []
        for node in nodes:
            if node.type == "use_declaration":
                yield from self._use(node, bound)
            elif is_comment(node):
                yield from () if in_example else self._example(node)
            elif node.type == "string_literal":
                yield from self._file(node)
            elif not node.child_count:
                words.append(node)
        for path in _paths(words):
            names = tuple(map(text, path))
            if new := self._rewritten(names, self._scope(path[0]), bound):
                yield path[0].start_byte, path[-1].end_byte, new

    def _use(self, node: Node, bound: list[tuple[str, Path]]) -> Iterator[Edit]:
        found = [(name, path, self._rewritten(path, self._scope(node), bound)) for name, path in used(node)]
        if any(new for _, _, new in found) and (argument := node.child_by_field_name("argument")):
            paths = ((name, new or "::".join(path)) for name, path, new in found)
            written = [f"{path}::*" if name == "*" else f"{path} as {name}" for name, path in paths]
            yield *argument.byte_range, f"{{{', '.join(written)}}}"

    def _example(self, comment: Node) -> Iterator[Edit]:
        if found := _EXAMPLE.fullmatch(text(comment)):
            start = comment.start_byte + len(found[1])
            for first, last, new in self.edits(parse("rust", found[2].encode()), in_example=True):
                yield start + first, start + last, new

    def _file(self, string: Node) -> Iterator[Edit]:
        """Follows the file in `#[path = "…"]` or `include!("…")`."""
        if target := self._renames.get(join(folder_of(self._path), text(string)[1:-1])):
            yield *string.byte_range, f'"{relative(target, folder_of(self.place))}"'

    def _scope(self, node: Node | None) -> Path:
        """Returns the module that a node is in."""
        inline: list[str] = []
        while node := node and node.parent:
            inline += [field(node, "name")] if node.type == "mod_item" else []
        return self._own and (*self._own, *reversed(inline))

    def _rewritten(self, names: Path, scope: Path, bound: list[tuple[str, Path]]) -> str | None:
        """Returns what to write in place of a path, if anything. `bound` has the names that the file imports."""
        before = self._absolute(names, scope)
        if not before and (known := dict(bound).get(names[0])):
            before = (*known, *names[1:])
            if self._moved(before) == (*self._moved(known), *names[1:]):
                return None  # the `use` keeps the first name, and the others are as they were
        globs = (path for name, path in bound if name == "*" and (*path, names[0]) in self._files)
        before = before or next(((*path, *names) for path in globs), ())
        if not before:
            return None
        after = self._moved(before)
        crate = self._new_crates.get(after[0], "crate")
        if names[0] in self._old_crates.values():
            new = (crate, *after[1:])
        elif self._absolute(names, self._moved(scope)) == after or (after == before and names[0] not in RELATIVE):
            return None
        else:
            new = ("crate" if after[:1] == self._moved(scope)[:1] else crate, *after[1:])
        return "::".join(new) if new != names else None

    def _absolute(self, names: Path, scope: Path) -> Path:
        """Returns nothing for a path that starts with an imported name, or in a crate that is not the repo's."""
        first = names[0]
        if folder := next((at for at, name in self._old_crates.items() if name == first), None):
            return folder, *names[1:]
        if not scope:
            return ()
        if first == "super":
            return self._absolute(names[1:] if names[1:2] == ("super",) else ("self", *names[1:]), scope[:-1])
        if first in ("crate", "self"):
            return *(scope[:1] if first == "crate" else scope), *names[1:]
        return (*scope, *names) if (*scope, first) in self._files else ()

    def _moved_to(self, path: Path) -> Path:
        """Returns where a module, or something in one, is in the new tree."""
        for size in range(len(path), 0, -1):
            if not (file := self._files.get(path[:size])):
                continue
            now, rest = self._renames.get(file, file), path[size:]
            home = new_home(rest[0], file, now, self._old, self._new, (".rs",)) if rest else None
            if home and not re.search(rf"pub use [^;]*(\b{rest[0]}\b|\*)", self._new.text(now)):
                now = home
            elif now not in self._new or self._keeps_its_name(path[:size]):
                continue
            return *(_module(now) or path[:size]), *rest
        return path

    def _keeps_its_name(self, module: Path) -> bool:
        """Whether the module around it still gives the old name, as with `pub use words as text`."""
        around = self._files.get(module[:-1], "")
        source = self._new.text(self._renames.get(around, around))
        return bool(module[1:] and re.search(rf"pub use [^;]*\b{re.escape(module[-1])}\s*[;,}}]", source))


def _paths(words: list[Node]) -> Iterator[list[Node]]:
    """Yields the names of each path that has two or more."""
    path: list[Node] = []
    for earlier, word in zip([None, *words], [*words, None], strict=True):
        is_name = word is not None and (word.type.endswith("identifier") or word.type in RELATIVE)
        if word and is_name and text(earlier) == "::":
            path += [word] if path else []
        elif text(word) != "::":
            yield from [path] if path[1:] else []
            path = [word] if word and is_name else []
