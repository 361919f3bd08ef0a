"""Judges a Step's Postconditions in the order of their cost, so that a failure goes back to its Worker at once.

First come the conditions that run no Gate, then the quick runs, then all. Only the last can pass a Step or hold it:
an early failure that would lead to anything but another attempt is set aside, and everything is judged.
"""

from typing import Any

from bondsmith.driver import lanes, outcomes
from bondsmith.driver.effects import Changes
from bondsmith.driver.state import Judging, Lane, State
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.scope import Scope
from bondsmith.flow import evaluation
from bondsmith.flow.early import QuickRuns, runs_at_head, runs_gates
from bondsmith.verbs.conditions import needs


def first(state: State, lane: Lane, scope: Scope) -> Judging:
    """Says where the judging of the chosen Postconditions begins."""
    step, steps = state.step_of(lane), state.steps_of(lane)
    earlier, failures = lane.failed_early.get(step.name, ()), lane.failures.get(step.name, 0)
    has_worker = steps[lanes.index_of(steps, step.retry_from, lane.index)].all_workers
    is_last = failures + 1 >= step.attempts and not lane.has_only_failed_early(step.name)
    is_usual = lane.attempt.on_failure == "retry" and not (lane.attempt.problem or lane.out_of_turn)
    if not (has_worker and is_usual) or is_last or lane.heads in earlier:
        return "all"
    has_runs = any(runs_gates(text, scope) for text in evaluation.unjudged(lane.attempt.chosen))
    return "without_runs" if has_runs else "all"


def wanted(state: State, lane: Lane, scope: Scope) -> tuple[Need[Any], ...]:
    """Returns the Needs of what is being judged early."""
    without_runs = needs(evaluation.unjudged(_without_runs(lane, scope)), scope)
    if lane.attempt.judging == "without_runs":
        return without_runs
    return tuple(dict.fromkeys((*without_runs, *_quick_runs(state, lane, scope).needs())))


def gathered(changes: Changes, lane: Lane, scope: Scope, facts: Facts) -> None:
    """Fails the attempt, or has the lane judge more."""
    quick, chosen = _quick_runs(changes.state, lane, scope), lane.attempt.chosen
    found = {each.condition: each for each in evaluation.verdicts(_without_runs(lane, scope), scope, facts)}
    if lane.attempt.judging == "quick_runs":
        found |= quick.failures(facts)
        lane = note_runs(changes, lane, scope, facts)
    if all(verdict.holds or verdict.waits for verdict in found.values()):
        has_more = lane.attempt.judging == "without_runs" and quick.needs()
        changes.put(lane.with_attempt(judging="quick_runs" if has_more else "the_rest"))
        return
    conditions = [each if isinstance(each, str) else each.condition for each in chosen]
    not_reached = tuple(text for text in conditions if text not in found)
    step, trial = changes.state.step_of(lane).name, Changes(changes.state)
    failed = lane.but(failed_early=lane.failed_early | {step: (*lane.failed_early.get(step, ()), lane.heads)})
    outcomes.fail_early(trial, failed, [found[text] for text in conditions if text in found], not_reached)
    if trial.state.lanes[lane.task].status == "running":
        changes.extend(trial)
    else:
        changes.put(lane.with_attempt(judging="all"))


def note_runs(changes: Changes, lane: Lane, scope: Scope, facts: Facts) -> Lane:
    """Notes how long the Gates took, and on which commits, for the order of later runs."""
    runs = list(runs_at_head(evaluation.unjudged(lane.attempt.chosen), scope, facts))
    seconds = {key: round(result.seconds - result.waited, 1) for key, _, result in runs}
    changes.update(gate_seconds=changes.state.gate_seconds | seconds)
    return lane.but(gates_passed=lane.gates_passed | {key: commit for key, commit, result in runs if result.passed})


def _without_runs(lane: Lane, scope: Scope) -> evaluation.Chosen:
    return tuple(each for each in lane.attempt.chosen if not (isinstance(each, str) and runs_gates(each, scope)))


def _quick_runs(state: State, lane: Lane, scope: Scope) -> QuickRuns:
    return QuickRuns(evaluation.unjudged(lane.attempt.chosen), scope, state.gate_seconds, lane.gates_passed)
