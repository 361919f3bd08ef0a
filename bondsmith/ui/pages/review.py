"""Findings in their Review units, with who decided each; and the Knowledge base."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bondsmith.base.errors import BadInput
from bondsmith.learning.knowledge import KnowledgeEntry, entry_paths, read_entry
from bondsmith.learning.reviews import all_reviews, reviews_of
from bondsmith.learning.trend import trends
from bondsmith.review.findings import Finding
from bondsmith.review.history import PastReview, UnitOutcome
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.listing import listing
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.views.next_commands import NextCommand, answers


@dataclass(frozen=True)
class Unit:
    review: PastReview
    findings: list[Finding]
    outcome: UnitOutcome | None  # None until triage has passed
    ways: list[NextCommand]  # to answer it, while it is open

    def __str__(self) -> str:
        said = (self.review.feature, self.review.task, self.review.repo, *self.findings)
        return " ".join(map(str, (*said, *(self.outcome.model_dump().values() if self.outcome else ()))))


def show_all(visit: PageRequest) -> Page:
    return Page("review", "PastReview", _values(visit, all_reviews(visit.home)[::-1]))


def show(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    return feature.page("review", "PastReview", None, **_values(visit, reviews_of(visit.home, feature.folder)))


def _values(visit: PageRequest, reviews: list[PastReview]) -> dict[str, object]:
    asked = {(each["name"], decision["id"]) for each in visit.summaries for decision in each["decisions"]}
    units = sorted((unit for review in reviews for unit in _units(review, asked)), key=lambda unit: not unit.ways)
    return {
        "reviews": len(reviews),
        "findings": sum(len(review.findings) for review in reviews),
        "found": listing(visit, units, str, size=100),
        "present": {each["name"] for each in visit.summaries},
    }


def _units(review: PastReview, asked: set[tuple[str, str]]) -> Iterator[Unit]:
    for outcome in review.units:
        ways = answers(review.feature, outcome.id) if (review.feature, outcome.id) in asked else []
        yield Unit(review, [each for each in review.findings if each.id in outcome.findings], outcome, ways)
    if not review.units:
        yield from (Unit(review, [finding], None, []) for finding in review.findings)


def show_knowledge(visit: PageRequest) -> Page:
    problems: list[BadInput] = []
    found = listing(visit, _entries(visit, problems), lambda entry: f"{entry.id} {entry.text}", size=50)
    reviews = all_reviews(visit.home) if found.shown else []
    values = {"found": found, "problems": problems, "trends": {each.id: trends(each, reviews) for each in found.shown}}
    return Page("knowledge", "Knowledge", values)


def _entries(visit: PageRequest, problems: list[BadInput]) -> Iterable[KnowledgeEntry]:
    """One that cannot be read hides no other."""
    for path in entry_paths(visit.home).values():
        try:
            yield read_entry(path)
        except BadInput as problem:
            problems.append(problem)
