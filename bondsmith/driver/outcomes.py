"""Acts on a Step's verdicts. `_advance` is the only way past a Step that applies, and the only way to the branch."""

from collections.abc import Sequence

from bondsmith.base.events import Cause
from bondsmith.driver import lanes
from bondsmith.driver.effects import Changes, Judgement
from bondsmith.driver.spending import over_budget
from bondsmith.driver.state import Lane, Stage, scope_of
from bondsmith.flow.actions import INTEGRATE
from bondsmith.flow.schema import Step
from bondsmith.verbs.verdict import Verdict

MAX_FOUND_LENGTH = 2000


def refuse(changes: Changes, lane: Lane, verdicts: Sequence[Verdict], cause: Cause, reason: str) -> None:
    """Holds a Step before any work."""
    changes.rest(_record(changes, lane, verdicts), "held", cause, reason)


def conclude(changes: Changes, lane: Lane, verdicts: Sequence[Verdict]) -> None:
    step, failing = changes.state.step_of(lane), [verdict for verdict in verdicts if not verdict.holds]
    lane = _record(changes, lane, verdicts)
    if not failing and not lane.attempt.problem:
        _advance(changes, lane, step)
    elif not lane.attempt.problem and all(verdict.waits for verdict in failing):
        changes.rest(lane, "waiting", "decision", "the user's decision")
    else:
        _fail(changes, lane.but(failed_attempt=changes.state.attempt_of(lane)), step, failing)


def _record(changes: Changes, lane: Lane, verdicts: Sequence[Verdict]) -> Lane:
    state = changes.state
    problem = lane.attempt.problem or (
        lane.attempt.worker_ending if not all(verdict.holds for verdict in verdicts) else ""
    )
    changes.judgements.append(Judgement(state.attempt_of(lane), scope_of(state, lane), tuple(verdicts), problem))
    for index, verdict in enumerate(verdicts):
        changes.emit(
            {
                "type": "postcondition_checked" if lane.stage is Stage.POST else "precondition_checked",
                **state.place_of(lane),
                "index": index,
                "condition": verdict.condition,
                "holds": verdict.holds,
                "required": verdict.required[:MAX_FOUND_LENGTH],
                "found": verdict.found[:MAX_FOUND_LENGTH],
            }
        )
    settled = {key: question for key, question in lane.questions.items() if not question.open}
    asked = {question.id: question for verdict in verdicts for question in verdict.questions}
    return lane.but(questions=settled | asked, allowed_seen=len(state.allowed))


def _advance(changes: Changes, lane: Lane, step: Step) -> None:
    if step.action == INTEGRATE:
        lane = lane.moved(lane.attempt.candidate).but(lineage=changes.next_number())
    if step.record:
        commits = {
            repo: each.but(records=each.records | {step.record: each.head}) for repo, each in lane.commits.items()
        }
        lane = lane.but(commits=commits)
    changes.emit({"type": "step_advanced", **changes.state.place_of(lane), "heads": lane.heads})
    if step.action == INTEGRATE or not lane.task:
        _move_branch(changes, lane)
    failures = {name: count for name, count in lane.failures.items() if name != step.name}
    lanes.go_on(changes, lane.but(failures=failures, failed_attempt="" if step.all_workers else lane.failed_attempt))


def _move_branch(changes: Changes, lane: Lane) -> None:
    heads = changes.state.heads | lane.heads
    if lane.upstream:
        changes.update(bases=changes.state.bases | dict.fromkeys(lane.commits, lane.upstream))
        if own := changes.state.lanes.get(""):
            changes.put(lanes.catch_up(changes, own, heads))
    if heads != changes.state.heads:
        changes.update(heads=heads)
        changes.emit({"type": "branch_moved", "heads": heads})


def _fail(changes: Changes, lane: Lane, step: Step, failing: Sequence[Verdict]) -> None:
    attempt, over = lane.attempt, over_budget(changes.state, lane)
    failures = lane.failures.get(step.name, 0) + (0 if attempt.on_failure == "retry_free" else 1)
    lane = _rebased(lane.but(failures=lane.failures | {step.name: failures}))
    reason = attempt.problem or f"failed: {'; '.join(verdict.condition for verdict in failing)}"
    reason = f"{attempt.worker_ending}; {reason}" if attempt.worker_ending else reason
    cause: Cause = "work" if attempt.problem or attempt.worker_ending else "postcondition"
    if attempt.gave_up:
        changes.rest(lane, "held", "gave_up", f"the Worker gave up: {attempt.problem}")
    elif any(verdict.fault == "environment" for verdict in failing):
        changes.rest(lane, "held", "could_not_check", f"could not check, so another attempt would not help ({reason})")
    elif attempt.on_failure == "hold_for_budget":
        cause, reason = over or ("feature_budget", "the Feature's budget is used up: its Worker was stopped")
        changes.rest(lane, "held", cause, reason)
    elif attempt.on_failure != "hold" and failures < step.attempts:
        changes.emit({"type": "step_failed", **changes.state.place_of(lane), "reason": reason, "cause": cause})
        _retry(changes, lane, step, tests_at_fault=any(verdict.fault == "tests" for verdict in failing))
    elif over:
        changes.rest(lane, "held", over[0], f"{reason}; {over[1]}")
    else:
        changes.rest(lane, "held", cause, reason)


def _rebased(lane: Lane) -> Lane:
    """Moves the Task's base after a failed merge, so that its next Worker merges that in."""
    if not (onto := lane.attempt.onto) or lane.attempt.candidate == lane.heads:
        return lane
    return lane.but(commits={repo: each.but(base=onto, merged=True) for repo, each in lane.commits.items()})


def _retry(changes: Changes, lane: Lane, step: Step, *, tests_at_fault: bool) -> None:
    steps, rewind = changes.state.steps_of(lane), None
    index = lanes.index_of(steps, step.retry_from, lane.index)
    if tests_at_fault and step.retry_tests_from in lane.attempt_numbers:
        # The tests are fixed where they were written: on the old code, on which they have to fail.
        index = lanes.index_of(steps, step.retry_tests_from, index)
        rewind = lanes.start_of(lane, steps, index + 1)
    retries = lane.retries | {steps[index].name: lane.retries.get(steps[index].name, 0) + 1}
    changes.put(lanes.go_back(changes, lane.but(retries=retries), index, rewind))
