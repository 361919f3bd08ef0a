"""Cuts a Feature's events into spans of working and of waiting, and places them on a time axis."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Literal

from bondsmith.base.events import Event
from bondsmith.home.migrations import cause_of
from bondsmith.home.sessions import SessionRecord
from bondsmith.views.amounts import seconds_of
from bondsmith.views.steps import STATE_AFTER, is_about_step

LONGEST_IDLE = 0.15  # as a share of the time in which something ran
TICKS = 4
SpanKind = Literal["worker", "checks", "queued", "user"]
LaneKey = tuple[str, str | None]  # a Phase and a Task
Interval = tuple[float, float]


@dataclass(frozen=True)
class Span:
    kind: SpanKind
    name: str
    event: Event  # the one that began it
    start: float
    end: float = 0

    @property
    def seconds(self) -> float:
        return self.end - self.start


def spans_of(events: Iterable[Event], end: float) -> dict[LaneKey, list[Span]]:
    opened: dict[LaneKey, Span] = {}
    closed, workers, now = defaultdict[LaneKey, list[Span]](list), Counter[LaneKey](), 0.0

    def close(lane: LaneKey, when: float) -> None:
        if (span := opened.pop(lane, None)) and when > span.start:
            closed[lane].append(replace(span, end=when))

    for event in events:
        # An abandoned Step is logged by the next supervisor, perhaps days later.
        if event["type"] != "step_interrupted" or cause_of(event) != "abandoned":
            now = seconds_of(event["time"])
        match event["type"]:
            case "tasks_read":
                for task in event["tasks"]:
                    opened.setdefault((event["phase"], task), Span("queued", "the Tasks ahead of it", event, now))
            case "phase_set_aside":
                close((event["phase"], None), now)
            case "step_advanced" | "step_failed" | "step_skipped" | "task_dropped" | "task_finished":
                close((event["phase"], event["task"]), now)
            case _ if is_about_step(event):
                if begun := _begun_by(event, lane := (event["phase"], event["task"]), workers):
                    close(lane, now)
                    opened[lane] = Span(*begun, event, now)
    for lane in list(opened):
        close(lane, end)
    return dict(closed)


def _begun_by(event: Event, lane: LaneKey, workers: Counter[LaneKey]) -> tuple[SpanKind, str] | None:
    """The span that an event begins, if any. Keeps count of the lane's running Workers."""
    match event["type"]:
        case "step_started":
            workers[lane] = 0
        case "worker_started":
            workers[lane] += 1
        case "worker_finished":
            workers[lane] -= 1
        case "step_queued":
            workers[lane] = 0
            return "queued", event["waits_for"]
        case "step_held" | "step_waiting" | "step_interrupted":
            return "user", f"you, while {STATE_AFTER[event['type']]}"
        case "step_running":
            pass
        case _:
            return None
    return ("worker", "Workers") if workers[lane] > 0 else ("checks", "Gates and the Driver")


def totals(spans: Iterable[Span]) -> list[tuple[SpanKind, str, float]]:
    """Seconds by kind and name, the longest first. Tasks that ran side by side each count."""
    seconds: dict[tuple[SpanKind, str], float] = defaultdict(float)
    for span in spans:
        seconds[span.kind, span.name] += span.seconds
    return sorted(((*key, total) for key, total in seconds.items()), key=lambda each: -each[2])


def slot_use(sessions: Iterable[SessionRecord], events: Iterable[Event]) -> dict[SpanKind, list[Interval]]:
    """When Workers and Gates had a slot. A cached Gate result took none."""
    ran = (each for each in events if each["type"] == "gate_finished" and not each["cached"])
    return {
        "worker": [(start := seconds_of(each.started), start + (each.seconds or 0)) for each in sessions],
        "checks": [((end := seconds_of(each["time"])) - each["seconds"], end) for each in ran],
    }


@dataclass(frozen=True)
class Scale:
    """A time axis on which a long idle stretch takes little room."""

    times: list[float]  # where the axis changes its pace
    places: list[float]  # from 0 to 1
    shortened: list[Interval]

    @classmethod
    def of(cls, spans: Sequence[Span]) -> "Scale":
        start, end = min(span.start for span in spans), max(span.end for span in spans)
        busy = _merged([(span.start, span.end) for span in spans if span.kind in ("worker", "checks")])
        longest = LONGEST_IDLE * sum(until - since for since, until in busy) or end - start
        times = [start, *(time for interval in busy for time in interval), end]
        stretches = list(pairwise(times))  # idle, then busy, in turn
        shortened = [each for each in stretches[::2] if each[1] - each[0] > longest]
        drawn = (longest if each in shortened else each[1] - each[0] for each in stretches)
        lengths = list(accumulate(drawn, initial=0.0))
        return cls(times, [length / lengths[-1] for length in lengths], shortened)

    def place(self, time: float) -> float:
        return _interpolate(self.times, self.places, time)

    def width(self, start: float, end: float) -> float:
        return self.place(end) - self.place(start)

    @property
    def ticks(self) -> list[float]:
        """The times at even distances."""
        return [_interpolate(self.places, self.times, tick / TICKS) for tick in range(TICKS + 1)]


@dataclass(frozen=True)
class Staircase:
    path: str  # in a box that is 1 wide and `peak` high
    peak: int


def staircase(intervals: Sequence[Interval], scale: Scale) -> Staircase:
    """How many of the intervals overlap, at each time."""
    changes = sorted(change for start, end in intervals for change in ((start, 1), (end, -1)))
    counts = list(accumulate(step for _, step in changes))
    peak = max(1, *counts)
    steps = (f"H{scale.place(time):.4f}V{peak - count}" for (time, _), count in zip(changes, counts, strict=True))
    return Staircase(f"M0 {peak}{''.join(steps)}Z", peak)


def _merged(intervals: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _interpolate(given: Sequence[float], wanted: Sequence[float], value: float) -> float:
    index = bisect_right(given, value)
    if index in (0, len(given)):
        return wanted[-1 if index else 0]
    share = (value - given[index - 1]) / (given[index] - given[index - 1])
    return wanted[index - 1] + share * (wanted[index] - wanted[index - 1])
