"""A clone's files, which the Driver's git only ever sees through the Driver's own config and index."""

import hashlib
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import anyio

from bondsmith.base.locks import locked
from bondsmith.git import gitdir
from bondsmith.git.command import GitFailed, GitOutput, isolated_environment, run_git
from bondsmith.git.refs import small_text
from bondsmith.git.store import Store
from bondsmith.git.submodules import submodules

NOTES = "trees"


@dataclass(frozen=True)
class WorkTree:
    store: Store
    path: Path

    @cached_property
    def notes(self) -> Path:
        """The Driver's index and notes on it, out of reach of whatever runs in it."""
        return self.store.folder / NOTES / hashlib.sha256(os.fsencode(self.path)).hexdigest()[:20]

    async def listed(self, tree: str, *options: str) -> tuple[str, ...]:
        """What `git ls-files` lists with these options when its index is this tree, in submodules too."""
        async with locked(self.notes / "lock") as lock:
            await self._read_tree(tree, lock)
            found = (await self._git("ls-files", "-z", *options, lock=lock)).fields
        for path, commit, inner in self._submodules(tree):
            if inner.path.is_dir() and path not in found:
                found += [f"{path}/{name}" for name in await inner.listed(commit, *options)]
        return tuple(sorted(set(found)))

    async def fill(self, tree: str) -> None:
        """Writes the files of a tree, and drops all others that are not ignored."""
        async with locked(self.notes / "lock") as lock:
            try:
                await self._fill(tree, lock)
            except GitFailed:  # something in there is beyond git, such as a read-only folder
                await anyio.to_thread.run_sync(gitdir.remove, self.path)
                await self._fill(tree, lock)
        for path, commit, inner in self._submodules(tree):
            for parent in reversed(Path(path).parents):  # a link on the way could lead anywhere
                gitdir.make_folder(self.path / parent)
            await inner.fill(commit)
            inner.rebuild(commit, None, {})

    async def index(self, tree: str, stages: Sequence[str] = ()) -> None:
        """Makes the index that of a tree, with the sides of any conflicts, and leaves the files alone."""
        async with locked(self.notes / "lock") as lock:
            await self._read_tree(tree, lock)
            if stages:
                cleared = [f"0 {'0' * 40}\t{stage.partition(chr(9))[2]}" for stage in stages]
                rows = os.fsencode("".join(f"{row}\0" for row in (*cleared, *stages)))
                await self._git("update-index", "-z", "--index-info", stdin=rows, lock=lock)

    def rebuild(self, commit: str, branch: str | None, extra: Mapping[str, bytes]) -> None:
        gitdir.rebuild(self.path / ".git", self.store.git, self.notes / "index", commit, branch, extra)

    def _submodules(self, tree: str) -> list[tuple[str, str, "WorkTree"]]:
        """The path, commit and files of each submodule that the store has."""
        pinned = submodules(self.store, tree).items()
        return [
            (path, commit, WorkTree(self.store, self.path / path)) for path, commit in pinned if self.store.has(commit)
        ]

    async def _fill(self, tree: str, lock: int) -> None:
        if is_new := gitdir.make_folder(self.path):
            (self.notes / "index").unlink(missing_ok=True)
            (self.notes / "path").write_bytes(os.fsencode(self.path))
        await self._read_tree(tree, lock, "-u")
        if not is_new:
            await self._git("clean", "-ffdq", lock=lock)

    async def _read_tree(self, tree: str, lock: int, *options: str) -> None:
        """The index is noted with its tree and checksum. That spares reading it again, and shows one that is torn."""
        index, note, oid = self.notes / "index", self.notes / "holds", self.store.tree(tree)
        held, _, checksum = small_text(note).partition(" ")
        if not checksum or checksum != _checksum(index):
            index.unlink(missing_ok=True)
        elif held == oid and not options:
            return
        (self.notes / "index.lock").unlink(missing_ok=True)  # we hold the real lock, so a dead git left this one
        await self._git("read-tree", "--reset", *options, oid, lock=lock)
        note.write_text(f"{oid} {_checksum(index)}")

    async def _git(self, *args: str, lock: int, stdin: bytes = b"") -> GitOutput:
        env = isolated_environment(GIT_DIR=self.store.git, GIT_WORK_TREE=self.path, GIT_INDEX_FILE=self.notes / "index")
        return await run_git(args, env, cwd=self.path, stdin=stdin, lock=lock)


def _checksum(index: Path) -> str:
    return str(zlib.crc32(index.read_bytes())) if index.exists() else ""
