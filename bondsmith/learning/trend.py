"""Whether the Findings that an entry is about have become rarer since it was written."""

from collections.abc import Sequence
from dataclasses import dataclass

from bondsmith.base.text import counted
from bondsmith.learning.knowledge import KnowledgeEntry
from bondsmith.review.findings import Finding, Type
from bondsmith.review.history import PastReview
from bondsmith.review.rules import any_file_matches


@dataclass(frozen=True)
class Rate:
    findings: int
    reviews: int

    def __str__(self) -> str:
        return f"{self.findings} in {counted(self.reviews, 'review')}"


@dataclass(frozen=True)
class Trend:
    type: Type | None  # None stands for every type
    before: Rate
    since: Rate

    @property
    def direction(self) -> str:
        if not self.before.reviews or not self.since.reviews:
            return "too early to tell" if self.before.reviews else "nothing to compare with"
        change = self.since.findings * self.before.reviews - self.before.findings * self.since.reviews
        return "rarer" if change < 0 else "more common" if change > 0 else "unchanged"

    def __str__(self) -> str:
        return f"{self.type or 'all'} Findings: {self.direction} ({self.before} before, {self.since} since)"


def trends(entry: KnowledgeEntry, reviews: Sequence[PastReview]) -> list[Trend]:
    fitting = [review for review in reviews if entry.fit.has_repo(review.repo, review.origin)]
    before = [review for review in fitting if review.time < entry.since]
    since = [review for review in fitting if review.time >= entry.since]
    types: Sequence[Type | None] = entry.fit.types or [None]
    return [Trend(type, _rate(entry, type, before), _rate(entry, type, since)) for type in types]


def _rate(entry: KnowledgeEntry, type: Type | None, reviews: Sequence[PastReview]) -> Rate:
    def counts(finding: Finding) -> bool:
        in_files = not entry.fit.files or any_file_matches(entry.fit.files, [finding.file or ""])
        return in_files and type in (None, finding.type)

    return Rate(sum(counts(finding) for review in reviews for finding in review.findings), len(reviews))
