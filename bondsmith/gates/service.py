"""Gives a Gate's result on a tree, and runs the Gate only if nobody has."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import anyio

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.event_loop import in_thread, meanwhile
from bondsmith.base.locks import locked
from bondsmith.base.names import LOCAL
from bondsmith.facts.results import GateResult
from bondsmith.facts.scope import digest_of
from bondsmith.gates.cache import ResultCache
from bondsmith.gates.inputs import Inputs, InputWatch, joined
from bondsmith.gates.libraries import set_up_clones
from bondsmith.gates.run import GateExecution
from bondsmith.gates.setup import GateCaller
from bondsmith.gates.spec import GateSpec
from bondsmith.gates.turns import turn, was_disturbed
from bondsmith.home.paths import Home
from bondsmith.hosts.placement import HostAffinity
from bondsmith.hosts.pool import MAX_LOSSES, HostPool
from bondsmith.hosts.port import Borrowed, HostLost, OnWait, Slot
from bondsmith.hosts.runtime.sandbox.launch import NO_SANDBOX

MAX_AFFINITIES_KEPT = 10_000


class GateService:
    def __init__(self, home: Home, pool: HostPool) -> None:
        self._home, self.pool = home, pool
        self._locks: WeakValueDictionary[Path, anyio.Lock] = WeakValueDictionary()
        self._affinities: dict[tuple[object, ...], HostAffinity] = {}
        self._inputs = InputWatch(home.path)
        self._under_way: set[anyio.Event] = set()  # one for each request that need not run alone

    async def run(self, spec: GateSpec, caller: GateCaller) -> tuple[GateResult, bool]:
        """Returns the result, and whether it was cached. Safe beside other processes on the same home."""
        if spec.alone:
            # `check` has only a few runs to make, and they end sooner if none waits behind this one.
            while self._under_way and not self.pool.in_features:
                await next(iter(self._under_way)).wait()
            return await self._answer(spec, caller)
        self._under_way.add(ended := anyio.Event())
        try:
            return await self._answer(spec, caller)
        finally:
            self._under_way.remove(ended)
            ended.set()

    async def stored(self, spec: GateSpec, caller: GateCaller) -> GateResult | None:
        """Returns the result if that takes no run."""
        cache = ResultCache(caller.store.folder / "results" / spec.key)
        return await self._cached(cache, spec, caller, self._affinity(spec, caller))

    async def inputs(self, spec: GateSpec, caller: GateCaller) -> Inputs:
        """Returns the state of what the Gate can read on this machine, besides its tree."""
        if not caller.settings.gate_slots:
            return Inputs()
        trees = [(caller, spec.setup), *spec.libraries.set_ups]
        return joined([await self._inputs.current(each, setup.user_deps) for each, setup in trees])

    async def _answer(self, spec: GateSpec, caller: GateCaller) -> tuple[GateResult, bool]:
        results, affinity = caller.store.folder / "results", self._affinity(spec, caller)
        cache = ResultCache(results / spec.key)
        if found := await self._cached(cache, spec, caller, affinity):
            return found, True
        async with AsyncExitStack() as stack:
            reason = f"a run of {spec.name} on the same tree"
            await stack.enter_async_context(self._locked(cache.folder / "lock", caller.on_wait, reason))
            if found := await self._cached(cache, spec, caller, affinity):
                return found, True
            if spec.gate.exclusive:
                lock = results / f"{digest_of(spec.name)}.lock"
                await stack.enter_async_context(self._locked(lock, caller.on_wait, f"its turn at {spec.name}"))
            return await self._run_and_store(spec, caller, cache, affinity), False

    async def set_up_clones(
        self, clones: Iterable[tuple[GateCaller, Path, str]], env: Mapping[str, str], slot: Slot | None
    ) -> tuple[Mapping[str, str], Borrowed]:
        """Sets up clones, each at a commit, for a Worker in `slot`, or with None at the user's terminal.

        Returns `env` as that Worker is to inherit it, and what the clones borrow. Raises `SetupFailed`.
        """
        async with AsyncExitStack() as stack:
            slot = slot or await stack.enter_async_context(self.pool.extra_local_slot())
            return await set_up_clones(clones, slot, env)

    async def _cached(
        self, cache: ResultCache, spec: GateSpec, caller: GateCaller, affinity: HostAffinity
    ) -> GateResult | None:
        if not cache.has_runs():
            return None
        inputs = await self.inputs(spec, caller)
        for run, result in await in_thread(lambda: cache.answers(caller, inputs, caller.history(spec.tree))):
            if result.limit and result.limit < (spec.limit or spec.gate.timeout):
                continue
            build = self.pool.build_of(run.host, spec.gate.label)
            if build is not None and affinity.admits(run.platform) and affinity.build in (None, build):
                affinity.platform, affinity.build = run.platform, build
                return result
        return None

    async def _run_and_store(
        self, spec: GateSpec, caller: GateCaller, cache: ResultCache, affinity: HostAffinity
    ) -> GateResult:
        """Reads the inputs while the Gate runs. What is stored is a reading that began before it."""
        async with meanwhile(self.inputs, spec, caller) as reading:
            result, history = await self._run_on_a_host(spec, caller, cache, affinity, reading)
            inputs = await reading()
        if result.host != LOCAL:
            inputs = Inputs()
        elif spec.reaches_outside or result.used_network or spec.confinement[0] == NO_SANDBOX:
            inputs = Inputs(inputs.installed)
        folder, platform = self._home.path / result.folder, affinity.platform or ""
        inputs = replace(inputs, history=history)
        return await in_thread(cache.add, result, folder, caller, inputs, platform, abandon=False)

    async def _run_on_a_host(
        self,
        spec: GateSpec,
        caller: GateCaller,
        cache: ResultCache,
        affinity: HostAffinity,
        inputs: Callable[[], Awaitable[Inputs]],
    ) -> tuple[GateResult, str]:
        """Runs the Gate in a free slot, and also returns what it has read of the history.

        A run that loses its host is dropped, and made again.
        """
        losses, history = 0, await in_thread(caller.history, spec.tree)
        while True:
            lease = self.pool.lease(
                "gate",
                owner=caller.feature,
                label=spec.host or spec.gate.label,
                on_wait=caller.on_wait,
                repo=caller.store.folder.name,
                like=affinity,
            )
            try:
                async with lease as slot, turn(self._home.path, slot, caller.on_wait, alone=spec.alone) as own:
                    builds_here = slot.local and (spec.setup.runs_commands(local=True) or spec.libraries.set_ups)
                    built_on = (await inputs()).installed if builds_here else ""
                    run = GateExecution(spec, caller, slot, self._home.path, cache.next_folder(), built_on, history)
                    result = await run.result()
                    return result.but(disturbed=not spec.alone and was_disturbed(result, spec, own)), run.rests_on
            except HostLost as loss:
                if (losses := losses + 1) == MAX_LOSSES:
                    what = f"the Gate {spec.name} lost its host {losses} times; the last time: {loss.what}"
                    raise EnvironmentFailed(what, where=loss.where, fix=loss.fix) from None

    def _affinity(self, spec: GateSpec, caller: GateCaller) -> HostAffinity:
        """Returns what keeps the runs that one proof compares on hosts that are alike."""
        proof = (caller.feature, caller.task, caller.store.folder, spec.name, caller.rerun)
        affinity = self._affinities[proof] = self._affinities.pop(proof, HostAffinity())
        if len(self._affinities) > MAX_AFFINITIES_KEPT:
            del self._affinities[next(iter(self._affinities))]
        return affinity

    @asynccontextmanager
    async def _locked(self, path: Path, on_wait: OnWait, reason: str) -> AsyncIterator[None]:
        """Takes a file's lock. Callers in this process queue in memory, so that only one of them waits on the file."""
        lock = self._locks.setdefault(path, anyio.Lock())
        if waits := lock.locked():
            on_wait(reason)
        async with lock, locked(path):
            if waits:
                on_wait("")
            yield
