"""Locks between processes. The system frees one when its holder dies, so none is ever stale."""

import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[int]:
    """Waits for the lock on this file, and gives its descriptor."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        await _acquire(descriptor)
        yield descriptor
    finally:
        os.close(descriptor)


async def _acquire(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        # The thread has a descriptor of its own: a cancelled wait leaves it behind, and it then lets go at once.
        copy = open(os.dup(descriptor), "rb", buffering=0)  # noqa: SIM115

        def wait() -> None:
            with copy:
                fcntl.flock(copy, fcntl.LOCK_EX)

        await anyio.to_thread.run_sync(wait, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
