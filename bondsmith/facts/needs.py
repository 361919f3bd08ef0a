"""What a verb asks for, and what it is given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


@dataclass(frozen=True)
class Need(Generic[T]):
    """Names one Fact of type `T`. Equal Needs are gathered once."""


Needs = Iterable[Need[Any]]


@dataclass(frozen=True)
class OfRepo(Need[T]):
    repo: str


@dataclass(frozen=True)
class OfCommit(OfRepo[T]):
    commit: str


@dataclass(frozen=True)
class OfChange(OfRepo[T]):
    old: str
    new: str


@dataclass(frozen=True)
class OfGateCommit(Need[T]):
    repo: str
    gate: str
    commit: str


@dataclass(frozen=True)
class OfGateChange(Need[T]):
    """About one Gate, between the commit that counts as old and the new one."""

    repo: str
    gate: str
    old: str
    new: str

    @property
    def change(self) -> tuple[str, str, str, str]:
        """The arguments of another Need about the same."""
        return self.repo, self.gate, self.old, self.new


@dataclass(frozen=True)
class Missing:
    """Takes the place of a Fact that could not be gathered."""

    reason: str


class MissingFact(Exception):
    """Raised by a verb or a gatherer to say which Fact is not there. The condition then fails."""


class Facts:
    def __init__(self, found: Mapping[Need[Any], object], otherwise: str = "it was not gathered") -> None:
        self._found, self._otherwise = found, Missing(otherwise)

    def __getitem__(self, need: Need[T]) -> T:
        fact = self._found.get(need, self._otherwise)
        if isinstance(fact, Missing):
            raise MissingFact(fact.reason)
        return cast(T, fact)


@dataclass(frozen=True)
class Document(Need[str]):
    """The text of one of the Task's or the Feature's documents."""

    name: str


@dataclass(frozen=True)
class Documents(Need[Mapping[str, str]]):
    """The documents whose names match a glob, in the order of their names."""

    pattern: str


@dataclass(frozen=True)
class RepoFile(OfCommit[bytes]):
    path: str


@dataclass(frozen=True)
class IsAncestor(Need[bool]):
    repo: str
    ancestor: str
    descendant: str


class ChangedFiles(OfChange[tuple[str, ...]]):
    """The paths that differ between two commits."""


@dataclass(frozen=True)
class ChangedFilesMatching(OfChange[Mapping[str, bool]]):
    """The same, each with whether the globs match it."""

    globs: tuple[str, ...]


class Uncommitted(OfCommit[tuple[str, ...]]):
    """The files of this commit that are changed or gone in the Worker's clone."""


class RepoPaths(OfCommit[tuple[str, ...]]):
    """The path of every file in a commit."""
