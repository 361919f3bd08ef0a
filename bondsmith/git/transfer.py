"""Copies commits into a store's git directory, from an origin or a Worker's clone, and pushes them out."""

import errno
import os
import tempfile
from pathlib import Path

from bondsmith.git.command import ANY_CODE, CHECK_REMOTE, Env, GitFailed, GitOutput, run_git
from bondsmith.git.gitdir import quoted
from bondsmith.git.origin import Origin, with_config
from bondsmith.git.plumbing import PACK, isolated_environment, revisions, unpack_command

MAX_CLONE_BYTES = 2 * 2**30
_OBJECTS_ONLY = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class PushRejected(GitFailed):
    """The remote was reached, and refused the commit."""


def link_objects(source: Path, target: Path) -> None:
    """Shares a local repo's objects through hard links, as `git clone` does. Raises OSError where it cannot."""
    if (source / "info/alternates").exists() or (source.parent / "shallow").exists():
        raise OSError(errno.ENOTSUP, "the repo does not hold all of its history")
    # Objects only ever move from loose files into packs, so in this order a `git gc` in the source hides none.
    for name in [*(name for name in os.listdir(source) if len(name) == 2), "pack"]:
        (target / name).mkdir(parents=True)
        for file in os.listdir(source / name):
            if len(file) == 38 or (file.startswith("pack-") and file.endswith((".pack", ".idx"))):
                os.link(f"{source}/{name}/{file}", f"{target}/{name}/{file}")


async def fetch(git: Path, source: Origin, commit: str, env: Env) -> GitOutput:
    """Fetches into one pack, and touches no ref, so that a killed fetch breaks nothing. Needs the store's lock."""
    (git / "shallow.lock").unlink(missing_ok=True)
    settings = with_config(source.access(env), ("protocol.version", "2"), ("fetch.unpackLimit", "1"))
    depth = "--unshallow" if (git / "shallow").exists() else "--update-shallow"
    args = ("fetch", *_OBJECTS_ONLY, depth, "--", source.location, commit)
    return await run_git(args, settings | {"GIT_DIR": str(git)}, codes=ANY_CODE)


async def copy_untrusted(git: Path, objects: Path, commit: str, known: list[str]) -> None:
    """Copies a commit from a folder of objects, which git reads as data and under the store's config.

    Every object is hashed and checked again on arrival, and a commit is written only after all that it refers to.
    """
    with tempfile.TemporaryFile(dir=git.parent) as pack:
        borrowing = isolated_environment(GIT_DIR=git, GIT_ALTERNATE_OBJECT_DIRECTORIES=quoted(objects))
        await run_git((*PACK, "--window=0"), borrowing, stdin=revisions([commit], known), stdout=pack)
        checks = ("--strict", f"--max-input-size={MAX_CLONE_BYTES}")
        await run_git((*unpack_command(pack), *checks), isolated_environment(GIT_DIR=git), stdin=pack)


async def push(git: Path, remote: Origin, commit: str, branch: str, env: Env, replacing: str | None) -> None:
    ref = f"refs/heads/{branch}"
    force = () if replacing is None else (f"--force-with-lease={ref}:{replacing}",)
    options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", *force)
    args = ("push", *options, "--", remote.location, f"{commit}:{ref}")
    pushed = await run_git(args, remote.access(env) | {"GIT_DIR": str(git)}, codes=ANY_CODE)
    if refusal := next((line for line in pushed.text.split("\n") if line.startswith("!")), None):
        what = f"the push of {branch} was refused: {refusal.rpartition(chr(9))[2]}\n{pushed.stderr}"
        raise PushRejected(what, where=remote.location, fix="look at what that branch holds there")
    if pushed.code:
        raise GitFailed(f"git could not push {branch}: {pushed.stderr}", where=remote.location, fix=CHECK_REMOTE)
