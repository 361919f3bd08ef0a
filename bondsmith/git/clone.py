"""A Worker's clone. The Driver reads its `.git` as data, and never runs git under it.

Its files are written and compared through the store's config, and an index that the Worker cannot reach.
"""

import hashlib
import os
import re
import stat
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_real_folder, make_folder, remove, small_text
from bondsmith.base.locks import locked
from bondsmith.facts.needs import MissingFact
from bondsmith.git import gitdir, refs, submodules, user_config
from bondsmith.git.command import GitFailed, GitOutput, run_git
from bondsmith.git.plumbing import PACK, isolated_environment, revisions, unpack_command
from bondsmith.git.store import Conflict, Store

STATE_FOLDER = "trees"
MAX_CLONE_BYTES = 2 * 2**30
# What git says of a commit that is broken. Any other failure is the machine's, and must cost the Worker nothing.
_BROKEN = re.compile(
    r"bad |corrupt|unable to (read|parse|unpack)|could not (read|get)|fsck|missing|invalid|exceeds|not receive"
    r"|failed to traverse|error in |not a |expected|loose object|is empty"
)


class Clone:
    def __init__(self, store: Store, path: Path) -> None:
        self.store, self.path = store, path
        self._git, self._state = path / ".git", _state_folder(store, path)
        self._prepared, self._lock = self._state / "prepared", self._state / "lock"
        self.folders = path, self._state  # all that it takes up on disk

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
        async with locked(self._lock) as lock:  # one who saw a half-written `.git` would wipe the files
            files, stays = _WorkTree(self.store, self.path, lock), not fresh and self._is_at(head, merging)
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
                return await _WorkTree(self.store, self.path, lock).listed(commit, *options)
        except GitFailed as error:
            raise _as_missing_fact(error, "the clone's files cannot be read") from None

    async def keep_tips(self, prefix: str, within: str | None) -> None:
        """Keeps each of its intact tips under a ref with this prefix, unless the commit `within` contains it."""
        await self._keep(prefix, [tip for tip in self._tips() if not (within and await self._is_in(tip, within))])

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
        if (known := await in_thread(self._known_unless_stored, git, commit)) is not None:
            try:
                await _copy_untrusted(self.store.git, git / "objects", commit, known)
            except GitFailed as error:
                raise _as_missing_fact(error, f"the clone's commit {commit[:12]} is broken") from None
        if not await in_thread(self._is_commit, commit):
            raise MissingFact(f"the clone has no valid commit {commit[:12]}")

    def _known_unless_stored(self, git: Path, commit: str) -> list[str] | None:
        """Returns the commits that a copy of this one can leave out, or None if the store has it already."""
        if self.store.has(commit):
            return None
        _require_plain_files(git / "objects")
        return list(filter(self.store.has, small_text(self._prepared).split()))

    async def _copy_submodules(self, folder: Path, commit: str) -> None:
        for path, pinned in (await in_thread(submodules.pinned, self.store.objects, commit)).items():
            with suppress(MissingFact):
                await self._copy(gitdir.common_dir(folder / path), pinned)
                await self._copy_submodules(folder / path, pinned)


async def _copy_untrusted(git: Path, objects: Path, commit: str, known: list[str]) -> None:
    """Copies a commit from a folder of objects, which git reads as data and under the store's config.

    Every object is hashed and checked again on arrival, and a commit is written only after all that it refers to.
    """
    with tempfile.TemporaryFile(dir=git.parent) as pack:
        borrowing = isolated_environment(GIT_DIR=git, GIT_ALTERNATE_OBJECT_DIRECTORIES=gitdir.quoted(objects))
        await run_git((*PACK, "--window=0"), borrowing, stdin=revisions([commit], known), stdout=pack)
        checks = ("--strict", f"--max-input-size={MAX_CLONE_BYTES}")
        await run_git((*unpack_command(pack), *checks), isolated_environment(GIT_DIR=git), stdin=pack)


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


def _state_folder(store: Store, path: Path) -> Path:
    """Returns the folder, beside the store, with the index and what is recorded about the files at a path."""
    return store.folder / STATE_FOLDER / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


class _WorkTree:
    """The files of a clone, or of a submodule in it, while the clone's `lock` is held."""

    def __init__(self, store: Store, path: Path, lock: int) -> None:
        self.store, self.path, self.lock, self.state = store, path, lock, _state_folder(store, path)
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

    def _inner(self, path: str) -> "_WorkTree":
        return _WorkTree(self.store, self.path / path, self.lock)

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
