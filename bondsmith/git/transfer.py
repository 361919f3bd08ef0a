"""Brings commits into a store, from an origin or from a Worker's clone, and pushes them out."""

from __future__ import annotations

import errno
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.locks import locked
from bondsmith.git.branches import REACH
from bondsmith.git.command import ANY_CODE, Env, GitFailed, isolated_environment, run_git
from bondsmith.git.origin import Origin, with_config

if TYPE_CHECKING:
    from bondsmith.git.store import Store

MAX_CLONE_BYTES = 2 * 2**30
_FEW_OBJECTS = 100  # are stored loose, and more as one pack
_QUIETLY = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class PushRejected(GitFailed):
    """The remote was reached, and would not take the commit."""


def link_objects(source: Path, target: Path) -> None:
    """Shares a local repo's objects through hard links, as `git clone` does. Raises OSError where it cannot."""
    if (source / "info/alternates").exists() or (source.parent / "shallow").exists():
        raise OSError(errno.ENOTSUP, "the repo does not hold all of its history")
    # Objects only ever move from loose files into packs, so in this order a `git gc` in the source hides none.
    for name in [*(name for name in os.listdir(source) if len(name) == 2), "pack"]:
        (target / name).mkdir(exist_ok=True)
        for file in os.listdir(source / name):
            if len(file) == 38 or (file.startswith("pack-") and file.endswith((".pack", ".idx"))):
                os.link(f"{source}/{name}/{file}", f"{target}/{name}/{file}")


async def fetch(store: Store, source: Origin, commit: str, env: Env) -> None:
    """Makes sure that the store has a commit, with as much of its history as the source has."""
    async with locked(store.folder / "fetch.lock"):
        deepen = (store.git / "shallow").exists()
        if store.has(commit) and not deepen:
            return
        (store.git / "shallow.lock").unlink(missing_ok=True)
        # The commit lands in a pack, whole or not at all, and no ref is touched: a killed fetch leaves nothing to mend.
        settings = with_config(source.access(env), ("protocol.version", "2"), ("fetch.unpackLimit", "1"))
        depth = "--unshallow" if deepen else "--update-shallow"
        args = ("fetch", *_QUIETLY, depth, "--", source.location, commit)
        fetched = await run_git(args, settings | {"GIT_DIR": str(store.git)}, codes=ANY_CODE)
    if fetched.code or not store.has(commit):
        raise EnvironmentFailed(f"git could not fetch {commit}: {fetched.said}", where=source.location, fix=REACH)


async def adopt(store: Store, objects: Path, commit: str, known: list[str]) -> None:
    """Copies a commit from a folder of objects that nobody vouches for.

    Git reads that folder as data and under the store's config. Every object is hashed and checked again on arrival,
    and a commit is written only after all that it refers to.
    """
    wanted = "".join(f"{line}\n" for line in (commit, *(f"^{each}" for each in known))).encode()
    with tempfile.TemporaryFile(dir=store.folder) as pack:
        reading = isolated_environment(GIT_DIR=store.git, GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(objects))
        await run_git(
            ("pack-objects", "--quiet", "--revs", "--stdout", "--window=0"), reading, stdin=wanted, stdout=pack
        )
        count = int.from_bytes(os.pread(pack.fileno(), 4, 8))
        pack.seek(0)
        taking = ("unpack-objects", "-q") if count <= _FEW_OBJECTS else ("index-pack", "--stdin")
        checks = ("--strict", f"--max-input-size={MAX_CLONE_BYTES}")
        await run_git((*taking, *checks), isolated_environment(GIT_DIR=store.git), stdin=pack)


def quoted(text: Path | str) -> str:
    """As git reads it in a config or a list of alternates, whatever characters it has."""
    return '"{}"'.format(str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


async def push(store: Store, remote: Origin, commit: str, branch: str, env: Env, replacing: str | None) -> None:
    ref = f"refs/heads/{branch}"
    force = () if replacing is None else (f"--force-with-lease={ref}:{replacing}",)
    options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", *force)
    args = ("push", *options, "--", remote.location, f"{commit}:{ref}")
    pushed = await run_git(args, remote.access(env) | {"GIT_DIR": str(store.git)}, codes=ANY_CODE)
    if refusal := next((line for line in pushed.text.split("\n") if line.startswith("!")), None):
        what = f"the push of {branch} was refused: {refusal.rpartition(chr(9))[2]}\n{pushed.said}"
        raise PushRejected(what, where=remote.location, fix="look at what that branch holds there")
    if pushed.code:
        raise GitFailed(f"git could not push {branch}: {pushed.said}", where=remote.location, fix=REACH)
