"""The Facts that only the verbs of planning and learning need."""

from collections.abc import Mapping
from dataclasses import dataclass

from bondsmith.proof.facts import Need
from bondsmith.review.rules import Rule


@dataclass(frozen=True)
class RepoPaths(Need[tuple[str, ...]]):
    """The path of every file in a commit."""

    repo: str
    commit: str


@dataclass(frozen=True)
class Learned:
    entries: Mapping[str, str]  # the text of each Knowledge entry, by id
    rules: Mapping[str, tuple[Rule, ...]]  # by repo: those that the Feature's pull request of rules would leave it with
    places: tuple[str, ...]  # the URLs of those pull requests; with plain git, the branches


@dataclass(frozen=True)
class Applied(Need[Learned]):
    """What the Knowledge base and the repos' remotes have of what the Feature learned."""
