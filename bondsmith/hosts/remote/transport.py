"""What a way of reaching hosts must provide: a Python process there, and bytes to and from it.

Its methods need asyncio, and so are awaited through `in_asyncio`. They raise `OSError` for what may pass, and
`BondsmithError` for what the user must fix.
"""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import trio

from bondsmith.hosts.port import T

START = ("-ISc", "import sys;exec(sys.stdin.buffer.readline())")  # no quote in it, so any login shell passes it on


class Channel(Protocol):
    async def open(self) -> None:
        """Starts Python with `START`. It may wait for room on the host, but not for a host that is silent."""

    async def write(self, data: bytes) -> None: ...

    async def read(self) -> bytes:
        """Returns some of its output. Once that has ended, it raises with the end of its standard error."""

    async def close(self, broken: bool) -> None:
        """Ends its input. It is called even if `open` failed, and never raises."""


class Transport(Protocol):
    shared: bool  # an idle channel takes up room that others could use, and the room can change

    def channel(self) -> Channel: ...

    async def capacity(self) -> int | None:
        """Returns how many channels fit now. None leaves it to the machine's cores."""

    async def close(self) -> None: ...


class ProcessEnded(OSError):
    """The process at the other end of a channel has ended."""


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="remote hosts", daemon=True).start()
    return loop


async def in_asyncio(call: Coroutine[Any, Any, T]) -> T:
    """Awaits a call from trio. All calls share one asyncio loop, on a thread of its own."""
    done, token = trio.Event(), trio.lowlevel.current_trio_token()

    def wake(_: object) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(done.set)

    future = asyncio.run_coroutine_threadsafe(call, _loop())
    future.add_done_callback(wake)
    try:
        await done.wait()
    finally:
        future.cancel()
    if future.cancelled():
        raise ConnectionAbortedError("the connection was closed")
    return future.result()
