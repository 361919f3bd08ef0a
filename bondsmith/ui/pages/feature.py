"""A Feature, which opens on why it rests; and one of its Tasks."""

from contextlib import suppress
from dataclasses import dataclass

from bondsmith.base.errors import BadInput
from bondsmith.forges.records import PullRequestLink, links_in
from bondsmith.home.paths import DocumentFolder
from bondsmith.home.sessions import SessionRecord, doing_now, sessions_of_attempt
from bondsmith.ui.charts.graph import Graph, draw
from bondsmith.ui.files import NotFound
from bondsmith.ui.pages.documents import names_in
from bondsmith.ui.pages.feature_view import FeatureView, Lane, Phase
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.pages.runs import Run, runs_of, squares
from bondsmith.ui.urgency import NEEDING
from bondsmith.views.next_commands import NextCommand, answers, next_commands
from bondsmith.views.status import View, verdicts
from bondsmith.views.steps import attempt_path

MAX_CAUSES = 5


@dataclass(frozen=True)
class Cause:
    step: View
    last_session: SessionRecord | None  # in its lane


@dataclass(frozen=True)
class Asked:
    id: str
    summary: str
    detail: str
    ways: list[NextCommand]


def show(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    resting = [step for step in feature.status["steps"] if step["state"] in NEEDING]
    return feature.page(
        "feature",
        "",
        causes=[Cause(step, _last_session(feature, step)) for step in resting[:MAX_CAUSES]],
        more_causes=resting[MAX_CAUSES:],
        asked=_asked(feature),
        ways=list(next_commands(feature.status)),
        under_way=[(step, _doing(feature, step)) for step in feature.status["open"] if step["state"] not in NEEDING],
        graphs=[(phase, _graph(phase)) for phase in feature.phases if len(phase.tasks) > 1],
        proofs=_proofs(visit, feature),
        pulls=_pulls(feature),
    )


def show_task(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    lane = feature.lanes.get((visit.params["phase"], visit.params["task"]))
    if not lane or not lane.task:
        raise NotFound(f"{feature.name} has no such Task")
    return feature.page(
        "task",
        lane.task,
        lane,
        needs=[feature.lanes[lane.phase, need] for need in lane.definition.get("needs", ())],
        needed_by=[other for other in feature.lanes.values() if _needs(other, lane)],
        documents=names_in(feature, lane.task),
        ways=list(next_commands(feature.status)) if lane.state in NEEDING else [],
    )


def _needs(lane: Lane, other: Lane) -> bool:
    return lane.phase == other.phase and other.task in lane.definition.get("needs", ())


def _graph(phase: Phase) -> Graph:
    return draw(tuple((str(lane.task), tuple(lane.definition.get("needs", ()))) for lane in phase.tasks))


def _proofs(visit: PageRequest, feature: FeatureView) -> list[tuple[View, dict[str, Run]]]:
    """Where there is one Task, and so no graph to draw: the squares of its first Step that has any."""
    tasks = [lane for phase in feature.phases for lane in phase.tasks]
    for step in tasks[0].steps if len(tasks) == 1 else ():
        judged = verdicts(feature.folder, attempt_path(step)) if step["conditions"] else []
        if found := squares(runs_of(visit.home, judged, ())):
            return [(step, cells) for cells in found]
    return []


def _doing(feature: FeatureView, step: View) -> str:
    return doing_now(feature.attempt_folder(step))


def _last_session(feature: FeatureView, step: View) -> SessionRecord | None:
    ended = list(feature.events_of("worker_finished", step, "phase", "task"))
    sessions = sessions_of_attempt(feature.attempt_folder(ended[-1])) if ended and step["state"] == "held" else []
    return sessions[-1].record if sessions else None


def _asked(feature: FeatureView) -> list[Asked]:
    lanes = feature.driver.get("lanes", {}).values()
    details = {id: each.get("detail", "") for lane in lanes for id, each in lane.get("questions", {}).items()}
    return [
        Asked(each["id"], each["summary"], details.get(each["id"], ""), answers(feature.name, each["id"]))
        for each in feature.status["decisions"]
    ]


def _pulls(feature: FeatureView) -> dict[str, PullRequestLink]:
    with suppress(BadInput):  # the document itself can still be opened
        return links_in(DocumentFolder(feature.folder))
    return {}
