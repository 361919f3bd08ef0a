"""An event as one line."""

from bondsmith.cli.report import coloured, place
from bondsmith.cli.text import one_line
from bondsmith.store.events import Event

_STATES = {"step_advanced": "passed", "step_started": "running"}
_PLACE = ("seq", "time", "type", "phase", "task", "step", "attempt")


def headline(event: Event) -> str | None:
    """For someone who watches a run. None for an event that is only of interest later."""
    kind = event["type"]
    if kind in (
        "step_started",
        "step_advanced",
        "step_skipped",
        "step_failed",
        "step_held",
        "step_waiting",
        "step_interrupted",
        "step_queued",
    ):
        state = _STATES.get(kind, kind.removeprefix("step_"))
        return f"{coloured(state, 11)}  {place(event)}{_remark(event)}"
    match kind:
        case "phase_started":
            return f"Phase {event['phase']}"
        case "reloaded":
            return f"Reloaded. Changed: {', '.join(event['changed']) or 'nothing'}"
        case "said":
            return f"{'':11}  {one_line(event['text'], 1000)}"
        case "worker_finished" if event["how"] != "finished":
            return f"{'':11}  the Worker {one_line(event['summary'])}"
        case "edit_detected":
            return f"Edited, not by the Driver, and put back: {', '.join(event['files'])}"
    return None


def _remark(event: Event) -> str:
    attempt = f" (attempt {event['attempt']})" if event["attempt"] > 1 and event["type"] != "step_skipped" else ""
    why = (
        f"waits for {event['waits_for']}"
        if event.get("waits_for")
        else event.get("reason", "").removeprefix("failed: ")
    )
    return f"{attempt}: {one_line(why)}" if why else attempt


def details(event: Event) -> dict[str, object]:
    """What an event says, apart from when and where."""
    return {key: value for key, value in event.items() if key not in _PLACE and value not in ("", None, {}, [])}


def log_line(event: Event) -> str:
    where = f"{place(event)}#{event['attempt']}" if "step" in event else event.get("task") or event.get("phase") or ""
    said = "  ".join((where, *(f"{key}={value}" for key, value in details(event).items())))
    return f"{event['seq']:>4}  {event['time']}  {event['type']:<21}  {one_line(said, 600)}".rstrip()
