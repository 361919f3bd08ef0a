"""Which Steps of a Flow review code, which triage, and which fix what a review found. Pure."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from bondsmith.flow.schema import Step
from bondsmith.review.findings import REPORTS
from bondsmith.review.triage import UNITS
from bondsmith.verbs.conditions import parse

_ABOUT_FINDINGS = ("has_accepted", "has_findings")
_GROUPED = "findings_grouped"
_MET_BY_ANY_TRIAGE = (_GROUPED, "decisions_derived", "units_decided", "no_commit")


def only_triages(step: Step) -> bool:
    """Whether all that the Step asks of its Worker is to group the Findings."""
    conditions = [parse(text) for group in step.post for text in group.post]
    verbs = {each.verb.name for each in conditions if (each.verb.name, each.args) != ("non_empty", (UNITS,))}
    is_alone = step.read_only and len(step.all_workers) == 1 and not step.all_workers[0].interactive
    return is_alone and set(step.documents) == {UNITS} and _GROUPED in verbs and verbs.issubset(_MET_BY_ANY_TRIAGE)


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
