"""A Worker's clone. The Driver reads its `.git` as data, and never runs git under it."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bondsmith.facts.needs import MissingFact
from bondsmith.git import gitdir, refs, transfer
from bondsmith.git.command import GitFailed
from bondsmith.git.merging import Conflict, merge_trees
from bondsmith.git.store import Store
from bondsmith.git.submodules import submodules
from bondsmith.git.user_config import common_dir
from bondsmith.git.worktree import WorkTree

# What git says of a commit that is broken. Any other failure is the machine's, and must cost the Worker nothing.
_BROKEN = re.compile(
    r"bad |corrupt|unable to (read|parse|unpack)|could not (read|get)|fsck|missing|invalid|exceeds|not receive"
    r"|failed to traverse|error in |not a |expected|loose object|is empty"
)


class Clone:
    def __init__(self, store: Store, path: Path) -> None:
        self.store, self.path = store, path
        self._git, self._files = path / ".git", WorkTree(store, path)
        self._prepared = self._files.notes / "prepared"

    async def prepare(self, head: str, branch: str, merging: str | None = None, *, fresh: bool = False) -> None:
        """Makes the clone, or puts it on `branch` at `head` with a new `.git`.

        A clone that is at `head` already keeps its uncommitted work, unless `fresh`. Ignored files always stay.
        A commit that only the clone has is first kept under refs/BRANCH/kept/. With `merging`, the merge of that
        commit is left in progress, as `git merge --no-commit` leaves it.
        """
        if merging and await self.store.is_ancestor(merging, head):
            merging = None
        stays = not fresh and self._is_at(head, merging)
        await self._keep(f"refs/{branch}/kept", [tip for tip in self._tips() if not self.store.has(tip)])
        merged = await merge_trees(self.store, head, merging) if merging else head
        tree, stages = (merged.tree, merged.stages) if isinstance(merged, Conflict) else (merged, ())
        if not stays:
            self._prepared.unlink(missing_ok=True)
            await self._files.fill(tree)
        await self._files.index(tree, stages)
        message = f"Merge {merging} into {branch}\n".encode()
        self._files.rebuild(
            head, branch, {"MERGE_HEAD": f"{merging}\n".encode(), "MERGE_MSG": message} if merging else {}
        )
        self._prepared.write_text(head)

    async def collect(self) -> str:
        """The clone's HEAD, on whatever branch it is, now durable in the store."""
        self._require_repo()
        head = refs.read(self._git, "HEAD")
        if not head:
            raise MissingFact("the clone's HEAD is on no commit")
        await self._adopt(self._git, head)
        await self._adopt_submodules(self.path, head)
        return head

    async def uncommitted(self, commit: str) -> tuple[str, ...]:
        """This commit's own files that are changed or gone."""
        return await self._listed(commit, "--modified")

    async def untracked(self, commit: str, less: Iterable[str] = ()) -> tuple[str, ...]:
        """The files that this commit lacks, but for those that are ignored or match a gitignore pattern in `less`."""
        return await self._listed(commit, "--others", "--exclude-standard", *(f"--exclude={each}" for each in less))

    async def _listed(self, commit: str, *options: str) -> tuple[str, ...]:
        self._require_repo()
        try:
            return await self._files.listed(commit, *options)
        except GitFailed as error:
            raise _blame(error, "the clone's files cannot be read") from None

    async def rescue(self, prefix: str, within: str | None) -> None:
        """Keeps each of its sound tips under a ref with this prefix, unless the commit `within` contains it."""
        await self._keep(prefix, [tip for tip in self._tips() if not (within and await self._is_in(tip, within))])

    @property
    def parts(self) -> tuple[Path, Path]:
        """Its folder, and that of the Driver's notes on it."""
        return self.path, self._files.notes

    def remove(self) -> None:
        for part in self.parts:
            gitdir.remove(part)

    def _tips(self) -> set[str]:
        """The commits of its HEAD, its branches and tags, and its stashes."""
        stashes = [line[41:81] for line in refs.small_text(self._git / "logs/refs/stash").splitlines()]
        found = {refs.read(self._git, "HEAD") or "", *refs.under(self._git, "refs").values(), *stashes}
        return set(filter(refs.SHA.fullmatch, found))

    async def _is_in(self, tip: str, commit: str) -> bool:
        return self._is_commit(tip) and await self.store.is_ancestor(tip, commit)

    def _is_commit(self, oid: str) -> bool:
        found = self.store.objects.find(oid)
        return found is not None and found.kind == "commit"

    async def _keep(self, prefix: str, tips: list[str]) -> None:
        for tip in tips:
            with suppress(MissingFact):
                await self._adopt(self._git, tip)
                await self.store.set_ref(f"{prefix}/{tip}", tip)

    def _is_at(self, head: str, merging: str | None) -> bool:
        whole = self._prepared.exists() and self._is_repo()
        return whole and (refs.read(self._git, "HEAD"), refs.read(self._git, "MERGE_HEAD")) == (head, merging)

    def _is_repo(self) -> bool:
        return all(os.path.isdir(path) and not os.path.islink(path) for path in (self.path, self._git))

    def _require_repo(self) -> None:
        if not self._is_repo():
            raise MissingFact("the clone or its .git folder was deleted or replaced")

    async def _adopt(self, git: Path, commit: str) -> None:
        if not self.store.has(commit):
            _require_plain_files(git / "objects")
            known = [each for each in refs.SHA.findall(refs.small_text(self._prepared)) if self.store.has(each)]
            try:
                await transfer.adopt(self.store, git / "objects", commit, known)
            except GitFailed as error:
                raise _blame(error, f"the clone's commit {commit[:12]} is broken") from None
        if not self._is_commit(commit):
            raise MissingFact(f"the clone has no sound commit {commit[:12]}")

    async def _adopt_submodules(self, folder: Path, commit: str) -> None:
        for path, pinned in submodules(self.store, commit).items():
            with suppress(MissingFact):
                await self._adopt(common_dir(folder / path), pinned)
                await self._adopt_submodules(folder / path, pinned)


def _require_plain_files(objects: Path) -> None:
    """Git would wait for ever on a pipe among the objects."""
    if not os.path.isdir(objects):
        raise MissingFact("the clone's .git/objects is gone")
    for folder, _, names in os.walk(objects):
        for name in names:
            if not stat.S_ISREG(os.lstat(os.path.join(folder, name)).st_mode):
                raise MissingFact(f"the clone's .git/objects holds {name!r}, which is no regular file")


def _blame(error: GitFailed, what: str) -> Exception:
    said = error.what.lower()
    the_workers = _BROKEN.search(said) and "no space left" not in said
    return MissingFact(f"{what}: {error.what}") if the_workers else error
