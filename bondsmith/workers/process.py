"""The process that an Assignment comes to: its command line, its environment and its folders."""

from dataclasses import replace

from bondsmith.base.environment import child_environment
from bondsmith.hosts.port import Process, Slot
from bondsmith.workers.assignment import Assignment
from bondsmith.workers.port import Request
from bondsmith.workers.routing import Choice


def request_for(assignment: Assignment, choice: Choice) -> Request:
    return replace(
        choice.request(assignment.env),
        cwd=str(assignment.cwd),
        folders=tuple(map(str, (*assignment.clones, assignment.docs))),
    )


def process_for(assignment: Assignment, choice: Choice, request: Request, slot: Slot | None) -> Process:
    """Describes the Worker's process in a slot, or with None on the user's terminal."""
    settings = assignment.settings
    tokens = settings.forge_token_variables
    here = child_environment(assignment.env, tokens=tokens)
    return Process(
        argv=tuple(choice.launcher.command(request)),
        cwd=request.cwd,
        env={**choice.launcher.environment(request), **choice.table.env, **_told(assignment, choice)},
        inherited=child_environment(slot.inherited(here), tokens=tokens) if slot else here,
        stdin=assignment.prompt.encode(errors="replace"),
        timeout=assignment.timeout or settings.worker_timeout,
        silence=assignment.silence or settings.worker_silence,
        own=request.folders,
        readable=tuple(map(str, assignment.readable)),
    )


def _told(assignment: Assignment, choice: Choice) -> dict[str, str]:
    return {
        "BONDSMITH_FEATURE": assignment.feature,
        "BONDSMITH_PHASE": assignment.phase,
        "BONDSMITH_TASK": assignment.task,
        "BONDSMITH_STEP": assignment.step,
        "BONDSMITH_ATTEMPT": str(assignment.attempt),
        "BONDSMITH_DOCS": str(assignment.docs),
        "BONDSMITH_WRITES": "\n".join(assignment.writes),
        "BONDSMITH_WORKER": assignment.worker,
        "BONDSMITH_ROLE": assignment.role,
        "BONDSMITH_MODEL": choice.model or "",
    }
