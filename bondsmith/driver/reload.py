"""Adopts an edited Flow, Task graph or repo config, and keeps what is done."""

from bondsmith.base.errors import BadInput
from bondsmith.driver import lanes
from bondsmith.driver.changes import Changes
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import Lane, State

_WORDS = {"flow": "flow", "repos": "config", "graphs": "tasks", "given": "documents"}


def reload(turn: Changes, plan: Plan) -> None:
    _check(turn.state, plan)
    _reopen(turn, plan)
    old = turn.state
    if old.phase in old.plan.graphs:
        done = {key: old.plan.graphs[old.phase][key] for key in old.done_tasks}
        plan = plan.with_tasks(old.phase, done | {k: t for k, t in plan.graphs[old.phase].items() if k not in done})
    else:
        plan = plan.but(graphs=old.plan.graphs)
    changed = [word for field, word in _WORDS.items() if getattr(plan, field) != getattr(old.plan, field)]
    turn.tell("reloaded", changed=changed, configs={name: repo.config_source for name, repo in plan.repos.items()})
    turn.change(plan=plan, lanes={})
    for lane in old.lanes.values():
        task = plan.graphs.get(lane.phase, {}).get(lane.task)
        if lane.task and not lane.upstream and (not task or task.repo not in lane.commits):
            turn.tell("task_dropped", phase=lane.phase, task=lane.task, left=lane.heads)
        else:
            _carry_over(turn, lane, old)


def _reopen(turn: Changes, plan: Plan) -> None:
    """The Phase that ended last goes on if its graph has gained a Task."""
    state = turn.state
    last = state.finished[-1] if state.finished and not state.phase else ""
    if plan.graphs.get(last, {}).keys() - (done := state.plan.graphs.get(last, {})).keys():
        turn.change(phase=last, part="steps", finished=state.finished[:-1], done_tasks=tuple(done))
        turn.tell("phase_started", phase=last)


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


def _carry_over(turn: Changes, lane: Lane, old: State) -> None:
    """The lane goes to the first Step that it has not passed, so that a Step added behind it runs too."""
    passed = {step.name for step in old.steps_of(lane)[: lane.index]}
    steps = turn.state.steps_of(lane)
    index = next((index for index, step in enumerate(steps) if step.name not in passed), len(steps))
    if index == len(steps):
        lanes.finish(turn, lane)
    elif steps[index] == old.step_of(lane) or (steps[index].name == old.step_of(lane).name and lane.status == "held"):
        turn.put(lane.but(index=index))
    else:
        begun = lane.but(index=index, starts=lane.starts | {steps[index].name: lane.heads})
        turn.put(lanes.go_back(turn, begun, index).but(status="interrupted"))
