"""The Driver: from a state and a message to the next state, its events and its effects."""

from typing import assert_never

from bondsmith.driver import phases, stages
from bondsmith.driver.changes import Changes
from bondsmith.driver.messages import (
    Allow,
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
    Start,
    Stop,
    Sync,
    Worked,
)
from bondsmith.driver.resume import resume
from bondsmith.driver.state import Halt, Lane, State
from bondsmith.facts.decisions import Decision


def transition(state: State, message: Message) -> Changes:
    """Raises `BadInput` for a command that the state does not allow."""
    turn = Changes(state)
    _receive(turn, message)
    if isinstance(message, Start | Resume | Sync | Drain) or (isinstance(message, Result) and turn.state is not state):
        _settle(turn)
    if turn.state.status != "running" and (state.status == "running" or _ran(turn)):
        turn.tell("feature_rested", state=turn.state.status)
    return turn


def _ran(turn: Changes) -> bool:
    return any(event["type"] in ("phase_started", "resumed", "sync_started") for event in turn.events)


def _receive(turn: Changes, message: Message) -> None:
    match message:
        case Start():
            _adopt(turn, message.limits)
            phases.start(turn, message)
        case Resume():
            _adopt(turn, message.limits)
            resume(turn, message)
        case Sync():
            turn.change(draining=False)
            phases.sync(turn, message)
        case Stop():
            _stop(turn, message.reason)
        case Drain():
            turn.change(draining=True)
        case Decide():
            _decide(turn, message)
        case Allow():
            turn.change(allowed=tuple(dict.fromkeys((*turn.state.allowed, *message.tests))))
            turn.tell("allowed", tests=list(message.tests))
        case Result():
            _deliver(turn, message)
        case _:
            assert_never(message)


def _adopt(turn: Changes, limits: Limits) -> None:
    turn.change(width=limits.width, step_budget=limits.step_budget, draining=False)


def _settle(turn: Changes) -> None:
    """Goes on until everything waits for a result or rests."""
    while True:
        if lane := next((each for each in turn.state.lanes.values() if stages.can_move(turn.state, each)), None):
            stages.move(turn, lane)
        elif not phases.schedule(turn):
            return


def _stop(turn: Changes, reason: str) -> None:
    if turn.state.graph_token:
        turn.change(graph_token=0, halt=Halt(status="interrupted", reason=reason))
    for lane in turn.state.lanes.values():
        if lane.status == "running":
            turn.rest(lane, "interrupted", reason)


def _decide(turn: Changes, message: Decide) -> None:
    question = turn.state.question(message.question)
    decision = Decision(answer=message.answer, digest=question.digest, reason=message.reason)
    turn.change(decisions=turn.state.decisions | {question.id: decision})
    turn.tell("decided", id=question.id, summary=question.summary, **decision.model_dump())


def _deliver(turn: Changes, result: Result) -> None:
    if not result.token:
        return
    if result.token == turn.state.graph_token:
        _graph_outcome(turn, result.outcome)
    elif lane := next((each for each in turn.state.lanes.values() if each.token == result.token), None):
        _lane_outcome(turn, lane, result.outcome)


def _graph_outcome(turn: Changes, outcome: Outcome) -> None:
    if isinstance(outcome, GraphRead):
        turn.change(graph_token=0)
        phases.graph_read(turn, outcome.tasks)
    elif isinstance(outcome, Failed):
        turn.change(graph_token=0, halt=Halt(status=outcome.status, reason=outcome.reason))
        turn.tell("phase_halted", phase=turn.state.phase, reason=outcome.reason)


def _lane_outcome(turn: Changes, lane: Lane, outcome: Outcome) -> None:
    match outcome:
        case Gathered():
            stages.gathered(turn, lane.but(token=0, waits_for=""), outcome.facts)
        case Worked():
            stages.worked(turn, lane.but(token=0, waits_for=""), outcome)
        case Failed():
            turn.rest(lane, outcome.status, outcome.reason)
        case Queued(waits_for) if waits_for != lane.waits_for:
            turn.tell("step_queued" if waits_for else "step_running", lane, waits_for=waits_for)
            turn.put(lane.but(waits_for=waits_for))
        case Noted():
            turn.tell(outcome.type, lane, **outcome.details)
