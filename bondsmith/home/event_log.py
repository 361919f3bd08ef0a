"""Reads `events.jsonl`, and holds it against the state, which says what it must contain."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sealed import Damaged, Stored, digest

Event = dict[str, Any]


def lines(events: Iterable[Event]) -> bytes:
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


def content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def completed(found: bytes, stored: Stored) -> bytes | None:
    """The whole log up to this state, if `found` agrees with it. The state carries the events that a crash can tear."""
    last = lines(stored["events"])
    whole = found[: stored["log_size"] - len(last)] + last
    written = found[: found.rfind(b"\n", 0, len(whole)) + 1]
    return whole if digest(whole) == stored["log_digest"] and whole.startswith(written) else None


def true_log(folder: FeatureFolder, stored: Stored, *, growing: bool = False) -> bytes:
    """With `growing`, a running Driver may have gone past this state."""
    found = content(folder.events)
    whole = completed(found, stored)
    if whole is None:  # a log that only lost its end is still sound
        spare = completed(content(folder.spare.events), stored)
        whole = spare if spare and spare.startswith(found[: found.rfind(b"\n") + 1]) else None
    if whole is None or (not growing and _has_event(found[len(whole) :])):
        raise Damaged("was edited: it is not the log that the Driver wrote", folder.events, stored["name"])
    return whole


def _has_event(extra: bytes) -> bool:
    """Anything else past the end is a torn line."""
    return any(line.rstrip().endswith(b"}") for line in extra.splitlines(keepends=True) if line.endswith(b"\n"))


def parse(log: bytes) -> list[Event]:
    events: list[Event] = json.loads(b"[%s]" % log.rstrip().replace(b"\n", b","))
    return events


def read_from(path: Path, offset: int) -> tuple[list[Event], int]:
    """For following a log: the whole events past an offset, and the next offset."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            fresh = file.read()
        fresh = fresh[: fresh.rfind(b"\n") + 1]
        return [event for event in parse(fresh) if _is_event(event)], offset + len(fresh)
    except (OSError, ValueError):
        return [], offset


def _is_event(found: object) -> bool:
    """A follower is ahead of the check that `true_log` makes, so it may meet a line that the Driver never wrote."""
    return isinstance(found, dict) and isinstance(found.get("seq"), int) and {"time", "type"} <= found.keys()
