"""Finds the other repos that a repo's Gates get, and which of their packages are to come from their trees.

A repo uses those that its Gates name, those that its manifests named when the Feature was made, and those that they
name at any commit of the change. So a change can add a library, and cannot get the published copy by dropping one.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from bondsmith.facts.needs import MissingFact
from bondsmith.facts.scope import Repo, Scope
from bondsmith.facts.uses import reached
from bondsmith.gates.repo_config import tree_of
from bondsmith.git.store import Store
from bondsmith.runners.packages.port import Package

if TYPE_CHECKING:
    from bondsmith.runners.packages.manifests import Manifests

MAX_TREES_KEPT = 512
_known: dict[str, Manifests] = {}  # by tree


@dataclass(frozen=True)
class RepoAt:
    repo: Repo
    store: Store
    commit: str
    fork: str = ""  # its commit on the base branch
    earlier: tuple[str, ...] = ()  # other commits whose manifests count
    is_proven: bool = True  # or else it has work that is being judged

    @property
    def name(self) -> str:
        return self.repo.name

    @cached_property
    def manifests(self) -> Manifests:
        commits = filter(None, dict.fromkeys((self.commit, *self.earlier, self.fork)))
        return _manifests(self.store, commits)


@dataclass(frozen=True)
class Neighbours:
    """A repo among all those of its Feature. What reads manifests blocks."""

    own: str = ""
    repos: Mapping[str, RepoAt] = field(default_factory=dict)

    def libraries(self) -> list[RepoAt]:
        """Lists the repos that it uses, also by way of another, each after those that it uses itself."""
        return [self.repos[name] for name in reached(self.own, self.packages_used_by)] if self.repos else []

    def packages_used_by(self, name: str) -> dict[str, list[Package]]:
        """Returns the repos that one uses directly, each with the packages that it takes from there."""
        own, found = self.repos[name], dict[str, list[Package]]()
        if absent := [each for each in own.repo.uses if each not in self.repos]:
            raise MissingFact(f"{name} uses the repo {absent[0]}, which is not here")
        taken = set[tuple[str, str]]()  # where two repos have a package, the one that a Gate names has the say
        for other in (self.repos[each] for each in dict.fromkeys((*own.repo.uses, *self.repos)) if each != name):
            packages = list(own.manifests.required_of(other.name, other.manifests))
            if other.name in own.repo.uses:
                packages = packages or own.manifests.importable_of(other.manifests)
            packages = [each for each in packages if (each.ecosystem, each.name) not in taken]
            taken.update((each.ecosystem, each.name) for each in packages)
            if packages or other.name in own.repo.uses:
                found[other.name] = packages
        return found


def neighbours_of(scope: Scope, stores: Mapping[str, Store], own: str, *, earlier: bool = False) -> Neighbours:
    """With `earlier`, the libraries are at the commits that the repo's base last passed with."""
    libraries = scope.libraries
    if not libraries.heads and not scope.repos[own].uses:
        return Neighbours()
    commits = libraries.heads | (libraries.before.get(own, {}) if earlier else {})
    repos = {}
    for name, commit in commits.items():
        is_proven = name not in scope.commits or scope.commits[name].base == commit
        repos[name] = RepoAt(scope.repos[name], stores[name], commit, libraries.forks.get(name, ""), (), is_proven)
    judged = scope.commits.get(own)
    head, fork, before = (judged.head, judged.fork, (judged.base,)) if judged else (commits[own], "", ())
    return Neighbours(own, repos | {own: RepoAt(scope.repos[own], stores[own], head, fork, before)})


def _manifests(store: Store, commits: Iterable[str]) -> Manifests:
    from bondsmith.runners.packages.manifests import Manifests  # which a repo on its own need not load

    if len(_known) >= MAX_TREES_KEPT:
        _known.clear()
    trees = {tree: _known.get(tree) or Manifests.of(tree_of(store, tree)) for tree in map(store.tree, commits)}
    _known.update(trees)
    return Manifests.of_all(trees.values())
