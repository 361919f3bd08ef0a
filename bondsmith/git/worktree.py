"""Writes and compares a clone's files, through the store's config and an index that the Worker cannot reach."""

import hashlib
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import make_folder, remove, small_text
from bondsmith.git import gitdir, submodules, user_config
from bondsmith.git.command import GitFailed, GitOutput, run_git
from bondsmith.git.plumbing import isolated_environment
from bondsmith.git.store import Store

STATE_FOLDER = "trees"


def state_folder(store: Store, path: Path) -> Path:
    """Returns the folder, beside the store, with the index and what is recorded about the files at a path."""
    return store.folder / STATE_FOLDER / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


class WorkTree:
    """The files of a clone, or of a submodule in it, while the clone's `lock` is held."""

    def __init__(self, store: Store, path: Path, lock: int) -> None:
        self.store, self.path, self.lock, self.state = store, path, lock, state_folder(store, path)
        self.state.mkdir(parents=True, exist_ok=True)

    async def listed(self, tree: str, *options: str) -> tuple[str, ...]:
        """Returns what `git ls-files` lists with these options when its index is this tree, in submodules too."""
        await self._read_tree(tree)
        found = (await self._git("ls-files", "-z", *options)).fields
        for path, commit in (await in_thread(submodules.present, self.store.objects, tree)).items():
            if (self.path / path).is_dir() and path not in found:
                found += [f"{path}/{name}" for name in await self._inner(path).listed(commit, *options)]
        return tuple(sorted(set(found)))

    async def fill(self, tree: str) -> None:
        """Writes the files of a tree, and drops all others that are not ignored."""
        try:
            await self._fill(tree)
        except GitFailed:  # git cannot undo everything, such as a read-only folder
            await in_thread(remove, self.path, abandon=False)
            await self._fill(tree)
        for path, commit in (await in_thread(submodules.present, self.store.objects, tree)).items():
            for parent in reversed(Path(path).parents):  # a link on the way could lead anywhere
                make_folder(self.path / parent)
            inner = self._inner(path)
            await inner.fill(commit)
            await in_thread(inner.rebuild, commit, None, {}, abandon=False)

    async def index(self, tree: str, stages: Sequence[str]) -> None:
        """Makes the index that of a tree, with the sides of any conflicts, and leaves the files alone."""
        await self._read_tree(tree)
        if stages:
            cleared = [f"0 {'0' * 40}\t{stage.partition(chr(9))[2]}" for stage in stages]
            rows = os.fsencode("".join(f"{row}\0" for row in (*cleared, *stages)))
            await self._git("update-index", "-z", "--index-info", stdin=rows)

    def rebuild(self, commit: str, branch: str | None, files: Mapping[str, str]) -> None:
        """Writes `.git` anew, with these files in it. HEAD is never absent, so a crash cannot lose its commit."""
        git, store = self.path / ".git", self.store.git
        make_folder(git)
        if (git / "HEAD").is_dir():
            remove(git / "HEAD")
        atomic.replace(git / "HEAD", f"{commit}\n")
        for name in set(os.listdir(git)) - {"HEAD"}:
            remove(git / name)
        texts = {name: text for name in ("info/exclude", "shallow") if (text := small_text(store / name))}
        if branch:
            texts[f"refs/heads/{branch}"] = f"{commit}\n"
        for name, text in {**texts, **files}.items():
            atomic.replace(git / name, os.fsencode(text))
        head = f"ref: refs/heads/{branch}" if branch else commit
        gitdir.create_borrowing(git, store, head, self.state / "index", user_config.identity(store))

    def _inner(self, path: str) -> "WorkTree":
        return WorkTree(self.store, self.path / path, self.lock)

    async def _fill(self, tree: str) -> None:
        if is_new := make_folder(self.path):
            (self.state / "index").unlink(missing_ok=True)
            (self.state / "path").write_bytes(os.fsencode(self.path))
        await self._read_tree(tree, "-u")
        if not is_new:
            await self._git("clean", "-ffdq")

    async def _read_tree(self, tree: str, *options: str) -> None:
        """Reads a tree into the index, unless it is there. A recorded checksum shows an index that a crash tore."""
        index, record, oid = self.state / "index", self.state / "holds", await in_thread(self.store.tree, tree)
        held, _, checksum = small_text(record).partition(" ")
        if not checksum or checksum != _checksum(index):
            index.unlink(missing_ok=True)
        elif held == oid and not options:
            return
        (self.state / "index.lock").unlink(missing_ok=True)  # we hold the real lock, so a dead git left this one
        await self._git("read-tree", "--reset", *options, oid)
        record.write_text(f"{oid} {_checksum(index)}")

    async def _git(self, *args: str, stdin: bytes = b"") -> GitOutput:
        env = isolated_environment(GIT_DIR=self.store.git, GIT_WORK_TREE=self.path, GIT_INDEX_FILE=self.state / "index")
        return await run_git(args, env, cwd=self.path, stdin=stdin, lock=self.lock)


def _checksum(index: Path) -> str:
    return str(zlib.crc32(index.read_bytes())) if index.exists() else ""
