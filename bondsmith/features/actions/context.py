"""What an action is given. It must be safe to repeat, since a crash can come just after it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bondsmith.facts.tasks import Task
from bondsmith.gather.sources import Sources
from bondsmith.home.paths import DocumentFolder


@dataclass(frozen=True)
class ActionContext:
    sources: Sources
    documents: DocumentFolder
    brief: str
    issue: str  # as given to `init --issue`
    branch: str  # the Feature's, in every repo
    bases: dict[str, str]  # by repo: the commit of the base branch that the Feature builds on
    tasks: tuple[Task, ...]  # every Task that is integrated
    say: Callable[[str], None] = lambda text: None  # tells the user, through an event


class ActionFailed(Exception):
    """The work cannot be done as things stand, so the Step fails. For a broken service, raise `EnvironmentFailed`."""


Action = Callable[[ActionContext], Awaitable[None]]
