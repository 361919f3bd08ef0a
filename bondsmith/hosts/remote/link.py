"""Messages to and from one server. A link that breaks or goes silent is lost, and never used again."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Concatenate

import anyio

import bondsmith
from bondsmith.base.errors import BondsmithError, EnvironmentFailed, first_cause
from bondsmith.hosts.port import HostLost, P, T
from bondsmith.hosts.remote.transport import Channel, ProcessEnded, in_asyncio
from bondsmith.hosts.runtime import frames
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.server import GREETING, HEARTBEATS

TIMEOUT_FACTOR = 1.5  # the server gives up first, so that work has ended there before it runs elsewhere
CLOSE_SECONDS = 2
SHARED = (
    "base/atomic",
    "base/environment",
    "base/files",
    "base/locks",
    "base/refusals",
    "git/conversions",
    "git/gitdir",
    "git/plumbing",
)


@dataclass(frozen=True)
class Machine:
    node: str
    platform: str
    cores: int
    home: str
    env: dict[str, str]


class Link:
    machine: Machine

    def __init__(self, host: str, channel: Channel, lost_after: float) -> None:
        self._where, self._channel, self._lost_after = f"host {host}", channel, lost_after
        self._to_send, self._sending = anyio.create_memory_object_stream[bytes](1)
        self._to_receive, self._receiving = anyio.create_memory_object_stream[Any](4)
        self._scope = anyio.CancelScope()
        self.failure: BondsmithError | None = None
        self.expects_reply = False
        self.sandboxes: dict[str, tuple[str, list[str]]] = {}  # what the host has chosen, by the setting

    async def run(self, folder: str) -> None:
        """Starts the server, with `folder` for its home, and moves messages until the link is closed or lost."""
        try:
            with self._scope:
                await in_asyncio(self._channel.open())
                buffer = await self._greet(folder)
                async with anyio.create_task_group() as group:
                    group.start_soon(self._send_all)
                    await self._receive_all(buffer)
        except* (OSError, BondsmithError) as errors:
            self.failure = as_failure(first_cause(errors), self._where)
        finally:
            self._sending.close()
            self._to_receive.close()
            with anyio.move_on_after(CLOSE_SECONDS, shield=True):
                await in_asyncio(self._channel.close(broken=bool(self.failure)))

    def close(self) -> None:
        self._scope.cancel()
        self._to_send.close()
        self._receiving.close()

    async def send(self, *message: object) -> None:
        self.expects_reply = True
        try:
            await self._to_send.send(frames.pack(*message))
        except anyio.BrokenResourceError:
            raise self._lost() from None

    async def receive(self) -> Any:
        try:
            message = await self._receiving.receive()
        except anyio.EndOfStream:
            raise self._lost() from None
        self.expects_reply = message[0] in ("stdout", "stderr", "refused")
        return message

    async def call(self, function: Callable[Concatenate[Lease, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        await self.send("call", f"{function.__module__}:{function.__qualname__}", args, kwargs)
        value: T
        outcome, value = await self.receive()
        if outcome == "failed":
            raise EnvironmentFailed(str(value), where=self._where, fix="check its git, and its disk")
        return value

    def _lost(self) -> BondsmithError:
        failure = self.failure or as_failure(ConnectionError("the link was closed"), self._where)
        return type(failure)(failure.what, where=failure.where, fix=failure.fix)

    async def _greet(self, folder: str) -> bytearray:
        buffer = bytearray()
        with anyio.fail_after(TIMEOUT_FACTOR * self._lost_after):
            with suppress(BrokenPipeError):  # the far end has left already, and reading gives the reason
                await in_asyncio(self._channel.write(_boot_line(folder, self._lost_after)))
            try:
                while GREETING not in buffer:
                    buffer = buffer[-len(GREETING) :] + await in_asyncio(self._channel.read())
            except ProcessEnded as ended:
                fix = "it needs Python 3.9 or newer, as `python3` or as its table's `python`, and a `folder` to write"
                raise HostLost(f"Python did not start there: {ended}", where=self._where, fix=fix) from None
        return buffer.partition(GREETING)[2]

    async def _send_all(self) -> None:
        while True:
            data = frames.pack("heartbeat")
            with anyio.move_on_after(self._lost_after / HEARTBEATS):
                data = await self._sending.receive()
            await in_asyncio(self._channel.write(data))

    async def _receive_all(self, buffer: bytearray) -> None:
        while True:
            while message := frames.take(buffer):
                if message[0] != "heartbeat":
                    await self._to_receive.send(message)
            with anyio.fail_after(TIMEOUT_FACTOR * self._lost_after):
                buffer += await in_asyncio(self._channel.read())


def as_failure(error: BaseException, where: str) -> BondsmithError:
    if isinstance(error, BondsmithError):
        return error
    what = "it went silent" if isinstance(error, TimeoutError) else str(error) or "the link was closed"
    return HostLost(what, where=where, fix="check that it is up and can be reached; `bondsmith doctor` tries it")


def _boot_line(folder: str, lost_after: float) -> bytes:
    sources, version = shipped_sources()
    boot = sources["bondsmith/hosts/runtime/boot.py"]
    return f"exec({boot!a}); boot({folder!a}, {version!a}, {sources!a}, {lost_after})\n".encode()


@cache
def shipped_sources() -> tuple[dict[str, str], str]:
    """Returns the files that a host is sent, by their paths, and a digest of them."""
    root = Path(bondsmith.__file__).parent
    files = sorted(file for pattern in ("hosts/runtime/**/*", *SHARED) for file in root.glob(f"{pattern}.py"))
    sources = {str(file.relative_to(root.parent)): file.read_text(encoding="utf-8") for file in files}
    return sources, hashlib.sha256(ascii(sources).encode()).hexdigest()[:16]
