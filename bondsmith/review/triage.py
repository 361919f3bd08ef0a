"""One Task's review, from its documents: what the verbs, the prompts and the readers all go by."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from bondsmith.base.errors import BadInput
from bondsmith.facts.scope import Scope
from bondsmith.review.findings import Finding, read_findings
from bondsmith.review.rules import Rule, parse_rules
from bondsmith.review.units import UNITS, Claim, ReviewUnit, derive, grouping_faults, parse_claims


@dataclass(frozen=True)
class Triage:
    """Each part raises `BadInput` where a document that it rests on is wrong."""

    documents: Mapping[str, str]
    scope: Scope

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return read_findings(self.documents)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Those that were pinned. A review of several repos at once has none, since a Finding names no repo."""
        repo, *others = self.scope.commits
        return () if others else parse_rules(self.scope.repos[repo].triage)

    @cached_property
    def claims(self) -> dict[Claim, ReviewUnit]:
        """Each unit that the Worker wrote, with what the Driver makes of it."""
        if UNITS not in self.documents:
            raise BadInput("was not written", where=UNITS, fix="write it, with every Finding in one Review unit")
        findings = {finding.id: finding for finding in self.findings}
        return {claim: derive(claim, findings, self.rules, self.scope) for claim in parse_claims(self.documents[UNITS])}

    @property
    def faults(self) -> list[str]:
        return list(grouping_faults(list(self.claims), self.findings))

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
