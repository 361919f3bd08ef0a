"""The formats of `state.json`, and the migration from each to the next. Standard library only.

A reader migrates in memory. The journal backs the file up, and rewrites it, when a Driver next opens the Feature.
A migration describes a past format, so it never changes.
"""

from typing import Any

from bondsmith.base.events import Cause, StepStopped
from bondsmith.base.formats import Format


def _to_format_2(stored: dict[str, Any]) -> None:
    """Gathers the fields of a lane's attempt in one record, and gives each rest a cause."""
    renamed = {
        "attempts": "attempt_numbers",
        "tries": "failures",
        "setbacks": "retries",
        "failure": "failed_attempt",
        "mishap": "worker_ending",
    }
    of_attempt = "candidate onto began skip_work on_failure attended problem worker_ending gave_up chosen"
    lanes = stored["driver"].get("lanes", {})
    for lane in lanes.values():
        lane.update({new: lane.pop(old) for old, new in renamed.items() if old in lane})
        lane["attempt"] = {name: lane.pop(name) for name in of_attempt.split() if name in lane}
        if "status" in lane:
            lane["cause"] = _cause_in_format_1(lane["status"], lane.get("reason", ""))
    for shown in stored["summary"]["open"]:
        shown["cause"] = lanes[shown["task"] or ""].get("cause")


def cause_of(event: StepStopped) -> Cause:
    """Returns an event's cause. A log is never rewritten, so in one of format 1 this is worked out each time."""
    return event.get("cause") or _cause_in_format_1(event["type"].removeprefix("step_"), event["reason"])


def _cause_in_format_1(status: str, reason: str) -> Cause:
    if status == "interrupted":
        return "abandoned" if reason.startswith("its supervisor ended") else "stopped"
    if status == "waiting":
        return "terminal" if reason.startswith("a terminal") else "decision"
    causes: dict[str, Cause] = {
        "the Worker gave up: ": "gave_up",
        "could not check, and ": "could_not_check",
        "a Fact is missing that says": "could_not_check",
        "a precondition fails": "precondition",
        "the Feature's budget is used up": "feature_budget",
        "the Step's budget is used up": "step_budget",
        "[setup]": "setup",
    }
    otherwise: Cause = "postcondition" if reason.startswith("failed: ") else "work"
    return next((cause for words, cause in causes.items() if words in reason), otherwise)


STATE_FORMAT = Format([_to_format_2])
