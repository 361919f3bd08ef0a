"""Plans what lies beside a tree that uses other repos, and sets that up for a Gate or for a Worker.

Each library is a folder beside the consumer, under its repo's name. One whose packages need it gets its own repo's
`[setup]` there, and a build. Then the consumer's `[setup]` runs, on manifests that ask for no release of a library, and
its imports are led to those folders. For a Gate all this is part of the set-up, so a library's commit is in its stamp.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from operator import or_
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.event_loop import in_thread
from bondsmith.config.repo import DETECTED
from bondsmith.facts.scope import digest_of
from bondsmith.gates.beside import Beside
from bondsmith.gates.environment import referenced
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import KEY_LENGTH, GateCaller, TreeSetup, WorkingTree, set_up_clone, tree_setup
from bondsmith.gates.used import Neighbours, RepoAt
from bondsmith.git.conversions import LFS_OBJECTS
from bondsmith.git.history import History
from bondsmith.hosts.port import Borrowed, Ending, Process, Slot
from bondsmith.hosts.runtime import beside as on_host
from bondsmith.runners.packages.manifests import by_ecosystem
from bondsmith.runners.packages.port import Site, Source, Wiring
from bondsmith.runners.tree import join

KEPT = ".bondsmith-kept"
# What a Gate's checkout has beside its tree.
_TAKEN_NAMES = ("tree", "kept", "out", "home", "copies", "beside", "index", "notes.json", "kept.json")


@dataclass(frozen=True)
class Library:
    at: RepoAt
    folder: str
    whole: str  # its tree, with submodules
    caller: GateCaller  # as if for its own Gates
    history: History
    setup: TreeSetup | None  # None where its files are enough
    beside: Beside


@dataclass(frozen=True)
class LibraryPlan:
    """The default is that of a repo on its own."""

    libraries: tuple[Library, ...] = ()
    beside: Beside = Beside()  # noqa: RUF009 (it is frozen)

    @property
    def commits(self) -> dict[str, str]:
        return {each.at.name: each.at.commit for each in self.libraries}

    @property
    def is_proven(self) -> bool:
        return all(each.at.is_proven for each in self.libraries)

    @property
    def set_ups(self) -> list[tuple[GateCaller, TreeSetup]]:
        return [(each.caller, each.setup) for each in self.libraries if each.setup]

    def borrowed(self, slot: Slot) -> Borrowed:
        deps = [setup.user_deps for _, setup in self.set_ups if slot.local]
        return sum((Borrowed(each.folders, tuple(map(str, each.sources))) for each in deps), Borrowed())


def check_name(name: str, where: str) -> None:
    """Refuses a repo under `uses` that no Gate could find by its name."""
    if name in _TAKEN_NAMES:
        what = f"../{name} is taken in a Gate's checkout"
        raise BadInput(what, where=where, fix="clone that repo into a folder of another name")


async def plan_for(caller: GateCaller, tree: str, *, is_clone: bool = False) -> LibraryPlan:
    """Plans for a tree of the caller's repo, in a Gate's checkout or else in a Worker's clone."""
    if not (caller.neighbours.repos and (used := await in_thread(caller.neighbours.libraries))):
        return LibraryPlan()
    callers = {each.name: _caller_for(each, caller) for each in used}
    untracked = {name: await each.untracked() for name, each in callers.items()}
    return await in_thread(lambda: _Planner(caller, tree, used, is_clone).plan(callers, untracked), abandon=False)


def _caller_for(library: RepoAt, consumer: GateCaller) -> GateCaller:
    """Its base is where the Feature began, so that no extension is borrowed whose source the Feature has changed."""
    repo, fork = library.repo, library.fork or library.commit
    caller = replace(consumer, store=library.store, config=repo.config, base_branch=repo.base_branch, earlier=())
    return replace(caller, base=fork, fork=fork, head=library.commit, neighbours=Neighbours())


class _Planner:
    def __init__(self, caller: GateCaller, tree: str, used: Sequence[RepoAt], is_clone: bool) -> None:
        self._caller, self._used, self._repos = caller, used, caller.neighbours.repos
        own = self._own = caller.neighbours.own
        folder, kept = (own, f"{own}/{KEPT}/used") if is_clone else ("tree", "kept/used")
        self._sites = {own: Site(tree_of(caller.store, caller.store.with_submodules(tree)), folder, kept)}
        for each in used:
            folder = f"{each.name}.used" if each.name in _TAKEN_NAMES and not is_clone else each.name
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
        own, given = self._beside(self._own), self._caller.env
        stamps = [
            (each.at.name, each.at.commit, each.whole, each.history.tags, each.beside.stamp)
            + (each.at.store.conversion_stamp(each.whole),)
            + ((each.setup.stamp(local=True), each.caller.access.model_dump()) if each.setup else ())
            + tuple(given.get(name) for name in sorted(referenced(each.caller.config.setup.env)))
            for each in libraries
        ]
        return LibraryPlan(libraries, replace(own, stamp=digest_of([own.stamp, stamps], KEY_LENGTH)))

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
            wiring.files = {path: text for path, text in wiring.files.items() if not path.startswith(".")}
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


class CheckoutLibraries:
    """The libraries of one Gate's checkout."""

    def __init__(self, plan: LibraryPlan, slot: Slot) -> None:
        self._plan, self._slot, self._stores = plan, slot, dict[str, str]()

    async def send(self) -> Beside:
        """Makes sure that the host has their commits, and returns what the consumer is given."""
        for each in self._plan.libraries:
            wanted = dict.fromkeys((each.whole, each.history.folder["tree"], *each.history.fetched))
            self._stores[each.folder] = await self._slot.send_objects(each.at.store.git, list(wanted))
        return self._on_host(self._plan.beside)

    def _on_host(self, beside: Beside) -> Beside:
        # Of a store it sees no refs, which name other Features' work.
        objects = tuple(f"{store}/{part}" for store in self._stores.values() for part in ("objects", LFS_OBJECTS))
        return replace(beside, stores=objects, borrowed=self._plan.borrowed(self._slot))

    async def set_up(
        self, consumer: WorkingTree, run: Callable[[Process], Awaitable[Ending]], say: Callable[[str], None]
    ) -> Ending | None:
        """Checks them out afresh, and sets up those that need it. Returns how that ended, if it failed."""
        slot, top, libraries = self._slot, consumer.root.parent, self._plan.libraries
        if libraries:
            places = [*(each.folder for each in libraries), *self._plan.beside.shared_folders]
            await slot.call(on_host.make_way, str(top), consumer.store, places)
        for each in libraries:
            store = self._stores[each.folder]
            await slot.call(on_host.check_out, str(top), each.folder, store, each.whole, each.history.folder)
        for each in libraries:
            root, caller, beside = top / each.folder, each.caller, self._on_host(each.beside)
            if not each.setup:
                await beside.restore(slot, root, str(root))
                continue
            available = caller.available(slot, caller.env)
            tree = WorkingTree(slot, each.setup, root, root / KEPT, (str(root),), "", available, {}, caller.access)
            if failure := await replace(tree, beside=beside).set_up(str(root), run, fresh=True):
                say(f"that was the set-up of {each.at.name}, which this repo uses")
                return failure
        return None

    async def undo_edits(self, top: Path) -> None:
        """Puts back what the set-ups did to the libraries' own files."""
        for each in self._plan.libraries:
            await self._slot.call(on_host.undo_edits, str(top), each.folder, self._stores[each.folder], each.whole)


async def set_up_clones(
    clones: Iterable[tuple[GateCaller, Path, str]], slot: Slot, env: Mapping[str, str]
) -> tuple[Mapping[str, str], Borrowed]:
    """Sets up a Worker's clones, each after the clones of the repos that it uses."""
    plans = [(each, await plan_for(each[0], each[2], is_clone=True)) for each in clones]
    used = {library.at.name: library for _, plan in plans for library in plan.libraries}
    done, borrowed, variables = {caller.neighbours.own for (caller, _, _), _ in plans}, Borrowed(), dict[str, str]()
    wired: list[tuple[Beside, Path, GateCaller]] = []
    for (caller, clone, commit), plan in sorted(plans, key=lambda each: len(each[1].libraries)):
        stores = tuple(str(each.at.store.git) for each in plan.libraries)
        for each in (each for each in plan.libraries if each.at.name not in done):
            done.add(each.at.name)
            root, beside = clone.with_name(each.folder), replace(each.beside, stores=stores, borrowed=borrowed)
            if each.setup:
                _, more = await set_up_clone(each.caller, root, each.at.commit, slot, env, beside)
                borrowed += replace(more, kept="")
            else:
                await beside.restore(slot, root, slot.path_of(root))
        beside = replace(plan.beside, stores=stores, borrowed=borrowed)
        if (as_library := used.get(caller.neighbours.own)) and as_library.beside.build:
            beside = replace(beside, build=as_library.beside.build, stamp=beside.stamp + as_library.beside.stamp)
        env, more = await set_up_clone(caller, clone, commit, slot, env, beside)
        borrowed += more
        wired.append((beside, clone.parent, caller))
    for beside, top, caller in wired:
        variables |= beside.variables(top, {**caller.available(slot, env), **variables})
    if slot.local:
        return {**env, **variables}, borrowed
    return env, replace(borrowed, variables=tuple(variables.items()))
