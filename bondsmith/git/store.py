"""The Driver's own bare repo for one origin, shared by every Feature on it and by `check`.

A method that only reads objects is not async: it starts no process. Where it takes a commit, a tree will do.
"""

import os
import shutil
from collections import deque
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import anyio

from bondsmith.base import atomic
from bondsmith.base.locks import locked
from bondsmith.git import branches, refs, transfer, trees, user_config
from bondsmith.git.command import Env, GitOutput, isolated_environment, run_git
from bondsmith.git.merging import Conflict, commit_tree, merge_trees
from bondsmith.git.objects import Objects
from bondsmith.git.origin import Origin
from bondsmith.git.submodules import fetch_submodules, submodules
from bondsmith.git.trees import Overrides, TreeEntry
from bondsmith.home.paths import Home

__all__ = ["ChangedPath", "Conflict", "Store", "TreeEntry"]

MAX_DIFF_BYTES = 2 * 2**20
_NEARBY_COMMITS = 20
# Nothing is ever pruned, since clones borrow these objects. Caches that a clone could forge are not read.
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tbare = true
\tfsync = committed
\tcommitGraph = false
\tmultiPackIndex = false
\tquotePath = false
[pack]
\tuseBitmaps = false
[gc]
\tauto = 0
\tpruneExpire = never
[maintenance]
\tauto = false
[receive]
\thideRefs = refs
[uploadpack]
\tallowAnySHA1InWant = true
"""


class ChangedPath(NamedTuple):
    """One file's path before and after. An added file has no old one, and a deleted file no new one."""

    old: str | None
    new: str | None


class Store:
    def __init__(self, folder: Path, origin: Origin) -> None:
        self.folder, self.origin = folder, origin
        self.git = folder / "git"
        self.objects = Objects(self.git)

    @classmethod
    def of(cls, home: Home, origin: Origin | str) -> Self:
        """The store of an origin, or of its location, whether or not it has been made."""
        origin = Origin.parse(origin) if isinstance(origin, str) else origin
        return cls(home.repos / origin.slug, origin)

    @classmethod
    async def open(cls, home: Home, origin: Origin | str) -> Self:
        store = cls.of(home, origin)
        if not store.git.exists():
            async with locked(store.folder / "fetch.lock"):
                if not store.git.exists():
                    await anyio.to_thread.run_sync(_create, store.git, store.origin)
        os.utime(store.folder / "origin")  # tells `gc` that it is in use
        return store

    async def run(
        self, *args: str, stdin: bytes = b"", codes: Container[int] = (0,), limit: int | None = None
    ) -> GitOutput:
        env = isolated_environment(GIT_DIR=self.git, GIT_LITERAL_PATHSPECS=1)
        return await run_git(args, env, stdin=stdin, codes=codes, limit=limit)

    async def fetch_base(self, ref: str | None, env: Env, source: Origin | None = None) -> tuple[str, str]:
        """Fetches a branch, tag or commit with its submodules. Gives the branch that it stands for, and its commit."""
        source = source or self.origin
        branch, commit = await branches.resolve(source, ref, env, self.git)
        await transfer.fetch(self, source, commit, env)
        await self.set_ref(f"refs/fetched/{commit}", commit)
        await fetch_submodules(self, source, commit, env)
        if source == self.origin:
            await user_config.learn(self.git, source, env)
        return branch, commit

    async def fetch(self, revision: str, env: Env, source: Origin | None = None) -> str:
        return (await self.fetch_base(revision, env, source))[1]

    async def push(self, remote: Origin, commit: str, branch: str, env: Env, replacing: str | None = None) -> None:
        """Raises `PushRejected` unless the branch moves forward, or is at the commit `replacing`."""
        await transfer.push(self, remote, commit, branch, env, replacing)
        await self.set_ref(f"refs/pushed/{commit}", commit)

    def has(self, oid: str) -> bool:
        return self.objects.find(oid) is not None

    def tree(self, commit: str) -> str:
        return self.objects.tree(commit)

    def entry(self, commit: str, path: str) -> TreeEntry | None:
        return trees.entry_at(self.objects, self.tree(commit), path)

    def blob(self, oid: str) -> bytes:
        return self.objects.get(oid).data

    def read(self, commit: str, path: str) -> bytes | None:
        """A file's bytes, or a symlink's target. None where the path is neither."""
        entry = self.entry(commit, path)
        return self.blob(entry.oid) if entry and entry.mode not in (trees.FOLDER, trees.SUBMODULE) else None

    def files(self, commit: str) -> Mapping[str, TreeEntry]:
        """Every file, symlink and submodule, in the order of their paths."""
        return trees.files(self.objects, self.tree(commit))

    def changed_paths(self, old: str, new: str) -> tuple[str, ...]:
        """A renamed file is here under both of its names."""
        return tuple(sorted(trees.changed_paths(self.objects, self.tree(old), self.tree(new))))

    async def changes(self, old: str, new: str) -> list[ChangedPath]:
        fields = iter((await self.run("diff-tree", "-r", "-z", "-M", "-l5000", "--name-status", old, new)).fields)
        return [
            ChangedPath(
                None if status == "A" else path, next(fields) if status[0] == "R" else None if status == "D" else path
            )
            for status, path in zip(fields, fields, strict=True)
        ]

    async def diff(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        if self.tree(old) == self.tree(new):
            return ""
        patch = (await self.run("diff-tree", "-p", "-M", old, new, "--", *paths, limit=MAX_DIFF_BYTES)).out
        cut = f"\n[the diff is cut off at {MAX_DIFF_BYTES >> 20} MiB]\n" if len(patch) == MAX_DIFF_BYTES else ""
        return patch.decode(errors="replace") + cut

    async def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """A commit is its own ancestor. Most answers are a few commits away, and need no process."""
        pending = deque([descendant])
        for _ in range(_NEARBY_COMMITS):
            if not pending or ancestor in pending:
                return bool(pending)
            pending.extend(self.objects.parents(pending.popleft()))
        return not (await self.run("merge-base", "--is-ancestor", ancestor, descendant, codes=(0, 1))).code

    async def merge_base(self, one: str, other: str) -> str | None:
        return (await self.run("merge-base", one, other, codes=(0, 1))).text or None

    async def compose(self, base: str, overrides: Overrides) -> str:
        """The tree of `base` with files replaced or added, and those given as None dropped."""
        return await anyio.to_thread.run_sync(trees.compose, self.objects, self.tree(base), overrides)

    async def with_submodules(self, commit: str) -> str:
        """One tree, in which each submodule that the store has is a plain folder."""
        pinned = [(path, inner) for path, inner in submodules(self, commit).items() if self.has(inner)]
        folders = {path: TreeEntry(trees.FOLDER, await self.with_submodules(inner)) for path, inner in pinned}
        return await self.compose(commit, folders) if folders else self.tree(commit)

    async def commit(self, tree: str, parents: Sequence[str], message: str, env: Env) -> str:
        return await commit_tree(self, tree, tuple(parents), message, env)

    async def merge(self, ours: str, theirs: str, message: str, env: Env) -> str | Conflict:
        """A commit that contains both. Where one already contains the other, it is that one."""
        if await self.is_ancestor(ours, theirs):
            return theirs
        if await self.is_ancestor(theirs, ours):
            return ours
        merged = await merge_trees(self, ours, theirs)
        return merged if isinstance(merged, Conflict) else await self.commit(merged, (ours, theirs), message, env)

    def get_ref(self, name: str) -> str | None:
        return refs.read(self.git, name)

    def refs(self, prefix: str) -> dict[str, str]:
        return refs.under(self.git, prefix)

    async def set_ref(self, name: str, commit: str) -> None:
        """Durable once it returns. The name is a full one, such as refs/heads/bondsmith/login."""
        if self.get_ref(name) != commit:
            self.objects.get(commit)  # a ref to nothing would break every fetch from the store
            await anyio.to_thread.run_sync(refs.write, self.git, name, commit)

    async def delete_refs(self, *prefixes: str) -> None:
        async with locked(self.folder / "fetch.lock"):
            for prefix in prefixes:
                refs.delete(self.git, prefix)


def _create(git: Path, origin: Origin) -> None:
    """Builds the repo beside its place and renames it, so that nobody sees half of one."""
    draft = git.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    for folder in ("objects", "refs/heads"):
        (draft / folder).mkdir(parents=True)
    if origin.is_local:
        source = user_config.common_dir(origin.working_tree) if origin.working_tree else Path(origin.location)
        try:
            transfer.link_objects(source / "objects", draft / "objects")
        except OSError:  # all is fetched instead
            with suppress(FileNotFoundError):
                shutil.rmtree(draft / "objects")
            (draft / "objects").mkdir()
    atomic.replace(draft / "config", _CONFIG, durable=True)
    atomic.replace(draft / "HEAD", "ref: refs/heads/unborn\n", durable=True)
    atomic.replace(git.with_name("origin"), os.fsencode(origin.location), durable=True)
    draft.rename(git)
    atomic.sync_folder(git.parent)
