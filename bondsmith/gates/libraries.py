"""Sets up what lies beside a tree that uses other repos, for a Gate or for a Worker.

Each library is a folder beside the consumer, under its repo's name. One whose packages need it gets its own repo's
`[setup]` there, and a build. Then the consumer's `[setup]` runs, on manifests that ask for no release of a library, and
its imports are led to those folders. For a Gate all this is part of the set-up, so a library's commit is in its stamp.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.gates.beside import Beside
from bondsmith.gates.library_plan import KEPT, LibraryPlan
from bondsmith.gates.setup import GateCaller, WorkingTree, set_up_clone
from bondsmith.git.conversions import LFS_OBJECTS
from bondsmith.hosts.port import Borrowed, Ending, Process, Slot
from bondsmith.hosts.runtime import beside as on_host


async def plan_for(caller: GateCaller, tree: str, *, is_clone: bool = False) -> LibraryPlan:
    """Plans for a tree of the caller's repo, in a Gate's checkout or else in a Worker's clone."""
    if not (caller.neighbours.repos and (used := await in_thread(caller.neighbours.libraries))):
        return LibraryPlan()
    from bondsmith.gates.library_planner import planned  # which a repo on its own need not load

    return await planned(caller, tree, used, is_clone=is_clone)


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
