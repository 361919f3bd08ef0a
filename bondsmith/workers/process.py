"""The process that an Assignment comes to: its command line, its environment and its folders."""

import os
from collections.abc import Mapping
from dataclasses import replace

import anyio

from bondsmith.hosts.port import Process
from bondsmith.workers.assignment import Assignment
from bondsmith.workers.port import Request
from bondsmith.workers.routing import Choice

# Set when Bondsmith is started from a git hook, they would turn the Worker's git on the user's own checkout.
_GIT_LOCATIONS = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "NAMESPACE", "PREFIX")
)
_STAND_IN = {"name": "Bondsmith Worker", "email": "worker@bondsmith.invalid"}


def request_for(assignment: Assignment, choice: Choice, *, local: bool = True) -> Request:
    return replace(
        choice.request(assignment.env),
        cwd=str(assignment.cwd),
        folders=tuple(map(str, (*assignment.clones, assignment.docs))),
        budget_usd=assignment.budget.usd,
        local=local,
    )


def process_for(assignment: Assignment, choice: Choice, request: Request, identity: Mapping[str, str]) -> Process:
    settings = assignment.settings
    withheld = settings.forge_token_variables | _GIT_LOCATIONS
    return Process(
        argv=tuple(choice.launcher.command(request)),
        cwd=request.cwd,
        env={**identity, **choice.launcher.environment(request), **choice.table.env, **_told(assignment, choice)},
        inherited={name: value for name, value in assignment.env.items() if name not in withheld},
        stdin=assignment.prompt.encode(errors="replace"),
        timeout=assignment.timeout or settings.worker_timeout,
        silence=assignment.silence or settings.worker_silence,
        own=request.folders,
        readable=tuple(map(str, assignment.readable)),
    )


async def git_identity(assignment: Assignment, *, local: bool = True) -> dict[str, str]:
    """Variables that let the Worker commit: a stand-in where git knows nobody, and on another host the user too."""
    asking = {name: value for name, value in assignment.env.items() if name not in _GIT_LOCATIONS}
    argv = ["git", "config", "--get-regexp", r"^user\.(name|email)$"]
    listed = await anyio.run_process(argv, cwd=assignment.cwd, env=asking, check=False)
    known = dict(line.removeprefix("user.").partition(" ")[::2] for line in os.fsdecode(listed.stdout).splitlines())
    variables = {}
    for part, stand_in in _STAND_IN.items():
        for name in (f"GIT_AUTHOR_{part.upper()}", f"GIT_COMMITTER_{part.upper()}"):
            users = asking.get(name) or known.get(part) or asking.get(part.upper() if part == "email" else "")
            if not (users and local):
                variables[name] = users or stand_in
    return variables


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
