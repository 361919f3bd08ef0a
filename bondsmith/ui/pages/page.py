"""What a page is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from bondsmith.home.paths import Home
from bondsmith.ui.links import with_query
from bondsmith.views.status import View

EVERY_FEATURE = "*"


@dataclass(frozen=True)
class PageRequest:
    home: Home
    path: str
    params: Mapping[str, Any]
    query: Mapping[str, str]
    summaries: list[View]

    @classmethod
    def of(cls, home: Home, request: Request, summaries: list[View]) -> "PageRequest":
        query = {key: value for key, value in request.query_params.items() if key != "token"}
        path = "/" + request.scope["raw_path"].decode(errors="replace").lstrip("/\\")
        return cls(home, path, request.path_params, query, summaries)

    def number(self, key: str, *, least: int) -> int:
        asked = self.query.get(key, "")
        return max(least, int(asked)) if asked.isdecimal() and len(asked) < 10 else least

    def url(self, **changes: object) -> str:
        """This page's address, with another query."""
        return with_query(self.path, {**self.query, **changes})


@dataclass(frozen=True)
class Page:
    template: str
    title: str
    values: Mapping[str, object]
    follows: str = EVERY_FEATURE  # the Feature whose changes make it stale
    ticks: bool = False  # it shows work under way, which moves on between events
    status: int = 200
