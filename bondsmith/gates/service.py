"""Gives a Gate's result on a tree, and runs the Gate only if nobody has."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

import anyio

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.locks import locked
from bondsmith.facts.results import GateResult
from bondsmith.gates.cache import CachedRun, ResultCache
from bondsmith.gates.clone_setup import set_up_clone
from bondsmith.gates.run import GateExecution
from bondsmith.gates.setup import digest, tree_setup
from bondsmith.gates.spec import GateRequest, GateSpec
from bondsmith.gather.sources import Sources
from bondsmith.home.paths import Home
from bondsmith.hosts.placement import HostAffinity
from bondsmith.hosts.pool import MAX_LOSSES, HostPool
from bondsmith.hosts.port import HostLost, OnWait, Slot

MAX_PROOFS_REMEMBERED = 10_000


class GateService:
    def __init__(self, home: Home, pool: HostPool) -> None:
        self._home, self._pool = home, pool
        self._turns: WeakValueDictionary[Path, anyio.Lock] = WeakValueDictionary()
        self._likeness: dict[tuple[str, ...], HostAffinity] = {}

    async def run(self, request: GateRequest) -> tuple[GateResult, bool]:
        """The result, and whether it was there already. Safe beside other processes on the same home."""
        sources, store, like = request.sources, request.store, self._like(request)
        tree = await store.with_submodules(request.tree)
        plan = GateSpec(request, tree, await tree_setup(store, request.config, tree, sources.env, sources.rerun))
        history = ResultCache(store.folder / "results" / plan.key)
        if found := self._known(history, request, like):
            return found, True
        async with self._turn(history.folder / "lock", sources.on_wait, f"a run of {request.gate} on the same tree"):
            if found := self._known(history, request, like):
                return found, True
            async with AsyncExitStack() as stack:
                if request.definition.exclusive:
                    lock = store.folder / "results" / f"{digest(request.gate)}.lock"
                    await stack.enter_async_context(self._turn(lock, sources.on_wait, f"its turn at {request.gate}"))
                run, result = await self._place(plan, history, like)
            history.add(run, result)
            return result.but(flaky=history.is_flaky(run.platform)), False

    async def set_up_clones(
        self, sources: Sources, clones: Mapping[str, tuple[Path, str]], slot: Slot | None
    ) -> Mapping[str, str]:
        """Readies each repo's clone, which is at a commit, for a Worker in `slot`, or with None at the user's terminal.

        Gives the environment for that Worker to inherit. Raises `SetupFailed`.
        """
        async with AsyncExitStack() as stack:
            slot, env = slot or await stack.enter_async_context(self._pool.extra_local_slot()), sources.env
            for repo, (clone, commit) in clones.items():
                async with self._turns.setdefault(clone, anyio.Lock()):  # Workers side by side share a clone
                    env = await set_up_clone(sources, repo, clone, commit, slot, env)
            return env

    def _known(self, history: ResultCache, request: GateRequest, like: HostAffinity) -> GateResult | None:
        def usable(run: CachedRun) -> bool:
            build = self._pool.build_of(run.host, request.definition.label)
            return build is not None and like.admits(run.platform) and like.build in (None, build)

        if not (found := history.answer(request.sources.rerun, usable)):
            return None
        like.platform, like.build = found[0].platform, self._pool.build_of(found[0].host, None)
        return found[1].but(tree=request.store.tree(request.tree))

    async def _place(self, plan: GateSpec, history: ResultCache, like: HostAffinity) -> tuple[CachedRun, GateResult]:
        """A run that loses its host leaves no trace, and is made again."""
        request, sources = plan.request, plan.request.sources
        losses = 0
        while True:
            lease = self._pool.lease(
                "gate",
                owner=sources.scope.feature,
                label=request.definition.label,
                on_wait=sources.on_wait,
                repo=request.store.folder.name,
                like=like,
            )
            try:
                async with lease as slot:
                    folder = history.next_folder()
                    result = await GateExecution(plan, slot, folder).result()
                return CachedRun.of(result, folder, sources.rerun, like.platform or ""), result
            except HostLost as loss:
                if (losses := losses + 1) == MAX_LOSSES:
                    what = f"the Gate {request.gate} lost its host {losses} times; the last time: {loss.what}"
                    raise EnvironmentFailed(what, where=loss.where, fix=loss.fix) from None

    def _like(self, request: GateRequest) -> HostAffinity:
        scope = request.sources.scope
        proof = (scope.feature, scope.task.id if scope.task else "", request.repo, request.gate, request.sources.rerun)
        like = self._likeness[proof] = self._likeness.pop(proof, HostAffinity())
        if len(self._likeness) > MAX_PROOFS_REMEMBERED:
            del self._likeness[next(iter(self._likeness))]
        return like

    @asynccontextmanager
    async def _turn(self, path: Path, on_wait: OnWait, reason: str) -> AsyncIterator[None]:
        """Askers in this process queue in memory, so that only one of them waits on the file."""
        turn = self._turns.setdefault(path, anyio.Lock())
        if waits := turn.locked():
            on_wait(reason)
        async with turn, locked(path):
            if waits:
                on_wait("")
            yield
