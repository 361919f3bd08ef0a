"""The address of everything that has a page."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode

from bondsmith.base.events import Place
from bondsmith.base.names import NO_TASK


def with_query(path: str, query: Mapping[str, object]) -> str:
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def feature_url(name: str, /, *parts: object, **query: object) -> str:
    path = "/".join(quote(str(part), safe="", errors="replace") for part in (name, *parts))
    return with_query(f"/features/{path}", query)


def task_url(name: str, phase: str, task: str) -> str:
    return feature_url(name, "tasks", phase, task)


def step_url(name: str, place: Place, attempt: int | None = None, **query: object) -> str:
    """With no attempt, the page shows whichever is the latest."""
    parts = (place["phase"], place["task"] or NO_TASK, place["step"], *([attempt] if attempt else []))
    return feature_url(name, "steps", *parts, **query)
