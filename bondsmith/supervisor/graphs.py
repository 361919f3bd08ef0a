"""Reads a Phase's Task graph from the Feature's documents."""

from bondsmith.driver.plan import Plan
from bondsmith.flow.resolved import FlowPhase
from bondsmith.proof.tasks import Task, parse_tasks
from bondsmith.store.home import FeatureFolder
from bondsmith.userfiles import read_text

MAX_TITLE_LENGTH = 72


def read_graph(folder: FeatureFolder, plan: Plan, phase: FlowPhase) -> tuple[Task, ...]:
    """With no such document, the brief is the one Task, in the first repo."""
    path = folder.documents() / phase.tasks
    if path.exists():
        return parse_tasks(read_text(path), path, list(plan.repos))
    if phase.repeat:
        return ()
    goal = plan.brief.strip() or "Do what the documents ask."
    title = goal.splitlines()[0][:MAX_TITLE_LENGTH]
    return (Task(id="t1", goal=goal, title=title, repo=next(iter(plan.repos)), kind=plan.kind),)
