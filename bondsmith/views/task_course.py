"""How a Task went until it first needed the user. An original and its replays are all measured by this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bondsmith.base.events import Cause, Event, StepStopped
from bondsmith.home.migrations import cause_of
from bondsmith.home.replays import Outcome, Result
from bondsmith.home.sessions import SessionRecord
from bondsmith.views.amounts import seconds_of
from bondsmith.views.usage import usage_of

Ending = Literal["finished", "decision", "held", "helped"]

# A hold for any other cause says nothing about the work.
_BY_THE_WORK: tuple[Cause, ...] = (
    *("postcondition", "precondition", "work", "gave_up", "rounds", "outdated", "step_budget"),
)


@dataclass
class Course:
    began: str = ""  # when its first Worker did
    ending: Ending | None = None
    end: Event | None = None
    rest: StepStopped | None = None  # at which it still stands
    failures: int = 0  # before its end
    help: list[str] = field(default_factory=list)  # at any time

    def close(self, ending: Ending, event: Event) -> None:
        if self.began and not self.ending:
            self.ending, self.end = ending, event

    def result(self, outcome: Outcome, reason: str, records: Iterable[SessionRecord]) -> Result:
        """`records` are those of the Task's sessions."""
        end = seconds_of(self.end["time"]) if self.end else float("inf")
        usage = usage_of([each for each in records if seconds_of(each.started) <= end])
        return {
            "outcome": outcome,
            "reason": reason,
            "first_time": outcome == "passed" and not self.failures,
            "attempts": self.failures + bool(self.began),
            "tokens": None if usage["sessions_of_unknown_tokens"] else usage["tokens"]["total"] or 0,
            "usd": None if usage["sessions_of_unknown_cost"] else usage["cost_usd"] or 0,
            "seconds": None if usage["sessions_of_unknown_time"] else usage["seconds"] or 0,
        }


def why_it_rests(event: StepStopped) -> str:
    first_line = event["reason"].partition("\n")[0]
    return f"{event['step']}: {first_line.removeprefix('failed: ')}"


def course_of(events: Sequence[Event], phase: str, task: str) -> Course:
    course = Course()
    for event in events:
        if course.began and (help := _help_in(event, task, course.rest)):
            course.help += [] if help in course.help else [help]
            course.close("helped", event)
        if (event.get("phase"), event.get("task")) != (phase, task):
            continue
        match event["type"]:
            case "worker_started":
                course.began = course.began or event["time"]
            case "step_started":
                course.rest = None
            case "step_failed":
                course.failures += bool(course.began and not course.ending)
            case "step_held" | "step_waiting" | "step_interrupted":
                course.rest = event
                if cause_of(event) in ("decision", "terminal"):
                    course.close("decision", event)
                elif event["type"] == "step_held" and cause_of(event) in _BY_THE_WORK:
                    course.close("held", event)
            case "task_finished":
                course.close("finished", event)
                break
    return course


def _help_in(event: Event, task: str, rest: StepStopped | None) -> str:
    """Names what the user does for a Task in an event. To go on after a stop or an outage is no help."""
    is_held = bool(rest and rest["type"] == "step_held" and cause_of(rest) in _BY_THE_WORK)
    match event["type"]:
        case "note_left" if event["task"] in (None, task):
            return "a note"
        case "resumed" if rest and event.get("task") in (None, task):
            if event["note"]:
                return "a note"
            return "resume" if is_held or event["from_step"] or event["no_worker"] else ""
        case "commits_adopted" if event["task"] == task and rest and rest["type"] != "step_interrupted":
            return "commits by hand"
        case "allowed" if is_held:
            return "allow"
        case "decided" if event["id"].startswith(f"{task}/"):
            return "a decision"
        case "reloaded" if event["changed"]:
            return "--reload"
    return ""
