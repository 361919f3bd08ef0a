"""A Worker's clone. The Driver reads its `.git` as data, and never runs git under it.

Its files are written and compared through the store's config, and an index that the Worker cannot reach.
Nothing here deletes work: whatever `prepare` has to clear, a `Keeper` takes in first, and `work` lists what would be
lost with the whole clone.
"""

import hashlib
import json
import os
import zlib
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import is_folder_in, is_real_folder, make_folder, remove, small_text
from bondsmith.base.locks import locked
from bondsmith.facts.needs import MissingFact
from bondsmith.git import clone_config, filters, gitdir, lfs, refs, submodules, user_config
from bondsmith.git.command import Env, GitFailed, GitOutput, run_git
from bondsmith.git.keeper import Keeper, KeptCommit
from bondsmith.git.objects import Unreadable
from bondsmith.git.own_files import OwnFiles, behind_links, folders_above, holds_blob, signature
from bondsmith.git.plumbing import config_text, isolated_environment
from bondsmith.git.store import Conflict, Store
from bondsmith.git.untrusted import UntrustedGit, as_missing_fact

STATE_FOLDER = "trees"
_UNTRACKED = ("--others", "--exclude-standard")


@dataclass
class CloneWork:
    """What a clone holds that its HEAD does not, in its submodules too. Names are from the clone."""

    edited: list[str] = field(default_factory=list)  # tracked files that are changed or gone
    staged: list[str] = field(default_factory=list)  # whose staged content is in no file and no commit
    untracked: list[str] = field(default_factory=list)  # a nested repo is one name, which ends in a slash
    ignored: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list, compare=False)  # no work: the user's checkout has the same
    commits: list[KeptCommit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # an unfinished merge or the like, or what cannot be read

    @property
    def files(self) -> list[str]:
        return [*self.edited, *self.untracked, *self.ignored]


class Clone:
    def __init__(self, store: Store, path: Path) -> None:
        self.store, self.path = store, path
        self._state = _state_folder(store, path)
        self._prepared, self._lock = self._state / "prepared", self._state / "lock"
        self.folders = path, self._state  # all that it takes up on disk

    async def prepare(
        self,
        head: str,
        branch: str,
        merging: str | None = None,
        *,
        fresh: bool = False,
        keeper: Keeper | None = None,
        shown: Mapping[str, str] | None = None,
    ) -> None:
        """Makes the clone, or puts it on `branch` at `head` with a new `.git`.

        A clone that is at `head` already keeps its files, unless `fresh`. Ignored files stay unless they are in the
        way. All other work goes to the `keeper`, whose folder is beside the clone by default. With `merging`, the
        merge of that commit is left in progress, as `git merge --no-commit` leaves it. It also gets the `shown` refs.
        """
        keeper = keeper or Keeper(self.path.with_name(f"{self.path.name}.set-aside"), branch)
        if merging and await self.store.is_ancestor(merging, head):
            merging = None
        merged = await self.store.merge_trees(head, merging) if merging else head
        tree, stages = (merged.tree, merged.stages) if isinstance(merged, Conflict) else (merged, ())
        texts = {"MERGE_HEAD": f"{merging}\n", "MERGE_MSG": f"Merge {merging} into {branch}\n"} if merging else {}
        packed = {"packed-refs": refs.packed_text(shown)} if shown else {}
        async with self._files() as files:  # one who saw a half-written `.git` would reset the files
            stays = not fresh and self._is_at(head, merging)
            before = await files.keep_git(keeper, head, tree)
            if stays:
                await files.restore_submodules(tree, keeper)
            else:
                self._prepared.unlink(missing_ok=True)
                await files.fill(before, tree, keeper)
            await files.index(tree, stages)
            await in_thread(files.rebuild, head, branch, texts | packed, abandon=False)
            atomic.replace(self._state / "shown", " ".join((shown or {}).values()))
            files.note_filled(head, tree, merging or "")
            atomic.replace(self._state / "config", (self.path / ".git/config").read_bytes())
            self._prepared.write_text(head)

    async def reset_config(self) -> None:
        """Takes out the hooks and settings that a Worker left, so that the user can safely run git in it."""
        async with locked(self._lock):
            await clone_config.reset(self.path, self.config_with({}))

    def config_with(self, settings: Mapping[str, str]) -> str:
        """Returns the config that it was given, with these settings too."""
        given = small_text(self._state / "config") or config_text(user_config.identity(self.store.git))
        return given + config_text(settings)

    def head(self) -> str | None:
        """Returns what its HEAD names, unchecked, and writes nothing."""
        with suppress(MissingFact):
            return UntrustedGit.of(self.store, self.path).read("HEAD")
        return None

    def has_uncollected_commits(self) -> bool:
        """Whether a branch, a stash or the like is on a commit that the store lacks. It blocks, and writes nothing."""
        with suppress(MissingFact):
            git = UntrustedGit.of(self.store, self.path)
            return not all(self.store.has(tip) for each in (git, *git.modules()) for tip in each.tips(()))
        return False

    async def collect(self) -> str:
        """Copies the clone's HEAD durably into the store, on whatever branch it is, and returns that commit."""
        git = UntrustedGit.of(self.store, self.path)
        if not (head := git.read("HEAD")):
            raise MissingFact("the clone's HEAD is on no commit")
        head = await git.copy(head, small_text(self._prepared).split())
        await _copy_submodules(self.store, self.path, "", head)
        await in_thread(_copy_lfs_objects, git, head, abandon=False)
        return head

    async def commit_all(self, branch: str, message: str, keeper: Keeper, env: Env) -> None:
        """Commits the files that are edited, gone or new, less caches and what the set-up made. It runs no hook."""
        head = await self.collect()
        async with self._files() as files:
            if (tree := await files.tree_of_files(head, keeper.caches)) == await in_thread(self.store.tree, head):
                return
            commit = await self.store.commit(tree, [head], message, env)
            await files.keep_git(keeper, head, head)
            await files.index(commit, ())
            await in_thread(files.rebuild, commit, branch, {}, abandon=False)
            files.note_filled(commit, commit)

    async def uncommitted(self, commit: str) -> tuple[str, ...]:
        """Lists this commit's files that are changed or gone."""
        UntrustedGit.of(self.store, self.path)
        try:
            async with self._files() as files:
                return await files.modified(commit)
        except GitFailed as error:
            raise as_missing_fact(error, "the clone's files cannot be read") from None

    async def work(self, within: str, caches: Sequence[str] = ()) -> CloneWork:
        """Finds all that would be lost with the clone, if the commit `within` is safe. Its commits reach the store."""
        work = CloneWork()
        if is_real_folder(self.path):
            async with self._files() as files:
                await files.find_work(work, within, caches)
        elif os.path.lexists(self.path):
            work.problems.append("the clone was replaced by a file or a link")
        return work

    def note_made(self, names: Iterable[str]) -> None:
        """Records that the set-up made these files as they now are, so that they count as nobody's work."""
        made = _made(self._state) | {name: signature(self.path / name) for name in names}
        atomic.replace(self._state / "made", json.dumps(made))

    @asynccontextmanager
    async def _files(self) -> AsyncIterator["_WorkTree"]:
        async with locked(self._lock) as lock:
            yield _WorkTree(self.store, self.path, "", lock)

    def _is_at(self, head: str, merging: str | None) -> bool:
        with suppress(MissingFact):
            git = UntrustedGit.of(self.store, self.path)
            return self._prepared.exists() and (git.read("HEAD"), git.read("MERGE_HEAD")) == (head, merging)
        return False


async def _copy_submodules(store: Store, clone: Path, folder: str, commit: str) -> None:
    for path, pinned in (await in_thread(submodules.pinned, store.objects, commit)).items():
        inner = os.path.join(folder, path)
        with suppress(MissingFact):
            await (git := UntrustedGit.of(store, clone, inner)).copy(pinned)
            await in_thread(_copy_lfs_objects, git, pinned, abandon=False)
            await _copy_submodules(store, clone, inner, pinned)


def _copy_lfs_objects(git: UntrustedGit, commit: str) -> None:
    lfs.take_from_clone(git.path, git.store.git)
    with suppress(Unreadable):  # a commit that cannot be read is never checked out
        lfs.note(git.store.objects, commit)


def _state_folder(store: Store, path: Path) -> Path:
    """Returns the folder, beside the store, with the index and what is recorded about the files at a path."""
    return store.folder / STATE_FOLDER / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def _made(state: Path) -> dict[str, str]:
    with suppress(ValueError):
        return dict(json.loads(small_text(state / "made")))
    return {}


@dataclass
class _GitWork:
    """What a `.git` holds."""

    tree: str  # what the files would be if nobody had touched them
    commits: list[KeptCommit] = field(default_factory=list)
    staged: dict[str, str] = field(default_factory=dict)  # blobs, by path
    operation: str = ""  # unless the Driver began it
    damage: str = ""


class _WorkTree:
    """The files of a clone, or of the submodule in its `folder`, while the clone's `lock` is held."""

    def __init__(self, store: Store, clone: Path, folder: str, lock: int) -> None:
        self.store, self.clone, self.folder, self.lock = store, clone, folder, lock
        self.path = clone / folder
        self.state = _state_folder(store, self.path)
        self.state.mkdir(parents=True, exist_ok=True)

    async def modified(self, tree: str) -> tuple[str, ...]:
        """Lists the files of a tree that are changed or gone, in submodules too."""
        found = await self._listed(tree, "--modified")
        found = list({*found} - await filters.cleaned(self.store, tree, found))
        for path, commit in (await self._submodules(tree)).items():
            if path not in found:
                found += [f"{path}/{name}" for name in await self._inner(path).modified(commit)]
        return tuple(sorted(set(found)))

    async def tree_of_files(self, commit: str, caches: Sequence[str]) -> str:
        """Stores the tree that the files now make. Submodules and nested repos stay as the commit has them."""
        own, inner = await self._own_files(commit, caches), await self._submodules(commit)
        listed = set(await self._listed(commit, "--modified", *_UNTRACKED))
        listed -= {*inner, *await filters.cleaned(self.store, commit, listed)}
        names = await in_thread(lambda: [n for n in sorted(listed) if n[-1] != "/" and own.is_own(n, ignored=False)])
        rows = os.fsencode("".join(f"{name}\0" for name in names))
        await self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=rows)
        return (await self._git("write-tree")).text

    async def find_work(self, work: CloneWork, within: str, caches: Sequence[str]) -> None:
        """Adds to `work`. Where HEAD cannot be read, the files are compared with the commit `within`."""
        held = await self._git_work(within, within)
        inner, own = await self._submodules(held.tree), await self._own_files(held.tree, caches)
        listed = set(await self._listed(held.tree, "--modified", *_UNTRACKED))

        def sort_files() -> None:
            tracked = self.store.files(held.tree)
            changed = [name for name in sorted(listed) if name in tracked and name not in inner]
            work.edited += self._from_clone(name for name in changed if own.is_own(name, ignored=False))
            for name in own.untracked(submodules=inner):
                ignored = name not in listed and not name.endswith("/")
                if own.is_own(name, ignored=ignored):
                    kind = work.untracked if not ignored else work.copies if own.is_copy(name) else work.ignored
                    kind += self._from_clone([name])

        await in_thread(sort_files)
        work.staged += self._from_clone(held.staged)
        work.commits += held.commits
        problems = filter(None, (held.operation and f"a {held.operation} is in progress", held.damage))
        work.problems += [f"in {self.folder}, {each}" if self.folder else each for each in problems]
        pins = await in_thread(submodules.present, self.store.objects, within)
        for path, commit in inner.items():
            if os.listdir(self.path / path):
                await self._inner(path).find_work(work, pins.get(path, commit), caches)

    async def keep_git(self, keeper: Keeper, within: str, otherwise: str) -> str:
        """Keeps all that `.git` holds besides the commit `within`, and returns the tree that the files began as."""
        held = await self._git_work(within, otherwise)
        for commit in held.commits:
            await keeper.keep(commit)
        try:
            for name, oid in held.staged.items():
                with keeper.place_for(self._from_above(f"{name}.staged")).open("wb") as file:
                    await self._untrusted().write_blob(oid, file)
        except (MissingFact, OSError) as error:
            held.damage = str(error)
        if held.damage and is_real_folder(self.path / ".git"):
            await self._set_aside(keeper, [".git"])
        return held.tree

    async def _git_work(self, within: str, otherwise: str) -> _GitWork:
        """Reads `.git`, and copies its commits into the store. With no HEAD, the files began as `otherwise`."""
        filled_at, filled, merging, *_ = *small_text(self.state / "filled").split(), "", "", ""
        held = _GitWork(otherwise)
        try:
            git = self._untrusted()
        except MissingFact as error:
            return _GitWork(filled or otherwise, damage=str(error))
        # What a submodule was last filled with is pinned by a commit of its parent, and is kept along with that.
        safe = list(filter(None, (within, merging, self.folder and filled_at)))
        for each in (git, *await in_thread(lambda: list(git.modules()))):
            if each is not git:
                safe += (await in_thread(submodules.nested, self.store.objects, within)).values()
            await in_thread(lfs.take_from_clone, each.path, self.store.git, abandon=False)
            for tip in sorted(await in_thread(each.tips, set(small_text(self.state / "shown").split()))):
                try:
                    commit = await each.copy(tip, [filled_at, *safe])
                    if each is git and tip == git.read("HEAD"):
                        if commit not in (within, filled_at):
                            await in_thread(self.store.files, commit)  # refuses a tree that git would choke on
                        held.tree = commit
                except (MissingFact, Unreadable) as error:
                    held.damage = str(error)
                    continue
                if not await self._is_in(commit, safe):
                    await _copy_submodules(self.store, self.clone, self.folder, commit)
                    held.commits.append(KeptCommit(self.store, self.folder, commit))
        held.operation = git.operation()
        if merging and (held.tree, git.read("MERGE_HEAD")) == (filled_at, merging):
            held.tree, held.operation = filled, ""
        if not git.read("HEAD"):
            held.tree, held.damage = filled or otherwise, "the clone's HEAD is on no commit"
        try:
            staged = (await git.staged(held.tree)).items()
            held.staged = await in_thread(lambda: {k: oid for k, oid in staged if not holds_blob(self.path, k, oid)})
        except MissingFact as error:
            held.damage = held.damage or str(error)
        return held

    async def _is_in(self, commit: str, tips: Iterable[str]) -> bool:
        for tip in tips:
            if await self.store.is_ancestor(commit, tip):
                return True
        return False

    async def fill(self, before: str, tree: str, keeper: Keeper) -> None:
        """Writes the files of a tree in place of those of the tree `before`. Of the others, only ignored ones stay."""
        if os.path.lexists(self.path) and not is_real_folder(self.path):
            await self._set_aside(keeper, [""])
        try:
            await self._fill(before, tree, keeper)
        except (GitFailed, PermissionError):  # git cannot undo everything, such as a read-only folder
            await self._set_aside(keeper, [""])
            await self._fill(before, tree, keeper)
        for path, commit in (await in_thread(submodules.present, self.store.objects, tree)).items():
            for parent in folders_above(path):  # a link on the way could lead anywhere
                make_folder(self.path / parent)
            inner = self._inner(path)
            await inner.fill(await inner.keep_git(keeper, commit, commit), commit, keeper)
            await in_thread(inner.rebuild, commit, None, {}, abandon=False)
            inner.note_filled(commit, commit)

    async def restore_submodules(self, tree: str, keeper: Keeper) -> None:
        """Gives a `.git` of its own to each submodule whose `.git` is in the clone's, which is to be replaced."""
        for path, commit in (await self._submodules(tree)).items():
            inner = self._inner(path)
            await inner.restore_submodules(commit, keeper)
            if os.path.isfile(inner.path / ".git"):
                head = await inner.keep_git(keeper, commit, commit)
                await inner.index(head, ())
                await in_thread(inner.rebuild, head, None, {}, abandon=False)

    def note_filled(self, commit: str, tree: str, merging: str = "") -> None:
        """Records the commit that the Driver put it at, the tree of its files, and any commit being merged in."""
        atomic.replace(self.state / "filled", f"{commit} {tree} {merging}")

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
        return _WorkTree(self.store, self.clone, os.path.join(self.folder, path), self.lock)

    def _untrusted(self) -> UntrustedGit:
        return UntrustedGit.of(self.store, self.clone, self.folder)

    def _from_clone(self, names: Iterable[str]) -> list[str]:
        return [os.path.join(self.folder, name) for name in names]

    def _from_above(self, name: str) -> str:
        return os.path.join(self.clone.name, self.folder, name)

    async def _submodules(self, tree: str) -> dict[str, str]:
        """Returns those that are there, with no link on the way."""
        present = await in_thread(submodules.present, self.store.objects, tree)
        return {path: commit for path, commit in present.items() if is_folder_in(self.path, path)}

    async def _own_files(self, tree: str, caches: Sequence[str]) -> OwnFiles:
        def read() -> OwnFiles:
            prefix, checkout = os.path.join(self.folder, ""), self.store.origin.working_tree
            made = _made(_state_folder(self.store, self.clone))
            here = {name.removeprefix(prefix): each for name, each in made.items() if name.startswith(prefix)}
            return OwnFiles(self.path, self.store.files(tree), caches, here, checkout and checkout / self.folder)

        return await in_thread(read)

    async def _set_aside(self, keeper: Keeper, names: Iterable[str]) -> None:
        await in_thread(keeper.move, self.clone.parent, [self._from_above(name) for name in names], abandon=False)

    async def _fill(self, before: str, tree: str, keeper: Keeper) -> None:
        if is_new := make_folder(self.path):
            (self.state / "index").unlink(missing_ok=True)
        else:
            await self._clear(before, tree, keeper, "--modified")
        (self.state / "path").write_bytes(os.fsencode(self.path))
        await self._read_tree(tree, "-u")
        if not is_new:  # the new tree may ignore less than the old one did
            await self._clear(tree, tree, keeper)

    async def _clear(self, before: str, tree: str, keeper: Keeper, *options: str) -> None:
        """Takes out what is untracked, edited or in the way of a tree. It deletes only what can be made again."""
        listed = await self._listed(before, *options, *_UNTRACKED)
        if not listed and before == tree:
            return
        own = await self._own_files(before, keeper.caches)

        def clear() -> None:
            tracked = self.store.files(before)
            modified, others = ([name for name in listed if (name in tracked) is wanted] for wanted in (True, False))
            written = (*modified, *self.store.changed_paths(before, tree))
            others = list(dict.fromkeys((*others, *own.in_the_way(written, self.store.files(tree)))))
            kept = [*own.edited(modified), *(name for name in others if own.is_own(name, ignored=False))]
            keeper.move(self.clone.parent, map(self._from_above, kept))
            for name in others:
                if is_folder_in(self.path, os.path.dirname(name.rstrip("/"))):
                    remove(self.path / name)
            own.remove_empty_folders(others)

        await in_thread(clear, abandon=False)

    async def _listed(self, tree: str, *options: str) -> list[str]:
        """Returns what `git ls-files` lists with these options when its index is this tree.

        Git would read through a link in a folder's place, so the files behind one are hidden from it, and are gone.
        """
        gone = await in_thread(lambda: behind_links(self.path, self.store.files(tree)))
        await self._read_tree(await self.store.compose(tree, dict.fromkeys(gone)) if gone else tree)
        return (await self._git("ls-files", "-z", *options)).fields + (gone if "--modified" in options else [])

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
