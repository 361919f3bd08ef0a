"""Judges conditions in this process, as the Driver would in the supervisor."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from bondsmith.base.event_loop import in_thread, meanwhile
from bondsmith.base.redaction import Redactor
from bondsmith.config.settings import Settings
from bondsmith.facts.needs import Facts, Need, Needs
from bondsmith.facts.scope import Scope
from bondsmith.flow import evaluation
from bondsmith.flow.schema import Step
from bondsmith.gates.service import GateService
from bondsmith.gates.setup import Command
from bondsmith.gather.sources import Sources, gather, load_gatherers
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.runners.registry import runners
from bondsmith.verbs.conditions import needs
from bondsmith.verbs.verdict import Verdict


class Watcher(Protocol):
    def expect(self, needs: Needs) -> None: ...
    def found(self, need: Need[Any], fact: object) -> None: ...
    def waits(self, reason: str) -> None: ...


class Judge:
    def __init__(
        self,
        find: Callable[[Sequence[Need[Any]], Scope], Awaitable[Facts]],
        redactor: Callable[[Scope], Redactor] = lambda scope: Redactor(),
    ) -> None:
        self._find, self._redactor = find, redactor

    def _verdicts(self, conditions: Sequence[str | Verdict], scope: Scope, facts: Facts) -> list[Verdict]:
        """Redacts the verdicts once they are made, since they may quote a commit that has a secret."""
        redactor = self._redactor(scope)
        return [
            each.but(found=redactor.document_text(each.found)).redacted(redactor.text)
            for each in evaluation.verdicts(conditions, scope, facts)
        ]

    async def conditions(self, conditions: Sequence[str | Verdict], scope: Scope) -> list[Verdict]:
        facts = await self._find(needs(evaluation.unjudged(conditions), scope), scope)
        return await in_thread(self._verdicts, conditions, scope, facts)

    async def chosen(self, steps: Sequence[Step], scope: Scope) -> list[str | Verdict]:
        """Returns the conditions of all the Steps, to be judged at once, since no work comes between them."""
        guards = [text for step in steps for text in (*evaluation.step_guards(step), *evaluation.group_guards(step))]
        facts = await self._find(needs(guards, scope), scope)
        return [each for step in steps for each in evaluation.conditions_without_work(step, scope, facts)]

    async def each_gate(self, scope: Scope) -> dict[str, Verdict]:
        """Returns whether each Gate of the scope's one repo passes, by its name."""
        (repo,) = map(scope.repos.__getitem__, scope.commits)
        verdicts = await self.conditions([f"exit_zero: gate:{name}" for name in repo.config.gates], scope)
        return dict(zip(repo.config.gates, verdicts, strict=True))


def new_rerun_id() -> str:
    """Returns an id under which no Gate has failed yet, so that each earlier failure is run again."""
    return secrets.token_hex(8)


async def prepare_to_judge(settings: Settings) -> None:
    """Does what the first run would wait for, so that it can be done while git is at work."""
    async with meanwhile(partial(in_thread, mechanisms.choose, settings.sandbox, False, abandon=False)):
        for load in (runners, load_gatherers):
            await in_thread(load)


@asynccontextmanager
async def open_judge(
    home: Home,
    settings: Settings,
    stores: Mapping[str, Store],
    env: Mapping[str, str],
    watcher: Watcher,
    rerun: str = "",
    *,
    fresh: bool = True,
) -> AsyncIterator[Judge]:
    """Opens a Judge with slots of its own. By default it uses nothing that an earlier command has stored."""
    async with HostPool(home, in_features=False) as pool:
        pool.configure(settings)
        gates, rerun, command = GateService(home, pool), rerun or new_rerun_id(), Command(fresh)

        async def find(wanted: Sequence[Need[Any]], scope: Scope) -> Facts:
            watcher.expect(wanted)
            sources = Sources(home, settings, scope, stores, gates, env, watcher.waits, rerun=rerun, command=command)
            return await gather(wanted, replace(sources, on_fact=watcher.found, eager=True))

        yield Judge(find, lambda scope: Sources(home, settings, scope, stores, gates, env, watcher.waits).redactor())
