"""Triages one Task's review: checks the Review units that a Worker wrote, and derives the decision on each."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, get_args

from pydantic import Field

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import parse_json, validate
from bondsmith.facts.scope import Decision, Question, Scope, digest_of
from bondsmith.review.findings import (
    MAX_FINDINGS,
    AnyCase,
    Finding,
    Id,
    Severity,
    WorkerWritten,
    read_findings,
    refuse_duplicate_ids,
)
from bondsmith.review.history import UnitOutcome
from bondsmith.review.rules import Rule, Then, parse_rules, rule_for

UNITS = "units.json"
MAX_UNITS = 16 * MAX_FINDINGS


class Claim(WorkerWritten):
    """A Review unit in the Worker's words. Only its grouping is ever used: the rest is compared."""

    id: Id
    findings: tuple[Id, ...] = Field(min_length=1)
    decision: Annotated[Then, AnyCase]
    rule: str | None = None


class _Claims(WorkerWritten):
    units: tuple[Claim, ...] = Field(max_length=MAX_UNITS)


@dataclass(frozen=True)
class ReviewUnit:
    id: str  # of its Question
    findings: tuple[Finding, ...]
    rule: Rule | None
    decision: Decision | None = None  # the user's, which outranks the rule

    @property
    def derived(self) -> Then:
        return self.rule.then if self.rule else "ask"

    @property
    def outcome(self) -> Then:
        """The decision that stands. An edit accepts the Findings, with the user's own fix."""
        if self.decision:
            return "reject" if self.decision.answer == "reject" else "accept"
        return self.derived

    @property
    def question(self) -> Question:
        worst = max(self.findings, key=lambda finding: get_args(Severity).index(finding.severity))
        more = f" (and {len(self.findings) - 1} more)" if len(self.findings) > 1 else ""
        ruled = f"{self.derived}ed by the rule {self.rule.id}: " if self.rule and self.derived != "ask" else ""
        return Question(
            id=self.id,
            summary=ruled + worst.headline[:300] + more,
            digest=_digest(self.findings),
            open=self.outcome == "ask",
            detail="\n".join(map(str, self.findings)),
        )

    @property
    def record(self) -> UnitOutcome:
        return UnitOutcome(
            id=self.id,
            findings=tuple(finding.id for finding in self.findings),
            decision=self.outcome,
            by="user" if self.decision else "rule" if self.outcome != "ask" else None,
            rule=self.rule.id if self.rule else None,
            reason=self.decision.reason if self.decision else self.rule.reason if self.rule else "",
        )


def _digest(findings: Sequence[Finding]) -> str:
    return digest_of(sorted(json.dumps(finding.model_dump(exclude={"id"})) for finding in findings))


@dataclass(frozen=True)
class Triage:
    """One Task's review. Each property raises `BadInput` where a document that it reads is wrong."""

    documents: Mapping[str, str]
    scope: Scope

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return read_findings(self.documents)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The pinned rules. A review of several repos at once has none, since a Finding names no repo."""
        repo, *others = self.scope.commits
        return () if others else parse_rules(self.scope.repos[repo].triage)

    @property
    def evident_units(self) -> str:
        """The text of `units.json` where no grouping could change what is asked or decided. Otherwise it is empty.

        That is so of one Finding, however often it is reported word for word, and of those that one rule settles.
        """
        alike: dict[Finding, list[Finding]] = {}
        for finding in self.findings:
            alike.setdefault(finding.but(id=""), []).append(finding)
        rule = rule_for(self.findings, self.rules)
        if len(alike) > 1 and not (rule and rule.then != "ask"):
            return ""
        decided = {"decision": rule.then if rule else "ask", "rule": rule.id if rule else None}
        units = [
            {"id": f"u{number}", "findings": [finding.id for finding in findings], **decided}
            for number, findings in enumerate(alike.values(), 1)
        ]
        return json.dumps({"units": units}, indent=2, ensure_ascii=False) + "\n"

    @cached_property
    def claims(self) -> dict[Claim, ReviewUnit]:
        """Each unit that the Worker wrote, with the unit that the Driver derives from it."""
        if UNITS not in self.documents:
            raise BadInput("was not written", where=UNITS, fix="write it, with every Finding in one Review unit")
        findings, units = {finding.id: finding for finding in self.findings}, {}
        claims = validate(_Claims, parse_json(self.documents[UNITS], UNITS), UNITS).units
        refuse_duplicate_ids([claim.id for claim in claims], UNITS, "Review unit")
        for claim in claims:
            members = tuple(findings[each] for each in claim.findings if each in findings)
            question_id = self.scope.question_id(claim.id)
            decision = self.scope.decision(question_id, _digest(members))
            units[claim] = ReviewUnit(question_id, members, rule_for(members, self.rules), decision)
        return units

    @property
    def faults(self) -> list[str]:
        """How the units fail to hold each Finding exactly once."""
        uses, faults = Counter(each for claim in self.claims for each in claim.findings), []
        for finding in self.findings:
            if (times := uses.pop(finding.id, 0)) != 1:
                faults.append(f"{finding.id} is listed {times} times" if times else f"{finding.id} is in no unit")
        return faults + [f"{unknown} is in no report" for unknown in uses]

    @property
    def units(self) -> tuple[ReviewUnit, ...]:
        if not self.findings:
            return ()  # and units left over from an earlier review mean nothing
        if faults := self.faults:
            raise BadInput(faults[0], where=UNITS, fix="put every Finding in exactly one Review unit")
        return tuple(self.claims.values())

    @property
    def accepted(self) -> tuple[ReviewUnit, ...]:
        return tuple(unit for unit in self.units if unit.outcome == "accept")
