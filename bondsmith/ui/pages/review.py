"""Findings in their Review units, with who decided each; and the Knowledge base."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bondsmith.base.errors import BadInput
from bondsmith.learning.knowledge import KnowledgeEntry, entry_paths, read_entry, trends
from bondsmith.learning.reviews import all_reviews, reviews_of
from bondsmith.review.findings import Finding
from bondsmith.review.history import PastReview, UnitOutcome
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.page import Page, PageRequest, listing
from bondsmith.views.next_commands import NextCommand, answer_commands


@dataclass(frozen=True)
class UnitView:
    review: PastReview
    findings: list[Finding]
    outcome: UnitOutcome | None  # None until triage has passed
    commands: list[NextCommand]  # to answer it, while it is open

    def __str__(self) -> str:
        words = (self.review.feature, self.review.task, self.review.repo, *self.findings)
        return " ".join(map(str, (*words, *(self.outcome.model_dump().values() if self.outcome else ()))))


def show_all(request: PageRequest) -> Page:
    return Page("review", "Review", _values(request, all_reviews(request.home)[::-1]))


def show(request: PageRequest) -> Page:
    feature = FeatureView(request)
    return feature.page("review", "Review", None, **_values(request, reviews_of(request.home, feature.folder)))


def _values(request: PageRequest, reviews: list[PastReview]) -> dict[str, object]:
    asked = {(each["name"], decision["id"]) for each in request.summaries for decision in each["decisions"]}
    units = sorted((unit for review in reviews for unit in _units(review, asked)), key=lambda unit: not unit.commands)
    return {
        "reviews": len(reviews),
        "findings": sum(len(review.findings) for review in reviews),
        "found": listing(request, units, str, size=100),
        "present": {each["name"] for each in request.summaries},
    }


def _units(review: PastReview, asked: set[tuple[str, str]]) -> Iterator[UnitView]:
    for outcome in review.units:
        commands = answer_commands(review.feature, outcome.id) if (review.feature, outcome.id) in asked else []
        yield UnitView(review, [each for each in review.findings if each.id in outcome.findings], outcome, commands)
    if not review.units:
        yield from (UnitView(review, [finding], None, []) for finding in review.findings)


def show_knowledge(request: PageRequest) -> Page:
    problems: list[BadInput] = []
    found = listing(request, _entries(request, problems), lambda entry: f"{entry.id} {entry.text}", size=50)
    reviews = all_reviews(request.home) if found.shown else []
    values = {"found": found, "problems": problems, "trends": {each.id: trends(each, reviews) for each in found.shown}}
    return Page("knowledge", "Knowledge", values)


def _entries(request: PageRequest, problems: list[BadInput]) -> Iterable[KnowledgeEntry]:
    """The entries that can be read. What is wrong with the others goes into `problems`."""
    for path in entry_paths(request.home).values():
        try:
            yield read_entry(path)
        except BadInput as problem:
            problems.append(problem)
