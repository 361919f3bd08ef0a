"""What a verb asks for, and what it is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


@dataclass(frozen=True)
class Need(Generic[T]):
    """Names one Fact of type `T`. Equal Needs are gathered once."""


@dataclass(frozen=True)
class Missing:
    """Stands where a Fact could not be had."""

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
class RepoFile(Need[bytes]):
    repo: str
    commit: str
    path: str


@dataclass(frozen=True)
class IsAncestor(Need[bool]):
    repo: str
    ancestor: str
    descendant: str


@dataclass(frozen=True)
class ChangedFiles(Need[tuple[str, ...]]):
    repo: str
    old: str
    new: str


@dataclass(frozen=True)
class Uncommitted(Need[tuple[str, ...]]):
    """The files of this commit that are changed or gone in the Worker's clone."""

    repo: str
    commit: str


@dataclass(frozen=True)
class RepoPaths(Need[tuple[str, ...]]):
    """The path of every file in a commit."""

    repo: str
    commit: str
