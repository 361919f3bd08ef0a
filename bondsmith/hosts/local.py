"""This machine, as a host."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate

import anyio
from anyio.abc import ByteReceiveStream
from anyio.abc import Process as Child

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.base.names import LOCAL
from bondsmith.config.access import Policy
from bondsmith.hosts import jobs
from bondsmith.hosts.confinement import policy_here
from bondsmith.hosts.port import Ending, Offer, OnRefusal, OnWait, P, PoolOptions, Process, Sink, Slot, SlotKind, T
from bondsmith.hosts.runtime import files, frames, harness_files, reaping
from bondsmith.hosts.runtime.lease import HostError, Lease, this_platform
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.hosts.runtime.sandbox.launch import Launch


class LocalHost:
    def __init__(self, options: PoolOptions, slots: Mapping[SlotKind, int]) -> None:
        self._options, self._slots = options, slots

    async def watch(self, report: Callable[[Offer], None]) -> None:
        report(Offer(this_platform(), self._slots))

    @asynccontextmanager
    async def open(self, kind: SlotKind, on_wait: OnWait) -> AsyncIterator[Slot]:
        with closing(Lease(str(self._options.home))) as lease:
            yield LocalSlot(self._options, lease, lease.claim_slot(kind))

    async def free_finished_runs(self) -> None:
        """It has no copies."""


class LocalSlot:
    host, local = LOCAL, True

    def __init__(self, options: PoolOptions, lease: Lease, number: int) -> None:
        self._options, self._lease, self.number = options, lease, number

    def inherited(self, here: Mapping[str, str]) -> Mapping[str, str]:
        return here

    async def policy(self, process: Process) -> Policy:
        setting, in_feature = process.sandbox or self._options.sandbox, self._options.in_features
        policy = partial(policy_here, setting, process.access, in_feature=in_feature)
        return policy() if mechanisms.is_chosen(setting, in_feature) else await in_thread(policy)

    async def execute(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = jobs.unheard) -> Ending:
        job = jobs.job_for(process, self._options, await self.policy(process))
        with anyio.CancelScope(shield=True):
            launch = await self.call(Launch, job)
        try:
            return await _run(launch, job, stdout, stderr)
        finally:
            with anyio.CancelScope(shield=True):
                for refusal in await in_thread(launch.close, abandon=False):
                    refused(refusal)

    async def run(self, process: Process, stdout: Sink, stderr: Sink, refused: OnRefusal = jobs.unheard) -> Ending:
        try:
            for clone, wanted in process.replaced.items():
                await self.call(harness_files.replace, clone, wanted)
            return await self.execute(process, stdout, stderr, refused)
        finally:
            with anyio.CancelScope(shield=True):
                for clone in process.replaced:
                    await self.call(harness_files.restore, clone)

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await in_thread(partial(function, self._lease, *args, **kwargs), abandon=False)
        except (HostError, OSError) as error:
            raise EnvironmentFailed(str(error), fix="check the disk, and run `bondsmith doctor`") from None

    async def send_objects(self, store: Path, wanted: list[str]) -> str:
        return str(store)

    async def send(self, folder: Path, paths: tuple[str, ...], target: str) -> None:
        await self.call(files.copy, str(folder), paths, target)

    async def read(self, path: str, limit: int) -> bytes | None:
        return await self.call(files.read_part, path, 0, limit)

    def path_of(self, folder: Path) -> str:
        return str(folder)


async def _run(launch: Launch, job: jobs.Job, stdout: Sink, stderr: Sink) -> Ending:
    def watched(sink: Sink, data: bytes) -> None:
        launch.watch(data)
        sink(data)

    began = anyio.current_time()
    try:
        monitor = await anyio.open_process(launch.argv, **launch.options)
    except OSError as error:
        return jobs.monitor_failed(str(error).encode(errors="replace"), 0, LOCAL)
    assert monitor.stdin and monitor.stdout
    try:
        launch.started()
        with suppress(anyio.BrokenResourceError):
            await monitor.stdin.send(launch.request)
        receive = partial(_next_message, monitor.stdout, bytearray())
        ending = await jobs.follow(receive, partial(watched, stdout), partial(watched, stderr), jobs.unheard)
    finally:
        with anyio.CancelScope(shield=True):
            errors = await _stop(monitor, job)
    return ending if isinstance(ending, Ending) else jobs.monitor_failed(errors, anyio.current_time() - began, LOCAL)


async def _next_message(stream: ByteReceiveStream, buffer: bytearray) -> Any:
    with suppress(anyio.EndOfStream):
        while (message := frames.take(buffer)) is None:
            buffer += await stream.receive(frames.CHUNK)
        return message
    return None


async def _stop(monitor: Child, job: jobs.Job) -> bytes:
    """Closes the monitor's input, waits until nothing of the job is left, and returns its standard error."""
    assert monitor.stdin and monitor.stderr
    errors = b""
    await monitor.stdin.aclose()
    with anyio.move_on_after(jobs.seconds_to_end(job)):
        errors = b"".join([part async for part in monitor.stderr])
        await monitor.wait()
    if monitor.returncode != 0:  # it is stuck or was killed, and could not tidy up
        leaders = [monitor.pid] if monitor.returncode is None else []
        await in_thread(reaping.end_jobs, job["env"][reaping.JOB_ID], leaders, abandon=False)
    await monitor.aclose()
    return errors
