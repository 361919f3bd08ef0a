"""A slot on a remote host."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from string import Template
from typing import Concatenate

import anyio

from bondsmith.base.errors import BondsmithError
from bondsmith.config.hosts import HostSettings
from bondsmith.hosts import jobs
from bondsmith.hosts.local import LocalSlot
from bondsmith.hosts.port import Ending, HostLost, P, PoolOptions, Process, Sink, SlotKind, T
from bondsmith.hosts.remote.link import Link
from bondsmith.hosts.remote.sync import FolderSync, carry
from bondsmith.hosts.runtime import archives, files, frames, objects
from bondsmith.hosts.runtime.lease import Lease, release

HOMECOMING_SECONDS = 60  # for the work of a process that was stopped


class RemoteSlot:
    local = False

    def __init__(
        self,
        host: str,
        settings: HostSettings,
        terms: PoolOptions,
        link: Link,
        kind: SlotKind,
        number: int,
        sending: Mapping[tuple[str, str], anyio.Lock],
    ) -> None:
        self.host, self.number, self.home = host, number, terms.home
        self._settings, self._terms, self._link, self._sending = settings, terms, link, sending
        self._mirror = Path(
            link.machine.home, "mirrors", f"{kind}-{number}"
        )  # its own, so that slots never share a clone

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        own, settings = self._link.machine.env, self._settings
        added = {name: Template(value).safe_substitute(own) for name, value in settings.env.items()}
        named = {name: here[name] for name in settings.send_env if name in here}
        return {**own, **added, **named}

    def path_of(self, folder: Path) -> str:
        return str(self._mirror / folder.relative_to(self.home))

    def store_of(self, store: Path) -> str:
        return str(self._link.machine.home / store.relative_to(self.home))

    async def run(self, process: Process, stdout: Sink, stderr: Sink) -> Ending:
        async with self._at_home() as home:
            visit = FolderSync(home, self, process)
            there = await visit.set_out()
            try:
                ending = await self.execute(there, stdout, stderr)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(HOMECOMING_SECONDS, shield=True), suppress(BondsmithError):
                    if not self._link.expects_reply:
                        await visit.come_home()
                raise
            await visit.come_home()
            return ending

    async def execute(self, process: Process, stdout: Sink, stderr: Sink) -> Ending:
        link, began = self._link, anyio.current_time()
        job = jobs.job_for(process, str(self.home), self._terms.mark)
        await link.send(
            "run", job, jobs.confined(process.sandbox or self._terms.sandbox, link.machine.no_sandbox, self.host)
        )
        try:
            last = await jobs.follow(link.receive, stdout, stderr)
        finally:
            with anyio.move_on_after(jobs.seconds_to_end(job), shield=True), suppress(HostLost):
                if link.expects_reply:
                    await link.send("stop")
                    await jobs.follow(link.receive, _discard, _discard)
        return last if isinstance(last, Ending) else jobs.without_keeper(last, anyio.current_time() - began, self.host)

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._link.call(function, *args, **kwargs)

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        there = self.store_of(store)
        async with self._sending[self._link.machine.node, there], self._at_home() as home:  # so that none goes twice
            lacks, has = await self.call(objects.lacking, there, wanted)
            if lacks:
                pack = await carry(home, self, await home.call(objects.pack, str(store), lacks, has))
                await self.call(objects.unpack, there, pack, lacks)
        return there

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        async with self._at_home() as home:
            archive = await carry(home, self, await home.call(archives.of_named, str(folder), paths))
        await self.call(archives.extract, archive, target)

    async def read(self, path: str, limit: int) -> bytes | None:
        whole = bytearray()
        while (part := await self.call(files.read_part, path, len(whole), frames.CHUNK)) is not None:
            whole += part
            if len(part) < frames.CHUNK or len(whole) >= limit:
                return bytes(whole[:limit])
        return None

    @asynccontextmanager
    async def _at_home(self) -> AsyncIterator[LocalSlot]:
        site = Lease(str(self.home))
        try:
            yield LocalSlot(self._terms, site, self.number)
        finally:
            release(site)


def _discard(data: bytes) -> None:
    pass
