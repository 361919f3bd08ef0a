"""What readers are told of a state. It is stored with it, so that they need no engine."""

from typing import Any

from bondsmith.base.names import COMMANDS
from bondsmith.driver.state import Lane, State


def summary(state: State) -> dict[str, Any]:
    phase = state.next_phase or (state.finished[-1] if state.finished else "")
    graph = state.plan.graphs.get(state.phase, {}) if state.part in ("steps", "after") else {}
    return {
        "name": state.name,
        "flow": state.plan.flow.name,
        "phase": phase or None,
        "state": state.status,
        "next": _next(state),
        "reason": state.halt.reason if state.halt else "",
        "brief": state.plan.brief[:200],
        "repos": [_repo(state, name) for name in state.plan.repos],
        "open": [_lane(state, lane) for lane in state.lanes.values()],
        "decisions": [{"id": each.id, "summary": each.summary} for each in state.open_questions],
        "progress": {
            "phases_done": len(state.finished),
            "phases": len(state.plan.flow.chain),
            "tasks_done": len(state.done_tasks),
            "tasks": len(graph),
        },
        "spent": state.spent.model_dump(),
        "budget": state.budget.model_dump(),
    }


def _repo(state: State, name: str) -> dict[str, Any]:
    repo = state.plan.repos[name]
    return {
        "name": name,
        "git": state.plan.stores.get(name, ""),
        "branch": state.branch,
        "base": state.bases[name],
        "head": state.heads[name],
        "origin": repo.origin,
        "base_branch": repo.base_branch,
        "config": repo.config_source,
    }


def _lane(state: State, lane: Lane) -> dict[str, Any]:
    step = state.step_of(lane)
    return {
        "phase": lane.phase,
        "task": lane.task or None,
        "step": step.name,
        "attempt": lane.attempt_numbers.get(step.name, 0),
        "state": "queued" if lane.waits_for else lane.status,
        "cause": lane.cause,
        "reason": lane.reason,
        "waits_for": lane.waits_for,
        "steps_done": lane.index,
        "steps": len(state.steps_of(lane)),
        "writes": step.documents,
        "read_only": step.read_only,
        "needs_terminal": lane.cause == "terminal",
    }


def _next(state: State) -> str | None:
    name, phase = state.name, state.next_phase
    match state.status:
        case "done":
            return None
        case "ready":
            return f"bondsmith run {phase} {name}" if phase in COMMANDS else f"bondsmith {phase} {name}"
        case "running":
            return f"bondsmith attach {name}"
        case "waiting" if state.open_questions:
            return f"bondsmith decide {name}"
        case "held" if any(lane.cause == "feature_budget" for lane in state.lanes.values()):
            usd, tokens = state.budget.usd, state.budget.tokens
            more_usd = f" --budget {2 * max(usd, state.spent.usd, 0.5):.2f}" if usd is not None else ""
            more_tokens = (
                f" --budget-tokens {2 * max(tokens, state.spent.tokens, 500_000)}" if tokens is not None else ""
            )
            return f"bondsmith resume {name}{more_usd}{more_tokens}"
    return f"bondsmith resume {name}"
