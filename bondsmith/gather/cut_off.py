"""Ends a run that is wanted to fail, once it has taken far longer than the same tests take where they pass."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

import anyio

from bondsmith.base.event_loop import meanwhile
from bondsmith.facts.results import GateResult
from bondsmith.gather.sources import Sources, fact
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.verbs.rules.gate_runs import TIMEOUT_MARGIN

SPARE_SECONDS = 5
SPARE_SECONDS_FOR_UNTIMED_TESTS = 30  # those that have not yet passed anywhere


def limit_for(run: TreeRun, like: Iterable[GateResult], sources: Sources, *, timed: bool = True) -> float | None:
    """Returns None if the Gate's own timeout comes first."""
    spare = SPARE_SECONDS if timed else SPARE_SECONDS_FOR_UNTIMED_TESTS
    limit = TIMEOUT_MARGIN * max(each.seconds for each in like) + spare
    return limit if limit < sources.scope.repos[run.repo].config.gates[run.gate].timeout else None


async def cut_off(run: TreeRun, limit: Callable[[], Awaitable[float | None]], sources: Sources) -> GateResult:
    """Makes a run whose limit comes from other runs.

    `check` does not wait for those. It starts at once, and starts over with the limit if that passes meanwhile.
    """
    if sources.eager:
        scope, began = anyio.CancelScope(), anyio.current_time()

        async def first_try() -> GateResult | None:
            with scope:
                return await fact(run, sources)
            return None

        async with meanwhile(first_try) as ended:
            if seconds := await limit():
                scope.deadline = max(began + seconds, anyio.current_time() + seconds / TIMEOUT_MARGIN)
            if result := await ended():
                return result
    return await fact(replace(run, limit=await limit()), sources)


async def unless_slower(result: GateResult, run: TreeRun, before: GateResult | None, sources: Sources) -> GateResult:
    """Makes a run again that was cut off, if the old tests show that the old code is just slow, or slow to build."""
    if before and 2 * before.seconds > result.seconds:
        return await fact(replace(run, limit=limit_for(run, [before], sources)), sources)
    return result
