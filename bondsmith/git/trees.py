"""Walks, compares and builds git trees."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple

from bondsmith.git.objects import Objects, Unreadable

FOLDER, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"
MAX_ENTRIES = 1_000_000
# An entry whose name no file system could take for `.git` or a way out of its folder.
_PLAIN_ENTRY = re.compile(rb"(?s)(40000|100644|100755) ([\w-][\w.+@ -]*)\0(.{20})")


class TreeEntry(NamedTuple):
    mode: str
    oid: str


Listing = Mapping[str, TreeEntry]
Overrides = Mapping[str, TreeEntry | bytes | None]


@lru_cache(4096)  # the trees that are compared share most of their folders
def listing(objects: Objects, tree: str | None) -> Listing:
    """Returns the entries that are directly in a tree."""
    data = objects.get(tree).data if tree else b""
    plain = _PLAIN_ENTRY.findall(data)
    if sum(len(mode) + len(name) for mode, name, _ in plain) + len(plain) * 22 == len(data):
        return {sys.intern(name.decode()): _entry(int(mode, 8), oid) for mode, name, oid in plain}
    from git.objects.fun import tree_entries_from_data  # which checks each name, and so takes ten times as long

    try:
        return {sys.intern(name): _entry(mode, oid) for oid, mode, name in tree_entries_from_data(data)}
    except ValueError as error:
        raise Unreadable(f"the tree {tree} is malformed: {error}", fix="commit one that `git fsck` accepts") from None


@lru_cache(2**14)  # the versions of a folder share most of their entries
def _entry(mode: int, oid: bytes) -> TreeEntry:
    return TreeEntry(sys.intern(f"{mode:o}"), oid.hex())


def entry_at(objects: Objects, tree: str, path: str) -> TreeEntry | None:
    entry: TreeEntry | None = TreeEntry(FOLDER, tree)
    for name in path.split("/"):
        if name not in ("", "."):
            entry = listing(objects, _subtree(entry)).get(name)
    return entry


@lru_cache(8)
def files(objects: Objects, tree: str) -> Mapping[str, TreeEntry]:
    return MappingProxyType(files_named(objects, tree, bool))


def files_named(objects: Objects, tree: str, is_wanted: Callable[[str], bool]) -> dict[str, TreeEntry]:
    """Returns the files whose last part is wanted, in the order of their paths. Each folder is searched only once."""
    found: list[tuple[str, TreeEntry]] = []
    pending, seen = [("", tree)], 0
    while pending:
        prefix, folder = pending.pop()
        seen = _within_limit(seen + len(listing(objects, folder)))
        wanted, inner = _searched(objects, folder, prefix, is_wanted)
        found += wanted
        pending += reversed(inner)
    return dict(sorted(found, key=itemgetter(0)))


@lru_cache(4096)
def _searched(
    objects: Objects, tree: str, prefix: str, is_wanted: Callable[[str], bool]
) -> tuple[list[tuple[str, TreeEntry]], list[tuple[str, str]]]:
    """Returns the wanted files that are directly in a tree, and its folders."""
    entries = listing(objects, tree).items()
    wanted = [(prefix + name, entry) for name, entry in entries if entry.mode != FOLDER and is_wanted(name)]
    return wanted, [(f"{prefix}{name}/", entry.oid) for name, entry in entries if entry.mode == FOLDER]


def _within_limit(entries: int) -> int:
    if entries > MAX_ENTRIES:
        raise Unreadable(f"a commit has more than {MAX_ENTRIES:,} files", fix="commit fewer")
    return entries


def changed_paths(objects: Objects, old: str, new: str) -> Iterator[str]:
    for prefix, before, after in _differing_folders(objects, old, new):
        yield from (prefix + name for name in {*before, *after} if _file(before.get(name)) != _file(after.get(name)))


def _differing_folders(objects: Objects, old: str, new: str) -> Iterator[tuple[str, Listing, Listing]]:
    """Yields each such folder's path, and its entries on both sides. Equal folders are never opened."""
    pending: list[tuple[str, str | None, str | None]] = [("", old, new)]
    seen = 0
    while pending:
        prefix, left, right = pending.pop()
        before, after = listing(objects, left), listing(objects, right)
        seen = _within_limit(seen + len(after))
        yield prefix, before, after
        for name in {name for side in (before, after) for name, entry in side.items() if entry.mode == FOLDER}:
            if (was := _subtree(before.get(name))) != (now := _subtree(after.get(name))):
                pending.append((f"{prefix}{name}/", was, now))


def compose(objects: Objects, base: str, overrides: Overrides) -> str:
    return _compose(objects, objects.tree(base), overrides) or objects.add("tree", b"")


def _compose(objects: Objects, tree: str | None, overrides: Overrides) -> str | None:
    """Returns None for a folder with nothing left in it."""
    entries = dict(listing(objects, tree))
    below: dict[str, dict[str, TreeEntry | bytes | None]] = defaultdict(dict)
    for path, content in overrides.items():
        name, _, rest = path.partition("/")
        if rest:
            below[name][rest] = content
        elif content is not None:
            entries[name] = _as_entry(objects, content, entries.get(name))
        elif _file(entries.get(name)):
            del entries[name]
    for name, inner in below.items():
        if subtree := _compose(objects, _subtree(entries.get(name)), inner):
            entries[name] = TreeEntry(FOLDER, subtree)
        elif _subtree(entries.get(name)):
            del entries[name]
    return objects.add("tree", _serialise(entries)) if entries else None


def _as_entry(objects: Objects, content: TreeEntry | bytes, replaced: TreeEntry | None) -> TreeEntry:
    if isinstance(content, TreeEntry):
        return content
    return TreeEntry(EXECUTABLE if replaced and replaced.mode == EXECUTABLE else FILE, objects.add("blob", content))


def _serialise(entries: Mapping[str, TreeEntry]) -> bytes:
    # Git sorts a folder as if its name ended in a slash.
    names = sorted(entries, key=lambda name: os.fsencode(f"{name}/" if _subtree(entries[name]) else name))
    return b"".join(os.fsencode(f"{entries[name].mode} {name}\0") + bytes.fromhex(entries[name].oid) for name in names)


def _subtree(entry: TreeEntry | None) -> str | None:
    return entry.oid if entry and entry.mode == FOLDER else None


def _file(entry: TreeEntry | None) -> TreeEntry | None:
    return entry if entry and entry.mode != FOLDER else None
