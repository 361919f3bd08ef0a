"""What the kind of a change, as it is worked out from the diff, means for its red."""

from dataclasses import replace

from bondsmith.base.text import paragraphs, storable
from bondsmith.facts.kinds import ChangeKind, Harmless
from bondsmith.verbs.details import Problem
from bondsmith.verbs.rules.evidence import listed, noted
from bondsmith.verbs.verdict import Verdict

MAX_FILES_SHOWN = 3


def needs_no_red(kind: ChangeKind) -> Verdict:
    """Returns the Verdict on a change that alters no behaviour. Its evidence says what changed in each file."""
    found = f"no test has to fail first, since the change is only to {_joined(*kind.harmless.values())}"
    evidence = listed("What changed:", [f"{path}: {_joined(each)}" for path, each in kind.harmless.items()])
    notes = noted("no_red_needed", [_joined(*kind.harmless.values())])
    required = "a failing test, if behaviour may change"
    return Verdict(holds=True, required=required, found=found, evidence=evidence, notes=notes)


def with_cause(verdict: Verdict, kind: ChangeKind) -> Verdict:
    """Adds, to a Verdict that found no red, why the change needs one."""
    if verdict.holds or not (verdict.fault == "tests" or any(each.kind == "no_red" for each in verdict.problems)):
        return verdict
    if kind.is_empty:
        return nothing_changed(verdict)
    places = [f"{path} ({what})" for path, what in kind.behaviour.items()]
    shown = ", ".join(places[:MAX_FILES_SHOWN]) + (" and more" if places[MAX_FILES_SHOWN:] else "")
    evidence = listed("These may alter behaviour:", places) if places[MAX_FILES_SHOWN:] else ""
    found = storable(f"{verdict.found}; behaviour may change in {shown}")
    what = storable(f"no test fails without the change to {shown}")
    problems = (
        replace(each, what=what, output=evidence) if each.kind == "no_red" else each for each in verdict.problems
    )
    return verdict.but(found=found, evidence=paragraphs(evidence, verdict.evidence), problems=tuple(problems))


def nothing_changed(verdict: Verdict) -> Verdict:
    problem = Problem("other", "nothing changed", advice="There is nothing to prove. Commit the change.")
    return verdict.but(found=problem.what, evidence=problem.advice, problems=(problem,))


def _joined(*sets: frozenset[Harmless]) -> str:
    *others, last = (each for each in Harmless if any(each in found for found in sets))
    return f"{', '.join(others)} and {last}" if others else str(last)
