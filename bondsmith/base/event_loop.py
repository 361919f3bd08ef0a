"""Starts the event loop. This is the one place that chooses anyio's back end."""

from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Args = TypeVarTuple("Args")


def run_async(function: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
    import anyio  # late, so that a command that only reads does not pay for it

    return anyio.run(function, *args, backend="trio")
