"""An event as one line of text."""

from bondsmith.base.events import Event
from bondsmith.base.text import one_line
from bondsmith.views.steps import is_about_step, step_name

_WHEN_AND_WHERE = ("seq", "time", "type", "phase", "task", "step", "attempt")


def details(event: Event) -> dict[str, object]:
    """What an event says, apart from when and where."""
    return {
        key: value for key, value in event.items() if key not in _WHEN_AND_WHERE and value not in ("", None, {}, [])
    }


def log_line(event: Event) -> str:
    where = (
        f"{step_name(event)}#{event['attempt']}" if is_about_step(event) else event.get("task") or event.get("phase")
    )
    text = "  ".join((str(where or ""), *(f"{key}={value}" for key, value in details(event).items())))
    return f"{event['seq']:>4}  {event['time']}  {event['type']:<21}  {one_line(text, 600)}".rstrip()
