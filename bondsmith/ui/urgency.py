"""Which states need the user, and which of several states speaks for them all."""

from collections.abc import Iterable

from bondsmith.views.status import View

NEEDING = ("held", "waiting", "interrupted")
_LOUDEST_FIRST = (*NEEDING, "running", "queued")


def count_needing(summaries: Iterable[View]) -> int:
    return sum(each["state"] in NEEDING for each in summaries)


def state_of(steps: Iterable[View]) -> str:
    """The state of a Task or a Phase, from those of its Steps."""
    states = {step["state"] for step in steps}
    if loudest := next((state for state in _LOUDEST_FIRST if state in states), None):
        return loudest
    return "pending" if "pending" in states or not states else "passed" if "passed" in states else "skipped"
