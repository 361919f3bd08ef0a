"""Adopts an edited Flow, Task graph or repo config, and keeps what is done."""

from bondsmith.base.errors import BadInput
from bondsmith.driver import lanes
from bondsmith.driver.changes import Changes
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import Lane, State


def reload(changes: Changes, plan: Plan) -> None:
    _check(changes.state, plan)
    _reopen(changes, plan)
    old = changes.state
    if old.phase in old.plan.graphs:
        done = {key: old.plan.graphs[old.phase][key] for key in old.done_tasks}
        plan = plan.with_tasks(old.phase, done | {k: t for k, t in plan.graphs[old.phase].items() if k not in done})
    else:
        plan = plan.but(graphs=old.plan.graphs)
    changed = [name for name, part in _parts(plan).items() if part != _parts(old.plan)[name]]
    changes.emit(
        {
            "type": "reloaded",
            "changed": changed,
            "configs": {name: repo.config_source for name, repo in plan.repos.items()},
        }
    )
    changes.update(plan=plan, lanes={})
    for lane in old.lanes.values():
        task = plan.graphs.get(lane.phase, {}).get(lane.task)
        if lane.task and not lane.upstream and (not task or task.repo not in lane.commits):
            changes.emit({"type": "task_dropped", "phase": lane.phase, "task": lane.task, "left": lane.heads})
        else:
            _carry_over(changes, lane, old)


def _parts(plan: Plan) -> dict[str, object]:
    return {"flow": plan.flow, "config": plan.repos, "tasks": plan.graphs, "documents": plan.given}


def _reopen(changes: Changes, plan: Plan) -> None:
    """Reopens the Phase that ended last, if its graph has gained a Task."""
    state = changes.state
    last = state.finished[-1] if state.finished and not state.phase else ""
    if plan.graphs.get(last, {}).keys() - (done := state.plan.graphs.get(last, {})).keys():
        changes.update(phase=last, part="steps", finished=state.finished[:-1], done_tasks=tuple(done))
        changes.emit({"type": "phase_started", "phase": last})


def require_rest(state: State) -> None:
    if state.status == "running":
        raise BadInput("is running, so it cannot be reloaded", where=state.name, fix=f"bondsmith stop {state.name}")


def _check(old: State, plan: Plan) -> None:
    require_rest(old)
    for name in filter(None, {old.phase, *(lane.phase for lane in old.lanes.values())}):
        was, now = old.plan.phase(name), plan.phase(name)
        if (was.name, was.each) != (now.name, now.each):
            what = f"the open Phase {name!r} is gone from the Flow, or its `each` has changed"
            raise BadInput(what, where=plan.flow_source, fix="put it back, or make a new Feature")


def _carry_over(changes: Changes, lane: Lane, old: State) -> None:
    """Puts the lane at the first Step that it has not passed, so that a Step added before it runs too."""
    passed = {step.name for step in old.steps_of(lane)[: lane.index]}
    steps = changes.state.steps_of(lane)
    index = next((index for index, step in enumerate(steps) if step.name not in passed), len(steps))
    if index == len(steps):
        lanes.finish(changes, lane)
    elif steps[index] == old.step_of(lane) or (steps[index].name == old.step_of(lane).name and lane.status == "held"):
        changes.put(lane.but(index=index))
    else:
        begun = lane.but(index=index, starts=lane.starts | {steps[index].name: lane.heads})
        changes.put(lanes.go_back(changes, begun, index).but(status="interrupted", cause="stopped"))
