"""Reads a Feature's `events.jsonl` a piece at a time, as it grows, is repaired, or gives way to a new Feature's."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO, NamedTuple

from bondsmith.home.paths import FeatureFolder
from bondsmith.views.amounts import seconds_of

PIECE_BYTES = 2**15
MAX_LINE_BYTES = 2**22


class Moment(NamedTuple):
    """Orders the events of a whole home."""

    time: int  # milliseconds
    key: str  # tells a Feature from every other, and from an earlier one of its name


class StreamedEvent(NamedTuple):
    moment: Moment
    seq: int
    data: str  # the event with its Feature, as JSON


@dataclass(frozen=True)
class Tail:
    """How far a log has been read."""

    folder: FeatureFolder
    key: str = ""
    inode: int = 0
    size: int = 0
    last: StreamedEvent | None = None
    unlogged: tuple[StreamedEvent, ...] = ()  # a crash left these in the state only

    @property
    def seq(self) -> int:
        return self.last.seq if self.last else 0

    def advance(self, *, skipping: bool = False) -> tuple["Tail", list[StreamedEvent]]:
        """Reads what is new. With `skipping`, it goes to the end and reads little on the way."""
        try:
            with self.folder.events.open("rb") as file:
                tail = self._rewound(file)
                start = _near_end(file) if skipping else tail.size
                file.seek(start)
                lines = [line for line in file if line.endswith(b"\n")]
        except OSError:
            return self, []
        return replace(tail, size=start + sum(map(len, lines))).with_lines(lines)

    def with_lines(self, lines: Iterable[bytes]) -> tuple["Tail", list[StreamedEvent]]:
        fresh = [entry for entry in self._entries(lines) if entry.seq > self.seq]
        return replace(self, last=fresh[-1]) if fresh else self, fresh

    def replay(self) -> Iterator[StreamedEvent]:
        """All that has been read. No file stays open between pieces, since a thousand logs are merged at once."""
        offset = seq = 0
        while offset < self.size and (lines := self._piece(offset)):
            offset += sum(map(len, lines))
            for entry in self._entries(lines):
                if seq < entry.seq <= self.seq:
                    seq = entry.seq
                    yield entry
        yield from (entry for entry in self.unlogged if entry.seq > seq)

    def _rewound(self, file: BinaryIO) -> "Tail":
        key, found = self._key_of(file), os.fstat(file.fileno())
        if key != self.key:
            return Tail(self.folder, key, found.st_ino)
        is_same_file = found.st_ino == self.inode and found.st_size >= self.size
        return self if is_same_file else replace(self, inode=found.st_ino, size=0)

    def _key_of(self, file: BinaryIO) -> str:
        first = file.readline(MAX_LINE_BYTES)
        return hashlib.blake2b(os.fsencode(self.folder.name) + first, digest_size=5).hexdigest()

    def _piece(self, offset: int) -> list[bytes]:
        with suppress(OSError), self.folder.events.open("rb") as file:
            if self._key_of(file) == self.key:
                file.seek(offset)
                return file.readlines(PIECE_BYTES)
        return []

    def _entries(self, lines: Iterable[bytes]) -> Iterator[StreamedEvent]:
        for line in lines:
            with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):  # it is no event
                event = json.loads(line)
                moment = Moment(round(seconds_of(event["time"]) * 1000), self.key)
                yield StreamedEvent(moment, int(event["seq"]), json.dumps(event | {"feature": self.folder.name}))


def _near_end(file: BinaryIO) -> int:
    """The offset of the last whole line."""
    size = file.seek(0, os.SEEK_END)
    for reach in (PIECE_BYTES, MAX_LINE_BYTES):
        start = file.seek(max(0, size - reach))
        end = file.read(size - start)
        if (before := end.rfind(b"\n", 0, max(0, end.rfind(b"\n")))) >= 0:
            return start + before + 1
    return 0
