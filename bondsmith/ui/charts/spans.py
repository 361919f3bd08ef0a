"""Cuts a Feature's events into spans of working and of waiting, each wait with its name."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from bondsmith.home.event_log import Event
from bondsmith.home.sessions import SessionRecord
from bondsmith.ui.formats import seconds_of
from bondsmith.views.status import ABANDONED

Kind = Literal["worker", "checks", "queued", "user"]
LaneKey = tuple[str, str | None]  # a Phase and a Task
Interval = tuple[float, float]
_CLOSING = ("step_advanced", "step_failed", "step_skipped", "task_dropped", "task_finished")


@dataclass(frozen=True)
class Span:
    kind: Kind
    name: str
    event: Event  # the one that began it
    start: float
    end: float = 0

    @property
    def seconds(self) -> float:
        return self.end - self.start


def spans_of(events: Iterable[Event], end: float) -> dict[LaneKey, list[Span]]:
    cutter = _Cutter()
    for event in events:
        cutter.note(event)
    for lane in list(cutter.open):
        cutter.close(lane, end)
    return dict(cutter.closed)


@dataclass
class _Cutter:
    open: dict[LaneKey, Span] = field(default_factory=dict)
    closed: dict[LaneKey, list[Span]] = field(default_factory=lambda: defaultdict(list))
    workers: Counter[LaneKey] = field(default_factory=Counter)
    last: float = 0

    def note(self, event: Event) -> None:
        # That a supervisor died is written only by the next one, perhaps days later.
        now = self.last if event.get("reason") == ABANDONED else seconds_of(event["time"])
        lane, self.last = (event.get("phase", ""), event.get("task")), now
        if event["type"] == "tasks_read":
            for task in event["tasks"]:
                self.open.setdefault((lane[0], task), Span("queued", "the Tasks ahead of it", event, now))
        elif event["type"] in (*_CLOSING, "phase_set_aside"):
            self.close(lane, now)
        elif begun := self._begun_by(event, lane):
            self.close(lane, now)
            self.open[lane] = Span(*begun, event, now)

    def _begun_by(self, event: Event, lane: LaneKey) -> tuple[Kind, str] | None:
        match event["type"]:
            case "step_started":
                self.workers[lane] = 0
            case "worker_started":
                self.workers[lane] += 1
            case "worker_finished":
                self.workers[lane] -= 1
            case "step_queued":
                self.workers[lane] = 0
                return "queued", event["waits_for"]
            case "step_held" | "step_waiting" | "step_interrupted":
                return "user", f"you, while {event['type'].removeprefix('step_')}"
            case "step_running":
                pass
            case _:
                return None
        return ("worker", "Workers") if self.workers[lane] > 0 else ("checks", "Gates and the Driver")

    def close(self, lane: LaneKey, now: float) -> None:
        if (span := self.open.pop(lane, None)) and now > span.start:
            self.closed[lane].append(replace(span, end=now))


def totals(spans: Iterable[Span]) -> list[tuple[Kind, str, float]]:
    """The longest first. Tasks that ran side by side each count."""
    seconds: dict[tuple[Kind, str], float] = defaultdict(float)
    for span in spans:
        seconds[span.kind, span.name] += span.seconds
    return sorted(((*key, total) for key, total in seconds.items()), key=lambda each: -each[2])


def slot_use(sessions: Iterable[SessionRecord], events: Iterable[Event]) -> dict[str, list[Interval]]:
    """A cached Gate result took no slot."""
    worked = [(seconds_of(each.started), each.seconds or 0) for each in sessions]
    finished = (each for each in events if each["type"] == "gate_finished" and not each["cached"])
    ran = [(seconds_of(each["time"]), each["seconds"]) for each in finished]
    return {
        "Worker slots": [(start, start + seconds) for start, seconds in worked],
        "Gate slots": [(end - seconds, end) for end, seconds in ran],
    }
