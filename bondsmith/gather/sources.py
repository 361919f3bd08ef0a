"""What Facts are gathered from, and the gathering of many at once."""

import inspect
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import anyio

from bondsmith.base.errors import first_cause
from bondsmith.base.event_loop import in_thread
from bondsmith.base.modules import load_all
from bondsmith.base.redaction import Redactor
from bondsmith.config.repo import Gate
from bondsmith.config.settings import Settings
from bondsmith.facts.needs import Facts, Missing, MissingFact, Need
from bondsmith.facts.results import GateResult
from bondsmith.facts.runs import AddedGates
from bondsmith.facts.scope import Scope
from bondsmith.forges.port import Refused
from bondsmith.gates.copied import secrets_of_repos
from bondsmith.gates.service import GateService
from bondsmith.gates.setup import Command, GateCaller
from bondsmith.gates.used import neighbours_of
from bondsmith.git.store import Store
from bondsmith.home.paths import DocumentFolder, Home
from bondsmith.hosts.port import OnWait
from bondsmith.verbs import conditions

T = TypeVar("T")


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
    command: Command = field(default_factory=Command)
    began: float = field(default_factory=time.monotonic)  # this `gather`
    eager: bool = False  # start runs that may prove needless, to end sooner; a Feature saves its slots instead
    documents: DocumentFolder | None = None  # `check` has none
    clones: Mapping[str, Path] = field(default_factory=dict)  # the Worker's, by repo name
    checked_out: Mapping[str, str] = field(default_factory=dict)  # a clone's commit, where another is judged for it
    withheld: Mapping[str, Path] = field(default_factory=dict)  # the folders of the tester's withheld tests, by repo
    on_fact: Callable[[Need[Any], object], None] = lambda need, found: None
    of_new_packages: Collection[tuple[str, str]] = ()  # the Gates that no config has, each with its repo
    found: dict[Need[Any], object] = field(default_factory=dict)  # within one `gather`
    locks: dict[Need[Any], anyio.Lock] = field(default_factory=dict)  # held while that Need is gathered

    def copied_secrets(self) -> frozenset[str]:
        """Reads the secrets in the `copy` files of every repo. It blocks."""
        return secrets_of_repos(self.scope.repos, self.stores)

    def redactor(self) -> Redactor:
        """Returns one that knows every secret of the environment, the settings and the `copy` files. It blocks."""
        tables = [each.env for each in self.settings.launchers.values()]
        tables += (each.env for each in self.settings.hosts.values())
        tokens = (self.env.get(name, "").strip() for name in self.settings.forge_token_variables)
        return Redactor(self.env, *tables, secrets={*tokens, *self.copied_secrets()})

    def gate_caller(self, repo: str, *, earlier_libraries: bool = False) -> GateCaller:
        scope, store = self.scope, self.stores[repo]
        config, task = scope.repos[repo].config, scope.task.id if scope.task else ""
        caller = GateCaller(store, config, self.settings, self.env, self.on_wait, self.rerun, scope.feature, task)
        if commits := scope.commits.get(repo):
            caller = replace(caller, base=commits.base, fork=commits.fork, head=commits.head)
            caller = replace(caller, earlier=(commits.start, commits.frozen, *commits.records.values()))
        caller = replace(caller, neighbours=neighbours_of(scope, self.stores, repo, earlier=earlier_libraries))
        return replace(caller, base_branch=scope.repos[repo].base_branch, command=self.command, began=self.began)


N = TypeVar("N", bound=Need[Any])
Gatherer = Callable[[N, Sources], Any]
_GATHERERS: dict[type, Gatherer[Any]] = {}


def gathers(kind: type[N]) -> Callable[[Gatherer[N]], Gatherer[N]]:
    """Marks the function that finds this kind of Need. One that is not `async` runs in a thread.

    The Fact is missing if the function raises `MissingFact`, or a forge refuses it.
    """

    def register(gatherer: Gatherer[N]) -> Gatherer[N]:
        _GATHERERS[kind] = gatherer
        return gatherer

    return register


@cache
def load_gatherers() -> None:
    """Loads all but those that only Features need, which are slow to load."""
    load_all(__package__, but=("files", "forges", "learning"))


def _gatherer(need: Need[Any]) -> Gatherer[Any]:
    load_gatherers()
    if type(need) not in _GATHERERS:
        load_all(__package__)
    return _GATHERERS[type(need)]


async def gather(needs: Collection[Need[Any]], sources: Sources) -> Facts:
    # A document, a clone or a dependency may have changed since the last time.
    sources = replace(sources, found={}, locks={}, began=time.monotonic())
    first = [need for need in needs if isinstance(need, AddedGates)]
    await _find_all(first, sources)
    if added := {need.repo: gates for need in first if (gates := sources.found[need]) and isinstance(gates, dict)}:
        sources = _with_gates(sources, added, {need: sources.found[need] for need in first})
        needs = {*needs, *conditions.needs([need.condition for need in first], sources.scope)}
    await _find_all(needs, sources)
    return Facts({need: sources.found[need] for need in needs})


async def _find_all(needs: Collection[Need[Any]], sources: Sources) -> None:
    try:
        async with anyio.create_task_group() as group:
            for need in needs:
                group.start_soon(_find_once, need, sources)
    except ExceptionGroup as errors:
        raise first_cause(errors) from None


def _with_gates(sources: Sources, added: Mapping[str, dict[str, Gate]], found: dict[Need[Any], object]) -> Sources:
    """Returns sources whose repos have these Gates too, and that have forgotten all but what is `found`."""
    scope = sources.scope
    new = {(repo, name) for repo in added for name in added[repo] if name not in scope.repos[repo].config.gates}
    for repo, gates in added.items():
        scope = scope.with_gates(repo, gates)
    return replace(sources, scope=scope, of_new_packages=new, found=found, locks={})


async def fact(need: Need[T], sources: Sources) -> T:
    """Returns a Fact that a gatherer builds on. However many ask, each is found once."""
    await _find_once(need, sources)
    return Facts(sources.found)[need]


async def _find_once(need: Need[Any], sources: Sources) -> None:
    async with sources.locks.setdefault(need, anyio.Lock()):
        if need in sources.found:
            return
        gatherer = _gatherer(need)
        try:
            is_async = inspect.iscoroutinefunction(gatherer)
            sources.found[need] = await (gatherer(need, sources) if is_async else in_thread(gatherer, need, sources))
        except (MissingFact, Refused) as gap:
            sources.found[need] = Missing(str(gap))
    sources.on_fact(need, sources.found[need])
