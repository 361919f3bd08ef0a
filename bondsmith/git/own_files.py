"""Tells the files that a person or a Worker wrote in a clone from those that can be made again.

A file can be made again if it is in a cache, or if the set-up wrote it and it is unchanged since. When in doubt it is
somebody's own. All of this blocks, and follows no link.
"""

import filecmp
import hashlib
import os
import stat
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from pathspec import PathSpec, Pattern

from bondsmith.base.files import MARKS_A_CACHE, is_folder_in, is_real_folder, stamp
from bondsmith.git import trees
from bondsmith.git.trees import Listing

_ALWAYS = ("__pycache__/", ".DS_Store", ".bondsmith-kept/")
_COMPILED = ("*.o", "*.obj", "*.a", "*.so", "*.dylib", "*.class")


class OwnFiles:
    """The files in `root`, which has these `tracked` ones. A name is from there, and a folder's ends in a slash."""

    def __init__(
        self, root: Path, tracked: Listing, caches: Sequence[str], made: Mapping[str, str], checkout: Path | None
    ) -> None:
        self._root, self._tracked, self._made, self._checkout = root, tracked, made, checkout
        # A pattern such as /coverage/ is a plain word, which is a cache only in a repo that ignores it.
        self._caches = _spec((*_ALWAYS, *(each for each in caches if not each.startswith("/"))))
        self._ignored_caches = _spec((*_COMPILED, *(each for each in caches if each.startswith("/"))))
        self._is_cache: dict[str, bool] = {}

    @cached_property
    def _folders(self) -> set[str]:
        return _folders_of(self._tracked)

    def is_own(self, name: str, *, ignored: bool) -> bool:
        if name in self._made and self._made[name] == signature(self._root / name):
            return False
        if name in self._tracked:
            return True
        if any(map(self._is_cache_folder, folders_above(name))) or self._caches.match_file(os.path.basename(name)):
            return False
        return not (ignored and self._ignored_caches.match_file(name))

    def is_copy(self, name: str) -> bool:
        return is_copy(self._root, self._checkout, name)

    def _is_cache_folder(self, folder: str) -> bool:
        if folder not in self._is_cache:
            marked = any(os.path.lexists(self._root / folder / mark) for mark in MARKS_A_CACHE)
            named = self._caches.match_file(f"{os.path.basename(folder)}/")
            self._is_cache[folder] = (marked or named) and folder not in self._folders
        return self._is_cache[folder]

    def untracked(self, folder: str = "", submodules: Container[str] = ()) -> Iterator[str]:
        """Yields all that is neither tracked nor in a cache folder. A nested repo or an unreadable folder is one name.

        Git would leave out a repo that is nested in a tracked folder, or whose `.git` is damaged.
        """
        try:
            entries = sorted(os.scandir(self._root / folder), key=lambda entry: entry.name)
        except PermissionError:
            yield f"{folder}/"
            return
        if folder and folder not in self._folders and any(entry.name == ".git" for entry in entries):
            yield f"{folder}/"
            return
        for entry in entries:
            name = os.path.join(folder, entry.name)
            if name == ".git" or name in submodules:
                continue
            if not entry.is_dir(follow_symlinks=False):
                if name not in self._tracked and (entry.is_symlink() or entry.is_file()):
                    yield name
            elif entry.name == ".git":
                yield f"{name}/"
            elif not self._is_cache_folder(name):
                yield from self.untracked(name, submodules)

    def edited(self, modified: Iterable[str]) -> list[str]:
        """Returns those of git's modified files that are there, as files or links, and hold somebody's edit."""
        there = (name for name in modified if self._exists(name) and not is_real_folder(self._root / name))
        return [name for name in there if self.is_own(name, ignored=False)]

    def in_the_way(self, written: Iterable[str], tree: Listing) -> Iterator[str]:
        """Yields the untracked files that git would replace, even if they are ignored, to write these of a tree."""
        for name in filter(tree.__contains__, written):
            first = next((each for each in folders_above(name) if not is_real_folder(self._root / each)), name)
            if not is_real_folder(self._root / first):
                if os.path.lexists(self._root / first) and first not in self._tracked:
                    yield first
            elif tree[name].mode != trees.SUBMODULE:
                yield from self.untracked(name)

    def _exists(self, name: str) -> bool:
        return is_folder_in(self._root, os.path.dirname(name)) and os.path.lexists(self._root / name)

    def remove_empty_folders(self, above: Iterable[str]) -> None:
        """Removes the untracked folders that are empty now that these names are gone."""
        tops = {next((each for each in folders_above(name) if each not in self._folders), "") for name in above}
        for top in tops - {""}:
            for folder, _, _ in os.walk(self._root / top, topdown=False) if is_folder_in(self._root, top) else ():
                with suppress(OSError):
                    os.rmdir(folder)


def folders_above(name: str) -> list[str]:
    """Returns the folders on the way to a name, outermost first. A folder's own name is the last of them."""
    return [name[:end] for end, character in enumerate(name) if character == "/" and end]


def _folders_of(names: Iterable[str]) -> set[str]:
    parents = {name.rpartition("/")[0] for name in names}
    return {folder for parent in parents for folder in folders_above(f"{parent}/")}


def behind_links(root: Path, tracked: Listing) -> list[str]:
    """Lists the tracked files for one of whose folders there is now a link."""
    links = tuple(f"{folder}/" for folder in _folders_of(tracked) if os.path.islink(f"{root}/{folder}"))
    return [name for name in tracked if name.startswith(links)] if links else []


def signature(path: Path) -> str:
    """Returns a text that changes when a file or a nested repo does. `git status` alone rewrites a repo's index."""
    if not is_real_folder(path):
        return os.readlink(path) if path.is_symlink() else str(stamp(path))
    files = (Path(top, name) for top, _, names in os.walk(path) for name in names)
    stamps = sorted((str(file), signature(file)) for file in files if file.parts[-2:] != (".git", "index"))
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()


def is_copy(root: Path, checkout: Path | None, name: str) -> bool:
    """Whether the user's checkout has the same bytes at the same path."""
    with suppress(OSError):
        if checkout and stat.S_ISREG((root / name).lstat().st_mode):
            return filecmp.cmp(root / name, checkout / name, shallow=False)
    return False


def holds_blob(root: Path, name: str, oid: str) -> bool:
    """Whether a file or link has exactly this blob's content."""
    with suppress(OSError):
        if is_folder_in(root, os.path.dirname(name)):
            path = root / name
            if path.is_symlink():
                target = os.fsencode(os.readlink(path))
                return hashlib.sha1(b"blob %d\0%s" % (len(target), target), usedforsecurity=False).hexdigest() == oid
            if path.is_file():
                with path.open("rb") as file:
                    begun = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
                    return hashlib.file_digest(file, lambda: begun).hexdigest() == oid
    return False


@lru_cache(8)
def _spec(patterns: tuple[str, ...]) -> "PathSpec[Pattern]":
    return PathSpec.from_lines("gitignore", patterns)
