"""The two streams, as Server-Sent Events. Each client pulls at its own pace, so a slow one holds up nobody."""

import heapq
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import dropwhile, islice

import anyio

from bondsmith.ui.stream.cursor import Cursor
from bondsmith.ui.stream.tail import Entry, Moment, Tail
from bondsmith.ui.stream.watch import Watch
from bondsmith.ui.urgency import count_needing

Send = Callable[[str], Awaitable[None]]
HEARTBEAT = 15  # seconds; a client that has vanished shows only when it is written to
BATCH = 256
CALM = 0.05  # seconds over which a page's changes are gathered


async def feed_events(watch: Watch, cursor: Cursor | None, send: Send) -> None:
    """Every event past the cursor. With none, every event from now on."""
    with watch.listening():
        count = watch.count if cursor is None else None
        cursor = cursor or _at_end(watch)
        await send(": open\n\n")
        while True:
            version, complete, reached = watch.version, watch.complete, watch.count
            if count is None or (fresh := watch.entries_since(count)) is None:
                await _catch_up(watch, cursor, send)
            elif frames := "".join(_frame(cursor, entry) for entry in fresh if not cursor.is_ahead_of(entry)):
                await send(frames)
            count = reached
            cursor.fold(complete)
            await _idle(watch, version, send)


async def feed_changes(watch: Watch, send: Send) -> None:
    """For the page: which Features have changed, also in ways that leave no event, and how many need the user."""
    with watch.listening():
        version = watch.version
        while True:
            told = {"features": watch.changed_since(version), "needing": count_needing(watch.overview())}
            version = watch.version
            await send(f"data: {json.dumps(told)}\n\n")
            await anyio.sleep(CALM)
            with anyio.move_on_after(HEARTBEAT):
                await watch.passing(version)


async def _idle(watch: Watch, version: int, send: Send) -> None:
    with anyio.move_on_after(HEARTBEAT) as silence:
        await watch.passing(version)
    if silence.cancelled_caught:
        await send(": still here\n\n")


def _at_end(watch: Watch) -> Cursor:
    cursor = Cursor()
    for last in _lasts(watch.tails()):
        cursor.take(last)
    cursor.fold(watch.complete)
    return cursor


def _lasts(tails: Iterable[Tail]) -> Iterator[Entry]:
    return (tail.last for tail in tails if tail.last)


async def _catch_up(watch: Watch, cursor: Cursor, send: Send) -> None:
    """From the logs, up to where the Watch is at this call."""
    frames = missed_frames(watch.tails(), cursor, watch.complete)
    while batch := await anyio.to_thread.run_sync(lambda: "".join(islice(frames, BATCH))):
        await send(batch)


def missed_frames(tails: list[Tail], cursor: Cursor, complete: Moment) -> Iterator[str]:
    """In the order of time, so that the cursor's floor can rise on the way."""
    cursor.meet(_lasts(tails))
    owed = [dropwhile(cursor.has, tail.replay()) for tail in tails if tail.last and not cursor.has(tail.last)]
    for entry in heapq.merge(*owed):
        cursor.fold(min(entry.moment, complete))
        yield _frame(cursor, entry)


def _frame(cursor: Cursor, entry: Entry) -> str:
    cursor.take(entry)
    return f"id: {cursor}\ndata: {entry.data}\n\n"
