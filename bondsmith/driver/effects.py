"""What a Driver asks the supervisor to do. Each effect is safe to repeat."""

from dataclasses import dataclass
from typing import Any

from bondsmith.config.budget import Budget
from bondsmith.driver.state import Lane
from bondsmith.facts.needs import Need
from bondsmith.facts.scope import Scope
from bondsmith.verbs.verdict import Verdict


@dataclass(frozen=True)
class LaneEffect:
    token: int
    lane: Lane
    scope: Scope


@dataclass(frozen=True)
class Gather(LaneEffect):
    needs: tuple[Need[Any], ...]


@dataclass(frozen=True)
class Launch(LaneEffect):
    """Runs the Step's Workers."""

    budget: Budget


@dataclass(frozen=True)
class Act(LaneEffect):
    """Runs the Step's action."""


@dataclass(frozen=True)
class Merge(LaneEffect):
    """Makes the commit that merges the lane into `lane.onto`. No branch moves."""


@dataclass(frozen=True)
class ReadGraph:
    token: int


Effect = Gather | Launch | Act | Merge | ReadGraph


@dataclass(frozen=True)
class Judgement:
    """An attempt's evidence, which is stored beside the state."""

    attempt: str
    scope: Scope
    verdicts: tuple[Verdict, ...]
    problem: str
