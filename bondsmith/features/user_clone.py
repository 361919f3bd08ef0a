"""The clone in which the user can fix things by hand, and what `resume` does with the work that is there."""

from collections.abc import Mapping
from typing import TypedDict

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.locks import is_held
from bondsmith.base.names import NO_TASK
from bondsmith.base.text import named
from bondsmith.driver.messages import Resume
from bondsmith.driver.state import Lane, State
from bondsmith.facts.scope import Commits
from bondsmith.features.context import Context
from bondsmith.features.workspace import Workspace
from bondsmith.git.store import Store
from bondsmith.home.paths import FeatureFolder

_ONLY_FOR_LOOKING = "No Step is open there, so this clone is only for looking: no commit is taken from it."

_IN_USE = "A Step is running there, and its Worker may set hooks. Before you edit or run git: bondsmith stop {}"


class UserClone(TypedDict):
    path: str
    notices: list[str]


def existing_clone(folder: FeatureFolder, state: State, stores: Mapping[str, Store], task: str) -> UserClone | None:
    """Returns a clone that serves as it is, and writes nothing. With None, `clone_for_user` has to prepare one."""
    if lane := _open_lane(state, task):
        workspace = Workspace(folder, state, lane, stores)
        if lane.status == "running" and is_held(folder.path) and workspace.cwd.exists():
            return {"path": str(workspace.cwd), "notices": [_IN_USE.format(state.name)]}
        cut_off = lane.status == "running" or lane.cause == "abandoned"  # so the Worker's config may still be there
        return {"path": str(workspace.cwd), "notices": []} if workspace.is_ready and not cut_off else None
    at_branch = _lane_at_branch(state, task)
    for name in (task,) if task else ("", *(key for graph in state.plan.graphs.values() for key in graph)):
        workspace = Workspace(folder, state, at_branch.but(task=name), stores)
        heads = {repo: workspace.clone(repo).head() for repo in at_branch.commits}
        if heads == at_branch.heads:
            return {"path": str(workspace.cwd), "notices": [_ONLY_FOR_LOOKING]}
        if task and workspace.cwd.exists():
            return _as_it_was_left(workspace)
    return None


async def clone_for_user(context: Context, task: str) -> UserClone:
    if found := existing_clone(context.folder, context.state, context.stores, task):
        return found
    lane = _open_lane(context.state, task)
    workspace = context.workspace(lane or _lane_at_branch(context.state, task))
    if not lane and await workspace.holds_work():
        return _as_it_was_left(workspace)
    notices = await (workspace.prepare_for_user() if lane else workspace.prepare())
    await workspace.reset_config()
    return {"path": str(workspace.cwd), "notices": notices if lane else [*notices, _ONLY_FOR_LOOKING]}


def _as_it_was_left(workspace: Workspace) -> UserClone:
    notice = "It is as it was left, and not at the tip of the Feature's branch."
    return {"path": str(workspace.cwd), "notices": [_ONLY_FOR_LOOKING, notice]}


async def before_resume(workspace: Workspace, resume: Resume, after: State) -> list[str]:
    """Says what becomes of the work in a resting lane's clones, given the state that this `resume` leads to.

    Going back clears them here and now, so that the command itself can say where the work went.
    """
    lane = after.lanes.get(workspace.lane.task)
    if not lane:
        left = f"the Task {workspace.root.name} is no longer open. Its work stays in {workspace.cwd}"
        return [left] if workspace.root.name != NO_TASK and await workspace.holds_work() else []
    if resume.from_step and lane.lineage != workspace.lane.lineage and workspace.root.exists():
        return await Workspace(workspace.folder, after, lane, workspace.stores).prepare(disposable=True)
    if resume.no_worker and (files := await workspace.left_over()):
        return [f"not committed, and so not judged: {named(files)}"]
    return []


def _open_lane(state: State, task: str) -> Lane | None:
    if task:
        return state.lanes.get(task)
    lanes = [lane for lane in state.lanes.values() if lane.upstream] or list(state.lanes.values())
    lanes = [lane for lane in lanes if lane.cause != "earlier_step"] or lanes
    lanes = [lane for lane in lanes if lane.status != "running"] or lanes
    lanes = [lane for lane in lanes if not lane.task] or lanes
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
