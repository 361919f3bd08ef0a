"""Starts the event loop, on trio, and keeps slow calls off it."""

from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")


def run_async(function: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
    import anyio  # late, so that a command that only reads does not pay for it

    return anyio.run(function, *args, backend="trio")


async def in_thread(function: Callable[[*Args], T], *args: *Args, abandon: bool = True) -> T:
    """Calls a function that parses, reads git or syncs to disk, without holding up the other Features.

    A cancelled caller does not wait for it, so one that writes must pass `abandon=False`.
    """
    import anyio

    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=abandon)
