"""Works out a `LibraryPlan` from the manifests of a tree and of the repos that it uses."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import reduce
from operator import or_

from bondsmith.base.event_loop import in_thread
from bondsmith.config.repo import DETECTED
from bondsmith.facts.scope import digest_of
from bondsmith.gates.beside import Beside
from bondsmith.gates.environment import referenced
from bondsmith.gates.library_plan import KEPT, TAKEN_NAMES, Library, LibraryPlan
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import KEY_LENGTH, GateCaller, tree_setup
from bondsmith.gates.used import Neighbours, RepoAt
from bondsmith.runners.packages.manifests import by_ecosystem
from bondsmith.runners.packages.port import CARGO_FOLDER, Site, Source, Wiring
from bondsmith.runners.tree import folder_of, join


async def planned(caller: GateCaller, tree: str, used: Sequence[RepoAt], *, is_clone: bool) -> LibraryPlan:
    callers = {each.name: _caller_for(each, caller) for each in used}
    untracked = {name: await each.untracked() for name, each in callers.items()}
    return await in_thread(lambda: _Planner(caller, tree, used, is_clone).plan(callers, untracked), abandon=False)


def _caller_for(library: RepoAt, consumer: GateCaller) -> GateCaller:
    """Its base is where the Feature began, so that no extension is borrowed whose source the Feature has changed."""
    repo, fork = library.repo, library.fork or library.commit
    caller = replace(consumer, store=library.store, config=repo.config, base_branch=repo.base_branch, earlier=())
    return replace(caller, base=fork, fork=fork, head=library.commit, neighbours=Neighbours())


def _stamp(library: Library) -> list[object]:
    """Lists all that decides what a library's folder holds."""
    at, caller = library.at, library.caller
    files = [at.name, at.commit, library.whole, at.store.conversion_stamp(library.whole), library.history.tags]
    if not library.setup:
        return [*files, library.beside.stamp]
    given = {name: caller.env.get(name) for name in referenced(caller.config.setup.env)}
    return [*files, library.beside.stamp, library.setup.stamp(local=True), caller.access.model_dump(), given]


class _Planner:
    def __init__(self, caller: GateCaller, tree: str, used: Sequence[RepoAt], is_clone: bool) -> None:
        self._caller, self._used, self._repos = caller, used, caller.neighbours.repos
        own = self._own = caller.neighbours.own
        folder, kept = (own, f"{own}/{KEPT}/used") if is_clone else ("tree", "kept/used")
        self._sites = {own: Site(tree_of(caller.store, caller.store.with_submodules(tree)), folder, kept)}
        for each in used:
            folder = f"{each.name}.used" if each.name in TAKEN_NAMES and not is_clone else each.name
            files = tree_of(each.store, each.store.with_submodules(each.commit))
            self._sites[each.name] = Site(files, folder, f"{folder}/{KEPT}/used")
        self._sources: dict[str, list[Source]] = {name: [] for name in self._sites}  # by the repo that has them
        for taken in map(caller.neighbours.packages_used_by, self._sites):
            for name, packages in taken.items():
                released = tree_of(self._repos[name].store, self._repos[name].fork or self._repos[name].commit)
                known = [each.package for each in self._sources[name]]
                self._sources[name] += [Source(p, self._sites[name], released) for p in packages if p not in known]

    def plan(self, callers: Mapping[str, GateCaller], untracked: Mapping[str, list[str]]) -> LibraryPlan:
        libraries = tuple(self._library(each, callers[each.name], untracked[each.name]) for each in self._used)
        own = self._beside(self._own)
        return LibraryPlan(libraries, replace(own, stamp=digest_of([own.stamp, *map(_stamp, libraries)], KEY_LENGTH)))

    def _library(self, at: RepoAt, caller: GateCaller, untracked: list[str]) -> Library:
        whole, own = at.store.with_submodules(at.commit), list(by_ecosystem(self._sources[at.name]))
        build = " && ".join(filter(None, (ecosystem.build(sources) for ecosystem, sources in own)))
        # What the user's own set-up does is not known: it may generate code.
        is_written = bool(own and at.repo.config.setup.run) and at.repo.config_source != DETECTED
        is_needed = is_written or any(ecosystem.needs_set_up(each) for ecosystem, sources in own for each in sources)
        beside = self._beside(at.name)
        beside = replace(beside, build=build, stamp=digest_of([beside.stamp, build, build and at.commit], KEY_LENGTH))
        setup = tree_setup(caller, whole, untracked) if is_needed else None
        return Library(
            at, self._sites[at.name].folder, whole, caller, caller.history(at.store.tree(whole)), setup, beside
        )

    def _beside(self, name: str) -> Beside:
        site, config = self._sites[name], self._repos[name].repo.config
        others = [each.name for each in replace(self._caller.neighbours, own=name).libraries()]
        sources = list(by_ecosystem([source for other in others for source in self._sources[other]]))
        wiring = reduce(or_, (ecosystem.wiring(site, own) for ecosystem, own in sources), Wiring())
        if name != self._own:  # only the consumer's patches can be above the trees
            wiring.files = {path: text for path, text in wiring.files.items() if folder_of(path) != CARGO_FOLDER}
        if wiring.files or wiring.links:
            wiring.files[join(site.kept, ".gitignore")] = "*\n"
        command, manifests = config.setup.run, dict[str, str]()
        for ecosystem, own in sources:
            manifests |= ecosystem.manifests_to_install(site, own, command) if command else {}
        places = (join(gate.cwd, venv) for gate in config.gates.values() for venv in (".venv", "venv"))
        venvs = (*map(site.path, sorted({".venv", "venv", *places, *config.setup.keep})), join(site.kept, "../venv"))
        folders = tuple(self._sites[other].folder for other in others)
        commits = [self._repos[other].commit for other in others if other != self._own]
        stamp = digest_of([folders, commits, asdict(wiring), manifests], KEY_LENGTH) if others else ""
        return Beside(stamp, folders, wiring, venvs, manifests)
