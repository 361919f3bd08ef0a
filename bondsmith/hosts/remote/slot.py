"""A slot on a remote host."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from string import Template
from typing import Concatenate

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError
from bondsmith.config.hosts import HostSettings
from bondsmith.hosts import jobs
from bondsmith.hosts.local import LocalSlot
from bondsmith.hosts.port import Ending, HostLost, P, PoolOptions, Process, Sink, SlotKind, T
from bondsmith.hosts.remote.link import Link
from bondsmith.hosts.remote.sync import FolderSync, copy_file
from bondsmith.hosts.runtime import archives, files, frames
from bondsmith.hosts.runtime import store as stores
from bondsmith.hosts.runtime.lease import Lease

DOWNLOAD_SECONDS = 60  # for the work of a process that was stopped


class RemoteSlot:
    local = False

    def __init__(
        self,
        host: str,
        settings: HostSettings,
        options: PoolOptions,
        link: Link,
        kind: SlotKind,
        number: int,
        sending: Mapping[tuple[str, str], anyio.Lock],
    ) -> None:
        self.host, self.number, self._home = host, number, options.home
        self._settings, self._options, self._link, self._sending = settings, options, link, sending
        self._mirror = Path(link.machine.home, "mirrors", f"{kind}-{number}")  # so that slots never share a clone

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        own, settings = self._link.machine.env, self._settings
        added = {name: Template(value).safe_substitute(own) for name, value in settings.env.items()}
        named = {name: here[name] for name in settings.send_env if name in here}
        return child_environment(own, added | named)

    def path_of(self, folder: Path) -> str:
        return str(self._mirror / folder.relative_to(self._home))

    async def run(self, process: Process, stdout: Sink, stderr: Sink) -> Ending:
        with self._local_slot() as local:
            sync = FolderSync(self._home, local, self)
            there = await sync.upload(process)
            try:
                ending = await self.execute(there, stdout, stderr)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(DOWNLOAD_SECONDS, shield=True), suppress(BondsmithError):
                    if not self._link.expects_reply:
                        await sync.download()
                raise
            await sync.download()
            return ending

    async def execute(self, process: Process, stdout: Sink, stderr: Sink) -> Ending:
        link, began = self._link, anyio.current_time()
        job = jobs.job_for(process, self._options)
        confined = jobs.confined(process.sandbox or self._options.sandbox, link.machine.no_sandbox, self.host)
        await link.send("run", job, confined)
        try:
            last = await jobs.follow(link.receive, stdout, stderr)
        finally:
            with anyio.move_on_after(jobs.seconds_to_end(job), shield=True), suppress(HostLost):
                if link.expects_reply:
                    await link.send("stop")
                    await jobs.follow(link.receive, lambda data: None, lambda data: None)
        return last if isinstance(last, Ending) else jobs.monitor_failed(last, anyio.current_time() - began, self.host)

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._link.call(function, *args, **kwargs)

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        there = str(self._link.machine.home / store.relative_to(self._home))
        async with self._sending[self._link.machine.node, there]:  # so that none goes twice
            lacks, has = await self.call(stores.missing, there, wanted)
            if lacks:
                with self._local_slot() as local:
                    pack = await copy_file(local, self, await local.call(stores.pack, str(store), lacks, has))
                await self.call(stores.unpack, there, pack, lacks)
        return there

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        with self._local_slot() as local:
            archive = await copy_file(local, self, await local.call(archives.write, str(folder), paths, follow=True))
        await self.call(archives.extract, archive, target)

    async def read(self, path: str, limit: int) -> bytes | None:
        whole = bytearray()
        while (part := await self.call(files.read_part, path, len(whole), frames.CHUNK)) is not None:
            whole += part
            if len(part) < frames.CHUNK or len(whole) >= limit:
                return bytes(whole[:limit])
        return None

    @contextmanager
    def _local_slot(self) -> Iterator[LocalSlot]:
        with closing(Lease(str(self._home))) as lease:
            yield LocalSlot(self._options, lease, self.number)
