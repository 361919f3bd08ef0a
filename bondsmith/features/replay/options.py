"""What is asked of a replay."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bondsmith.config.budget import Budget
from bondsmith.config.settings import Routing
from bondsmith.driver.plan import Plan
from bondsmith.features.replay.originals import Original


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """What is to be tried. All that it leaves out is as each Task had it."""

    flow: str = ""  # a name or a folder
    routing: Routing = field(default_factory=Routing)
    knowledge: Path | None = None  # a folder of entries
    config: Path | None = None  # for each Task's own repo
    amend: Callable[[Original], Plan] | None = None  # gives the Plan that stands for the one that the Task had
    title: str = ""  # says what it changes, in place of all of these


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    tasks: tuple[str, ...]  # each FEATURE, or FEATURE/TASK
    candidate: Candidate = field(default_factory=Candidate)
    control: bool = False  # also replay each Task unchanged, and compare with that
    budget: Budget = field(default_factory=Budget)  # for all of its runs together
    key: str = ""  # a replay that was made with the same one is taken up again, in place of a new one
