"""Makes a warm checkout ready for one run, so that all it keeps is from the base or from the run's own change.

The set-up runs on the lineage's origin, and so does a first build, where a Gate has a build cache to fill. Only then
does the checkout move to the tree under test, whose writes are undone before the next run.
"""

import posixpath
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.results import within
from bondsmith.facts.scope import digest_of
from bondsmith.gates import measures
from bondsmith.gates.libraries import CheckoutLibraries
from bondsmith.gates.lineage import Lineage
from bondsmith.gates.setup import KEY_LENGTH, SHELL, GateCaller, WorkingTree, package_files_in
from bondsmith.gates.spec import GateSpec, conversions_of, script_of
from bondsmith.git.conversions import LFS_OBJECTS
from bondsmith.git.history import History
from bondsmith.hosts.port import Ending, Process, Slot
from bondsmith.hosts.runtime import checkouts
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.runners.registry import caches, dependency_folders
from bondsmith.runners.selection import NO_TEST, Selection


class GateCheckout:
    tree: WorkingTree  # these are there from `make_ready` on
    report: str

    def __init__(
        self,
        spec: GateSpec,
        caller: GateCaller,
        slot: Slot,
        lineage: Lineage,
        history: History,
        available: Mapping[str, str],
        execute: Callable[[Process], Awaitable[Ending]],
        say: Callable[[str], None],
    ) -> None:
        self._spec, self._caller, self._slot, self._lineage = spec, caller, slot, lineage
        self._available, self._execute, self._at = available, execute, spec.tree
        self._history, self._say, self._libraries = history, say, CheckoutLibraries(spec.libraries, slot)

    async def make_ready(self, built_on: str) -> Ending | None:
        """Returns how the set-up ended, if it failed."""
        setup = self._spec.setup
        if not (failure := await self._claim_and_set_up(built_on)) and setup.source and setup.decrypted:
            await self._slot.send(setup.source, setup.decrypted, str(self.tree.root))
        return failure

    async def _claim_and_set_up(self, built_on: str) -> Ending | None:
        spec, slot, command = self._spec, self._slot, self._caller.command
        self._wanted = checkouts.Wanted(
            keep=[*spec.keep],
            stamp=digest_of([spec.setup.stamp(slot.local) + spec.libraries.beside.stamp, built_on], KEY_LENGTH),
            accepted=[*self._lineage.accepted],
            fresh=command.id if command.fresh else "",
            tags=self._history.tags,
            conversions=spec.conversions,
        )
        whole = spec.tree_with_submodules
        self._store = await self._send(whole, self._history)
        self._state = await slot.call(checkouts.claim, self._store, whole, self._history.folder, self._wanted)
        root, kept, out = (Path(self._state["folder"], part) for part in ("tree", "kept", "out"))
        own, self.report = (str(root), str(out), str(kept)), f"{out}/report.xml"
        provided = {"BONDSMITH_REPORT": self.report, measures.VARIABLE: self.report + measures.SUFFIX}
        self.tree = WorkingTree(slot, spec.setup, root, kept, own, self._store, self._available, provided, spec.access)
        self.tree = replace(self.tree, beside=await self._libraries.send())

        origin = self._lineage.origin
        if origin != spec.tree and spec.setup.runs_commands(slot.local) and not self._state["is_set_up"]:
            await self._switch(origin)
            if await self._set_up():  # the change may be what mends it
                await self._switch(spec.tree)
        if self._at == spec.tree and (failure := await self._set_up()):
            return failure
        if await self._wants_first_build():
            await self._build_on(origin)
        elif self._at == spec.tree:
            return None
        await self._switch(spec.tree)
        return await self._set_up()

    def process(self, script: str) -> Process:
        gate = self._spec.gate
        before, after = ((*SHELL, each) if each else () for each in (gate.before, gate.after))
        process = self.tree.process(script, gate.cwd, gate.env, gate.timeout)
        return self._confined(replace(process, before=before, after=after))

    async def finish(self, ending: Ending) -> tuple[list[str], str]:
        """Returns the files that the run changed, and the digest of as much of the history as it rests on.

        A run on a proven origin leaves its caches for those that follow.
        """
        if self._spec.tree == self._lineage.origin and self._is_proven and ending.how == "exited":
            await self._accept()
        found = await self._slot.call(checkouts.finish, self._store, self._state["folder"], caches())
        by_set_up = self._history.tags if found["set_up_read_history"] else ""
        touched = [path for path in found["touched"] if path not in self._spec.setup.decrypted]
        return touched, self._history.digest if found["read_history"] else by_set_up

    @property
    def _is_proven(self) -> bool:
        return self._at in self._lineage.proven and self._spec.libraries.is_proven

    def _confined(self, process: Process) -> Process:
        """Only a proven tree adds to the Gates' caches, so that unproven code cannot leave anything for another."""
        home = str(self.tree.kept.with_name("home"))
        # Of the store it sees no refs, which name other Features' work.
        beside = self.tree.beside.readable(self.tree.root.parent)
        process = replace(process, readable=(f"{self._store}/objects", f"{self._store}/{LFS_OBJECTS}", *beside))
        return replace(
            process, sandbox=self._spec.sandbox, kind="gate", fills_caches=self._is_proven, private_home=home
        )

    async def _switch(self, tree: str) -> None:
        whole = await in_thread(self._caller.store.with_submodules, tree, abandon=False)
        history = self._history if tree == self._spec.tree else await in_thread(self._caller.history, tree)
        await self._send(whole, history)
        self._wanted["conversions"] = await in_thread(conversions_of, self._caller.store, whole)
        folder = self._state["folder"]
        self._state = await self._slot.call(checkouts.switch, self._store, folder, whole, history.folder, self._wanted)
        self._at = tree

    async def _send(self, whole: str, history: History) -> str:
        wanted = dict.fromkeys((whole, history.folder["tree"], *history.fetched))
        return await self._slot.send_objects(self._caller.store.git, list(wanted))

    async def _set_up(self) -> Ending | None:
        """Gives the tree its copies and links, and runs `[setup]` unless the checkout has had it."""
        setup, fresh = self._spec.setup, not self._state["is_set_up"]

        async def run(process: Process) -> Ending:
            return await self._execute(self._confined(process))

        failure = await self._libraries.set_up(self.tree, run, self._say) if fresh else None
        failure = failure or await self.tree.set_up(str(self.tree.root), run, fresh=fresh)
        if fresh and not failure:
            await self._libraries.undo_edits(self.tree.root.parent)
            writer = self._at if setup.runs_commands(self._slot.local) else ""
            did_anything = bool(writer or setup.copied or setup.user_deps.paths or setup.extensions.borrowed)
            folder, did_anything = self._state["folder"], did_anything or bool(self.tree.beside.libraries)
            self._state = await self._slot.call(
                checkouts.note_set_up, self._store, folder, self._wanted, writer, did_anything
            )
        return failure

    async def _wants_first_build(self) -> bool:
        """Whether the Gate would otherwise fill an empty build cache in every run."""
        spec, runner, origin = self._spec, self._spec.runner, self._lineage.origin
        compiles = bool(runner and runner.compiles)
        if origin == spec.tree and (self._is_proven or not compiles):
            return False
        if (runner and runner.warm) or (not runner and len(spec.keep) > len(spec.setup.table.keep)):
            has_cache = True
        elif compiles:
            mechanism = (await self._slot.policy(self.process(""))).sandbox
            has_cache = await self._slot.call(mechanisms.keeps_caches_in_checkouts, mechanism)
        else:
            has_cache = False
        has_cache = has_cache or any(map(self._is_left_to_gates, spec.setup.table.keep))
        return has_cache and await in_thread(self._build_name) not in self._state["warmed"]

    def _is_left_to_gates(self, kept: str) -> bool:
        is_made = any(
            within(kept, made) or within(made, kept) or fnmatchcase(made, kept) for made in self._state["made"]
        )
        return not is_made and posixpath.basename(kept) not in dependency_folders()

    async def _build_on(self, origin: str) -> None:
        """Runs the Gate with no test selected, where its runner can be told so. How that ends is no verdict."""
        await self._switch(origin)
        if not await self._set_up():
            spec, nothing = self._spec, Selection(only=(NO_TEST,))
            script = await in_thread(script_of, spec.gate, spec.runner, nothing, self._caller.store, origin)
            await self._slot.execute(self.process(script), _unread, _unread)
            await self._accept()

    async def _accept(self) -> None:
        name = await in_thread(self._build_name)
        await self._slot.call(checkouts.accept, self._store, self._state["folder"], self._at, name)

    def _build_name(self) -> str:
        """Names what the Gate builds, which is another thing once the origin has other dependencies."""
        gate = self._spec.gate
        return digest_of(
            [gate.model_dump(), package_files_in(self._caller.store, self._lineage.origin, {".", gate.cwd})]
        )


def _unread(output: bytes) -> None:
    """The log is the run's own."""
