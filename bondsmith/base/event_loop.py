"""Starts the event loop, on trio, and keeps slow calls off it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar, TypeVarTuple

from bondsmith.base.errors import first_cause

T = TypeVar("T")
U = TypeVar("U")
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


@asynccontextmanager
async def meanwhile(
    function: Callable[[*Args], Awaitable[T]], *args: *Args
) -> AsyncIterator[Callable[[], Awaitable[T]]]:
    """Runs a function beside the block, which ends when both have. Yields a way to wait for its result.

    If either fails, the other is cancelled, and the error is raised as it is.
    """
    import anyio

    ended, results = anyio.Event(), list[T]()

    async def run() -> None:
        results.append(await function(*args))
        ended.set()

    async def result() -> T:
        await ended.wait()
        return results[0]

    try:
        async with anyio.create_task_group() as group:
            group.start_soon(run)
            yield result
    except ExceptionGroup as errors:
        raise first_cause(errors) from None


async def side_by_side(function: Callable[[U], Awaitable[T]], things: Iterable[U]) -> list[T]:
    """Calls a function on each thing at once. If one call fails, the others are cancelled."""
    async with AsyncExitStack() as stack:
        results = [await stack.enter_async_context(meanwhile(function, thing)) for thing in things]
        return [await result() for result in results]
