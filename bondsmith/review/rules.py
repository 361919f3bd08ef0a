"""A repo's Triage rules, and the floor that none of them crosses."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field

from bondsmith.base.errors import BadInput
from bondsmith.base.frozen import Frozen
from bondsmith.base.userfiles import parse_json, validate
from bondsmith.review.findings import AnyCase, Finding, Id, Severity, Type, refuse_duplicate_ids

RULES_PATH = ".bondsmith/triage.json"
MAX_RULES = 1000
Then = Literal["accept", "reject", "ask"]


def rule_may_decide(type: Type, severity: Severity) -> bool:
    """Whether a Finding is below the floor. Any other is the user's to decide, whatever the rules say."""
    return type != "security" and severity in ("low", "medium")


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def any_file_matches(patterns: tuple[str, ...], files: Iterable[str]) -> bool:
    """Matches files against patterns that are written as in `.gitignore`."""
    return any(map(_spec(patterns).match_file, files))


def _checked_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    _spec(patterns)  # raises ValueError
    return patterns


OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Patterns = Annotated[tuple[str, ...], OneOrMany, AfterValidator(_checked_patterns)]


def _not_empty(values: Any) -> Any:
    if values == []:
        raise ValueError("an empty list matches nothing: name a value, or leave the key out to match any")
    return values


Filled = BeforeValidator(_not_empty)


class When(Frozen):
    """A key that is left out matches any Finding."""

    severity: Annotated[tuple[Annotated[Severity, AnyCase], ...], OneOrMany, Filled] = ()
    type: Annotated[tuple[Annotated[Type, AnyCase], ...], OneOrMany, Filled] = ()
    file: Annotated[Patterns, Filled] = ()

    def covers(self, type: Type, severity: Severity) -> bool:
        return (not self.type or type in self.type) and (not self.severity or severity in self.severity)

    def matches(self, finding: Finding) -> bool:
        in_files = not self.file or any_file_matches(self.file, [finding.file] if finding.file else [])
        return in_files and self.covers(finding.type, finding.severity)


class Rule(Frozen):
    id: Id
    when: When
    then: Annotated[Then, AnyCase]
    reason: str = ""

    @property
    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class _Rules(Frozen):
    rules: tuple[Rule, ...] = Field(max_length=MAX_RULES)


def parse_rules(text: str, source: object = RULES_PATH) -> tuple[Rule, ...]:
    if not isinstance(data := parse_json(text, source), list):
        raise BadInput("is not a list of Triage rules", where=source, fix="put the rules in square brackets")
    rules = validate(_Rules, {"rules": data}, source).rules
    refuse_duplicate_ids([rule.id for rule in rules], source, "rule")
    return rules


def write_rules(rules: Sequence[Rule]) -> str:
    """Writes one rule a line, so that a new rule is a small diff."""
    lines = ",\n".join(f"  {json.dumps(rule.written, ensure_ascii=False)}" for rule in rules)
    return f"[\n{lines}\n]\n" if rules else "[]\n"


def rule_for(findings: Sequence[Finding], rules: Sequence[Rule]) -> Rule | None:
    """The rule that is the first match of every one of these Findings, so that no grouping gains a decision."""
    firsts = [_first_match(finding, rules) for finding in findings]
    return firsts[0] if firsts and all(first is firsts[0] for first in firsts) else None


def _first_match(finding: Finding, rules: Sequence[Rule]) -> Rule | None:
    if not rule_may_decide(finding.type, finding.severity):
        return None
    return next((rule for rule in rules if rule.when.matches(finding)), None)
