"""Reads a git directory that a Worker controls, as data.

Git is never run under its config. No link, `gitdir:` line or alternate in it is followed out of the clone, since the
Worker could otherwise have a repo that it may not read copied into the store, which it may.
"""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Container, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_folder_in, is_real_folder, text_in
from bondsmith.facts.needs import MissingFact
from bondsmith.git import refs, trees
from bondsmith.git.command import GitFailed, run_git
from bondsmith.git.plumbing import PACK, isolated_environment, quoted, revisions, unpack_command
from bondsmith.git.store import Store

MAX_CLONE_BYTES = 2 * 2**30
# What git says of a commit that is broken. Any other failure is the machine's, and must cost the Worker nothing.
_BROKEN = re.compile(
    r"bad |corrupt|unable to (read|parse|unpack)|could not (read|get)|fsck|missing|invalid|exceeds|not receive"
    r"|failed to traverse|error in |not a |expected|loose object|is empty"
)
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_HELD_BY_OPERATIONS = (
    *("MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD"),
    *(f"rebase-{how}/{name}" for how in ("merge", "apply") for name in ("orig-head", "autostash")),
)
_STASHED = re.compile(r"^[0-9a-f]{40} ([0-9a-f]{40}) ", re.MULTILINE)
_LEFT_DETACHED = re.compile(r"^([0-9a-f]{40}) [^\t\n]*\tcheckout: moving from [0-9a-f]{40} ", re.MULTILINE)


@dataclass(frozen=True)
class UntrustedGit:
    store: Store
    path: Path

    @classmethod
    def of(cls, store: Store, clone: Path, folder: str = "") -> Self:
        """Finds that of a clone, or of a folder in it. A submodule's may be anywhere in the clone."""
        if is_folder_in(clone, os.path.join(folder, ".git")):
            return cls(store, clone / folder / ".git")
        if folder and (link := text_in(clone, os.path.join(folder, ".git")).removeprefix("gitdir: ").rstrip("\n")):
            inner = os.path.relpath(os.path.join(clone, folder, link), clone)
            if is_folder_in(clone, inner):
                return cls(store, clone / inner)
        raise MissingFact("the clone or its .git folder was deleted or replaced")

    def read(self, name: str) -> str | None:
        return refs.read(self.path, name)

    def operation(self) -> str:
        """Names the merge or the like that is in progress, if one is."""
        return next((what for name, what in _OPERATIONS.items() if os.path.lexists(self.path / name)), "")

    def tips(self, given: Container[str]) -> set[str]:
        """Returns each HEAD, branch, tag, stash and unfinished operation's commit, and each detached HEAD once left.

        A commit that was amended, rebased or reset away is not among them: its author dropped it. Nor is a
        ref to one of the objects that the clone was `given`.
        """
        linked = os.listdir(self.path / "worktrees") if is_folder_in(self.path, "worktrees") else []
        files = (*_HELD_BY_OPERATIONS, *(f"worktrees/{name}/HEAD" for name in linked))
        own = {name: tip for name, tip in refs.under(self.path, "refs").items() if tip not in given}
        found = {
            self.read("HEAD") or "",
            *(tip for name, tip in own.items() if not name.startswith("refs/remotes/")),
            *(word for name in files for word in text_in(self.path, name).split()),
            *_STASHED.findall(text_in(self.path, "logs/refs/stash")),
            *_LEFT_DETACHED.findall(text_in(self.path, "logs/HEAD")),
        }
        return set(filter(refs.SHA.fullmatch, found))

    def modules(self) -> Iterator["UntrustedGit"]:
        """Yields the git directories that `git submodule` has made in this one."""
        for folder, folders, files in os.walk(self.path / "modules") if is_folder_in(self.path, "modules") else ():
            if "HEAD" in files and "objects" in folders:
                folders[:] = [name for name in folders if name == "modules"]
                yield UntrustedGit(self.store, Path(folder))

    async def copy(self, oid: str, known: Sequence[str] = ()) -> str:
        """Copies a commit or a tag into the store, less what the `known` commits have, and returns the commit.

        Every object is hashed and checked again on arrival, and a commit is written only after all that it refers to.
        """
        store = self.store
        if not await in_thread(store.has, oid):
            wanted = revisions([oid], await in_thread(lambda: list(filter(store.has, known))))
            checks = ("--strict", f"--max-input-size={MAX_CLONE_BYTES}")
            try:
                with tempfile.TemporaryFile(dir=store.folder) as pack:
                    async with self._borrowing() as env:
                        await run_git((*PACK, "--window=0"), env, stdin=wanted, stdout=pack)
                    await run_git((*unpack_command(pack), *checks), isolated_environment(GIT_DIR=store.git), stdin=pack)
            except GitFailed as error:
                raise as_missing_fact(error, f"the clone's commit {oid[:12]} is broken") from None
        if not (commit := await in_thread(store.objects.peeled, oid)):
            raise MissingFact(f"the clone has no valid commit {oid[:12]}")
        return commit

    async def staged(self, tree: str) -> dict[str, str]:
        """Returns the blob of each staged file that differs from a tree's, by its path, unless the store has it."""
        index = self.path / "index"
        if not os.path.lexists(index):
            return {}
        if not stat.S_ISREG(index.lstat().st_mode) or not os.access(index, os.R_OK):
            raise MissingFact("the clone's index is no readable file")
        with tempfile.TemporaryDirectory() as scratch:
            copy = await in_thread(shutil.copyfile, index, Path(scratch, "index"), abandon=False)
            env = isolated_environment(GIT_DIR=self.store.git, GIT_INDEX_FILE=copy)
            try:
                fields = (await run_git(("diff-index", "--cached", "-z", "--diff-filter=AMT", tree), env)).fields
            except GitFailed as error:
                raise MissingFact(f"the clone's index cannot be read: {error.what}") from None
        rows = {path: row.split() for row, path in zip(fields[::2], fields[1::2], strict=True)}
        blobs = {path: row[3] for path, row in rows.items() if row[1] != trees.SUBMODULE}
        if any(part in ("", ".", "..") for path in blobs for part in path.split("/")):
            raise MissingFact("the clone's index names a path outside it")
        return await in_thread(lambda: {path: oid for path, oid in blobs.items() if not self.store.has(oid)})

    async def write_blob(self, oid: str, file: IO[bytes]) -> None:
        try:
            async with self._borrowing() as env:
                await run_git(("cat-file", "blob", oid), env, stdout=file)
        except GitFailed as error:
            raise as_missing_fact(error, "a file that is staged in the clone is broken") from None

    @asynccontextmanager
    async def _borrowing(self) -> AsyncIterator[dict[str, str]]:
        """Gives an environment in which git, under the store's config, can read these objects too."""
        with tempfile.TemporaryDirectory() as view:
            await in_thread(self._link_objects, Path(view), abandon=False)
            yield isolated_environment(GIT_DIR=self.store.git, GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(view))

    def _link_objects(self, view: Path) -> None:
        """Links all but `info`, where the alternates are. Git would wait for ever on a pipe among the objects."""
        objects = self.path / "objects"
        if not is_real_folder(objects):
            raise MissingFact("the clone's .git/objects is gone")
        for folder, folders, names in os.walk(objects):
            for name in (*folders, *names):
                mode = os.lstat(os.path.join(folder, name)).st_mode
                if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                    raise MissingFact(f"the clone's .git/objects holds {name!r}, which is no regular file")
        for name in os.listdir(objects):
            if len(name) == 2 or name == "pack":
                (view / name).symlink_to(objects / name)


def as_missing_fact(error: GitFailed, what: str) -> Exception:
    """Returns the error unchanged if the fault is the machine's."""
    message = error.what.lower()
    if _BROKEN.search(message) and "no space left" not in message:
        return MissingFact(f"{what}: {error.what}")
    return error
