"""Locks on files and folders. Also runs on remote hosts.

The system drops a lock however its process ends, so a held lock also shows that the process is alive.
"""

import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path


def lock(descriptor: int, *, wait: bool = True, shared: bool = False) -> None:
    """Locks an open file until it is closed. Without `wait`, raises `BlockingIOError` if another holds the lock."""
    fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


@contextmanager
def holding(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Holds the lock on a file or folder, and yields its descriptor."""
    with _opened(path) as descriptor:
        lock(descriptor, wait=wait)
        yield descriptor


@asynccontextmanager
async def locked(path: Path, *, shared: bool = False) -> AsyncIterator[int]:
    """Like `holding`, but waits without blocking the event loop."""
    import anyio  # readers and remote hosts import this module too

    path.parent.mkdir(parents=True, exist_ok=True)
    with _opened(path) as descriptor:
        try:
            lock(descriptor, wait=False, shared=shared)
        except BlockingIOError:
            # The thread has a descriptor of its own: a cancelled wait leaves it behind, and it then lets go at once.
            copy = os.fdopen(os.dup(descriptor), "rb", buffering=0)

            def wait() -> None:
                with copy:
                    lock(copy.fileno(), shared=shared)

            await anyio.to_thread.run_sync(wait, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
        yield descriptor


def is_held(path: Path) -> bool:
    return _is_refused(path, shared=True)


def is_shared(path: Path) -> bool:
    """Whether anyone holds the lock, whole or shared."""
    return _is_refused(path, shared=False)


def _is_refused(path: Path, *, shared: bool) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        lock(descriptor, wait=False, shared=shared)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child that is just starting has a copy, so closing is not enough
        os.close(descriptor)
