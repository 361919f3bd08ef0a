"""Awaits, from trio, the libraries that need asyncio. They share one loop, on a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import Any

import trio

from bondsmith.hosts.port import T


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="remote hosts", daemon=True).start()
    return loop


async def in_asyncio(call: Coroutine[Any, Any, T]) -> T:
    """Cancelling this cancels the call."""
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
