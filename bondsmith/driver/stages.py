"""Takes a Step through its Stages: `when`, `pre`, the work, and `post`."""

from collections.abc import Sequence
from typing import assert_never

from bondsmith.driver import lanes, outcomes
from bondsmith.driver.changes import Changes
from bondsmith.driver.effects import Act, Gather, Launch, Merge
from bondsmith.driver.messages import Worked
from bondsmith.driver.state import Lane, Stage, State, scope_of
from bondsmith.facts.needs import Facts, MissingFact
from bondsmith.facts.scope import Scope
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step
from bondsmith.verbs.conditions import judge, judge_or_raise, missing, needs
from bondsmith.verbs.verdict import Verdict

MERGE_QUEUE = "its turn in the merge queue"
TERMINAL = "a terminal, for an interactive Worker"


def can_move(state: State, lane: Lane) -> bool:
    if lane.status == "running" and _is_drained(state, lane):
        return True
    idle = lane.status == "running" and not lane.token
    return idle and not (lane.waits_for == MERGE_QUEUE and _merge_under_way(state, lane))


def _is_drained(state: State, lane: Lane) -> bool:
    """Draining waits for no work that has yet to begin."""
    if not state.draining:
        return False
    queued = lane.stage is Stage.WORK and bool(lane.waits_for) and len(state.step_of(lane).crew) == 1
    return queued or lane.stage is Stage.WHEN


def _merge_under_way(state: State, lane: Lane) -> bool:
    others = (each for each in state.lanes.values() if each.task != lane.task and each.status == "running")
    return any(each.onto and each.commits.keys() == lane.commits.keys() for each in others)


def move(turn: Changes, lane: Lane) -> None:
    """Starts the effect that the lane's Stage needs. With none to start, goes on at once."""
    step, scope = turn.state.step_of(lane), scope_of(turn.state, lane)
    if _is_drained(turn.state, lane):
        turn.rest(lane, "interrupted", "the supervisor was drained")
    elif lane.stage is Stage.WORK:
        _work(turn, lane, step, scope)
    elif (wanted := needs(_conditions(step, lane), scope)) and not (step.action == INTEGRATE and lane.problem):
        lane = lane.but(token=turn.count())
        turn.put(lane)
        turn.effects.append(Gather(lane.token, lane, scope, wanted))
    else:
        gathered(turn, lane, Facts({}, otherwise=lane.problem.partition("\n")[0] or "it was not gathered"))


def _conditions(step: Step, lane: Lane) -> Sequence[str]:
    return {
        Stage.WHEN: (*step.when, *step.unless),
        Stage.PRE: step.pre,
        Stage.GROUPS: [text for group in step.post for text in group.when],
        Stage.POST: [each for each in lane.chosen if isinstance(each, str)],
    }.get(lane.stage, ())


def gathered(turn: Changes, lane: Lane, facts: Facts) -> None:
    step, scope = turn.state.step_of(lane), scope_of(turn.state, lane)
    match lane.stage:
        case Stage.WHEN:
            _enter(turn, lane, step, scope, facts)
        case Stage.PRE:
            _admit(turn, lane, [judge(text, scope, facts) for text in step.pre])
        case Stage.GROUPS:
            turn.put(lane.but(stage=Stage.POST, chosen=_choose(step, scope, facts)))
        case Stage.POST:
            verdicts = [judge(each, scope, facts) if isinstance(each, str) else each for each in lane.chosen]
            outcomes.conclude(turn, lane, verdicts)
        case Stage.WORK:
            turn.put(lane)
        case _:
            assert_never(lane.stage)


def _all_hold(conditions: Sequence[str], scope: Scope, facts: Facts) -> bool | Verdict:
    """A Verdict, which fails, where a Fact is missing: that is neither yes nor no."""
    holds = True
    for text in conditions:
        try:
            verdict = judge_or_raise(text, scope, facts)
        except MissingFact as gap:
            return missing(text, gap)
        if not verdict.holds and verdict.fault == "environment":
            return verdict
        holds = holds and verdict.holds
    return holds


def _enter(turn: Changes, lane: Lane, step: Step, scope: Scope, facts: Facts) -> None:
    wanted, excused = _all_hold(step.when, scope, facts), bool(step.unless) and _all_hold(step.unless, scope, facts)
    unknown = [each for each in (wanted, excused) if isinstance(each, Verdict)]
    if not unknown and (excused or not wanted):
        turn.tell(
            "step_skipped",
            lane,
            reason=f"because {', '.join(step.unless)}" if wanted else f"only when {', '.join(step.when)}",
        )
        lanes.go_on(turn, lane)
        return
    lane = lane.but(attempts=lane.attempts | {step.name: lane.attempts.get(step.name, 0) + 1})
    turn.tell("step_started", lane)
    if unknown:
        outcomes.refuse(turn, lane, unknown, "a Fact is missing that says whether this Step applies")
    else:
        turn.put(lane.but(stage=Stage.PRE))


def _admit(turn: Changes, lane: Lane, verdicts: Sequence[Verdict]) -> None:
    if all(verdict.holds for verdict in verdicts):
        turn.put(lane.but(stage=Stage.WORK))
    else:
        outcomes.refuse(turn, lane, verdicts, "a precondition fails")


def _choose(step: Step, scope: Scope, facts: Facts) -> tuple[str | Verdict, ...]:
    chosen: list[str | Verdict] = []
    for group in step.post:
        applies = _all_hold(group.when, scope, facts)
        chosen += [applies] if isinstance(applies, Verdict) else group.post if applies else []
    return tuple(chosen)


def _work(turn: Changes, lane: Lane, step: Step, scope: Scope) -> None:
    if step.action == INTEGRATE:
        _merge(turn, lane, scope)
    elif step.action:
        lane = lane.but(token=turn.count())
        turn.put(lane)
        turn.effects.append(Act(lane.token, lane, scope))
    elif step.crew and not lane.skip_work:
        _launch(turn, lane, step, scope)
    else:
        turn.put(lane.but(stage=Stage.GROUPS))


def _merge(turn: Changes, lane: Lane, scope: Scope) -> None:
    if _merge_under_way(turn.state, lane):
        turn.tell("step_queued", lane, waits_for=MERGE_QUEUE)
        turn.put(lane.but(waits_for=MERGE_QUEUE))
        return
    if lane.waits_for:
        turn.tell("step_running", lane)
    onto = lane.upstream or turn.state.heads[next(iter(lane.commits))]
    lane = lane.but(token=turn.count(), onto=onto, waits_for="")
    turn.put(lane)
    turn.effects.append(Merge(lane.token, lane, scope))


def _launch(turn: Changes, lane: Lane, step: Step, scope: Scope) -> None:
    state = turn.state
    step_budget = step.budget.over(state.step_budget)
    if lane.attended or not (reason := outcomes.over_budget(state, lane)):
        if step.crew[0].interactive and not lane.attended:
            turn.rest(lane, "waiting", TERMINAL)
            return
        lane = lane.but(token=turn.count())
        turn.put(lane)
        left = state.budget.less(state.spent).within(step_budget.less(lane.spent))
        turn.effects.append(Launch(lane.token, lane, scope, left))
    else:
        turn.rest(lane, "held", reason)


def worked(turn: Changes, lane: Lane, result: Worked) -> None:
    step = turn.state.step_of(lane)
    turn.change(spent=turn.state.spent + result.spent)
    lane = lane.but(stage=Stage.GROUPS, spent=lane.spent + result.spent, problem=result.problem, gave_up=result.gave_up)
    lane = lane.but(mishap=result.mishap)
    if result.over_budget:
        lane = lane.but(on_failure="hold_for_budget")
    if step.read_only:
        turn.put(lane.but(candidate=result.heads, lineage=turn.count()))
    else:
        turn.put(lane.but(candidate=result.heads) if step.action else lane.moved(result.heads))
