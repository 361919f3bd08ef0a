"""Judges conditions in this process, as the Driver would in the supervisor."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol

from bondsmith.config.settings import Settings
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.scope import Scope
from bondsmith.flow import evaluation
from bondsmith.flow.schema import Step
from bondsmith.gates.service import GateService
from bondsmith.gather.sources import Sources, gather
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.verbs.conditions import needs
from bondsmith.verbs.verdict import Verdict


class Watcher(Protocol):
    def expect(self, needs: Iterable[Need[Any]]) -> None: ...
    def found(self, need: Need[Any], fact: object) -> None: ...
    def waits(self, reason: str) -> None: ...


class Judge:
    def __init__(self, sources: Callable[[Scope], Sources], watcher: Watcher) -> None:
        self._sources, self._watcher = sources, watcher

    async def conditions(self, conditions: Sequence[str | Verdict], scope: Scope) -> list[Verdict]:
        return evaluation.verdicts(conditions, scope, await self._facts(evaluation.unjudged(conditions), scope))

    async def steps(self, steps: Sequence[Step], scope: Scope) -> list[Verdict]:
        """Judges the conditions of all the Steps at once, since no work comes between them."""
        guards = [text for step in steps for text in (*evaluation.step_guards(step), *evaluation.group_guards(step))]
        facts = await self._facts(guards, scope)
        chosen = [each for step in steps for each in evaluation.conditions_without_work(step, scope, facts)]
        return await self.conditions(chosen, scope)

    async def _facts(self, conditions: Sequence[str], scope: Scope) -> Facts:
        wanted = needs(conditions, scope)
        self._watcher.expect(wanted)
        return await gather(wanted, self._sources(scope))


@asynccontextmanager
async def open_judge(
    home: Home,
    settings: Settings,
    stores: Mapping[str, Store],
    env: Mapping[str, str],
    watcher: Watcher,
    rerun: str = "",
) -> AsyncIterator[Judge]:
    async with HostPool(home) as pool:
        pool.configure(settings)
        gates = GateService(home, pool)

        def sources(scope: Scope) -> Sources:
            return Sources(home, settings, scope, stores, gates, env, watcher.waits, on_fact=watcher.found, rerun=rerun)

        yield Judge(sources, watcher)
