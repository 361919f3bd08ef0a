"""Turns repeated decisions into Triage rules, and tries each rule on the past before it is offered."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import get_args

from bondsmith.review.findings import Severity, Type
from bondsmith.review.history import PastFinding
from bondsmith.review.rules import Rule, Then, When, rule_for, rule_may_decide

LIKE_DECISIONS = 3


def repeated_decisions(past: Sequence[PastFinding], rules: Sequence[Rule]) -> Iterator[Rule]:
    """A rule for each type and severity that the user has decided alike often enough. Some will be refused."""
    units: dict[tuple[Then, Severity, Type], set[str]] = defaultdict(set)
    for each in past:
        if each.by == "user":
            units[each.decision, each.finding.severity, each.finding.type].add(each.unit)
    for (then, severity, type), alike in sorted(units.items()):
        if len(alike) >= LIKE_DECISIONS:
            reason = f"Such Findings were {then}ed by hand {len(alike)} times."
            when = When(severity=(severity,), type=(type,))
            yield Rule(id=_free_id(f"{then}-{severity}-{type}", rules), when=when, then=then, reason=reason)


def _free_id(wanted: str, rules: Sequence[Rule]) -> str:
    taken = {rule.id for rule in rules}
    return next(each for number in count(1) if (each := wanted if number == 1 else f"{wanted}-{number}") not in taken)


def replayed(rule: Rule, past: Sequence[PastFinding]) -> list[PastFinding]:
    """The user's decisions that this rule would have made instead."""
    return [each for each in past if each.by == "user" and rule.when.matches(each.finding)]


def refusal(rule: Rule, earlier: Sequence[Rule], past: Sequence[PastFinding]) -> str | None:
    """Why this rule may not be added after the earlier ones."""
    kinds = [kind for kind in product(get_args(Type), get_args(Severity)) if rule.when.covers(*kind)]
    if not all(rule_may_decide(*kind) for kind in kinds):
        return "it crosses the floor: no rule decides a security Finding, or one above medium"
    replay = replayed(rule, past)
    if against := [each for each in replay if rule.then not in ("ask", each.decision)]:
        return f"it contradicts {len(against)} of {len(replay)} past decisions, such as {against[0]}"
    if shadows := _shadows(rule, kinds, earlier, replay):
        return f"it is shadowed by the earlier rule {', '.join(shadows)}"
    if any(rule.id == other.id for other in earlier):
        return f"the repo already has a rule {rule.id}"
    return None


def _shadows(
    rule: Rule, kinds: Sequence[tuple[Type, Severity]], earlier: Sequence[Rule], replay: Sequence[PastFinding]
) -> list[str]:
    """The earlier rules that take all that this one could match, or all that it would have matched."""
    files = set(rule.when.file)
    wider = [other for other in earlier if not other.when.file or (files and files <= set(other.when.file))]
    by_kind = [next((other for other in wider if other.when.covers(*kind)), None) for kind in kinds]
    by_replay = [rule_for([each.finding], earlier) for each in replay]
    shadowing = next((each for each in (by_kind, by_replay) if each and all(each)), [])
    return list(dict.fromkeys(other.id for other in shadowing if other))
