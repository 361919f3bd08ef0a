"""Leases the slots of all hosts to the work that waits for one.

A pool keeps files in the home, which tell readers of its hosts, and tell the next pool if it died.
"""

import json
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import anyio

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.base.locks import holding
from bondsmith.base.names import LOCAL
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import jobs
from bondsmith.hosts.local import LocalHost
from bondsmith.hosts.placement import KINDS, FairQueue, HostAffinity, HostState, SlotRequest
from bondsmith.hosts.port import HostLost, OnWait, PoolOptions, Process, Slot, SlotKind
from bondsmith.hosts.runtime import reaping
from bondsmith.hosts.runtime.sandbox import launch, mechanisms
from bondsmith.views import hosts as view

MAX_LOSSES = 10  # work that loses this many hosts in a row is probably what kills them
PUBLISH_SECONDS = 0.25  # changes are gathered for this long


@dataclass(eq=False)
class _Waiter:
    request: SlotRequest
    woken: anyio.Event = field(default_factory=anyio.Event)
    granted: HostState | None = None


class HostPool:
    def __init__(self, home: Home, *, in_features: bool = True) -> None:
        self._settings_file = home.settings
        self._options = PoolOptions(home.path, os.urandom(6).hex(), in_features=in_features)
        self._hosts: dict[str, HostState] = {}
        self._queues: dict[SlotKind, FairQueue[_Waiter]] = {kind: FairQueue() for kind in KINDS}

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stack.enter_context(_presence(self._options))
            _sweep(self._options)
            self._tasks = await stack.enter_async_context(anyio.create_task_group())
            stack.callback(self._tasks.cancel_scope.cancel)
            self._unpublished = anyio.Event()
            self._tasks.start_soon(self._publish)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()  # not told of the error, which the task group would only wrap

    def configure(self, settings: Settings) -> None:
        """Takes up changed settings. Running work keeps its slots."""
        if LOCAL in settings.hosts:
            what = f"hosts.{LOCAL}: that name is this machine's"
            raise BadInput(what, where=self._settings_file, fix="choose another")
        self._options.sandbox = settings.sandbox
        wanted = view.tables_of(settings)
        if wanted == {name: state.settings for name, state in self._hosts.items()}:
            return
        before, self._hosts = self._hosts, {}
        for name, each in wanted.items():
            if name in before and before[name].settings == each:
                self._hosts[name] = before.pop(name)
            else:
                busy = before[name].busy if name in before else Counter[SlotKind]()
                self._hosts[name] = HostState(name, each, self._options, busy)
        for state in before.values():
            state.retire()
        self._hosts_changed()

    @property
    def id(self) -> str:
        return self._options.pool_id

    @property
    def sandbox(self) -> str:
        """The sandbox setting that is in force."""
        return self._options.sandbox

    @property
    def in_features(self) -> bool:
        return self._options.in_features

    @property
    def confinement(self) -> tuple[str, bool]:
        """This machine's mechanism, and whether a process that starts now is to have its network isolated."""
        return mechanisms.choose(self.sandbox, self._options.in_features)[0], self._options.in_features

    def build_of(self, name: str, label: str | None) -> str | None:
        """Returns None unless there is such a host, with that label."""
        state = self._hosts.get(name)
        return state.build if state and state.has_label(label) else None

    async def free_finished_runs(self) -> None:
        for state in [each for each in self._hosts.values() if each.offer]:
            await state.host.free_finished_runs()

    async def terminal_job(self, process: Process) -> jobs.Job:
        """Returns the job that `hosts.terminal` takes, as JSON can hold it."""
        async with self.extra_local_slot() as slot:
            return {**jobs.job_for(process, self._options, await slot.policy(process)), "stdin": None}

    def extra_local_slot(self) -> AbstractAsyncContextManager[Slot]:
        """Opens a slot beyond the bounds, for work that the user is waiting for."""
        return LocalHost(self._options, {}).open("worker", lambda reason: None)

    @asynccontextmanager
    async def lease(
        self,
        kind: SlotKind,
        *,
        owner: str,
        label: str | None = None,
        on_wait: OnWait = lambda reason: None,
        repo: str = "",
        like: HostAffinity | None = None,
    ) -> AsyncIterator[Slot]:
        """Waits for a slot. A host that has run work for `repo` is preferred, and one unlike `like` is passed over."""
        request = SlotRequest(kind, owner, label, repo, like or HostAffinity())
        for losses in range(1, MAX_LOSSES + 1):
            state, slot = await self._take(request, on_wait), None
            try:
                async with state.host.open(kind, on_wait) as slot:
                    yield slot
                    return
            except HostLost as loss:
                if slot:
                    raise
                if losses == MAX_LOSSES:
                    raise EnvironmentFailed(loss.what, where=loss.where, fix=loss.fix) from None
            finally:
                self._give_back(request, state)

    async def _take(self, request: SlotRequest, on_wait: OnWait) -> HostState:
        waiter, reported, granted = _Waiter(request), "", False
        self._queues[request.kind].join(request.owner, waiter)
        try:
            self._watch(request, again=True)
            self._dispatch(request.kind)
            while not waiter.granted:
                if (reason := request.waits_for(list(self._hosts.values()), self._settings_file)) != reported:
                    on_wait(reported := reason)
                await waiter.woken.wait()
                waiter.woken = anyio.Event()
                self._watch(request, again=False)
            if reported:
                on_wait("")
            granted = True
            return waiter.granted
        finally:
            self._queues[request.kind].leave(request.owner, waiter)
            if waiter.granted and not granted:
                self._give_back(request, waiter.granted)

    def _watch(self, request: SlotRequest, *, again: bool) -> None:
        """Connects to the hosts that could do this work. If all have failed, new work tries them `again`."""
        able = [state for state in self._hosts.values() if request.fits(state)]
        all_failed = again and all(state.given_up for state in able)
        for state in able:
            if not state.watched or all_failed:
                state.start(self._tasks, self._hosts_changed)

    def _dispatch(self, kind: SlotKind) -> None:
        queue, hosts = self._queues[kind], list(self._hosts.values())
        while any(state.free(kind) > 0 for state in hosts):
            if not (waiter := next((each for each in queue if each.request.free_among(hosts)), None)):
                break
            waiter.granted = waiter.request.take_best_of(hosts)
            queue.serve(waiter.request.owner, waiter)
            waiter.woken.set()
        self._unpublished.set()

    def _give_back(self, request: SlotRequest, state: HostState) -> None:
        state.give_back(request.kind)
        self._queues[request.kind].give_back(request.owner)
        self._dispatch(request.kind)

    def _hosts_changed(self) -> None:
        for kind, queue in self._queues.items():
            self._dispatch(kind)
            for waiter in queue:
                waiter.woken.set()

    async def _publish(self) -> None:
        while True:
            await self._unpublished.wait()
            self._unpublished = anyio.Event()
            text = json.dumps({"format": view.FORMAT, "hosts": [state.describe() for state in self._hosts.values()]})
            with suppress(OSError):  # a full disk must not end runs that can do without it
                atomic.replace(view.pools_folder(self._options.home) / f"{self._options.pool_id}.json", text)
            await anyio.sleep(PUBLISH_SECONDS)


@contextmanager
def _presence(options: PoolOptions) -> Iterator[None]:
    """Holds the lock that shows that this pool is alive."""
    folder = view.pools_folder(options.home)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    draft, lock = folder / f"{options.pool_id}.new", folder / f"{options.pool_id}.lock"
    with holding(draft):
        os.replace(draft, lock)  # never seen unlocked, so never taken for a dead pool's
        try:
            yield
        finally:
            _remove(lock)


def _sweep(options: PoolOptions) -> None:
    """Ends what dead pools left running, which only happens if a monitor was killed along with its pool."""
    for lock in view.pools_folder(options.home).glob("*.lock"):
        if not view.is_live(lock) and lock.exists():
            reaping.end_jobs(f"{lock.stem}-")
            launch.remove_leftovers(options.home, f"{lock.stem}-")
            _remove(lock)


def _remove(lock: Path) -> None:
    lock.with_suffix(".json").unlink(missing_ok=True)
    lock.unlink(missing_ok=True)
