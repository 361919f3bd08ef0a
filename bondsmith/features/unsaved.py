"""Finds the work of a Feature that exists nowhere else."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError
from bondsmith.facts.needs import MissingFact
from bondsmith.git.branches import remote_branches
from bondsmith.git.clone import Clone
from bondsmith.git.command import Env, run_git
from bondsmith.git.store import Store
from bondsmith.git.transfer import quoted
from bondsmith.runners.registry import caches

_SHOWN = 3


def feature_refs(feature: str) -> tuple[str, str]:
    """The Feature's branch, and the prefix of its other refs."""
    return f"refs/heads/bondsmith/{feature}", f"refs/bondsmith/{feature}"


async def unsaved_work(store: Store, feature: str, base: str, clones: Iterable[Path], env: Env) -> list[str]:
    """A line for each ref and clone with work that is not in `base`, was not pushed, and is not in the origin."""
    lines = [f"{path}: {loss}" for path in clones if (loss := await empty_clone(Clone(store, path), feature))]
    saved = await _saved(store, base, env)
    for prefix in feature_refs(feature):
        for ref, tip in store.refs(prefix).items():
            if commits := await _only_here(store, tip, saved, env):
                lines.append(f"{ref}: {len(commits)} commit{'s' * (len(commits) > 1)} ({_some(commits)})")
                saved.append(tip)
    return lines


async def empty_clone(clone: Clone, feature: str, *, untracked: bool = True) -> str:
    """Keeps a clone's commits in the store, and says what deleting it would still lose. Caches are never a loss."""
    if not os.path.lexists(clone.path):
        return ""
    branch, others = feature_refs(feature)
    await clone.rescue(f"{others}/kept", within=clone.store.get_ref(branch))
    try:
        head = await clone.collect()
        files = await clone.uncommitted(head) + (await clone.untracked(head, less=caches()) if untracked else ())
    except MissingFact as mess:
        return str(mess)
    return f"uncommitted changes ({_some(files)})" if files else ""


async def _saved(store: Store, base: str, env: Env) -> list[str]:
    """Commits that are known to be elsewhere. An origin that cannot be reached vouches for none."""
    tips = {base, *store.refs("refs/pushed").values()}
    if not store.origin.is_local:
        with suppress(BondsmithError):
            tips |= set((await remote_branches(store.origin, env, store.git)).commits.values())
    return [tip for tip in tips if tip and store.has(tip)]


async def _only_here(store: Store, tip: str, saved: Sequence[str], env: Env) -> list[str]:
    revisions = "".join(f"{line}\n" for line in (tip, *(f"^{each}" for each in saved))).encode()
    question = ("rev-list", "--no-commit-header", "--format=%h %s", "--stdin")
    if store.origin.is_local and os.path.isdir(store.origin.location):
        # Asked in the origin, which borrows our objects for the question, all of its own refs count too.
        borrowing = child_environment(env) | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(store.git / "objects")}
        with suppress(BondsmithError):
            found = await run_git((*question, "--not", "--all"), borrowing, cwd=store.origin.location, stdin=revisions)
            return found.text.splitlines()
    return (await store.run(*question, stdin=revisions)).text.splitlines()


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (", ..." if len(names) > _SHOWN else "")
