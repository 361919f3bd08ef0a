"""Turns Needs into Facts, all at once."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import anyio

from bondsmith.errors import first_cause
from bondsmith.evidence import facts
from bondsmith.evidence.sources import Asked, Sources
from bondsmith.proof.facts import Facts, Missing, MissingFact, Need

T = TypeVar("T")
N = TypeVar("N", bound=Need[Any])
Gatherer = Callable[[N, Sources], Awaitable[object]]
_GATHERERS: dict[type, Gatherer[Any]] = {}


def gathers(kind: type[N]) -> Callable[[Gatherer[N]], Gatherer[N]]:
    """Marks the function that finds this kind of Need. It raises `MissingFact` where the Fact is not there."""

    def register(gatherer: Gatherer[N]) -> Gatherer[N]:
        _GATHERERS[kind] = gatherer
        return gatherer

    return register


@cache
def _gatherers() -> dict[type, Gatherer[Any]]:
    for module in pkgutil.iter_modules(facts.__path__):
        importlib.import_module(f"{facts.__name__}.{module.name}")
    return _GATHERERS


async def gather(needs: Iterable[Need[Any]], sources: Sources) -> Facts:
    sources = replace(sources, asked={})  # a document or a clone may have changed since the last time
    found: dict[Need[Any], object] = {}

    async def find(need: Need[Any]) -> None:
        found[need] = await _once(need, sources)

    try:
        async with anyio.create_task_group() as group:
            for need in needs:
                group.start_soon(find, need)
    except ExceptionGroup as errors:
        raise first_cause(errors) from None
    return Facts(found)


async def fact(need: Need[T], sources: Sources) -> T:
    """For a gatherer that builds on another Fact. However many ask, each is found once."""
    return Facts({need: await _once(need, sources)})[need]


async def _once(need: Need[Any], sources: Sources) -> object:
    if asked := sources.asked.get(need):
        await asked.done.wait()
        return asked.found
    asked = sources.asked[need] = Asked(anyio.Event())
    try:
        asked.found = await _gatherers()[type(need)](need, sources)
    except MissingFact as gap:
        asked.found = Missing(str(gap))
    asked.done.set()
    sources.on_fact(need, asked.found)
    return asked.found
