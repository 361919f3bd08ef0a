"""Reads `events.jsonl`, and checks it against the size and the digest that the state has for it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from bondsmith.base.events import Event
from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sealed import Damaged, Stored, digest


def lines(events: Iterable[Mapping[str, object]]) -> bytes:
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


def verified(folder: FeatureFolder, stored: Stored, *, growing: bool = False) -> bytes:
    """The log up to this state. Raises `Damaged` if it was edited. With `growing`, a Driver may have added to it."""
    found = content(folder.events)
    whole = completed(found, stored)
    if whole is None:  # a log that only lost its end is still sound
        spare = completed(content(folder.spare.events), stored)
        whole = spare if spare and spare.startswith(found[: found.rfind(b"\n") + 1]) else None
    if whole is None or (not growing and _has_event(found[len(whole) :])):
        raise Damaged("was edited: it is not the log that the Driver wrote", folder.events, stored["name"])
    return whole


def _has_event(extra: bytes) -> bool:
    """Whether there is a whole event past the log's end. Anything else there is a torn line."""
    return any(line.rstrip().endswith(b"}") for line in extra.splitlines(keepends=True) if line.endswith(b"\n"))


def parse(log: bytes) -> list[Event]:
    events: list[Event] = json.loads(b"[%s]" % log.rstrip().replace(b"\n", b","))
    return events


def read_from(path: Path, offset: int) -> tuple[list[Event], int]:
    """The whole events past an offset, and the next offset. They are not verified, so other lines are left out."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            fresh = file.read()
        fresh = fresh[: fresh.rfind(b"\n") + 1]
        return [event for event in parse(fresh) if _is_event(event)], offset + len(fresh)
    except (OSError, ValueError):
        return [], offset


def _is_event(found: object) -> bool:
    return isinstance(found, dict) and isinstance(found.get("seq"), int) and {"time", "type"} <= found.keys()
