"""All that the pages of one Feature share: its status, its plan, its events, and its tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bondsmith.home.event_log import Event
from bondsmith.home.paths import FeatureFolder
from bondsmith.ui.files import feature_folder
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.urgency import state_of
from bondsmith.views import status
from bondsmith.views.status import View
from bondsmith.views.steps import attempt_path

_OVER = ("passed", "skipped")


@dataclass(frozen=True)
class Lane:
    """The Steps of one Task, or a Phase's own."""

    phase: str
    task: str | None
    definition: View
    steps: list[View]

    @cached_property
    def state(self) -> str:
        return state_of(self.steps)

    @cached_property
    def at(self) -> View:
        """The Step that it has got to."""
        speaking = (step for step in self.steps if step["state"] == self.state and self.state not in _OVER)
        return next(speaking, self.steps[-1])


@dataclass(frozen=True)
class Phase:
    name: str
    definition: View
    state: str
    lanes: list[Lane]

    @cached_property
    def tasks(self) -> list[Lane]:
        return [lane for lane in self.lanes if lane.definition]

    @property
    def at(self) -> View:
        return next((lane for lane in self.lanes if lane.state == self.state), self.lanes[0]).at


@dataclass(frozen=True)
class FeatureView:
    folder: FeatureFolder
    status: View
    plan: dict[str, Any]
    driver: dict[str, Any]
    events: list[Event]

    @classmethod
    def of(cls, visit: PageRequest) -> "FeatureView":
        folder = feature_folder(visit.home, visit.params["name"])
        now, events = status.history(visit.home, folder)
        return cls(folder, status.status_of(visit.home, now, events), now.plan(), now.stored["driver"], events)

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def lanes(self) -> dict[tuple[str, str | None], Lane]:
        lanes: dict[tuple[str, str | None], Lane] = {}
        for step in self.status["steps"]:
            if (key := (step["phase"], step["task"])) not in lanes:
                lanes[key] = Lane(*key, self.plan.get("graphs", {}).get(key[0], {}).get(key[1], {}), [])
            lanes[key].steps.append(step)
        return lanes

    @cached_property
    def phases(self) -> list[Phase]:
        defined = {phase["name"]: phase for phase in self.plan["flow"]["phases"]}
        names = dict.fromkeys([*defined, *(phase for phase, _ in self.lanes)])
        return [self._phase(name, defined.get(name, {})) for name in names]

    def _phase(self, name: str, definition: View) -> Phase:
        lanes = [lane for lane in self.lanes.values() if lane.phase == name]
        state = state_of(step for lane in lanes for step in lane.steps)
        if name == self.driver.get("phase") or (name, "ready") == (self.status["phase"], self.status["state"]):
            state = self.status["state"]
        elif name in self.driver.get("finished", ()) and state == "pending":
            state = "passed"
        return Phase(name, definition, state, lanes)

    @property
    def focus(self) -> Lane | None:
        """The lane that the tree opens where the page is about none."""
        state = state_of(self.status["steps"])
        return next((lane for lane in self.lanes.values() if lane.state == state), None)

    def attempt_folder(self, place: View, attempt: int | None = None) -> Path:
        return self.folder.attempts / attempt_path(place, attempt)

    def events_of(self, kind: str, place: View, *keys: str) -> Iterator[Event]:
        """Those that agree with the place on these keys."""
        of_kind = (event for event in self.events if event["type"] == kind)
        return (event for event in of_kind if all(event.get(key) == place[key] for key in keys))

    def page(self, template: str, title: str, lane: Lane | None = None, **values: object) -> Page:
        values |= {"feature": self, "open_lane": lane or self.focus}
        full_title = f"{title} · {self.name}" if title else self.name
        return Page(template, full_title, values, follows=self.name, ticks=self.status["state"] == "running")
