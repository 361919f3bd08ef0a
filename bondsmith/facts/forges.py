"""The Facts that are read from a forge."""

from dataclasses import dataclass
from typing import Literal

from bondsmith.base.frozen import Frozen
from bondsmith.facts.needs import Need
from bondsmith.facts.scope import Commits


def is_changed(commits: Commits) -> bool:
    """Whether the Feature has anything to ship in a repo."""
    return commits.head != commits.fork


class Issue(Frozen):
    number: int
    url: str
    title: str
    body: str
    author: str
    open: bool


class PullRequest(Frozen):
    number: int
    url: str
    body: str
    state: Literal["open", "closed", "merged"]
    head: str  # the commit
    base: str  # the branch


class CiResult(Frozen):
    """A commit status or a check run, other than Bondsmith's own."""

    id: str
    name: str
    state: Literal["passed", "failed", "pending"]
    url: str = ""
    summary: str = ""


class Comment(Frozen):
    """A remark on an issue, on a pull request, or on one of its lines; or what a review says as a whole."""

    id: str  # unique within its issue or pull request
    author: str
    body: str
    url: str
    place: str = ""  # FILE:LINE
    hunk: str = ""  # the part of the diff that it is about
    outsider: bool = False  # the forge says that the author is no member of the repo


class Review(Frozen):
    """A review that took a side. A dismissed one asks for nothing."""

    author: str
    commit: str
    asks_for_changes: bool


@dataclass(frozen=True)
class RemoteOf(Need[str | None]):
    """Where a repo is pushed, or None for a checkout with no remote."""

    repo: str


@dataclass(frozen=True)
class ForgeOf(Need[str | None]):
    """The web address of a repo's forge, or None for plain git."""

    repo: str


@dataclass(frozen=True)
class RemoteBranch(Need[str | None]):
    """The commit of the Feature's branch on the repo's remote, or None where it is not there."""

    repo: str


@dataclass(frozen=True)
class PullRequestOf(Need[PullRequest | None]):
    """The pull request that `ship` opened."""

    repo: str


@dataclass(frozen=True)
class Landed(Need[bool]):
    """Whether a commit is merged: with its pull request, or with plain git into the remote's base branch."""

    repo: str
    commit: str


@dataclass(frozen=True)
class CiOf(Need[tuple[CiResult, ...]]):
    repo: str
    commit: str


@dataclass(frozen=True)
class ReviewsOf(Need[tuple[Review, ...]]):
    """Those of the Feature's pull request, oldest first."""

    repo: str


@dataclass(frozen=True)
class FeatureIssue(Need[Issue]):
    """The issue that the Feature read or filed, as it is on the forge now."""
