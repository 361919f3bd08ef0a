"""Which of a Step's conditions apply, and what they come to. Pure.

The Driver, `check`, `verify` and prompts all ask here, so that they cannot disagree. A `when` or an `unless` has three
answers: yes, no, and a failed Verdict where it could not be checked. That Verdict then stands in place of whatever the
condition guards, so that nothing is skipped for want of a Fact.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bondsmith.facts.needs import Facts, MissingFact
from bondsmith.facts.scope import Scope
from bondsmith.flow.schema import Step
from bondsmith.verbs.conditions import judge, judge_or_raise, missing, parse
from bondsmith.verbs.verdict import Verdict

Chosen = tuple[str | Verdict, ...]  # conditions still to be judged, and the Verdicts of guards that went unchecked


@dataclass(frozen=True)
class Skipped:
    reason: str


def step_guards(step: Step) -> tuple[str, ...]:
    """Returns the conditions whose Facts `admit` needs."""
    return (*step.when, *step.unless)


def admit(step: Step, scope: Scope, facts: Facts) -> Skipped | list[Verdict]:
    """Says why the Step is skipped, or else returns the guards that could not be checked. With none, it applies."""
    wanted = _all_hold(step.when, scope, facts)
    excused = _all_hold(step.unless, scope, facts) if step.unless else False
    if unchecked := [each for each in (wanted, excused) if isinstance(each, Verdict)]:
        return unchecked
    if not wanted:
        return Skipped(f"only when {', '.join(step.when)}")
    return Skipped(f"because {', '.join(step.unless)}") if excused else []


def group_guards(step: Step) -> tuple[str, ...]:
    """Returns the conditions whose Facts `postconditions` needs."""
    return tuple(text for group in step.post for text in group.when)


def postconditions(step: Step, scope: Scope, facts: Facts) -> Chosen:
    """Returns the Postconditions of the Groups that apply."""
    chosen: list[str | Verdict] = []
    for group in step.post:
        applies = _all_hold(group.when, scope, facts)
        if isinstance(applies, Verdict):
            chosen.append(applies)
        elif applies:
            chosen += group.post
    return (*chosen, *_implied(unjudged(chosen), scope))


def _implied(conditions: Sequence[str], scope: Scope) -> list[str]:
    """Returns the conditions that these bring with them, and that are not among them."""
    implied = dict.fromkeys(each for found in map(parse, conditions) for each in found.verb.implies(found.args, scope))
    return [text for text in implied if text not in conditions]


def possible_postconditions(step: Step, scope: Scope) -> list[str]:
    """Returns the Postconditions that may apply once the work is done, as far as that is known before it."""
    possible = [
        text
        for group in step.post
        if _all_hold([guard for guard in group.when if parse(guard).verb.known_before_work], scope, Facts({}))
        for text in group.post
    ]
    return [*possible, *_implied(possible, scope)]


def open_guards(step: Step, condition: str) -> list[str]:
    """Returns the guards of a possible Postcondition that are judged only after the work. With none, it applies."""
    groups = (group for group in step.post if condition in group.post)
    guards = ([each for each in group.when if not parse(each).verb.known_before_work] for group in groups)
    return min(guards, key=len, default=[])


def conditions_without_work(step: Step, scope: Scope, facts: Facts) -> Chosen:
    """Returns all that a Step with no work must meet, given the Facts of both kinds of guard."""
    admitted = admit(step, scope, facts)
    if isinstance(admitted, Skipped):
        return ()
    return tuple(admitted) or (*step.pre, *postconditions(step, scope, facts))


def unjudged(chosen: Iterable[str | Verdict]) -> list[str]:
    """Returns the conditions whose Facts `verdicts` needs."""
    return [each for each in chosen if isinstance(each, str)]


def verdicts(chosen: Iterable[str | Verdict], scope: Scope, facts: Facts) -> list[Verdict]:
    return [judge(each, scope, facts) if isinstance(each, str) else each for each in chosen]


def _all_hold(conditions: Sequence[str], scope: Scope, facts: Facts) -> bool | Verdict:
    holds = True
    for text in conditions:
        try:
            verdict = judge_or_raise(text, scope, facts)
        except MissingFact as gap:
            return missing(text, gap)
        if not verdict.holds and verdict.fault == "environment":
            return verdict
        holds = holds and verdict.holds
    return holds
