"""What a verb is: it names the Facts that it needs, and judges them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

from bondsmith.base.errors import BadInput
from bondsmith.facts.needs import Document, Facts, MissingFact, Needs
from bondsmith.facts.scope import Commits, Question, Repo, Scope
from bondsmith.verbs.verdict import Verdict

MAX_FAULTS_SHOWN = 50
SINCE = "since:"


class Param(Enum):
    """The kinds of argument, which `flow check` can test without running anything."""

    GATE = "role:ROLE or gate:NAME"
    COMMIT = "HEAD, base, start or a recorded name"
    COUNT = "test_count, baseline or a whole number"
    KIND = "behaviour or refactor"
    DOCUMENT = "a document's name"
    FILE = "a document's name, or repo:PATH"
    PATH = "a file's path from the repo's root"
    GLOB = "a glob as in .gitignore. The first may be since:COMMIT, in place of base"
    MEASURE = "GATE.NAME, diff.lines or diff.files"
    BOUND = "a number, or a share of the value at the base, such as 80%"
    TEXT = "any text, with its commas"


@dataclass(frozen=True)
class Verb(ABC):
    """One condition, in one repo. A subclass's docstring is its entry in the manual."""

    name: ClassVar[str]
    params: ClassVar[tuple[Param, ...]] = ()
    optional: ClassVar[int] = 0  # how many of the last params may be left out
    repeatable: ClassVar[bool] = False  # whether `verify` can judge it again from the commits and a proof alone
    known_before_work: ClassVar[bool] = False  # no work can change its verdict, and it needs no Facts
    of_any_change: ClassVar[str] = ""  # set if any honest change meets it: the verb that then checks other commits

    args: tuple[str, ...]
    scope: Scope
    repo_name: str

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        """Whether it is judged in each repo of the scope, and must hold in all. Otherwise it is judged once."""
        return True

    @classmethod
    def check(cls, args: tuple[str, ...]) -> None:
        """Raises `BadInput` for arguments that have their form, and still cannot be right."""
        return

    @classmethod
    def meaning(cls) -> str:
        """Returns the first paragraph of its entry."""
        return " ".join((cls.__doc__ or "").partition("\n\n")[0].split())

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        """Returns what is shown as required when a Fact is missing."""
        sentence = re.split(r"[.:] ", cls.meaning())[0].rstrip(".")
        return sentence[:1].lower() + sentence[1:] if sentence[1:2].islower() else sentence

    @classmethod
    def implies(cls, args: tuple[str, ...], scope: Scope) -> tuple[str, ...]:
        """Returns the conditions that are judged wherever this one is a Postcondition, whatever the Flow lists."""
        return ()

    @property
    def repo(self) -> Repo:
        return self.scope.repos[self.repo_name]

    @property
    def commits(self) -> Commits:
        return self.scope.commits[self.repo_name]

    def needs(self) -> Needs:
        return ()

    @abstractmethod
    def judge(self, facts: Facts) -> Verdict:
        """Returns the Verdict. Reading a missing Fact raises `MissingFact`, which fails the condition."""


class FeatureVerb(Verb):
    """A verb about documents or decisions, which is judged once however many repos there are."""

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        return False


class ParsingVerb(FeatureVerb):
    """A verb that parses its documents. One that does not parse is a missing Fact, even in a `when`."""

    def needs(self) -> Needs:
        return [Document(name) for name in self.args]

    def judge(self, facts: Facts) -> Verdict:
        try:
            return self.judge_parsed(facts)
        except BadInput as error:
            raise MissingFact(f"a valid document ({str(error).splitlines()[0]})\n{error}") from None

    @abstractmethod
    def judge_parsed(self, facts: Facts) -> Verdict: ...


def unless_faults(faults: Sequence[str], required: str, otherwise: str) -> Verdict:
    """Holds where there is no fault. `found` names the first, and the evidence lists them."""
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    found = faults[0] + more if faults else otherwise
    evidence = "\n".join(faults[:MAX_FAULTS_SHOWN]) if more else ""
    return Verdict(holds=not faults, required=required, found=found, evidence=evidence)


def once_answered(questions: Sequence[Question], required: str, otherwise: str) -> Verdict:
    """Waits for the user while any of the Questions is open."""
    waiting = [question.id for question in questions if question.open]
    found = f"waiting for the user on {', '.join(waiting[:MAX_FAULTS_SHOWN])}" if waiting else otherwise
    return Verdict(holds=not waiting, required=required, found=found, questions=tuple(questions))
