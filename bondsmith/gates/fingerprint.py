"""Digests the state of many files without reading them: by each one's inode, size and time of last change.

No process can set that time, so an edit shows even if it keeps the size and the modification time.
"""

import hashlib
import os
import re
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from operator import attrgetter

MAX_FILES = 500_000
TOOLCHAIN_DEPTH = 5  # enough for .nvm/versions/node/VERSION/bin/node
# Merely running tests or tools writes these, and what they hold follows from other files.
_BY_PRODUCTS = frozenset(
    ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".git", ".DS_Store", ".lock")
)
_CACHES_OF_PACKAGES = frozenset((".cache", ".vite", ".vite-temp", ".vitest", ".tmp"))  # directly in node_modules
# In a toolchain, the folders that hold no program, or whose files come and go with its programs.
_BULK = re.compile(r"\..*|(include|share|src|pkgs?|tests?|docs?|man|api|misc|caches?|downloads|tmp|var|logs?|Library)")
_LIBRARIES = re.compile(r"lib(32|64|x32)?")


class Fingerprint:
    """Never looks into the `skipped` folders, unless it is given a path inside one."""

    def __init__(self, skipped: Collection[str]) -> None:
        self._skipped, self._hash, self._began = skipped, hashlib.sha256(), time.time_ns()
        self._walked: set[str] = set()
        self._listed: set[str] = set()
        self._left, self._changed = MAX_FILES, 0

    @property
    def is_complete(self) -> bool:
        return self._left > 0

    def digest(self) -> str:
        """Of all added so far. If a file changed meanwhile, it is like no other: a run may have seen either form."""
        return os.urandom(16).hex() if self._changed >= self._began else self._hash.hexdigest()[:32]

    def add_text(self, text: str) -> None:
        self._hash.update(f"{text}\0".encode(errors="surrogateescape"))

    def add_all(self, paths: Iterable[str]) -> None:
        """Adds files, and folders with all that is in them."""
        for path in sorted(set(paths)):
            self.add_text(f"{path} {(real := os.path.realpath(path))}")
            if not os.path.isdir(real):
                self._add_file(real)
            elif real not in self._skipped:
                pending = [real]
                while pending:
                    if (folder := pending.pop()) not in self._walked:
                        self._walked.add(folder)
                        pending += self._add_entries(folder)

    def add_library(self, path: str) -> None:
        """Adds a folder to import from, which may be a whole project. No import leads into its hidden folders."""
        if not os.path.isdir(path) or os.path.basename(path) == "node_modules":
            self.add_all([path])
        elif os.path.realpath(path) not in self._skipped:
            self.add_all(each for each in self.add_listing(path) if not os.path.basename(each).startswith("."))

    def add_listing(self, folder: str) -> list[str]:
        """Adds the files directly in a folder, and the names of its folders, which it returns."""
        self.add_text(real := os.path.realpath(folder))
        if real in self._listed:
            return []
        self._listed.add(real)
        return self._add_entries(real)

    def add_toolchain(self, root: str, depth: int = TOOLCHAIN_DEPTH) -> Iterator[str]:
        """Adds its programs, libraries and settings, in every version. Yields its folders of libraries."""
        name = os.path.basename(root)
        if name == "shims":  # a version manager may write them anew in each shell
            with suppress(OSError):
                self.add_text(repr(sorted(each for each in os.listdir(root) if not each.startswith("."))))
        elif _LIBRARIES.fullmatch(name):
            self.add_listing(root)
            yield root
        elif not os.path.isdir(root):
            self._add_file(root)
        elif root not in self._walked:
            for inner in self.add_listing(root):
                if depth > 1 and name not in ("include", "share") and not _BULK.fullmatch(os.path.basename(inner)):
                    yield from self.add_toolchain(inner, depth - 1)

    def _add_entries(self, folder: str) -> list[str]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name")) if self.is_complete else []
        except OSError:  # a Gate could not read it either
            return []
        ignored = _BY_PRODUCTS | _CACHES_OF_PACKAGES if folder.endswith("/node_modules") else _BY_PRODUCTS
        folders, rows = [], [folder]
        for entry in entries:
            if entry.name in ignored or entry.name.endswith(".pyc") or entry.path in self._skipped:
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
                rows.append(entry.name)
            else:
                rows.append(f"{entry.name} {self._state(entry)}")
        self._left -= len(entries)
        self.add_text("\0".join(rows))
        return folders

    def _add_file(self, path: str) -> None:
        self.add_text(f"{path} {self._state(path)}")

    def _state(self, file: "str | os.DirEntry[str]") -> str:
        """Of what a link leads to. A folder's time moves with its by-products, and a device's with its use."""
        try:
            found = os.stat(file) if isinstance(file, str) else file.stat()
        except OSError:
            return "absent"
        if not stat.S_ISREG(found.st_mode):
            return os.path.realpath(file)
        if self._changed < found.st_ctime_ns <= time.time_ns():
            self._changed = found.st_ctime_ns
        return f"{found.st_ino} {found.st_size} {found.st_ctime_ns}"
