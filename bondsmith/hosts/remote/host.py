"""A remote host, by whatever transport: opens and reuses its links, and watches whether it answers."""

import hashlib
import os
import platform
import shlex
import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from math import inf

import anyio

from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.config.settings import HostSettings
from bondsmith.hosts.port import HostLost, Offer, OnWait, PoolOptions, Slot, SlotKind
from bondsmith.hosts.remote.link import CLOSE_SECONDS, Link, Machine, as_failure
from bondsmith.hosts.remote.slot import RemoteSlot
from bondsmith.hosts.remote.transport import Transport, in_asyncio
from bondsmith.hosts.runtime import clone_sync, replay_runs
from bondsmith.hosts.runtime.lease import Lease

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 30
REFUSED_RETRY_SECONDS = 300  # a server may ban those who keep failing to log in
SHARED_SECONDS = 2  # how long an idle link keeps its place on a cluster, and how often the cluster's size is asked


class RemoteHost:
    machine: Machine  # the last that answered

    def __init__(self, name: str, settings: HostSettings, options: PoolOptions) -> None:
        self._name, self._settings, self._options = name, settings, options
        self._idle: dict[Link, anyio.CancelScope] = {}
        self._opening = 0
        self._sending: defaultdict[tuple[str, str], anyio.Lock] = defaultdict(anyio.Lock)
        self._lost = anyio.Event()

    async def watch(self, report: Callable[[Offer | BondsmithError], None]) -> None:
        self._report = report
        try:
            self._transport = await in_thread(_transport_for, self._name, self._settings)
        except BondsmithError as error:
            return report(error)
        try:
            async with anyio.create_task_group() as self._tasks:
                await self._connect_forever()
        finally:
            with anyio.move_on_after(CLOSE_SECONDS, shield=True):
                await in_asyncio(self._transport.close())

    async def _connect_forever(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            try:
                await self._probe()
                pause = FIRST_RETRY_SECONDS
                await self._offer_until_lost()
            except (OSError, BondsmithError) as error:
                self._report(failure := as_failure(error, f"host {self._name}"))
                pause = pause if isinstance(failure, HostLost) else REFUSED_RETRY_SECONDS
            await anyio.sleep(pause)
            pause = min(2 * pause, LAST_RETRY_SECONDS)

    async def _probe(self) -> None:
        """Tries the host through a new link, since the idle ones may be dead without knowing it yet."""
        while self._idle:
            self._take_idle().close()
        link = await self._new_link()
        try:
            await link.call(clone_sync.remove_old_mirrors)
        finally:
            self._put_back(link)
        self.machine, self._lost = link.machine, anyio.Event()

    async def _offer_until_lost(self) -> None:
        offered = None
        while True:
            room = await in_asyncio(self._transport.capacity()) or self.machine.cores
            if self._lost.is_set():
                return
            asked = self._settings.slots.items()
            offer = Offer(self.machine.platform, {kind: room if count == "auto" else count for kind, count in asked})
            if offer != offered:
                self._report(offered := offer)
            with anyio.move_on_after(SHARED_SECONDS if self._transport.shared else inf):
                await self._lost.wait()

    @asynccontextmanager
    async def open(self, kind: SlotKind, on_wait: OnWait) -> AsyncIterator[Slot]:
        link = self._take_idle() if self._idle else await self._new_link_waited_for(on_wait)
        released = False
        try:
            number = await link.call(Lease.claim_slot, kind)
            yield RemoteSlot(self._name, number, kind, self._settings, self._options, link, self._sending)
            with suppress(HostLost):  # the work is done, and its result has arrived
                if not link.expects_reply:
                    await link.call(Lease.close)
                    released = True
        finally:
            if released:
                self._put_back(link)
            else:
                self._discard(link)

    async def free_finished_runs(self) -> None:
        """Waits for no link. What it leaves goes when the next one opens, which on a cluster may be to another disk."""
        if not self._idle:
            return
        link = self._take_idle()
        try:
            with suppress(BondsmithError):
                await self._free_finished_runs(link)
        finally:
            (self._discard if link.failure or link.expects_reply else self._put_back)(link)

    async def _free_finished_runs(self, link: Link) -> None:
        runs = await link.call(replay_runs.stored)
        if runs and (finished := await in_thread(replay_runs.finished, self._options.home, runs)):
            await link.call(replay_runs.remove_all, finished)

    async def _new_link_waited_for(self, on_wait: OnWait) -> Link:
        if self._transport.shared:
            on_wait(f"a free thread on {self._name}")
        try:
            return await self._new_link()
        except BondsmithError as error:  # the watch will find out whether it is permanent
            self._fail(error)
            raise HostLost(error.what, where=error.where, fix=error.fix) from None
        finally:
            if self._transport.shared:
                on_wait("")

    async def _new_link(self) -> Link:
        link = Link(self._name, self._transport.channel(), self._settings.lost_after)
        self._tasks.start_soon(self._run_link, link)
        self._opening += 1
        try:
            link.machine = Machine(**await link.call(Lease.describe, str(self._options.home)))
            await self._free_finished_runs(link)
        except BaseException:
            link.close()
            raise
        finally:
            self._opening -= 1
        return link

    async def _run_link(self, link: Link) -> None:
        # Each home has a folder of its own on the host.
        home = hashlib.sha256(os.fsencode(f"{platform.node()}:{self._options.home}")).hexdigest()[:12]
        await link.run(f"{self._settings.folder}/{home}")
        if link in self._idle:
            self._idle.pop(link).cancel()
            self._discard(link)

    def _discard(self, link: Link) -> None:
        if link.failure:
            self._fail(link.failure)
        link.close()

    def _fail(self, failure: BondsmithError) -> None:
        self._lost.set()
        self._report(failure)

    def _take_idle(self) -> Link:
        link, expiry = self._idle.popitem()
        expiry.cancel()
        return link

    def _put_back(self, link: Link) -> None:
        if link.failure or (self._transport.shared and self._opening):
            link.close()
            return
        self._idle[link] = anyio.CancelScope()
        if self._transport.shared:
            self._tasks.start_soon(self._expire, link, self._idle[link])

    async def _expire(self, link: Link, expiry: anyio.CancelScope) -> None:
        with expiry:
            await anyio.sleep(SHARED_SECONDS)
        if self._idle.get(link) is expiry:
            del self._idle[link]
            link.close()


def _transport_for(name: str, settings: HostSettings) -> Transport:
    if settings.ssh:
        from bondsmith.hosts.remote.ssh import Ssh

        return Ssh(name, settings)
    try:
        from bondsmith.hosts.remote.dask import Dask
    except ImportError as error:
        fix = f"install it beside Bondsmith, as with `{shlex.quote(sys.executable)} -m pip install distributed`"
        raise EnvironmentFailed(f"needs Dask: {error}", where=f"host {name}", fix=fix) from None
    return Dask(name, settings)
