"""One attempt of a Step, at three depths: the verdict, the evidence, and the raw logs."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bondsmith.base.names import NO_TASK
from bondsmith.home.sessions import Session, sessions_of_attempt
from bondsmith.ui.files import NotFound, address_of
from bondsmith.ui.pages import runs
from bondsmith.ui.pages.documents import read_document
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.listing import listing
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.text.diffs import read_diff
from bondsmith.ui.urgency import NEEDING
from bondsmith.views import status
from bondsmith.views.next_commands import next_commands
from bondsmith.views.status import View
from bondsmith.views.steps import attempt_path

MAX_ACTIONS = 20_000  # the latest ones; the raw log has them all
Values = dict[str, object]


@dataclass(frozen=True)
class Attempt:
    visit: PageRequest
    feature: FeatureView
    step: View
    row: View  # empty before the Step's first attempt

    @property
    def number(self) -> int:
        return int(self.row.get("attempt", 0))

    @property
    def folder(self) -> Path:
        return self.feature.attempt_folder(self.step, self.number)

    @cached_property
    def verdicts(self) -> list[View]:
        stored = status.verdicts(self.feature.folder, attempt_path(self.step, self.number))
        return stored or self.row.get("conditions", [])

    @cached_property
    def runs(self) -> list[runs.Run]:
        place = self.step | {"attempt": self.number}
        finished = self.feature.events_of("gate_finished", place, "phase", "task", "step", "attempt")
        return runs.runs_of(self.visit.home, self.verdicts, finished)

    @cached_property
    def sessions(self) -> list[Session]:
        return sessions_of_attempt(self.folder)

    @property
    def session(self) -> Session:
        asked = self.visit.query.get("session")
        return next((each for each in self.sessions if each.folder.name == asked), self.sessions[-1])

    @property
    def diff(self) -> str | None:
        return address_of(self.visit.home, self.folder / "diff.patch")

    @property
    def views(self) -> list[str]:
        has = {"verdict": True, "gates": self.runs, "diff": self.diff}
        return [view for view in _VIEWS if has.get(view, self.sessions)]


def show(visit: PageRequest) -> Page:
    feature, asked = FeatureView.of(visit), visit.params
    lane = feature.lanes.get((asked["phase"], None if asked["task"] == NO_TASK else asked["task"]))
    step = next((each for each in lane.steps if each["step"] == asked["step"]), None) if lane else None
    if not step:
        raise NotFound(f"{feature.name} has no such Step")
    rows = [row for row in step["attempts"] if row["attempt"] == asked.get("attempt", step["attempt"])]
    if "attempt" in asked and not rows:
        raise NotFound(f"the Step {step['step']} has no attempt {asked['attempt']}")
    attempt = Attempt(visit, feature, step, rows[-1] if rows else {})
    view = next((each for each in attempt.views if each == visit.query.get("view")), "verdict")
    values = {"step": step, "attempt": attempt, "view": view, "definition": _definition(feature, step)}
    return feature.page(f"step/{view}", step["step"], lane, **values | _VIEWS[view](attempt))


def _definition(feature: FeatureView, step: View) -> View:
    phase = next(each.definition for each in feature.phases if each.name == step["phase"])
    defined = (each for part in ("before", "steps", "after") for each in phase.get(part, ()))
    return next((each for each in defined if each["name"] == step["step"]), {})


def _verdict(attempt: Attempt) -> Values:
    ways = list(next_commands(attempt.feature.status)) if attempt.step["state"] in NEEDING else []
    return {"squares": runs.squares(attempt.runs), "ways": ways}


def _gates(attempt: Attempt) -> Values:
    home = attempt.visit.home
    asked = attempt.visit.query.get("run")
    run = max(attempt.runs, key=lambda each: (each.id == asked, each.holds is False, each.cell == "head"))
    result = runs.result_of(home, run.folder)
    tests = runs.tests_of(home, run, result, attempt.runs) if result else []
    found = listing(attempt.visit, tests, lambda test: f"{test.id} {test.outcome} {test.output}", size=50)
    return {
        "run": run,
        "result": result,
        "found": found,
        "log": address_of(home, home.path / run.folder / "output.log"),
    }


def _diff(attempt: Attempt) -> Values:
    return {"files": read_diff(attempt.folder / "diff.patch")}


def _prompt(attempt: Attempt) -> Values:
    return {"document": read_document(attempt.visit.home, attempt.session.prompt)}


def _session(attempt: Attempt) -> Values:
    latest = reversed(deque(enumerate(attempt.session.actions(), 1), MAX_ACTIONS))
    return {"found": listing(attempt.visit, latest, lambda each: "{kind} {target} {outcome}".format_map(each[1]))}


def _log(attempt: Attempt) -> Values:
    return {"log": address_of(attempt.visit.home, attempt.session.log)}


_VIEWS: dict[str, Callable[[Attempt], Values]] = {
    "verdict": _verdict,
    "gates": _gates,
    "diff": _diff,
    "prompt": _prompt,
    "session": _session,
    "log": _log,
}
