"""What a condition comes to, and the one way to make a Verdict of several."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from bondsmith.base.frozen import Frozen
from bondsmith.base.text import paragraphs, storable
from bondsmith.config.access import Policy
from bondsmith.facts.scope import Question

MAX_ALLOW = 200
Cell = Literal["baseline", "new_tests_on_old_code", "old_tests_on_new_code", "head", "canary", "recorded", "base_form"]
Fault = Literal["environment", "tests", "code"]  # in the order in which they have to be fixed


class CitedRun(Frozen):
    """A Gate run that a verdict rests on."""

    cell: Cell
    repo: str
    gate: str
    tree: str
    host: str
    folder: str  # under the home; holds result.json and output.log. Empty where there was nothing to run
    summary: str
    policy: Policy | None = None  # None where an older release did not record it


class Verdict(Frozen):
    condition: str = ""
    holds: bool
    required: str
    found: str
    evidence: str = ""  # the failing tests' output, a diff: bounded, for people and for the next prompt
    allow: tuple[str, ...] = ()  # the tests or files that the user could honestly allow
    fault: Fault = "code"  # "environment" is "could not check", for which no Worker is run again
    questions: tuple[Question, ...] = ()
    runs: tuple[CitedRun, ...] = ()

    @property
    def waits(self) -> bool:
        return not self.holds and any(question.open for question in self.questions)


def combine(verdicts: Mapping[str, Verdict], *, one_is_enough: bool = False) -> Verdict:
    """Makes one Verdict of those of several Gates or repos, by name. It holds if all do, or if `one_is_enough`.

    It shows the parts that decide it, and has the fault among those that has to be fixed first.
    """
    deciding = {name: each for name, each in verdicts.items() if each.holds == one_is_enough} or verdicts
    parts = list(deciding.values())
    return parts[0].but(
        found="; ".join(
            f"{name}: {each.found}" if len(verdicts) > 1 else each.found for name, each in deciding.items()
        ),
        evidence=paragraphs(*(each.evidence for each in parts)),
        allow=to_allow(name for each in parts for name in each.allow),
        fault=min((each.fault for each in parts), key=get_args(Fault).index),
        questions=tuple(question for each in verdicts.values() for question in each.questions),
        runs=tuple(run for each in verdicts.values() for run in each.runs if run.folder),
    )


def to_allow(things: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(storable, things)))[:MAX_ALLOW]
