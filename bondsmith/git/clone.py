"""A Worker's clone. The Driver reads its `.git` as data, and never runs git under it."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_real_folder, small_text
from bondsmith.base.locks import locked
from bondsmith.facts.needs import MissingFact
from bondsmith.git import refs, submodules, transfer
from bondsmith.git.command import GitFailed
from bondsmith.git.gitdir import common_dir
from bondsmith.git.store import Conflict, Store
from bondsmith.git.worktree import WorkTree, state_folder

# What git says of a commit that is broken. Any other failure is the machine's, and must cost the Worker nothing.
_BROKEN = re.compile(
    r"bad |corrupt|unable to (read|parse|unpack)|could not (read|get)|fsck|missing|invalid|exceeds|not receive"
    r"|failed to traverse|error in |not a |expected|loose object|is empty"
)


class Clone:
    def __init__(self, store: Store, path: Path) -> None:
        self.store, self.path = store, path
        self._git, self._state = path / ".git", state_folder(store, path)
        self._prepared, self._lock = self._state / "prepared", self._state / "lock"

    async def prepare(self, head: str, branch: str, merging: str | None = None, *, fresh: bool = False) -> None:
        """Makes the clone, or puts it on `branch` at `head` with a new `.git`.

        A clone that is at `head` already keeps its uncommitted work, unless `fresh`. Ignored files always stay.
        A commit that only the clone has is first kept under refs/BRANCH/kept/. With `merging`, the merge of that
        commit is left in progress, as `git merge --no-commit` leaves it.
        """
        if merging and await self.store.is_ancestor(merging, head):
            merging = None
        merged = await self.store.merge_trees(head, merging) if merging else head
        tree, stages = (merged.tree, merged.stages) if isinstance(merged, Conflict) else (merged, ())
        texts = {"MERGE_HEAD": f"{merging}\n", "MERGE_MSG": f"Merge {merging} into {branch}\n"} if merging else {}
        async with locked(self._lock) as lock:  # or another could judge a half-written `.git`, and wipe the files
            files, stays = WorkTree(self.store, self.path, lock), not fresh and self._is_at(head, merging)
            await self._keep(f"refs/{branch}/kept", await in_thread(self._new_tips))
            if not stays:
                self._prepared.unlink(missing_ok=True)
                await files.fill(tree)
            await files.index(tree, stages)
            await in_thread(files.rebuild, head, branch, texts, abandon=False)
            self._prepared.write_text(head)

    async def collect(self) -> str:
        """Copies the clone's HEAD durably into the store, on whatever branch it is, and returns that commit."""
        self._require_repo()
        head = refs.read(self._git, "HEAD")
        if not head:
            raise MissingFact("the clone's HEAD is on no commit")
        await self._copy(self._git, head)
        await self._copy_submodules(self.path, head)
        return head

    async def uncommitted(self, commit: str) -> tuple[str, ...]:
        """Lists this commit's files that are changed or gone."""
        return await self._listed(commit, "--modified")

    async def untracked(self, commit: str, less: Iterable[str] = ()) -> tuple[str, ...]:
        """Lists the files that this commit lacks, unless they are ignored or match a gitignore pattern in `less`."""
        return await self._listed(commit, "--others", "--exclude-standard", *(f"--exclude={each}" for each in less))

    async def _listed(self, commit: str, *options: str) -> tuple[str, ...]:
        self._require_repo()
        try:
            async with locked(self._lock) as lock:
                return await WorkTree(self.store, self.path, lock).listed(commit, *options)
        except GitFailed as error:
            raise _as_missing_fact(error, "the clone's files cannot be read") from None

    async def keep_tips(self, prefix: str, within: str | None) -> None:
        """Keeps each of its intact tips under a ref with this prefix, unless the commit `within` contains it."""
        await self._keep(prefix, [tip for tip in self._tips() if not (within and await self._is_in(tip, within))])

    @property
    def folders(self) -> tuple[Path, Path]:
        """The clone's folder, and the one beside the store that belongs to it."""
        return self.path, self._state

    def _tips(self) -> set[str]:
        """Returns the commits of its HEAD, its branches and tags, and its stashes."""
        stashes = [line[41:81] for line in small_text(self._git / "logs/refs/stash").splitlines()]
        found = {refs.read(self._git, "HEAD") or "", *refs.under(self._git, "refs").values(), *stashes}
        return set(filter(refs.SHA.fullmatch, found))

    def _new_tips(self) -> list[str]:
        return [tip for tip in self._tips() if not self.store.has(tip)]

    async def _is_in(self, tip: str, commit: str) -> bool:
        return await in_thread(self._is_commit, tip) and await self.store.is_ancestor(tip, commit)

    def _is_commit(self, oid: str) -> bool:
        found = self.store.objects.find(oid)
        return found is not None and found.kind == "commit"

    async def _keep(self, prefix: str, tips: list[str]) -> None:
        for tip in tips:
            with suppress(MissingFact):
                await self._copy(self._git, tip)
                await self.store.set_ref(f"{prefix}/{tip}", tip)

    def _is_at(self, head: str, merging: str | None) -> bool:
        whole = self._prepared.exists() and self._is_repo()
        return whole and (refs.read(self._git, "HEAD"), refs.read(self._git, "MERGE_HEAD")) == (head, merging)

    def _is_repo(self) -> bool:
        return is_real_folder(self.path) and is_real_folder(self._git)

    def _require_repo(self) -> None:
        if not self._is_repo():
            raise MissingFact("the clone or its .git folder was deleted or replaced")

    async def _copy(self, git: Path, commit: str) -> None:
        if not await in_thread(self.store.has, commit):
            await in_thread(_require_plain_files, git / "objects")
            known = await in_thread(lambda: list(filter(self.store.has, small_text(self._prepared).split())))
            try:
                await transfer.copy_untrusted(self.store.git, git / "objects", commit, known)
            except GitFailed as error:
                raise _as_missing_fact(error, f"the clone's commit {commit[:12]} is broken") from None
        if not await in_thread(self._is_commit, commit):
            raise MissingFact(f"the clone has no valid commit {commit[:12]}")

    async def _copy_submodules(self, folder: Path, commit: str) -> None:
        for path, pinned in (await in_thread(submodules.pinned, self.store.objects, commit)).items():
            with suppress(MissingFact):
                await self._copy(common_dir(folder / path), pinned)
                await self._copy_submodules(folder / path, pinned)


def _require_plain_files(objects: Path) -> None:
    """Git would wait for ever on a pipe among the objects."""
    if not os.path.isdir(objects):
        raise MissingFact("the clone's .git/objects is gone")
    for folder, _, names in os.walk(objects):
        for name in names:
            if not stat.S_ISREG(os.lstat(os.path.join(folder, name)).st_mode):
                raise MissingFact(f"the clone's .git/objects holds {name!r}, which is no regular file")


def _as_missing_fact(error: GitFailed, what: str) -> Exception:
    """Returns the error unchanged if the fault is the machine's."""
    message = error.what.lower()
    if _BROKEN.search(message) and "no space left" not in message:
        return MissingFact(f"{what}: {error.what}")
    return error
