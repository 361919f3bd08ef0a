"""What follows a Step's `run`: the Driver's commit of what it changed, or the account of how it failed."""

from collections.abc import Callable
from pathlib import Path

from bondsmith.base.text import one_line, plain
from bondsmith.features import unsaved
from bondsmith.features.workspace import Workspace
from bondsmith.flow.schema import Step
from bondsmith.git.command import Env
from bondsmith.home.sessions import sessions_of_attempt

MAX_SUBJECT_LENGTH = 72


async def commit_changes(workspace: Workspace, step: Step, env: Env, say: Callable[..., None]) -> None:
    subject = one_line(step.description or f"Run the Step {step.name}", MAX_SUBJECT_LENGTH).rstrip(".")
    values = "".join(f"\n{name}: {one_line(value)}" for name, value in workspace.state.plan.flow.values.items())
    message = f"{subject}\n\nMade by this command:\n{step.run}\n{values}"
    keeper = unsaved.keeper(workspace.folder, workspace.root.name)
    for repo in workspace.lane.commits:
        await workspace.clone(repo).commit_all(workspace.state.branch, message, keeper, env)
    say(*unsaved.kept_notices(keeper))


def failure_of(attempt: Path, ending: str) -> str:
    said = [each.record.said or "" for each in sessions_of_attempt(attempt)]
    return f"nothing is committed, since the command {ending}\n{plain(''.join(said[-1:]))}".strip()
