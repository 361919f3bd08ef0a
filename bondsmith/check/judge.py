"""Judges conditions in this process, as the Driver would in the supervisor."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol

from bondsmith.config.settings import Settings
from bondsmith.facts.needs import Facts, MissingFact, Need
from bondsmith.facts.scope import Scope
from bondsmith.flow.schema import Step
from bondsmith.gates.service import GateService
from bondsmith.gather.sources import Sources, gather
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.verbs.conditions import judge, judge_or_raise, missing, needs
from bondsmith.verbs.verdict import Verdict


class Watcher(Protocol):
    def expect(self, needs: Iterable[Need[Any]]) -> None: ...
    def found(self, need: Need[Any], fact: object) -> None: ...
    def waits(self, reason: str) -> None: ...


class Judge:
    def __init__(self, sources: Callable[[Scope], Sources], watcher: Watcher) -> None:
        self._sources, self._watcher = sources, watcher

    async def conditions(self, conditions: Sequence[str | Verdict], scope: Scope) -> list[Verdict]:
        facts = await self._facts([each for each in conditions if isinstance(each, str)], scope)
        return [judge(each, scope, facts) if isinstance(each, str) else each for each in conditions]

    async def steps(self, steps: Sequence[Step], scope: Scope) -> list[Verdict]:
        """No work comes between these Steps, so all of their conditions are judged at once."""
        guards = [text for step in steps for text in (*step.when, *step.unless)]
        guards += [text for step in steps for group in step.post for text in group.when]
        facts = await self._facts(guards, scope)
        return await self.conditions([each for step in steps for each in _chosen(step, scope, facts)], scope)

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


def _chosen(step: Step, scope: Scope, facts: Facts) -> list[str | Verdict]:
    """A `when` or `unless` whose Fact is missing stands as a failed Verdict."""
    try:
        if not _all_hold(step.when, scope, facts) or (step.unless and _all_hold(step.unless, scope, facts)):
            return []
        return [*step.pre, *(text for group in step.post if _all_hold(group.when, scope, facts) for text in group.post)]
    except MissingFact as gap:
        return [missing(f"when of {step.name}", gap)]


def _all_hold(conditions: Sequence[str], scope: Scope, facts: Facts) -> bool:
    return all(judge_or_raise(text, scope, facts).holds for text in conditions)
