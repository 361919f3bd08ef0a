"""What readers use of a pinned plan. It is the JSON of `driver.plan.Plan`, less the keys that have their default."""

from collections.abc import Iterator
from typing import TypedDict

from bondsmith.base.names import PARTS


class PinnedStep(TypedDict, total=False):
    name: str
    retry_from: str
    worker: object
    workers: object
    action: str


class PinnedPhase(TypedDict, total=False):
    name: str
    before: list[PinnedStep]
    steps: list[PinnedStep]
    after: list[PinnedStep]


class PinnedFlow(TypedDict):
    phases: list[PinnedPhase]


class PinnedTask(TypedDict, total=False):
    needs: list[str]


class PinnedPlan(TypedDict, total=False):
    flow: PinnedFlow
    repos: dict[str, object]
    graphs: dict[str, dict[str, PinnedTask]]  # by Phase, then Task


def steps_in(phase: PinnedPhase) -> Iterator[PinnedStep]:
    return (step for part in PARTS for step in phase.get(part, ()))


def tasks_in(plan: PinnedPlan, phase: str) -> dict[str, PinnedTask]:
    return plan.get("graphs", {}).get(phase, {})
