"""Writes a Worker's prompt: the Flow's text, then what every Worker is told."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

from bondsmith.driver.effects import LaneEffect
from bondsmith.evidence.sources import Sources
from bondsmith.flow.contract import Step, Worker
from bondsmith.flow.prompts import Prompts
from bondsmith.insight.variables import review_variables
from bondsmith.proof.conditions import parse
from bondsmith.proof.scope import Scope
from bondsmith.store.documents import DocumentFolder
from bondsmith.store.state import load_evidence
from bondsmith.supervisor import handover
from bondsmith.supervisor.context import Context

MAX_FAILURE_LENGTH = 30_000
_FOOTER = "footer.md"


@cache
def _engine_prompts() -> Prompts:
    return Prompts({_FOOTER: (files("bondsmith.flow") / _FOOTER).read_text(encoding="utf-8")})


async def brief(
    context: Context, effect: LaneEffect, sources: Sources, worker: Worker, docs: Path
) -> tuple[str, tuple[str, ...]]:
    """The prompt, and the ids of the Knowledge base's entries in it."""
    step, prompts = context.state.step_of(effect.lane), Prompts.of(context.state.plan.flow.prompts)
    wanted = prompts.variables_in(worker.prompt)
    learnt = await review_variables(wanted, sources, role=worker.role, read_only=step.read_only)
    variables = _variables(context, effect) | learnt.values | {"docs": docs, "writes": (*step.writes, *worker.writes)}
    shown = {name: "" for name in ("failure", "note") if name in wanted}
    footer = {
        "postconditions": list(_postconditions(step, effect.scope)),
        "read_only": step.read_only,
        "side_by_side": len(step.crew) > 1,
    }
    parts = prompts.render(worker.prompt, variables), _engine_prompts().render(_FOOTER, variables | shown | footer)
    return "\n\n".join(part.strip() for part in parts) + "\n", learnt.knowledge


def _variables(context: Context, effect: LaneEffect) -> dict[str, object]:
    state, lane, scope = context.state, effect.lane, effect.scope
    repo, commits = next(iter(scope.commits.items()))
    config, step, root = scope.repos[repo].config, state.step_of(lane), context.workspace(lane).root
    tested = [gate for gate in config.gates if config.has_report(gate)]
    return {
        "feature": state.name,
        "phase": lane.phase,
        "step": step.name,
        "attempt": lane.attempts[step.name],
        "brief": state.plan.brief,
        "issue": state.plan.issue,
        "task": scope.task,
        "tasks": list(state.plan.graphs.get(lane.phase, {}).values()),
        "documents": handover.texts(DocumentFolder(context.folder, lane.task)),
        "repo": repo,
        "repos": [{"name": name, "path": root / name, "branch": state.branch} for name in scope.repos],
        "base": commits.base,
        "head": commits.head,
        "merging": commits.merged,
        "records": commits.records,
        "gates": [
            {"name": name, "role": config.role_of(name), "run": gate.run, "cwd": gate.cwd}
            for name, gate in config.gates.items()
        ],
        "test_paths": list(dict.fromkeys(path for gate in tested for path in config.tests_of(gate).paths)),
        "allowed": scope.allowed,
        "decisions": scope.decisions,
        "failure": _failure(context.folder.attempts / lane.failure) if lane.failure else "",
        "note": lane.note,
    }


def _postconditions(step: Step, scope: Scope) -> Iterator[tuple[str, str]]:
    other_kind = f"task_kind:{'refactor' if scope.kind == 'behaviour' else 'behaviour'}"
    for group in step.post:
        if other_kind not in ("".join(text.split()) for text in group.when):
            yield from ((text, parse(text).verb.meaning()) for text in group.post)


def _failure(attempt: Path) -> str:
    if not (evidence := load_evidence(attempt)):
        return ""
    failing = [verdict for verdict in evidence.verdicts if not verdict.holds]
    lines = [f"{each.condition}\n  required: {each.required}\n  found: {each.found}" for each in failing]
    details = dict.fromkeys(verdict.evidence for verdict in failing)
    parts = (f"Step {attempt.parent.name}, attempt {attempt.name}", evidence.problem, *lines, *details)
    return "\n\n".join(filter(None, parts))[:MAX_FAILURE_LENGTH]
