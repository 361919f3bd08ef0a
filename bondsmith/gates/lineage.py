"""Decides whose set-up and build caches a run may use: those of its base, and never those of another change."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache

from bondsmith.gates.setup import GateCaller, watched
from bondsmith.gates.spec import GateSpec
from bondsmith.gates.user_deps.extensions import compiled_sources
from bondsmith.git.store import Store

MAX_ANCESTORS = 200


@dataclass(frozen=True)
class Lineage:
    """Each tree is named as it is without its submodules."""

    proven: tuple[str, ...]  # the base, and the commits before it
    accepted: tuple[str, ...]  # the trees that may have written what a checkout keeps
    origin: str  # the one to run the set-up on, and to fill build caches with


def lineage_of(spec: GateSpec, caller: GateCaller) -> Lineage:
    """The origin is the oldest tree for which the set-up would be the same, since that serves the most other runs.

    A tree with canaries, probes or a mutant is made from its change's head, so it has nothing to fear from that.
    """
    store, table = caller.store, spec.setup.table
    proven = _history(store, caller.base) if caller.base else ()
    bases = [store.tree(commit) for commit in (caller.fork, caller.base) if commit]
    head = [store.tree(caller.head)] if caller.head and (spec.selection.canaries or spec.selection.rewritten) else []

    def read_of(tree: str) -> object:
        whole = store.with_submodules(tree)
        return watched(store, table, whole), compiled_sources(store, caller.config, spec.setup.user_deps, whole)

    own = read_of(spec.tree)
    alike = (tree for tree in (*bases, *head) if read_of(tree) == own)
    return Lineage((*bases, *proven), (*bases, *proven, *head, spec.tree), next(alike, spec.tree))


@lru_cache(maxsize=64)
def _history(store: Store, commit: str) -> tuple[str, ...]:
    trees: dict[str, str] = {}
    pending = deque([commit])
    while pending and len(trees) < MAX_ANCESTORS:
        if (commit := pending.popleft()) not in trees and store.has(commit):
            trees[commit] = store.tree(commit)
            pending.extend(store.objects.parents(commit))
    return tuple(trees.values())
