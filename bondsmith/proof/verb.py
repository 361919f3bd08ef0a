"""What every verb is: a pure function from Facts to a verdict, which says beforehand which Facts it needs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

from bondsmith.proof.facts import Facts, Need
from bondsmith.proof.scope import Commits, Repo, Scope
from bondsmith.proof.verdict import Verdict


class Param(Enum):
    """The kinds of argument, which `flow check` can test without running anything."""

    GATE = "role:ROLE or gate:NAME"
    COMMIT = "HEAD, base or a recorded name"
    COUNT = "test_count, baseline or a whole number"
    KIND = "behaviour or refactor"
    DOCUMENT = "a document's name"
    FILE = "a document's name, or repo:PATH"
    TEXT = "any text"


@dataclass(frozen=True)
class Verb(ABC):
    """A subclass's docstring is its entry in the manual."""

    name: ClassVar[str]
    params: ClassVar[tuple[Param, ...]] = ()
    optional: ClassVar[int] = 0  # how many of the last params may be left out

    args: tuple[str, ...]
    scope: Scope
    repo_name: str

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        """Whether it is judged in each repo of the scope, and must hold in all. Otherwise it is judged once."""
        return True

    @classmethod
    def meaning(cls) -> str:
        """The first paragraph of its entry."""
        return " ".join((cls.__doc__ or "").partition("\n\n")[0].split())

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        """What is shown as required when a Fact is missing."""
        sentence = re.split(r"[.:] ", cls.meaning())[0].rstrip(".")
        return sentence[:1].lower() + sentence[1:] if sentence[1:2].islower() else sentence

    @property
    def repo(self) -> Repo:
        return self.scope.repos[self.repo_name]

    @property
    def commits(self) -> Commits:
        return self.scope.commits[self.repo_name]

    def needs(self) -> Iterable[Need[Any]]:
        return ()

    @abstractmethod
    def judge(self, facts: Facts) -> Verdict:
        """Reading a missing Fact raises `MissingFact`, which fails the condition."""


class FeatureVerb(Verb):
    """A verb about documents or decisions, which is judged once however many repos there are."""

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        return False
