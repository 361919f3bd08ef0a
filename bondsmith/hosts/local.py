"""This machine, as a host."""

import fcntl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate

import anyio
from anyio.abc import ByteReceiveStream
from anyio.abc import Process as Child

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.names import LOCAL
from bondsmith.hosts import jobs
from bondsmith.hosts.port import Ending, Offer, OnWait, P, PoolOptions, Process, Sink, Slot, SlotKind, T
from bondsmith.hosts.runtime import files, frames, reaping, sandbox
from bondsmith.hosts.runtime.lease import Lease, LeaseFailed, keeper_environment, release, take_number, this_platform


class LocalHost:
    def __init__(self, terms: PoolOptions, slots: Mapping[SlotKind, int]) -> None:
        self._terms, self._slots = terms, slots

    async def watch(self, tell: Callable[[Offer], None]) -> None:
        tell(Offer(this_platform(), self._slots))

    @asynccontextmanager
    async def open(self, kind: SlotKind, on_wait: OnWait) -> AsyncIterator[Slot]:
        site = Lease(str(self._terms.home))
        try:
            yield LocalSlot(self._terms, site, take_number(site, kind))
        finally:
            # Closing is not enough: a process that another task is just starting has a copy of each descriptor.
            for descriptor in site.held:
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            release(site)


class LocalSlot:
    host, local = LOCAL, True

    def __init__(self, terms: PoolOptions, site: Lease, number: int) -> None:
        self._terms, self._site, self.number = terms, site, number

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        return here

    async def execute(self, process: Process, stdout: Sink, stderr: Sink) -> Ending:
        mode, began = process.sandbox or self._terms.sandbox, anyio.current_time()
        job = jobs.job_for(process, str(self._terms.home), self._terms.mark)
        argv, order = self._site.keeper(job, mode != "off" and jobs.confined(mode, sandbox.problem(), LOCAL))
        try:
            keeper = await anyio.open_process(
                argv, cwd="/", env=keeper_environment(), start_new_session=True, pass_fds=self._site.held
            )
        except OSError as error:
            return jobs.without_keeper(str(error).encode(errors="replace"), 0, LOCAL)
        assert keeper.stdin and keeper.stdout
        try:
            with suppress(anyio.BrokenResourceError):
                await keeper.stdin.send(order)
            ending = await jobs.follow(partial(_next_message, keeper.stdout, bytearray()), stdout, stderr)
        finally:
            with anyio.CancelScope(shield=True):
                complaint = await _dismiss(keeper, job)
        if isinstance(ending, Ending):
            return ending
        return jobs.without_keeper(complaint, anyio.current_time() - began, LOCAL)

    run = execute

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await anyio.to_thread.run_sync(partial(function, self._site, *args, **kwargs))
        except (LeaseFailed, OSError) as error:
            raise EnvironmentFailed(str(error), fix="check the disk, and run `bondsmith doctor`") from None

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        return str(store)

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        await self.call(files.copy, str(folder), paths, target)

    async def read(self, path: str, limit: int) -> bytes | None:
        return await self.call(files.read_part, path, 0, limit)

    def path_of(self, folder: Path) -> str:
        return str(folder)


async def _next_message(stream: ByteReceiveStream, buffer: bytearray) -> Any:
    with suppress(anyio.EndOfStream):
        while (message := frames.take(buffer)) is None:
            buffer += await stream.receive(frames.CHUNK)
        return message
    return None


async def _dismiss(keeper: Child, job: jobs.Job) -> bytes:
    """Cuts the lifeline, and returns once nothing of the job is left, with whatever the keeper complained of."""
    assert keeper.stdin and keeper.stderr
    complaint = b""
    await keeper.stdin.aclose()
    with anyio.move_on_after(jobs.seconds_to_end(job)):
        complaint = b"".join([part async for part in keeper.stderr])
        await keeper.wait()
    if keeper.returncode != 0:  # it is stuck or was killed, and could not tidy up
        leaders = [keeper.pid] if keeper.returncode is None else []
        await anyio.to_thread.run_sync(reaping.end_marked, job["env"][reaping.MARK], leaders)
    await keeper.aclose()
    return complaint
