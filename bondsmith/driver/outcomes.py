"""What verdicts lead to. `_advance` is the only way past a Step that applies, and the only way to the branch."""

from collections.abc import Sequence

from bondsmith.driver import lanes
from bondsmith.driver.changes import Changes
from bondsmith.driver.effects import Judgement
from bondsmith.driver.state import Lane, Stage, State, scope_of
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step
from bondsmith.verbs.verdict import Verdict

MAX_FOUND_LENGTH = 2000
BUDGET_USED_UP = "the Feature's budget is used up"


def refuse(turn: Changes, lane: Lane, verdicts: Sequence[Verdict], reason: str) -> None:
    """Holds a Step before any work."""
    turn.rest(_record(turn, lane, verdicts), "held", reason)


def conclude(turn: Changes, lane: Lane, verdicts: Sequence[Verdict]) -> None:
    step, failing = turn.state.step_of(lane), [verdict for verdict in verdicts if not verdict.holds]
    lane = _record(turn, lane, verdicts)
    if not failing and not lane.problem:
        _advance(turn, lane, step)
    elif not lane.problem and all(verdict.waits for verdict in failing):
        turn.rest(lane, "waiting", "the user's decision")
    else:
        _fail(turn, lane.but(failure=turn.state.attempt_of(lane)), step, failing)


def _record(turn: Changes, lane: Lane, verdicts: Sequence[Verdict]) -> Lane:
    state = turn.state
    problem = lane.problem or (lane.mishap if not all(verdict.holds for verdict in verdicts) else "")
    turn.judgements.append(Judgement(state.attempt_of(lane), scope_of(state, lane), tuple(verdicts), problem))
    for index, verdict in enumerate(verdicts):
        shown = {"required": verdict.required[:MAX_FOUND_LENGTH], "found": verdict.found[:MAX_FOUND_LENGTH]}
        kind = "postcondition_checked" if lane.stage is Stage.POST else "precondition_checked"
        turn.tell(kind, lane, index=index, condition=verdict.condition, holds=verdict.holds, **shown)
    settled = {key: question for key, question in lane.questions.items() if not question.open}
    asked = {question.id: question for verdict in verdicts for question in verdict.questions}
    return lane.but(questions=settled | asked, allowed_seen=len(state.allowed))


def _advance(turn: Changes, lane: Lane, step: Step) -> None:
    if step.action == INTEGRATE:
        lane = lane.moved(lane.candidate).but(lineage=turn.count())
    if step.record:
        commits = {
            repo: each.but(records=each.records | {step.record: each.head}) for repo, each in lane.commits.items()
        }
        lane = lane.but(commits=commits)
    turn.tell("step_advanced", lane, heads=lane.heads)
    if step.action == INTEGRATE or not lane.task:
        _move_branch(turn, lane)
    tries = {name: count for name, count in lane.tries.items() if name != step.name}
    lanes.go_on(turn, lane.but(tries=tries, failure="" if step.crew else lane.failure))


def _move_branch(turn: Changes, lane: Lane) -> None:
    heads = turn.state.heads | lane.heads
    if lane.upstream:
        turn.change(bases=turn.state.bases | dict.fromkeys(lane.commits, lane.upstream))
        if own := turn.state.lanes.get(""):
            turn.put(lanes.catch_up(turn, own, heads))
    if heads != turn.state.heads:
        turn.change(heads=heads)
        turn.tell("branch_moved", heads=heads)


def _fail(turn: Changes, lane: Lane, step: Step, failing: Sequence[Verdict]) -> None:
    tries = lane.tries.get(step.name, 0) + (lane.on_failure != "retry_free")
    lane = _rebased(lane.but(tries=lane.tries | {step.name: tries}))
    reason = lane.problem or f"failed: {'; '.join(verdict.condition for verdict in failing)}"
    reason = f"{lane.mishap}; {reason}" if lane.mishap else reason
    if lane.gave_up:
        turn.rest(lane, "held", f"the Worker gave up: {lane.problem}")
    elif any(verdict.fault == "environment" for verdict in failing):
        turn.rest(lane, "held", f"could not check, and no Worker can mend that ({reason})")
    elif lane.on_failure == "hold_for_budget":
        turn.rest(lane, "held", over_budget(turn.state, lane) or f"{BUDGET_USED_UP}: its Worker was stopped")
    elif lane.on_failure == "hold" or tries >= step.attempts:
        turn.rest(lane, "held", "; ".join(filter(None, (reason, over_budget(turn.state, lane)))))
    else:
        turn.tell("step_failed", lane, reason=reason)
        _retry(turn, lane, step, tests_at_fault=any(verdict.fault == "tests" for verdict in failing))


def _rebased(lane: Lane) -> Lane:
    """After a failed merge the Task's base moves, and its next Worker merges that in."""
    if not lane.onto or lane.candidate == lane.heads:
        return lane
    return lane.but(commits={repo: each.but(base=lane.onto, merged=True) for repo, each in lane.commits.items()})


def _retry(turn: Changes, lane: Lane, step: Step, *, tests_at_fault: bool) -> None:
    steps, rewind = turn.state.steps_of(lane), None
    index = lanes.index_of(steps, step.retry_from, lane.index)
    if tests_at_fault and step.retry_tests_from in lane.attempts:
        # The tests are mended where they were written: on the old code, on which they have to fail.
        index = lanes.index_of(steps, step.retry_tests_from, index)
        rewind = lanes.start_of(lane, steps, index + 1)
    setbacks = lane.setbacks | {steps[index].name: lane.setbacks.get(steps[index].name, 0) + 1}
    turn.put(lanes.go_back(turn, lane.but(setbacks=setbacks), index, rewind))


def over_budget(state: State, lane: Lane) -> str:
    if used := state.budget.used_up_by(state.spent):
        return f"{BUDGET_USED_UP}: {used}"
    if used := state.step_of(lane).budget.over(state.step_budget).used_up_by(lane.spent):
        return f"the Step's budget is used up: {used}"
    return ""
