"""Reads what Features' reviews found, and who decided what. Files only: it needs no supervisor and no engine."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput, BondsmithError
from bondsmith.base.userfiles import parse_json, read_text, validate
from bondsmith.facts.scope import Commits, Scope, digest_of
from bondsmith.facts.tasks import Task
from bondsmith.home.paths import DocumentFolder, FeatureFolder, Home
from bondsmith.home.sealed import seal_key
from bondsmith.review.candidates import LESSONS
from bondsmith.review.findings import REPORTS
from bondsmith.review.history import HISTORY, PastReview, Settled
from bondsmith.review.learning import Learning
from bondsmith.review.triage import UNITS, Triage
from bondsmith.views.status import snapshot

Record = TypeVar("Record", PastReview, Settled)
_FOLDERS = {PastReview: "reviews", Settled: "settled"}


def remember(home: Home, record: PastReview | Settled) -> None:
    name = record.key if isinstance(record, PastReview) else digest_of(record.marks)
    path = home.knowledge / _FOLDERS[type(record)] / f"{name}.json"
    atomic.replace(path, record.model_dump_json(indent=2), durable=True)


def _texts(documents: DocumentFolder, *patterns: str) -> dict[str, str]:
    paths = documents.paths()
    return {name: read_text(paths[name]) for name in paths if any(fnmatchcase(name, each) for each in patterns)}


def triage_in(documents: DocumentFolder, scope: Scope) -> Triage:
    return Triage(_texts(documents, REPORTS, UNITS), scope)


def learning_in(documents: DocumentFolder, scope: Scope) -> Learning:
    return Learning(_texts(documents, HISTORY, LESSONS), scope)


def _scopes(home: Home, folder: FeatureFolder) -> Iterator[Scope]:
    """The Feature's own Scope, then each Task's, with the decisions as they are now."""
    now = snapshot(folder, seal_key(home))
    plan, repos = now.plan(), now.stored["summary"]["repos"]
    commits = {repo["name"]: Commits(base=repo["base"], head=repo["head"], start=repo["base"]) for repo in repos}
    decisions = now.stored["driver"].get("decisions", {})
    own = Scope(feature=folder.name, repos=plan["repos"], commits=commits, decisions=decisions)
    yield own
    tasks = {id: task for graph in plan.get("graphs", {}).values() for id, task in graph.items()}
    for task in map(Task.model_validate, tasks.values()):
        yield own.but(task=task, commits={task.repo: commits[task.repo]})


def reviews_of(home: Home, folder: FeatureFolder) -> list[PastReview]:
    """Reads a Feature's reviews: one for each Task that has valid reports."""
    scopes = _scopes(home, folder)
    found = (_review_in(DocumentFolder(folder, scope.task.id if scope.task else ""), scope) for scope in scopes)
    return list(filter(None, found))


def _review_in(documents: DocumentFolder, scope: Scope) -> PastReview | None:
    if reports := list(documents.own.glob(REPORTS)):
        with suppress(BadInput, FileNotFoundError):  # its Step has failed, or is being run again
            return _review(triage_in(documents, scope), reports)
    return None


def keep_review(home: Home, documents: DocumentFolder, scope: Scope) -> None:
    """Saves a review before the next one of the same Task replaces it, so that the decisions in it still count."""
    if (review := _review_in(documents, scope)) and review.units:
        remember(home, review)


def _review(triage: Triage, reports: list[Path]) -> PastReview:
    scope = triage.scope
    repo = scope.repos[next(iter(scope.commits))]
    try:
        units = tuple(unit.record for unit in triage.units)
    except BadInput:  # triage has not passed
        units = ()
    return PastReview(
        feature=scope.feature,
        task=scope.task.id if scope.task else "",
        repo=repo.name,
        origin=repo.origin,
        time=datetime.fromtimestamp(max(report.stat().st_mtime for report in reports), UTC),
        findings=triage.findings,
        units=units,
    )


def _rejected_in(home: Home, folder: FeatureFolder) -> list[Settled]:
    """The rejected candidates. They count at once, even if the Feature is never resumed."""
    documents = DocumentFolder(folder)
    if HISTORY not in documents.paths():
        return []
    return learning_in(documents, next(_scopes(home, folder))).settled("reject")


def _all(home: Home, kind: type[Record], of_feature: Callable[[Home, FeatureFolder], list[Record]]) -> list[Record]:
    """Reads the records that the home remembers, and then those that its Features have now."""
    paths = sorted((home.knowledge / _FOLDERS[kind]).glob("*.json"))
    records = [validate(kind, parse_json(read_text(path), path), path) for path in paths]
    for name in home.feature_names():
        with suppress(BondsmithError):  # a damaged Feature must not hide the others
            records += of_feature(home, home.feature(name))
    return records


def all_reviews(home: Home) -> list[PastReview]:
    """Reads the reviews of every Feature that the home has or had, oldest first."""
    reviews = {review.key: review for review in _all(home, PastReview, reviews_of)}
    return sorted(reviews.values(), key=lambda review: review.time)


def all_settled(home: Home) -> list[Settled]:
    return list(dict.fromkeys(_all(home, Settled, _rejected_in)))


def keep_reviews(home: Home, folder: FeatureFolder) -> None:
    """Saves a Feature's reviews before it is deleted, so that the user's decisions in it still count."""
    records: list[PastReview | Settled] = []
    with suppress(BondsmithError):
        records += reviews_of(home, folder)
        records += _rejected_in(home, folder)
    for record in records:
        remember(home, record)
