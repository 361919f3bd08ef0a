"""What a condition comes to, and the one way to make a Verdict of several."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Literal, get_args

from pydantic import Field

from bondsmith.base.frozen import Frozen
from bondsmith.base.text import paragraphs, storable, typable
from bondsmith.config.access import Policy
from bondsmith.facts.results import TestFunction
from bondsmith.facts.scope import Question
from bondsmith.verbs.details import MAX_NAMED, Edit, Note, Problem, ProblemKind, Unproven

MAX_ALLOW_BY_NAME = 200
MAX_ALLOW = 5000
Cell = Literal[
    "baseline", "new_tests_on_old_code", "old_tests_on_new_code", "head", "canary", "recorded", "base_form", "mutant"
]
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
    files: tuple[str, ...] | None = None  # those whose tests it ran. None: the whole suite
    rest_from: str = ""  # the tree whose whole run stands for the other tests
    listed: int = 0  # how many other tests it only listed
    apart: tuple[str, ...] | None = None  # in a whole run, the files that had no way to reach the other tests
    used: dict[str, str] = Field(default_factory=dict)  # the commit of each other repo that it had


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
    problems: tuple[Problem, ...] = ()  # why it fails. With none, it is one Problem itself, in the words of `found`
    edits: tuple[Edit, ...] = ()
    notes: tuple[Note, ...] = ()
    unproven: tuple[Unproven, ...] = ()

    @property
    def waits(self) -> bool:
        return not self.holds and any(question.open for question in self.questions)

    def because(self, kind: ProblemKind, what: str, *, follows: bool = False) -> "Verdict":
        """Returns it with one Problem, which its evidence shows."""
        problem = Problem(kind, storable(what), output=self.evidence, follows=follows, allowable=bool(self.allow))
        return self.but(problems=(problem,))

    def about(self, repo: str, gate: str = "") -> "Verdict":
        """Returns it with its Problems and Notes put down to one Gate, or to a whole repo."""
        return self.but(
            problems=tuple(replace(each, repo=repo, gate=each.gate or gate) for each in self.problems[:MAX_NAMED]),
            notes=tuple(replace(each, repo=repo, gate=each.gate or gate) for each in self.notes),
            unproven=tuple(replace(each, repo=repo) for each in self.unproven[:MAX_NAMED]),
        )

    def at(self, commit: str) -> "Verdict":
        """Returns it with the commit in which its unproven lines are numbered."""
        return self.but(unproven=tuple(replace(each, commit=commit) for each in self.unproven))

    def redacted(self, hide: Callable[[str], str]) -> "Verdict":
        """Returns it with no secret in what it quotes of a commit."""
        return self.but(
            evidence=hide(self.evidence),
            problems=tuple(replace(each, output=each.output and hide(each.output)) for each in self.problems),
            edits=tuple(replace(each, old=hide(each.old), new=hide(each.new)) for each in self.edits),
            unproven=tuple(replace(each, what=hide(each.what)) for each in self.unproven),
        )


def combine(verdicts: Mapping[str, Verdict], *, one_is_enough: bool = False) -> Verdict:
    """Makes one Verdict of those of several Gates or repos, by name. It holds if all do, or if `one_is_enough`.

    It shows the parts that decide it, and has the fault among those that has to be fixed first.
    """
    deciding = {name: each for name, each in verdicts.items() if each.holds == one_is_enough} or verdicts
    parts = list(deciding.values())
    if any(each.problems for each in parts):
        parts = list(map(with_problem, parts))
    return parts[0].but(
        found="; ".join(
            f"{name}: {each.found}" if len(verdicts) > 1 else each.found for name, each in deciding.items()
        ),
        evidence=paragraphs(*(each.evidence for each in parts)),
        allow=to_allow(name for each in parts for name in each.allow),
        fault=min((each.fault for each in parts), key=get_args(Fault).index),
        questions=tuple(question for each in verdicts.values() for question in each.questions),
        runs=tuple(run for each in verdicts.values() for run in each.runs if run.folder),
        problems=tuple(problem for each in parts for problem in each.problems),
        edits=tuple(dict.fromkeys(edit for each in verdicts.values() for edit in each.edits)),
        notes=tuple(note for each in parts for note in each.notes),
        unproven=tuple(dict.fromkeys(line for each in verdicts.values() for line in each.unproven)),
    )


def with_problem(verdict: Verdict) -> Verdict:
    """Gives a failed Verdict that has no Problem one in its own words. "Could not check" takes the place of others."""
    kind: ProblemKind = "environment" if verdict.fault == "environment" else "other"
    if verdict.holds or any(kind in ("other", each.kind) for each in verdict.problems):
        return verdict
    return verdict.because(kind, verdict.found.removeprefix("could not check: "))


def to_allow(things: Iterable[object]) -> tuple[str, ...]:
    """Returns the words that allow all of these. Where they are too many, the fullest files stand for theirs."""
    unique = list(dict.fromkeys(things))
    excess, whole = len(unique) - MAX_ALLOW_BY_NAME, set()
    for file, count in Counter(each.file for each in unique if isinstance(each, TestFunction)).most_common():
        if file and excess > 0:
            whole.add(file)
            excess -= count - 1
    words = (each.file if isinstance(each, TestFunction) and each.file in whole else each for each in unique)
    return tuple(dict.fromkeys(typable(storable(word)) for word in words))[:MAX_ALLOW]
