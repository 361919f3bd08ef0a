"""Every Step of a Feature, with its attempts, folded from its plan and its events. Standard library only."""

from collections.abc import Iterable, Iterator
from typing import Any

from bondsmith.base.names import NO_TASK
from bondsmith.home.event_log import Event

Row = dict[str, Any]
_STATES = {
    "step_started": "running",
    "step_running": "running",
    "step_queued": "queued",
    "step_advanced": "passed",
    "step_skipped": "skipped",
    "step_failed": "failed",
    "step_held": "held",
    "step_waiting": "waiting",
    "step_interrupted": "interrupted",
}


def attempt_path(row: Row, attempt: int | None = None) -> str:
    """Under the Feature's `attempts`."""
    return f"{row['phase']}/{row['task'] or NO_TASK}/{row['step']}/{attempt or row['attempt']}"


def fold(plan: dict[str, Any], events: Iterable[Event]) -> list[Row]:
    rows = {key: _row(*key) for key in _planned(plan)}
    syncs: set[str] = set()
    for event in events:
        key = (event.get("phase", ""), event.get("task"), event.get("step", ""))
        if event["type"] == "sync_started":
            syncs.add(event["task"])
        elif event["type"] in ("went_back", "phase_set_aside"):
            _undo(rows.values(), event)
        elif key in rows or (key[1] in syncs and key[2]):
            _apply(rows.get(key) or rows.setdefault(key, _row(*key)), event)
    return list(rows.values())


def _planned(plan: dict[str, Any]) -> Iterator[tuple[str, str | None, str]]:
    for phase in plan["flow"]["phases"]:
        tasks = plan.get("graphs", {}).get(phase["name"], [None])
        for part, owners in (("before", [None]), ("steps", tasks), ("after", [None])):
            yield from ((phase["name"], task, step["name"]) for task in owners for step in phase.get(part, ()))


def _row(phase: str, task: str | None, step: str) -> Row:
    return {"phase": phase, "task": task, "step": step, "attempt": 0, "attempts": [], **_blank()}


def _blank() -> Row:
    return {"state": "pending", "conditions": [], "reason": "", "waits_for": ""}


def _apply(row: Row, event: Event) -> None:
    kind = event["type"]
    if kind == "step_started" and event["attempt"] != row["attempt"]:
        row.update(_blank(), attempt=event["attempt"])
        row["attempts"].append({"attempt": event["attempt"], "started": event["time"], "ended": None})
    if kind.endswith("condition_checked"):
        verdict = {key: event[key] for key in ("condition", "holds", "required", "found")}
        row["conditions"] = [*row["conditions"][: event["index"]], verdict]
    elif kind in _STATES:
        state, latest = _STATES[kind], row["attempts"][-1] if row["attempts"] else {}
        is_open = latest.get("state") not in ("passed", "failed") and kind != "step_skipped"
        row.update(state=state, reason=event.get("reason", ""), waits_for=event.get("waits_for", ""))
        if latest and is_open:
            ended = None if state in ("running", "queued") else event["time"]
            latest.update(state=state, ended=ended, reason=row["reason"], conditions=row["conditions"])
        if state == "failed":
            row.update(_blank())
        if state == "skipped":
            row["conditions"] = []


def _undo(rows: Iterable[Row], event: Event) -> None:
    """The Steps from the one gone back to are to be done again. Their earlier attempts stay."""
    reached = "to" not in event
    for row in rows:
        if (row["phase"], row["task"]) == (event["phase"], event.get("task")):
            reached = reached or row["step"] == event["to"]
            row.update(_blank() if reached or row["step"] == event["step"] else {})
