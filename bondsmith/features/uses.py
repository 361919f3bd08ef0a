"""Works out which of a Feature's repos use which, refuses a `uses` that cannot be met, and tells Workers of it."""

import os
from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from bondsmith.base.errors import BadInput
from bondsmith.base.events import Heads
from bondsmith.facts.scope import NeededBy, Repo
from bondsmith.features.workspace import Workspace
from bondsmith.gates.library_plan import check_name
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.used import RepoAt
from bondsmith.gather.sources import Sources
from bondsmith.git.store import Store
from bondsmith.runners.packages.manifests import obstacle
from bondsmith.runners.packages.port import Package


def with_dependencies(repos: Mapping[str, Repo], stores: Mapping[str, Store], *commits: Heads) -> dict[str, Repo]:
    """Returns the repos, each with those that its manifests name at any of these commits. It blocks."""
    _check_uses(repos)
    first, *others = commits
    at = [RepoAt(repos[name], stores[name], first[name], "", tuple(each[name] for each in others)) for name in repos]
    return {each.name: each.repo.but(depends=_depends(each, at)) for each in at}


def _check_uses(repos: Mapping[str, Repo]) -> None:
    for repo in repos.values():
        for gate, name in ((gate, name) for gate, table in repo.config.gates.items() for name in table.uses):
            where = f"{repo.name}: {repo.config_source}: gates.{gate}.uses"
            if name not in repos:
                what = f"the repo {name!r} is not in the Feature, which has {', '.join(repos)}"
                raise BadInput(what, where=where, fix=f"give `init` --repo with a folder or URL that is named {name}")
            check_name(name, where)
    try:
        TopologicalSorter({name: repo.config.uses for name, repo in repos.items()}).prepare()
    except CycleError as error:
        cycle = list(reversed(error.args[1]))
        where = f"{cycle[0]}: {repos[cycle[0]].config_source}"
        raise BadInput(f"a cycle: {' uses '.join(cycle)}", where=where, fix="remove one of those from `uses`") from None


def _depends(consumer: RepoAt, everyone: list[RepoAt]) -> dict[str, NeededBy]:
    depends: dict[str, NeededBy] = {}
    providers: dict[tuple[str, str], str] = {}
    named = consumer.repo.config.uses
    for library in sorted((each for each in everyone if each is not consumer), key=lambda each: each.name not in named):
        packages = consumer.manifests.required_of(library.name, library.manifests)
        for package, needed_by in packages.items():
            first = providers.setdefault((package.ecosystem, package.name), library.name)
            if first == library.name:
                depends[first] = "code" if depends.get(first) == "code" else needed_by
            elif first not in named:
                raise _unclear(consumer.repo, package, first, library.name)
        if library.name in depends and library.name not in named:
            _refuse_obstacles(consumer, library.name, packages)
    return depends


def _refuse_obstacles(consumer: RepoAt, library: str, packages: Collection[Package]) -> None:
    """With `uses`, the user says that the Gate finds the library by itself."""
    repo, tree = consumer.repo, tree_of(consumer.store, consumer.commit)
    for name in repo.config.pool:
        if why := obstacle(repo.config.gates[name], tree, packages):
            what = f"would test the published {library}, and not the Feature's: {why}"
            fix = f'start the runner directly, or have the Gate take ../{library} itself, and add uses = ["{library}"]'
            raise BadInput(what, where=f"{repo.name}: {repo.config_source}: gates.{name}", fix=fix)


def _unclear(consumer: Repo, package: Package, one: str, other: str) -> BadInput:
    what = f"it requires {package.name}, which both {one} and {other} have"
    fix = f'leave one of them out, or say which in its config: [gates.test] uses = ["{one}"]'
    return BadInput(what, where=f"{consumer.name}: {consumer.config_source}", fix=fix)


def used_in(sources: Sources) -> list[str]:
    """Names the repos that those of a lane use. It blocks."""
    callers = map(sources.gate_caller, sources.scope.commits)
    return list(dict.fromkeys(each.name for caller in callers for each in caller.neighbours.libraries()))


def for_prompt(sources: Sources, workspace: Workspace) -> Iterator[dict[str, object]]:
    """Yields what a Worker is told of each library. It blocks."""
    libraries = sources.scope.libraries
    for repo in sources.scope.commits:
        for each in sources.gate_caller(repo).neighbours.libraries():
            before = libraries.before.get(repo, {}).get(each.name, each.commit)
            yield {
                "consumer": repo,
                "name": each.name,
                "path": os.path.relpath(workspace.root / each.name, workspace.cwd),
                "writable": each.name in sources.scope.commits,
                "change": "" if before == each.commit else f"{before[:12]} {each.commit[:12]}",
            }
