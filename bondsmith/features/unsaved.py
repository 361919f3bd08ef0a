"""Finds the work of a Feature that exists nowhere else."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError
from bondsmith.base.event_loop import in_thread
from bondsmith.base.text import counted
from bondsmith.facts.needs import MissingFact
from bondsmith.git.clone import Clone
from bondsmith.git.command import Env, run_git
from bondsmith.git.gitdir import quoted
from bondsmith.git.origin import remote_branches
from bondsmith.git.plumbing import revisions
from bondsmith.git.store import Store
from bondsmith.runners.registry import caches

_SHOWN = 3


def feature_refs(feature: str) -> tuple[str, str]:
    """Returns the Feature's branch, and the prefix of its other refs."""
    return f"refs/heads/bondsmith/{feature}", f"refs/bondsmith/{feature}"


async def unsaved_work(store: Store, feature: str, base: str, clones: Iterable[Path], env: Env) -> list[str]:
    """Returns a line for each ref and clone with work that is not in `base` or the origin, and was not pushed."""
    lines = [f"{path}: {loss}" for path in clones if (loss := await save_commits(Clone(store, path), feature))]
    saved = await _saved(store, base, env)
    for prefix in feature_refs(feature):
        for ref, tip in store.refs(prefix).items():
            if commits := await _only_here(store, tip, saved, env):
                lines.append(f"{ref}: {counted(len(commits), 'commit')} ({_some(commits)})")
                saved.append(tip)
    return lines


async def save_commits(clone: Clone, feature: str, *, untracked: bool = True) -> str:
    """Keeps a clone's commits in the store, and says what deleting it would still lose. Caches are never a loss."""
    if not os.path.lexists(clone.path):
        return ""
    branch, others = feature_refs(feature)
    await clone.keep_tips(f"{others}/kept", within=clone.store.get_ref(branch))
    try:
        head = await clone.collect()
        files = await clone.uncommitted(head) + (await clone.untracked(head, less=caches()) if untracked else ())
    except MissingFact as error:
        return str(error)
    return f"uncommitted changes ({_some(files)})" if files else ""


async def _saved(store: Store, base: str, env: Env) -> list[str]:
    """Lists commits that are known to be elsewhere. An origin that cannot be reached adds none."""
    tips = {base, *store.refs("refs/pushed").values()}
    if not store.origin.is_local:
        with suppress(BondsmithError):
            tips |= set((await remote_branches(store.origin, env, store.git)).commits.values())
    return await in_thread(lambda: list(filter(store.has, tips)))


async def _only_here(store: Store, tip: str, saved: Sequence[str], env: Env) -> list[str]:
    selected = revisions([tip], saved)
    args = ("rev-list", "--no-commit-header", "--format=%h %s", "--stdin")
    if store.origin.is_local and os.path.isdir(store.origin.location):
        # This runs in the origin, with our objects borrowed, so that all of the origin's refs count too.
        borrowing = child_environment(env, {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(store.git / "objects")})
        with suppress(BondsmithError):
            found = await run_git((*args, "--not", "--all"), borrowing, cwd=store.origin.location, stdin=selected)
            return found.text.splitlines()
    return (await store.run(*args, stdin=selected)).text.splitlines()


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")
