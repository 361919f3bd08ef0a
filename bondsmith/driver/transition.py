"""The Driver: from a state and a message to the next state, its events and its effects."""

from typing import assert_never

from bondsmith.driver import basis, graphs, phases, spending, stages, sync, withheld
from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import (
    AddedWithheld,
    Allow,
    BaseMoved,
    CaughtUp,
    Decide,
    Drain,
    Failed,
    Gathered,
    GraphRead,
    Limits,
    Message,
    Noted,
    Outcome,
    Queued,
    Result,
    Resume,
    Seen,
    Spending,
    Start,
    Stop,
    Sync,
    TookTests,
    Worked,
)
from bondsmith.driver.resume import resume
from bondsmith.driver.state import Halt, Lane, State
from bondsmith.facts.scope import Decision


def transition(state: State, message: Message) -> Changes:
    """Returns what the message leads to. Raises `BadInput` for a command that the state does not allow."""
    changes = Changes(state)
    _receive(changes, message)
    if isinstance(message, Start | Resume | Sync | Drain) or (
        isinstance(message, Result) and changes.state is not state
    ):
        _settle(changes)
    if changes.state.status != "running" and (state.status == "running" or _ran(changes)):
        changes.emit({"type": "feature_rested", "state": changes.state.status})
    return changes


def _ran(changes: Changes) -> bool:
    return any(event["type"] in ("phase_started", "resumed", "sync_started", "outdated") for event in changes.events)


def _receive(changes: Changes, message: Message) -> None:
    match message:
        case Start():
            _adopt(changes, message.limits)
            _command(changes, message.seen)
            phases.start(changes, message)
        case Resume():
            _adopt(changes, message.limits)
            _command(changes, message.seen)
            resume(changes, message)
        case Sync():
            changes.update(draining=False)
            _command(changes, message.seen)
            phases.start_sync(changes, message)
        case Stop():
            _stop(changes, message)
        case Drain():
            changes.update(draining=True)
        case Decide():
            _decide(changes, message)
        case Allow():
            changes.update(allowed=tuple(dict.fromkeys((*changes.state.allowed, *message.tests))))
            changes.emit({"type": "allowed", "tests": list(message.tests)})
        case Spending():
            spending.note(changes, message)
        case Result():
            _deliver(changes, message)
        case _:
            assert_never(message)


def _adopt(changes: Changes, limits: Limits) -> None:
    changes.update(width=limits.width, step_budget=limits.step_budget, draining=False)


def _command(changes: Changes, seen: Seen) -> None:
    """Notes the inputs as a command of the user's finds them."""
    environment = {basis.ENVIRONMENT: seen.environment} if seen.environment else {}
    changes.update(inputs=changes.state.inputs | basis.pinned_inputs(changes.state.plan) | environment, reopened={})
    _see(changes, seen)


def _see(changes: Changes, seen: Seen) -> None:
    for task, documents in seen.documents.items():
        if not task:
            changes.update(documents=documents)
        elif lane := changes.state.lanes.get(task):
            changes.put(lane.but(documents=documents))


def _settle(changes: Changes) -> None:
    """Goes on until everything waits for a result or rests."""
    while True:
        if lane := next((each for each in changes.state.lanes.values() if stages.can_move(changes.state, each)), None):
            stages.move(changes, lane)
        elif not phases.schedule(changes):
            return


def _stop(changes: Changes, stop: Stop) -> None:
    if changes.state.graph_token:
        changes.update(graph_token=0, halt=Halt(status="interrupted", reason=stop.reason))
    for lane in changes.state.lanes.values():
        if lane.status == "running":
            changes.rest(lane, "interrupted", stop.cause, stop.reason)


def _decide(changes: Changes, message: Decide) -> None:
    question = changes.state.question(message.question)
    decision = Decision(answer=message.answer, digest=question.digest, reason=message.reason)
    changes.update(decisions=changes.state.decisions | {question.id: decision})
    changes.emit(
        {
            "type": "decided",
            "id": question.id,
            "summary": question.summary,
            "answer": decision.answer,
            "digest": decision.digest,
            "reason": decision.reason,
        }
    )


def _deliver(changes: Changes, result: Result) -> None:
    if not result.token:
        return
    if result.token == changes.state.graph_token:
        _graph_outcome(changes, result.outcome)
    elif lane := next((each for each in changes.state.lanes.values() if each.token == result.token), None):
        _lane_outcome(changes, lane, result.outcome)


def _graph_outcome(changes: Changes, outcome: Outcome) -> None:
    if isinstance(outcome, GraphRead):
        changes.update(graph_token=0)
        graphs.adopt(changes, changes.state.graph_phase, outcome)
    elif isinstance(outcome, Failed):
        changes.update(graph_token=0, halt=Halt(status=outcome.status, reason=outcome.reason))
        phase = changes.state.graph_phase
        changes.emit({"type": "phase_halted", "phase": phase, "reason": outcome.reason, "cause": outcome.cause})


def _lane_outcome(changes: Changes, lane: Lane, outcome: Outcome) -> None:
    match outcome:
        case Gathered():
            _see(changes, outcome.seen)
            stages.gathered(changes, changes.state.lanes[lane.task].but(token=0, waits_for=""), outcome.facts)
        case CaughtUp():
            sync.caught_up(changes, lane.but(token=0), outcome)
        case TookTests():
            lane = lane.but(token=0).with_attempt(problem=outcome.problem)
            changes.put(lane.with_attempt(candidate=outcome.without_code, taken=outcome.taken))
        case AddedWithheld():
            changes.put(withheld.added(changes, lane.but(token=0), outcome))
        case BaseMoved():
            sync.base_moved(changes, lane.but(token=0, waits_for=""), outcome)
        case Worked():
            stages.worked(changes, lane.but(token=0, waits_for=""), outcome)
        case Failed():
            changes.rest(lane, outcome.status, outcome.cause, outcome.reason)
        case Queued(waits_for) if waits_for != lane.waits_for:
            place = changes.state.place_of(lane)
            changes.emit({"type": "step_queued" if waits_for else "step_running", **place, "waits_for": waits_for})
            changes.put(lane.but(waits_for=waits_for))
        case Noted(event):
            changes.emit(event)
