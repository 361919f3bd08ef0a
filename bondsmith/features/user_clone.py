"""The clone in which the user can fix things by hand."""

from bondsmith.base.errors import BadInput, nearest
from bondsmith.driver.messages import Resume
from bondsmith.driver.state import Lane, State
from bondsmith.facts.scope import Commits
from bondsmith.features.context import Context
from bondsmith.features.workspace import Workspace


async def clone_for_user(context: Context, task: str) -> dict[str, object]:
    """Returns its path, and whether `resume` takes up commits that are made there."""
    lane = _open_lane(context.state, task)
    workspace = context.workspace(lane or _lane_at_branch(context.state, task))
    running = lane is not None and lane.status == "running"
    path = workspace.cwd if running and workspace.cwd.exists() else await workspace.prepare_for_user()
    return {"path": str(path), "open": lane is not None}


async def before_resume(workspace: Workspace, resume: Resume) -> str:
    """Sets uncommitted files aside if this `resume` would clear them. Returns a note on any that there are."""
    if resume.from_step and (folder := await workspace.set_aside()):
        return f"going back clears the clone; what was not committed there is now in {folder}"
    if resume.no_worker and (files := await workspace.left_over()):
        return f"not committed, and so not judged: {', '.join(map(str, files[:10]))}"
    return ""


def _open_lane(state: State, task: str) -> Lane | None:
    if task:
        return state.lanes.get(task)
    lanes = [lane for lane in state.lanes.values() if lane.upstream] or list(state.lanes.values())
    lanes = [lane for lane in lanes if lane.status != "running"] or lanes
    if len(lanes) > 1:
        names = ", ".join(lane.task for lane in lanes)
        raise BadInput(
            f"has several open Tasks: {names}", where=state.name, fix=f"bondsmith path {state.name} {lanes[0].task}"
        )
    return lanes[0] if lanes else None


def _lane_at_branch(state: State, task: str) -> Lane:
    tasks = {key: each for graph in state.plan.graphs.values() for key, each in graph.items()}
    if task and task not in tasks:
        fix = nearest(task, tasks) if tasks else f"bondsmith path {state.name}"
        raise BadInput(f"has no Task {task!r}", where=state.name, fix=fix)
    heads = {repo: head for repo, head in state.heads.items() if not task or repo == tasks[task].repo}
    commits = {repo: Commits(base=head, head=head, start=head) for repo, head in heads.items()}
    return Lane(phase="", part="steps", task=task, commits=commits, lineage=-state.counter)
