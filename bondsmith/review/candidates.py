"""What is offered to the user to learn: Triage rules, which the Driver mines, and lessons, which a Worker writes."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import Field

from bondsmith.base.frozen import Name
from bondsmith.base.userfiles import parse_json, validate
from bondsmith.facts.scope import Decision, Question, digest_of
from bondsmith.review.findings import WorkerWritten
from bondsmith.review.history import PastFinding, Settled, tally
from bondsmith.review.rules import OneOrMany, Patterns, Rule

LESSONS = "lessons.json"
MAX_LESSONS = 50
MAX_LESSON_LENGTH = 2000
EVIDENCE_SHOWN = 20


class Lesson(WorkerWritten):
    id: Name
    title: str = Field(pattern=r"^ *[^\x00-\x20][^\x00-\x1f]*$", max_length=200)
    text: str = Field(pattern=r"\S", max_length=MAX_LESSON_LENGTH)
    evidence: tuple[str, ...] = Field(min_length=1)  # the `ref`s of Findings in the history
    roles: Annotated[tuple[Name, ...], OneOrMany] = ()
    files: Patterns = ()
    any_repo: bool = False


def applies_to(**limits: Sequence[str]) -> str:
    """Where a lesson applies, in words."""
    return "; ".join(f"{key}: {', '.join(values) or 'any'}" for key, values in limits.items())


class Lessons(WorkerWritten):
    lessons: tuple[Lesson, ...] = Field(max_length=MAX_LESSONS)


@dataclass(frozen=True, kw_only=True)
class Candidate(ABC):
    id: str  # of its Question
    evidence: tuple[PastFinding, ...]
    origins: tuple[str, ...]
    decision: Decision | None = None
    refused: str | None = None  # why it cannot be taken as the user left it

    @property
    @abstractmethod
    def summary(self) -> str: ...

    @property
    @abstractmethod
    def content(self) -> str: ...

    @property
    @abstractmethod
    def fingerprints(self) -> tuple[str, ...]:
        """Digests by which it is recognised when it comes up again, perhaps in other words."""

    @property
    def cited_findings(self) -> tuple[str, ...]:
        """The Findings that it cites. Once it is answered, these alone do not bring it up again."""
        return ()

    @property
    def digest(self) -> str:
        return digest_of(self.content)

    @property
    def open(self) -> bool:
        return self.decision is None or self.refused is not None

    @property
    def accepted(self) -> bool:
        return not self.open and self.decision is not None and self.decision.answer != "reject"

    @property
    def question(self) -> Question:
        refused = f"; refused as it was decided, since {self.refused}" if self.refused else ""
        return Question(
            id=self.id,
            summary=f"{self.summary} ({tally(self.evidence)}){refused}",
            digest=self.digest + (digest_of(self.decision.digest) if self.decision and self.refused else ""),
            open=self.open,
            detail=f"{self.content}\n\n" + "\n".join(f"- {each}" for each in self.evidence[-EVIDENCE_SHOWN:]),
        )

    def settled_by(self, decision: Decision) -> Settled:
        return Settled(
            answer=decision.answer,
            summary=self.summary,
            reason=decision.reason,
            origins=self.origins,
            marks=self.fingerprints,
            evidence=self.cited_findings,
        )

    def repeats(self, settled: Settled) -> bool:
        nothing_new = bool(self.cited_findings) and set(self.cited_findings) <= set(settled.evidence)
        return nothing_new or not set(self.fingerprints).isdisjoint(settled.marks)

    def answered(self, decisions: Mapping[str, Decision]) -> Self:
        """Adds the user's decision. After a refusal the Question has a longer digest, so that it is open again."""
        decision = decisions.get(self.id)
        return replace(self, decision=decision) if decision and decision.digest.startswith(self.digest) else self

    @property
    def edit(self) -> str:
        return self.decision.reason.strip() if self.decision and self.decision.answer == "edit" else ""


@dataclass(frozen=True, kw_only=True)
class RuleCandidate(Candidate):
    repo: str
    mined: Rule

    @property
    def summary(self) -> str:
        return f"a Triage rule for {self.repo}: {self.mined.then} every {self.evidence[0].finding.kind} Finding"

    @property
    def content(self) -> str:
        return json.dumps(self.mined.written)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        return (digest_of([self.origins, self.mined.then, self.mined.when.model_dump()]),)

    @property
    def rule(self) -> Rule:
        """The rule with the user's edit: JSON with the keys to change, or else its new reason."""
        changes = parse_json(self.edit, "the edit") if self.edit.startswith("{") else {"reason": self.edit}
        return validate(Rule, self.mined.written | changes, "the edit") if self.edit else self.mined


@dataclass(frozen=True, kw_only=True)
class LessonCandidate(Candidate):
    lesson: Lesson

    @property
    def summary(self) -> str:
        return f"a lesson: {self.lesson.title}"

    @property
    def content(self) -> str:
        lesson = self.lesson
        repos = () if lesson.any_repo else sorted({each.repo for each in self.evidence})
        return f"{lesson.title}\n{lesson.text}\n({applies_to(repos=repos, roles=lesson.roles, files=lesson.files)})"

    @property
    def fingerprints(self) -> tuple[str, ...]:
        wordings = (self.lesson.id, self.lesson.title, self.lesson.text)
        return tuple(digest_of(re.findall(r"[^\W_]+", wording.casefold())) for wording in wordings)

    @property
    def cited_findings(self) -> tuple[str, ...]:
        return self.lesson.evidence

    @property
    def text(self) -> str:
        return "\n".join((self.edit or self.lesson.text).replace("\0", "").strip().splitlines())
