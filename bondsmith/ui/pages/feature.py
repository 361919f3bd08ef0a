"""The page of a Feature, which opens on why it rests, and the page of one of its Tasks."""

from contextlib import suppress

from bondsmith.base.errors import BadInput
from bondsmith.base.events import attempt_path
from bondsmith.forges.records import PullRequestLink, links_in
from bondsmith.home.paths import DocumentFolder
from bondsmith.home.sessions import SessionRecord, doing_now, sessions_of_attempt
from bondsmith.ui.charts.graph import Graph, draw
from bondsmith.ui.files import NotFound
from bondsmith.ui.pages.documents import names_in
from bondsmith.ui.pages.feature_view import FeatureView, PhaseView
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.pages.runs import RunView, runs_of, squares
from bondsmith.views.next_commands import answer_commands, next_commands
from bondsmith.views.status import verdicts
from bondsmith.views.steps import RESTING, StepView

MAX_RESTING = 5


def show(request: PageRequest) -> Page:
    feature = FeatureView(request)
    resting = [step for step in feature.status["steps"] if step["state"] in RESTING]
    details, running = feature.snapshot.question_details(), feature.status["open"]
    return feature.page(
        "feature",
        "",
        resting=[(step, _last_session(feature, step)) for step in resting[:MAX_RESTING]],
        more_resting=resting[MAX_RESTING:],
        questions=[
            (each, details.get(each["id"], ""), answer_commands(feature.name, each["id"]))
            for each in feature.status["decisions"]
        ],
        commands=list(next_commands(feature.status)),
        under_way=[(step, doing_now(feature.attempt_folder(step))) for step in running if step["state"] not in RESTING],
        graphs=[(phase, _graph(phase)) for phase in feature.phases if len(phase.tasks) > 1],
        proofs=_proofs(request, feature),
        pulls=_pulls(feature),
    )


def show_task(request: PageRequest) -> Page:
    feature = FeatureView(request)
    lane = feature.lanes.get((request.params["phase"], request.params["task"]))
    if not lane or not lane.task:
        raise NotFound(f"{feature.name} has no such Task")
    return feature.page(
        "task",
        lane.task,
        lane,
        needs=[feature.lanes[lane.phase, need] for need in lane.needs],
        needed_by=[other for other in feature.lanes.values() if other.phase == lane.phase and lane.task in other.needs],
        documents=names_in(feature, lane.task),
        commands=list(next_commands(feature.status)) if lane.state in RESTING else [],
    )


def _graph(phase: PhaseView) -> Graph:
    return draw(tuple((str(lane.task), tuple(lane.needs)) for lane in phase.tasks))


def _proofs(request: PageRequest, feature: FeatureView) -> list[tuple[StepView, dict[str, RunView]]]:
    """Where there is one Task, and so no graph to draw: the squares of its first Step that has any."""
    tasks = [lane for phase in feature.phases for lane in phase.tasks]
    for step in tasks[0].steps if len(tasks) == 1 else ():
        judged = verdicts(feature.folder, attempt_path(step)) if step["conditions"] else []
        if found := squares(runs_of(request.home, judged, ())):
            return [(step, cells) for cells in found]
    return []


def _last_session(feature: FeatureView, step: StepView) -> SessionRecord | None:
    """The session that ended last in the lane of a held Step."""
    finished = (event for event in feature.events if event["type"] == "worker_finished")
    ended = [event for event in finished if (event["phase"], event["task"]) == (step["phase"], step["task"])]
    sessions = sessions_of_attempt(feature.attempt_folder(ended[-1])) if ended and step["state"] == "held" else []
    return sessions[-1].record if sessions else None


def _pulls(feature: FeatureView) -> dict[str, PullRequestLink]:
    with suppress(BadInput):  # the document itself can still be opened
        return links_in(DocumentFolder(feature.folder))
    return {}
