"""The bounded slots of all hosts, shared fairly."""

import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Self

import anyio

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.base.names import LOCAL
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import status_file
from bondsmith.hosts.host_state import KINDS, HostState
from bondsmith.hosts.local import LocalHost
from bondsmith.hosts.placement import FairQueue, HostAffinity, SlotRequest
from bondsmith.hosts.port import HostLost, OnWait, PoolOptions, Slot, SlotKind
from bondsmith.hosts.runtime import sandbox
from bondsmith.views.hosts import tables_of

MAX_LOSSES = 10  # work that loses this many hosts in a row is probably what kills them
PUBLISH_SECONDS = 0.25  # changes are gathered for this long


@dataclass(eq=False)
class _Waiter:
    wish: SlotRequest
    woken: anyio.Event = field(default_factory=anyio.Event)
    granted: HostState | None = None


class HostPool:
    def __init__(self, home: Home) -> None:
        self._settings_file = home.settings
        self._terms = PoolOptions(home.path, os.urandom(6).hex())
        self._members: dict[str, HostState] = {}
        self._queues: dict[SlotKind, FairQueue[_Waiter]] = {kind: FairQueue() for kind in KINDS}

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stack.enter_context(status_file.presence(self._terms))
            status_file.sweep(self._terms)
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
            raise BadInput(
                f"hosts.{LOCAL}: that name is this machine's", where=self._settings_file, fix="choose another"
            )
        self._terms.sandbox = settings.sandbox
        status_file.publish_notice(self._terms)
        wanted = tables_of(settings)
        if wanted == {name: member.settings for name, member in self._members.items()}:
            return
        before, self._members = self._members, {}
        for name, each in wanted.items():
            if name in before and before[name].settings == each:
                self._members[name] = before.pop(name)
            else:
                busy = before[name].busy if name in before else Counter[SlotKind]()
                self._members[name] = HostState(name, each, self._terms, busy)
        for member in before.values():
            member.retire()
        self._hosts_changed()

    @property
    def sandbox(self) -> str:
        """The sandbox setting that is in force."""
        return self._terms.sandbox

    @property
    def is_confined(self) -> bool:
        """Whether a process that starts now on this machine runs in a sandbox."""
        return self.sandbox != "off" and not sandbox.problem()

    def build_of(self, name: str, label: str | None) -> str | None:
        """None unless there is such a host, with that label."""
        member = self._members.get(name)
        return member.build if member and member.has_label(label) else None

    def extra_local_slot(self) -> AbstractAsyncContextManager[Slot]:
        """Beyond the bounds, for work that the user sits and waits for."""
        return LocalHost(self._terms, {}).open("worker", lambda reason: None)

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
        wish = SlotRequest(kind, owner, label, repo, like or HostAffinity())
        for losses in range(1, MAX_LOSSES + 1):
            member, slot = await self._take(wish, on_wait), None
            try:
                async with member.host.open(kind, on_wait) as slot:
                    yield slot
                    return
            except HostLost as loss:
                if slot:
                    raise
                if losses == MAX_LOSSES:
                    raise EnvironmentFailed(loss.what, where=loss.where, fix=loss.fix) from None
            finally:
                self._give_back(wish, member)

    async def _take(self, wish: SlotRequest, on_wait: OnWait) -> HostState:
        waiter, told, granted = _Waiter(wish), "", False
        self._queues[wish.kind].join(wish.owner, waiter)
        try:
            self._watch(wish, again=True)
            self._dispatch(wish.kind)
            while not waiter.granted:
                if (reason := wish.waits_for(list(self._members.values()), self._settings_file)) != told:
                    on_wait(told := reason)
                await waiter.woken.wait()
                waiter.woken = anyio.Event()
                self._watch(wish, again=False)
            if told:
                on_wait("")
            granted = True
            return waiter.granted
        finally:
            self._queues[wish.kind].leave(wish.owner, waiter)
            if waiter.granted and not granted:
                self._give_back(wish, waiter.granted)

    def _watch(self, wish: SlotRequest, *, again: bool) -> None:
        """Gets in touch with the hosts that could do this work. If all have failed, new work tries them `again`."""
        able = [member for member in self._members.values() if wish.fits(member)]
        hopeless = again and all(member.given_up for member in able)
        for member in able:
            if not member.watched or hopeless:
                member.start(self._tasks, self._hosts_changed)

    def _dispatch(self, kind: SlotKind) -> None:
        queue, members = self._queues[kind], list(self._members.values())
        while any(member.free(kind) > 0 for member in members):
            if not (waiter := next((each for each in queue if each.wish.free_among(members)), None)):
                break
            waiter.granted = waiter.wish.take_best_of(members)
            queue.serve(waiter.wish.owner, waiter)
            waiter.woken.set()
        self._unpublished.set()

    def _give_back(self, wish: SlotRequest, member: HostState) -> None:
        member.give_back(wish.kind)
        self._queues[wish.kind].give_back(wish.owner)
        self._dispatch(wish.kind)

    def _hosts_changed(self) -> None:
        for kind, queue in self._queues.items():
            self._dispatch(kind)
            for waiter in queue:
                waiter.woken.set()

    async def _publish(self) -> None:
        while True:
            await self._unpublished.wait()
            self._unpublished = anyio.Event()
            status_file.publish(self._terms, [member.describe() for member in self._members.values()])
            await anyio.sleep(PUBLISH_SECONDS)
