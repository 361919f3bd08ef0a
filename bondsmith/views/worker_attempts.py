"""Which of the Workers' attempts passed, once the failures of later Steps are counted against them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from bondsmith.base.events import Event
from bondsmith.home.sessions import SessionRecord
from bondsmith.views.plan import PinnedPlan, steps_in
from bondsmith.views.steps import is_about_step

_NOT_ITS_FAULT = ("budget", "stopped", "running", "rate_limit", "outage", "bad_key", "refused", "host_lost")
WorkSteps = dict[tuple[str, str], str]  # by Phase and Step that only judges: the Step whose work it judges


class AttemptId(NamedTuple):
    phase: str
    task: str | None
    step: str
    attempt: int


@dataclass(frozen=True)
class WorkerAttempt:
    """One Worker's part in one attempt: a session, and before it any that were cut off."""

    feature: str
    records: tuple[SessionRecord, ...]
    passed: bool | None  # None: it was never judged
    is_first: bool  # the Step's first attempt to be judged

    @property
    def last(self) -> SessionRecord:
        return self.records[-1]


def worker_attempts(
    feature: str, plan: PinnedPlan, events: Iterable[Event], records: Iterable[SessionRecord]
) -> Iterator[WorkerAttempt]:
    def key(record: SessionRecord) -> tuple[str, str, str, str, int]:
        return record.phase, record.task or "", record.step, record.worker, record.attempt

    outcomes, tried = judged(events, _work_steps(plan)), set()
    for (phase, task, step, worker, attempt), group in groupby(sorted(records, key=key), key):
        sessions = tuple(group)
        passed = outcomes.get(AttemptId(phase, task or None, step, attempt))
        if not passed and sessions[-1].state in _NOT_ITS_FAULT:
            passed = None
        yield WorkerAttempt(feature, sessions, passed, passed is not None and (phase, task, step, worker) not in tried)
        if passed is not None:
            tried.add((phase, task, step, worker))


def judged(events: Iterable[Event], work_steps: WorkSteps) -> dict[AttemptId, bool]:
    """Whether each attempt passed. It has not if a later Step with no work fails on it, as `prove` does on `green`."""
    passed: dict[AttemptId, bool] = {}
    blamed: dict[AttemptId, AttemptId] = {}  # by the attempt that failed
    latest: dict[AttemptId, AttemptId] = {}  # by Step, as its attempt 0
    failing: set[AttemptId] = set()

    def blame(failed: AttemptId, step: str | None) -> None:
        if step and (work := latest.get(failed._replace(step=step, attempt=0))):
            blamed[failed] = work

    for event in filter(is_about_step, events):
        this = AttemptId(event["phase"], event["task"], event["step"], event["attempt"])
        match event["type"]:
            case "postcondition_checked" if not event["holds"]:
                failing.add(this)
            case "step_failed" | "step_held" if this in failing:
                passed[this], latest[this._replace(attempt=0)] = False, this
                blame(this, work_steps.get((this.phase, this.step)))
            case "went_back" if this in blamed:
                blame(this, event["to"])
            case "step_advanced":
                passed[this], latest[this._replace(attempt=0)] = True, this
                for failed in (this._replace(attempt=number) for number in range(this.attempt)):
                    if (work := blamed.get(failed)) and latest[work._replace(attempt=0)] == work:
                        del blamed[failed]  # the same work passed after all, as it does once a test is allowed
    return passed | dict.fromkeys(blamed.values(), False)


def _work_steps(plan: PinnedPlan) -> WorkSteps:
    return {
        (phase["name"], step["name"]): step["retry_from"]
        for phase in plan["flow"]["phases"]
        for step in steps_in(phase)
        if step.get("retry_from") and not (step.get("worker") or step.get("workers") or step.get("action"))
    }
