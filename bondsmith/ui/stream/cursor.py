"""An event's id: how far one client has got in every Feature of a home.

It names the Features that moved last, each with its `seq`. One moment stands for all the others: the client has had
their events up to it, and none after. So it stays small in a large home, and means the same to any server.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from bondsmith.base.errors import BadInput
from bondsmith.ui.stream.tail import Moment, StreamedEvent

MAX_NAMED = 64
_FORM = re.compile(r"[0-9]{1,15}\.[0-9a-f]{0,10}(_[0-9a-f]{10}\.[0-9]{1,15})*")


@dataclass
class Cursor:
    floor: Moment = field(default=Moment(0, ""))
    seqs: dict[str, int] = field(default_factory=dict)
    _moments: dict[str, Moment] = field(default_factory=dict)  # of those events; an id does not carry them

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not _FORM.fullmatch(text):
            fix = "send the id of the last event that you received, or none to begin at the first event"
            raise BadInput("is not an id from this stream", where="Last-Event-ID", fix=fix)
        (time, key), *named = (part.split(".") for part in text.split("_"))
        return cls(Moment(int(time), key), {key: int(seq) for key, seq in named})

    def __str__(self) -> str:
        return "_".join([f"{self.floor.time}.{self.floor.key}", *(f"{key}.{seq}" for key, seq in self.seqs.items())])

    def has(self, entry: StreamedEvent) -> bool:
        seq = self.seqs.get(entry.moment.key)
        return entry.moment <= self.floor if seq is None else entry.seq <= seq

    def is_ahead_of(self, entry: StreamedEvent) -> bool:
        """Like `has`, for an event that has only now been written, whose time therefore says nothing."""
        return entry.seq <= self.seqs.get(entry.moment.key, 0)

    def take(self, entry: StreamedEvent) -> None:
        key = entry.moment.key
        self.seqs[key], self._moments[key] = entry.seq, max(entry.moment, self._moments.get(key, entry.moment))

    def refresh(self, lasts: Iterable[StreamedEvent]) -> None:
        """Learns, from each Feature's last event, which of those that it names are gone, and when the rest moved."""
        by_key = {last.moment.key: last for last in lasts}
        self.seqs = {key: seq for key, seq in self.seqs.items() if key in by_key}
        self._moments = {key: by_key[key].moment for key, seq in self.seqs.items() if by_key[key].seq == seq}

    def compact(self, complete: Moment) -> None:
        """Raises the floor over the Features that moved longest ago. The client has every event before `complete`."""
        if (excess := len(self.seqs) - MAX_NAMED) > 0:
            for moment in sorted(each for each in self._moments.values() if each < complete)[:excess]:
                self.floor = max(self.floor, moment)
                del self.seqs[moment.key], self._moments[moment.key]
