"""Findings in their Review units, with who decided each; and the Knowledge base."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bondsmith.cli.ways import Way, answers
from bondsmith.errors import BadInput
from bondsmith.insight.knowledge import Entry, entry_paths, read_entry
from bondsmith.insight.reviews import all_reviews, reviews_of
from bondsmith.insight.trend import trends
from bondsmith.review.findings import Finding
from bondsmith.review.history import Outcome, Review
from bondsmith.ui.pages.dossier import Dossier
from bondsmith.ui.pages.listing import listing
from bondsmith.ui.pages.page import Page, Visit


@dataclass(frozen=True)
class Unit:
    review: Review
    findings: list[Finding]
    outcome: Outcome | None  # None until triage has passed
    ways: list[Way]  # to answer it, while it is open

    def __str__(self) -> str:
        said = (self.review.feature, self.review.task, self.review.repo, *self.findings)
        return " ".join(map(str, (*said, *(self.outcome.model_dump().values() if self.outcome else ()))))


def show_all(visit: Visit) -> Page:
    return Page("review", "Review", _values(visit, all_reviews(visit.home)[::-1]))


def show(visit: Visit) -> Page:
    feature = Dossier.of(visit)
    return feature.page("review", "Review", None, **_values(visit, reviews_of(visit.home, feature.folder)))


def _values(visit: Visit, reviews: list[Review]) -> dict[str, object]:
    asked = {(each["name"], decision["id"]) for each in visit.summaries for decision in each["decisions"]}
    units = sorted((unit for review in reviews for unit in _units(review, asked)), key=lambda unit: not unit.ways)
    return {
        "reviews": len(reviews),
        "findings": sum(len(review.findings) for review in reviews),
        "found": listing(visit, units, str, size=100),
        "present": {each["name"] for each in visit.summaries},
    }


def _units(review: Review, asked: set[tuple[str, str]]) -> Iterator[Unit]:
    for outcome in review.units:
        ways = answers(review.feature, outcome.id) if (review.feature, outcome.id) in asked else []
        yield Unit(review, [each for each in review.findings if each.id in outcome.findings], outcome, ways)
    if not review.units:
        yield from (Unit(review, [finding], None, []) for finding in review.findings)


def show_knowledge(visit: Visit) -> Page:
    problems: list[BadInput] = []
    found = listing(visit, _entries(visit, problems), lambda entry: f"{entry.id} {entry.text}", size=50)
    reviews = all_reviews(visit.home) if found.shown else []
    values = {"found": found, "problems": problems, "trends": {each.id: trends(each, reviews) for each in found.shown}}
    return Page("knowledge", "Knowledge", values)


def _entries(visit: Visit, problems: list[BadInput]) -> Iterable[Entry]:
    """One that cannot be read hides no other."""
    for path in entry_paths(visit.home).values():
        try:
            yield read_entry(path)
        except BadInput as problem:
            problems.append(problem)
