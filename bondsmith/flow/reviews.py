"""Which Steps of a Flow review code, and which fix what a review found. Pure."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from bondsmith.flow.schema import Step
from bondsmith.review.findings import REPORTS
from bondsmith.verbs.conditions import parse

_ABOUT_FINDINGS = ("has_accepted", "has_findings")


def fixes_findings(step: Step) -> bool:
    return step.edits and any(parse(text).verb.name in _ABOUT_FINDINGS for text in step.when)


def review_of(steps: Sequence[Step], index: int) -> int | None:
    """Returns where the review begins that has to see what this Step changes, if it is a Step that fixes Findings."""
    if not fixes_findings(steps[index]):
        return None
    first = None
    for earlier in reversed(range(index)):
        if steps[earlier].edits and first is not None:
            break
        if any(fnmatchcase(name, REPORTS) for name in steps[earlier].documents):
            first = earlier
    return first
