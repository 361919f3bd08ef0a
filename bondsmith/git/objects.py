"""Reads a store's objects through GitPython, and writes new ones. Neither starts a process per object."""

import hashlib
import os
import threading
import zlib
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from bondsmith.base import atomic
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.git.command import MEND, isolated_environment
from bondsmith.git.refs import SHA

if TYPE_CHECKING:
    from git import Git

MAX_OBJECT_BYTES = 64 * 2**20
MAX_READERS = 16
_READING = threading.Lock()  # a reader is one pipe, and threads must take turns at it


class Unreadable(EnvironmentFailed):
    """An object is not in the store, or is too large to read."""


@dataclass(frozen=True)
class GitObject:
    kind: str
    data: bytes


# Every answer from a reader costs two switches between processes, and the same few commits are asked for all the time.
_RECENT: OrderedDict[tuple[Path, int, str], GitObject] = OrderedDict()
_MAX_RECENT, _SMALL_BYTES = 2048, 4096


@dataclass(frozen=True)
class Objects:
    git: Path

    def find(self, oid: str) -> GitObject | None:
        if not SHA.fullmatch(oid):
            return None
        with _READING:
            key = (self.git, self._made, oid)
            found = _RECENT.pop(key, None) or self._read(oid)
            if found and len(found.data) <= _SMALL_BYTES:
                _RECENT[key] = found
                if len(_RECENT) > _MAX_RECENT:
                    _RECENT.popitem(last=False)
            return found

    def _read(self, oid: str) -> GitObject | None:
        reader = _reader(self.git, self._made)
        with suppress(OSError):  # its process had been ended, so another is started
            return _ask(reader, oid)
        try:
            return _ask(reader, oid)
        except OSError as error:
            raise EnvironmentFailed(f"the git store cannot be read: {error}", where=self.git, fix=MEND) from None

    def get(self, oid: str) -> GitObject:
        if found := self.find(oid):
            return found
        fix = "if the repo is a partial clone, complete it with `git fetch --refetch --no-filter`"
        raise Unreadable(f"the git store has no object {oid}", where=self.git, fix=fix)

    def add(self, kind: str, data: bytes) -> str:
        whole = f"{kind} {len(data)}\0".encode() + data
        oid = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        if not self.find(oid):
            atomic.replace(self.git / "objects" / oid[:2] / oid[2:], zlib.compress(whole, 1), durable=True)
        return oid

    def tree(self, oid: str) -> str:
        """The tree of a commit. A tree is its own."""
        found = self.get(oid)
        return found.data[len("tree ") :][:40].decode() if found.kind == "commit" else oid

    def parents(self, commit: str) -> list[str]:
        """None are known of a commit beyond the edge of a shallow clone."""
        found = self.find(commit)
        header = found.data.partition(b"\n\n")[0] if found else b""
        return [line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]

    @cached_property
    def _made(self) -> int:
        """Tells this store from one that was deleted at the same path, whose packs a reader may still hold."""
        return (self.git / "HEAD").stat().st_mtime_ns


@lru_cache(MAX_READERS)
def _reader(git: Path, made: int) -> "Git":
    """One `cat-file` for all who read a store. It ends when it drops out of this cache, or when we do."""
    from git import Git

    reader = Git("/")
    # GitPython passes our environment on, so whatever could redirect git is overridden.
    places = isolated_environment(GIT_DIR=git, GIT_COMMON_DIR=git, GIT_OBJECT_DIRECTORY=git / "objects")
    reader.update_environment(**places, GIT_ALTERNATE_OBJECT_DIRECTORIES="", GIT_NO_REPLACE_OBJECTS="1")
    return reader


def _ask(reader: "Git", oid: str) -> GitObject | None:
    try:
        _, kind, size, stream = reader.stream_object_data(oid)
        data = stream.read(size) if size <= MAX_OBJECT_BYTES else b""
        while stream.read(2**20):  # the pipe must be emptied of one that is too large
            pass
    except ValueError as error:
        if "could not be resolved" in str(error):
            return None
        reader.clear_cache()
        raise BrokenPipeError("git gave no answer") from None
    except BaseException:
        reader.clear_cache()  # half an answer is left in the pipe
        raise
    if size > MAX_OBJECT_BYTES:
        raise Unreadable(f"a file is larger than the limit of {MAX_OBJECT_BYTES >> 20} MiB", fix="make it smaller")
    if len(data) < size:
        reader.clear_cache()
        raise BrokenPipeError("git gave half an answer")
    return GitObject(os.fsdecode(kind), data)
