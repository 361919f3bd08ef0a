"""The outcomes of past reviews: the record of one Task, and `history.json`, which the Driver gathers from those."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from bondsmith.base.frozen import Frozen
from bondsmith.base.text import counted
from bondsmith.facts.scope import Answer, digest_of
from bondsmith.review.findings import Finding
from bondsmith.review.rules import Rule, Then

HISTORY = "history.json"
Decider = Literal["user", "rule"]


class UnitOutcome(Frozen):
    """What became of a Review unit."""

    id: str
    findings: tuple[str, ...]
    decision: Then  # "ask" while it is open
    by: Decider | None
    rule: str | None  # the one that matched, even where the user overruled it
    reason: str


class PastFinding(Frozen):
    """A Finding, with the decision on it."""

    ref: str  # the same in every Feature that mines it
    repo: str
    feature: str
    task: str
    unit: str  # shared by the Findings of one decision
    finding: Finding
    decision: Then
    by: Decider | None
    reason: str

    def __str__(self) -> str:
        decided = f"{self.decision}ed by {'the user' if self.by == 'user' else 'a rule'}" if self.by else "undecided"
        why = f" ({self.reason})" if self.reason else ""
        return f"{self.feature} {self.task}: {self.finding.headline[:200]} [{decided}{why}]"


class PastReview(Frozen):
    """One Task's review."""

    format: Literal[1] = 1
    feature: str
    task: str  # empty for a review outside any Task
    repo: str
    origin: str
    time: datetime
    findings: tuple[Finding, ...]
    units: tuple[UnitOutcome, ...]  # none until triage has passed

    @property
    def key(self) -> str:
        """Identifies it. The time tells apart Features that had the same name, one after the other."""
        return digest_of([self.feature, self.task, self.time.timestamp()])

    def past(self, repo: str) -> Iterator[PastFinding]:
        outcomes = {each: unit for unit in self.units for each in unit.findings}
        for finding in self.findings:
            unit = outcomes.get(finding.id)
            yield PastFinding(
                ref=digest_of([self.key, finding.id])[:10],
                repo=repo,
                feature=self.feature,
                task=self.task,
                unit=digest_of([self.key, "unit", unit.id if unit else ""])[:10],
                finding=finding,
                decision=unit.decision if unit else "ask",
                by=unit.by if unit else None,
                reason=unit.reason if unit else "",
            )


class Settled(Frozen):
    """A candidate that the user has answered, which is not offered again."""

    format: Literal[1] = 1
    answer: Answer
    summary: str
    reason: str = ""
    origins: tuple[str, ...]
    marks: tuple[str, ...]  # its fingerprints: a candidate that shares one is the same
    evidence: tuple[str, ...] = ()  # so is a lesson that rests on nothing but these Findings


class History(Frozen):
    past: tuple[PastFinding, ...]
    rules: dict[str, tuple[Rule, ...]]  # by repo, as its base branch has them now
    known: dict[str, str]  # the titles of the Knowledge base's entries, by id
    settled: tuple[Settled, ...]

    @property
    def written(self) -> str:
        return self.model_dump_json(indent=1, exclude_defaults=True) + "\n"


def tally(evidence: Sequence[PastFinding]) -> str:
    """Counts the Findings, Features and decisions behind a candidate, in words."""
    decisions = Counter(
        decision for _, decision in {(each.unit, each.decision) for each in evidence if each.by == "user"}
    )
    said = "".join(f", {number} {decision}ed by the user" for decision, number in sorted(decisions.items()))
    features = {each.feature for each in evidence}
    return f"{counted(len(evidence), 'Finding')} in {counted(len(features), 'Feature')}{said}"
