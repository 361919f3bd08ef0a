"""Re-enters the Steps that rest."""

from bondsmith.base.errors import BadInput, nearest
from bondsmith.config.budget import Spent
from bondsmith.driver import lanes
from bondsmith.driver.changes import Changes
from bondsmith.driver.messages import Resume
from bondsmith.driver.reload import reload
from bondsmith.driver.state import Heads, Lane, Stage, State
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step


def resume(turn: Changes, message: Resume) -> None:
    if message.reloaded:
        reload(turn, message.reloaded)
    turn.change(budget=message.budget.over(turn.state.budget))
    lanes = resting_lanes(turn.state, message.task)
    lanes = [lane for lane in lanes if lane.status == "interrupted" or not message.only_interrupted]
    _check_target(turn.state, lanes, message.from_step)
    if not lanes and turn.state.status in ("running", "ready", "done"):
        return
    turn.change(halt=None, resumes=turn.state.resumes + 1)
    budget = message.budget.model_dump(exclude_none=True)
    turn.tell("resumed", note=message.note, from_step=message.from_step, no_worker=message.no_worker, budget=budget)
    for lane in lanes:
        _re_enter(turn, lane.but(note=message.note or lane.note), message)


def resting_lanes(state: State, task: str = "") -> list[Lane]:
    """While the base branch is being merged in, the others stay as they are."""
    syncing = [lane for lane in state.lanes.values() if lane.upstream]
    resting = {lane.task: lane for lane in syncing or state.lanes.values() if lane.status != "running"}
    if task and task not in resting:
        raise BadInput(f"no Task {task!r} is at rest", where=state.name, fix=nearest(task, filter(None, resting)))
    return [resting[task]] if task else list(resting.values())


def _reached(state: State, lane: Lane) -> list[str]:
    return [step.name for step in state.steps_of(lane)[: lane.index + 1]]


def _check_target(state: State, lanes: list[Lane], target: str) -> None:
    if target and not lanes:
        raise BadInput(f"is {state.status}: no Step rests", where=state.name, fix="leave out --from")
    if target and target not in (reached := {name for lane in lanes for name in _reached(state, lane)}):
        raise BadInput(f"no Step at rest is, or comes after, {target!r}", where="--from", fix=nearest(target, reached))


def _re_enter(turn: Changes, lane: Lane, message: Resume) -> None:
    found = message.found.get(lane.task, {})
    by_hand = any(head != lane.commits[repo].head for repo, head in found.items())
    lane = lane.moved(found).but(tries={}, spent=Spent(), began=lane.began or (lane.heads if by_hand else {}))
    if by_hand:
        turn.tell("commits_adopted", lane, heads=lane.heads)
    elif _untouched(turn.state, lane):
        lane = lanes.catch_up(turn, lane, turn.state.heads)
    steps = turn.state.steps_of(lane)
    if message.from_step in _reached(turn.state, lane):
        index = lanes.index_of(steps, message.from_step, lane.index)
        start: Heads = lanes.start_of(lane, steps, index)
        lane = lanes.go_back(turn, lane.but(lineage=turn.count()), index, start)
    else:
        lane = _again(turn, lane, by_hand=by_hand)
    if message.no_worker:
        lane = lane.but(skip_work=True, on_failure="hold")
    turn.put(lane.but(attended=lane.attended or message.attended))


def _untouched(state: State, lane: Lane) -> bool:
    """A Task that no Worker has begun can start from what has been integrated or synced since."""
    fresh = lane.task and not lane.upstream and lane.index == 0 and not state.step_of(lane).crew
    return bool(fresh) and all(each.head == each.base for each in lane.commits.values())


def _again(turn: Changes, lane: Lane, *, by_hand: bool) -> Lane:
    step, steps = turn.state.step_of(lane), turn.state.steps_of(lane)
    if by_hand and (index := _proof_of_commits(steps, lane.index)) is not None:
        return lanes.go_back(turn, lane, index).but(skip_work=True)
    if by_hand and step.action:
        return lanes.go_back(turn, lane, lane.index)  # so that `pre` sees these commits too
    if lane.status == "held" and lane.stage is Stage.POST:
        # The user's own answer may be all that was lacking, so what is there is judged before a Worker is paid.
        judge_first = not (step.crew or step.action) or len(turn.state.allowed) > lane.allowed_seen
        free = judge_first and bool(step.crew or step.retry_from)
        lane = lanes.go_back(turn, lane, lane.index)
        return lane.but(skip_work=judge_first, on_failure="retry_free" if free else "retry")
    return _where_it_was(turn, lane)


def _proof_of_commits(steps: tuple[Step, ...], index: int) -> int | None:
    """Where commits by hand have to go back to, from a Step that expects none: they are proven like a Worker's."""
    step = steps[index]
    if step.action == INTEGRATE and step.retry_from:
        return lanes.index_of(steps, step.retry_from, index)
    if step.retry_from or (step.crew and not step.read_only):
        return None
    return max((earlier for earlier in range(index) if steps[earlier].retry_from), default=None)


def _where_it_was(turn: Changes, lane: Lane) -> Lane:
    """The same attempt goes on. Work that had ended is not done again, but a merge is: the branch may have moved."""
    stage = Stage.GROUPS if lane.stage is Stage.POST else lane.stage
    if lane.onto:
        lane, stage = lanes.cleared(lane), Stage.WORK
    if stage is not Stage.WHEN:
        turn.tell("step_started", lane, resumed=True)
    return lane.but(stage=stage, status="running", reason="")
