"""Shows that a process is alive by a lock, which the system drops however that process ends."""

import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path


@contextmanager
def holding(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Without `wait`, raises `BlockingIOError` where another holds it."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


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
    import anyio  # readers import this module, and no event loop

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        # The thread has a descriptor of its own: a cancelled wait leaves it behind, and it then lets go at once.
        copy = open(os.dup(descriptor), "rb", buffering=0)  # noqa: SIM115

        def wait() -> None:
            with copy:
                fcntl.flock(copy, fcntl.LOCK_EX)

        await anyio.to_thread.run_sync(wait, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
