"""What Facts are gathered from, and the gathering of many at once."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import anyio

from bondsmith.base.errors import first_cause
from bondsmith.base.event_loop import in_thread
from bondsmith.config.settings import Settings
from bondsmith.facts.needs import Facts, Missing, MissingFact, Need
from bondsmith.facts.results import GateResult
from bondsmith.facts.scope import Scope
from bondsmith.gates.service import GateService
from bondsmith.gates.setup import GateCaller
from bondsmith.git.store import Store
from bondsmith.home.paths import DocumentFolder, Home
from bondsmith.hosts.port import OnWait

T = TypeVar("T")


@dataclass
class Asked:
    """A Need that is being gathered, or has been."""

    done: anyio.Event
    found: object = None


@dataclass(frozen=True)
class Sources:
    home: Home
    settings: Settings
    scope: Scope
    stores: Mapping[str, Store]  # by repo name
    gates: GateService
    env: Mapping[str, str]  # of the command that started the run, with its secrets
    on_wait: OnWait
    on_gate: Callable[[GateResult, bool], None] = lambda result, cached: None  # told of each result that is used
    rerun: str = ""  # a failed Gate result is used again only if it was made under this same id
    eager: bool = False  # start runs that may prove needless, to end sooner; a Feature saves its slots instead
    documents: DocumentFolder | None = None  # `check` has none
    clones: Mapping[str, Path] = field(default_factory=dict)  # the Worker's, by repo name
    on_fact: Callable[[Need[Any], object], None] = lambda need, found: None
    asked: dict[Need[Any], Asked] = field(default_factory=dict)  # within one `gather`

    def gate_caller(self, repo: str) -> GateCaller:
        scope, store = self.scope, self.stores[repo]
        config, task = scope.repos[repo].config, scope.task.id if scope.task else ""
        return GateCaller(store, config, self.settings, self.env, self.on_wait, self.rerun, scope.feature, task)


N = TypeVar("N", bound=Need[Any])
Gatherer = Callable[[N, Sources], Any]
_GATHERERS: dict[type, Gatherer[Any]] = {}


def gathers(kind: type[N]) -> Callable[[Gatherer[N]], Gatherer[N]]:
    """Marks the function that finds this kind of Need. It raises `MissingFact` where the Fact is not there.

    One that is not `async` runs in a thread, so it may read git and parse.
    """

    def register(gatherer: Gatherer[N]) -> Gatherer[N]:
        _GATHERERS[kind] = gatherer
        return gatherer

    return register


@cache
def _gatherers() -> dict[type, Gatherer[Any]]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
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
    """Returns a Fact that a gatherer builds on. However many ask, each is found once."""
    return Facts({need: await _once(need, sources)})[need]


async def _once(need: Need[Any], sources: Sources) -> object:
    if asked := sources.asked.get(need):
        await asked.done.wait()
        return asked.found
    asked = sources.asked[need] = Asked(anyio.Event())
    gatherer = _gatherers()[type(need)]
    try:
        is_async = inspect.iscoroutinefunction(gatherer)
        asked.found = await (gatherer(need, sources) if is_async else in_thread(gatherer, need, sources))
    except MissingFact as gap:
        asked.found = Missing(str(gap))
    asked.done.set()
    sources.on_fact(need, asked.found)
    return asked.found
