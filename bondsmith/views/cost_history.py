"""What a Feature's sessions came to: which attempts really passed, and which Postconditions failed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from bondsmith.home.event_log import Event
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.sessions import SessionRecord, sessions_of
from bondsmith.views.status import history

_NOT_ITS_FAULT = ("budget", "stopped", "running", "rate_limit", "outage", "bad_key", "refused", "host_lost")


class Place(NamedTuple):
    phase: str
    task: str | None
    step: str
    attempt: int


@dataclass(frozen=True)
class Stint:
    """One Worker's part in one attempt: a session, and before it any that were cut off."""

    feature: str
    records: tuple[SessionRecord, ...]
    passed: bool | None  # None: it was never judged
    is_first: bool  # the Step's first attempt to be judged

    @property
    def last(self) -> SessionRecord:
        return self.records[-1]


@dataclass(frozen=True)
class FeatureHistory:
    folder: FeatureFolder
    stints: list[Stint]
    checks: list[Event]  # each Postcondition that was checked
    proven: list[tuple[str, str]]  # Phase and Task


def feature_history(home: Home, folder: FeatureFolder) -> FeatureHistory:
    now, events = history(home, folder)
    records = [session.record for session in sessions_of(folder)]
    return FeatureHistory(
        folder,
        list(_stints(folder.name, records, judged(events, _answers_for(now.plan())))),
        [event for event in events if event["type"] == "postcondition_checked"],
        [(event["phase"], event["task"]) for event in events if event["type"] == "task_finished"],
    )


def place_of(event: Event) -> Place:
    return Place(event["phase"], event["task"], event["step"], event["attempt"])


def judged(events: Iterable[Event], answers_for: dict[tuple[str, str], str]) -> dict[Place, bool]:
    """Work has not passed when a later Step, with no work of its own, fails on it: as `prove` does on `green`."""
    tally = _Tally(answers_for)
    for event in events:
        if event.get("step"):
            tally.note(event, place_of(event))
    return tally.own | dict.fromkeys(tally.blamed.values(), False)


@dataclass
class _Tally:
    answers_for: dict[tuple[str, str], str]
    own: dict[Place, bool] = field(default_factory=dict)
    blamed: dict[Place, Place] = field(default_factory=dict)  # by the attempt that failed
    latest: dict[Place, Place] = field(default_factory=dict)  # by Step, as its attempt 0
    failing: set[Place] = field(default_factory=set)

    def note(self, event: Event, place: Place) -> None:
        source = self.answers_for.get((place.phase, place.step))
        match event["type"]:
            case "postcondition_checked" if not event["holds"]:
                self.failing.add(place)
            case "step_failed" | "step_held" if place in self.failing:
                self._settle(place, passed=False)
                self._blame(place, source)
            case "went_back" if place in self.blamed:
                self._blame(place, event["to"])
            case "step_advanced":
                self._settle(place, passed=True)
                self._clear(place)

    def _settle(self, place: Place, *, passed: bool) -> None:
        self.own[place], self.latest[place._replace(attempt=0)] = passed, place

    def _blame(self, failed: Place, step: str | None) -> None:
        if step and (work := self.latest.get(failed._replace(step=step, attempt=0))):
            self.blamed[failed] = work

    def _clear(self, passed: Place) -> None:
        """The same work passed after all, as it does once the user has allowed a test."""
        for failed in (passed._replace(attempt=number) for number in range(passed.attempt)):
            if (work := self.blamed.get(failed)) and self.latest[work._replace(attempt=0)] == work:
                del self.blamed[failed]


def _answers_for(plan: dict[str, Any]) -> dict[tuple[str, str], str]:
    """By Phase and Step that only judges: the Step whose work it judges."""
    return {
        (phase["name"], step["name"]): step["retry_from"]
        for phase in plan["flow"]["phases"]
        for part in ("before", "steps", "after")
        for step in phase.get(part, ())
        if step.get("retry_from") and not any(step.get(work) for work in ("worker", "workers", "action"))
    }


def _stints(feature: str, records: list[SessionRecord], verdicts: dict[Place, bool]) -> Iterator[Stint]:
    def key(record: SessionRecord) -> tuple[str, str, str, str, int]:
        return record.phase, record.task or "", record.step, record.worker, record.attempt

    tried = set()
    for (phase, task, step, worker, attempt), group in groupby(sorted(records, key=key), key):
        sessions = tuple(group)
        passed = verdicts.get(Place(phase, task or None, step, attempt))
        if not passed and sessions[-1].state in _NOT_ITS_FAULT:
            passed = None
        yield Stint(feature, sessions, passed, passed is not None and (phase, task, step, worker) not in tried)
        if passed is not None:
            tried.add((phase, task, step, worker))
