"""An event as one line of text."""

from bondsmith.base.text import one_line
from bondsmith.home.event_log import Event
from bondsmith.views.status import View

_PLACE = ("seq", "time", "type", "phase", "task", "step", "attempt")


def place(row: View) -> str:
    return f"{row['task'] or row['phase']}/{row['step']}"


def details(event: Event) -> dict[str, object]:
    """What an event says, apart from when and where."""
    return {key: value for key, value in event.items() if key not in _PLACE and value not in ("", None, {}, [])}


def log_line(event: Event) -> str:
    where = f"{place(event)}#{event['attempt']}" if "step" in event else event.get("task") or event.get("phase") or ""
    said = "  ".join((where, *(f"{key}={value}" for key, value in details(event).items())))
    return f"{event['seq']:>4}  {event['time']}  {event['type']:<21}  {one_line(said, 600)}".rstrip()
