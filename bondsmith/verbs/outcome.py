"""What some Verdicts come to, in the order in which a person wants it. Pure.

`check`, `verify`, `status`, the page, a pull request and a Worker's next prompt all lay out this one Outcome. It is
worked out from each Verdict's Problems, Edits and Notes. A failed Verdict that has no Problem, such as one that the
first release stored, is a cause in its own words. Readers import this module, so it uses only the standard library.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, cast, get_args

from bondsmith.base.text import counted, named, one_line
from bondsmith.verbs.details import MAX_NAMED, Edit, Note, NoteKind, Problem, ProblemKind, VerdictView
from bondsmith.verbs.unproven import UnprovenView, latest, lines_in

if TYPE_CHECKING:
    from bondsmith.verbs.verdict import Verdict

MAX_CAUSES_IN_SENTENCE = 3
MAX_SENTENCE_LENGTH = 400
MAX_UNPROVEN = 200
Result = Literal["passed", "held", "could_not_check"]
_TITLES: dict[Result, str] = {"passed": "Passed", "held": "Held", "could_not_check": "Could not check"}
_ONE_FOR_A_GATE = ("no_results", "gate", "gate_edit", "written")
_PLURALS = {"is": "are", "has": "have", "does": "do", "fails": "fail", "its old form": "their old form"}
_SINGULAR = re.compile(r"(?:^|(?<=, but )|(?<=, and ))(?:is|has|does|fails)\b|its old form")
_LINE = re.compile(r":\d+(-\d+)?$")
_SAME_BEHAVIOUR = "That behaviour which no test covers is the same"
_UNCHECKED: dict[NoteKind, str] = {
    "skipped": "What is skipped: {names}",
    "accepted_skip": "The skips that the config accepts: {names}",
    "left_out": "What could not be built, so that the tests ran without it: {names}",
    "allowed": "What the user allowed to change or to fail: {names}",
    "flaky": "Why these failed in another run: {names}",
    "green_by_loading": "That these can fail: on the old code they only did not import or compile: {names}",
    "not_mutated": "Whether a test notices a wrong result of these, since none could be written: {names}",
    "not_probed": "Whether any test runs these, which run as the code is built: {names}",
    "exempt": "The new functions that need no test, by rule: {names}",
    "other_language": "Whether any test uses these changed files, which are not in the tests' language: {names}",
    "only_tests": "Lint and types: the only Gates are the tests",
    "refactor": _SAME_BEHAVIOUR,
    "same_behaviour": _SAME_BEHAVIOUR,
}


class EditView(TypedDict):
    test: str
    rows: list[tuple[str, str]]  # each old line, beside the new


class Subject(TypedDict):
    """A test or a file that a cause is about. A cause about a whole Gate has one, with no name."""

    name: str
    output: str
    edit: EditView | None


class Cause(TypedDict):
    kind: ProblemKind
    sentence: str
    subjects: list[Subject]
    advice: str
    allowable: bool
    conditions: list[str]  # those that fail for it


class Outcome(TypedDict):
    """The `verdict` of `--json`. Only a pass has `green`, `edits` and `not_checked`."""

    result: Result
    title: str
    sentence: str  # what follows the title and a colon
    causes: list[Cause]
    green: list[str]
    edits: list[EditView]
    not_checked: list[str]
    unproven: list[UnprovenView]  # evidence, which has no part in the result
    unproven_count: int  # it may be more than are listed


class _Found(NamedTuple):
    problem: Problem
    conditions: tuple[str, ...]


def viewed(verdicts: "Iterable[Verdict | VerdictView]") -> list[VerdictView]:
    return [each if isinstance(each, dict) else cast(VerdictView, each.model_dump()) for each in verdicts]


def result_of(verdicts: Iterable[VerdictView]) -> Result:
    """A change is not held where all that failed is "could not check"."""
    faults = {each.get("fault", "code") for each in verdicts if not each["holds"]}
    return "held" if faults - {"environment"} else "could_not_check" if faults else "passed"


def outcome_of(
    given: "Iterable[Verdict | VerdictView]", not_checked: Sequence[str] = (), heads: Collection[str] = ()
) -> Outcome:
    """`not_checked` is what only the caller knows to be left out, such as uncommitted work.

    `heads` are the commits that the reader has, where some Verdicts may be about earlier ones.
    """
    verdicts = viewed(given)
    result, edits = result_of(verdicts), {each["test"]: Edit(**each) for v in verdicts for each in v.get("edits", ())}
    outcome, unproven = without_verdicts(result, ""), lines_in(verdicts, heads)
    outcome["unproven"], outcome["unproven_count"] = unproven[:MAX_UNPROVEN], len(unproven)
    if result != "passed":
        outcome["causes"] = _causes([each for each in verdicts if not each["holds"]], edits)
        outcome["sentence"] = _why(outcome["causes"], result)
        return outcome
    notes = _notes(verdicts)
    outcome["sentence"] = _shown(notes, len(verdicts))
    outcome["green"] = list(notes["green"].names) if "green" in notes else []
    outcome["edits"] = list(map(_edit_view, edits.values()))
    outcome["not_checked"] = [*not_checked, *_not_checked(notes)]
    return outcome


def outcome_of_tasks(tasks: "Iterable[Iterable[Verdict | VerdictView]]", heads: Collection[str]) -> Outcome:
    """Returns the Outcome of a whole Feature, from each Task's Verdicts in their order."""
    return outcome_of((each for task in tasks for each in latest(viewed(task))), heads=heads)


def without_verdicts(result: Result, sentence: str) -> Outcome:
    return Outcome(
        result=result,
        title=_TITLES[result],
        sentence=sentence,
        causes=[],
        green=[],
        edits=[],
        not_checked=[],
        unproven=[],
        unproven_count=0,
    )


def _causes(failing: Sequence[VerdictView], edits: dict[str, Edit]) -> list[Cause]:
    """Tests of which the same is said make one cause."""
    groups: dict[object, list[_Found]] = {}
    for index, found in enumerate(_by_subject(_without_effects(_distinct(failing)))):
        problem = found.problem
        groups.setdefault((problem.kind, problem.what) if problem.subject else index, []).append(found)
    return [_cause(group, edits) for group in groups.values()]


def _distinct(failing: Sequence[VerdictView]) -> list[_Found]:
    """Returns each Problem once, in the words of the first Verdict that has it, with all those that do."""
    found: dict[object, _Found] = {}
    for verdict in failing:
        own = [Problem(**each) for each in verdict.get("problems", ())]
        for key, problem in [(_identity(each), each) for each in own] or [_in_own_words(verdict)]:
            first, conditions = found.get(key, (problem, ()))
            first = first if first.output else replace(first, output=problem.output)
            found[key] = _Found(first, tuple(dict.fromkeys((*conditions, verdict["condition"]))))
    return sorted(found.values(), key=lambda each: get_args(ProblemKind).index(each.problem.kind))


def _identity(problem: Problem) -> object:
    if problem.subject:  # one place may take several shortcuts
        return problem.kind, problem.repo, problem.subject, problem.what if problem.kind == "shortcut" else ""
    if problem.kind in _ONE_FOR_A_GATE:
        return problem.kind, problem.repo, problem.gate
    return problem.kind, problem.what


def _in_own_words(verdict: VerdictView) -> tuple[object, Problem]:
    """Makes a Problem of a whole Verdict. Those that show the same output of a Gate have the same one."""
    evidence, allowable = verdict.get("evidence", ""), bool(verdict.get("allow"))
    if verdict.get("fault") == "environment":
        problem = Problem("environment", verdict["found"].removeprefix("could not check: "), output=evidence)
        return _identity(problem), problem
    what = f"{verdict['condition']} fails (required: {verdict['required']}; found: {verdict['found']})"
    problem = Problem("other", what, output=evidence, allowable=allowable)
    return evidence if evidence and verdict.get("runs") else _identity(problem), problem


def _without_effects(found: Sequence[_Found]) -> list[_Found]:
    """Drops each Problem that another brings about. Where a Gate has only such Problems, the first is its cause."""
    gates = {(each.repo, each.gate) for each, _ in found if not each.follows and each.kind != "no_red"}
    first: dict[tuple[str, str], tuple[str, str]] = {}
    kept = []
    for each in found:
        problem, place = each.problem, (each.problem.repo, each.problem.gate)
        explained = place in gates or (not problem.gate and any(repo == problem.repo for repo, _ in gates))
        said = (problem.kind, problem.what)
        if not problem.follows or (not explained and first.setdefault(place, said) == said):
            kept.append(each)
    return kept


def _by_subject(found: Sequence[_Found]) -> list[_Found]:
    """Joins that a test is gone or skipped with that it would fail, since one word of the user's answers both."""
    joined: dict[object, _Found] = {}
    for index, (problem, conditions) in enumerate(found):
        key = (problem.repo, problem.subject) if problem.kind in ("not_kept", "old_form") else index
        if key in joined:
            first, earlier = joined[key]
            problem = replace(problem, kind=first.kind, what=f"{first.what}, and would not pass on the new code")
            conditions = (*earlier, *conditions)
        joined[key] = _Found(problem, conditions)
    return list(joined.values())


def _cause(group: Sequence[_Found], edits: dict[str, Edit]) -> Cause:
    """Takes the edits that it shows out of `edits`, so that no later cause repeats one."""
    problems = [each.problem for each in group]
    first = problems[0]
    sentence = f"{first.subject} {first.what}".lstrip() if len(problems) == 1 else _of_several(problems)
    subjects, shown = [], set()
    for each in problems:
        edit = _edit_view(edits.pop(each.subject)) if each.subject in edits else None
        subjects.append(Subject(name=each.subject, output="" if each.output in shown else each.output, edit=edit))
        shown.add(each.output)
    return Cause(
        kind=first.kind,
        sentence=one_line(sentence, 2000).rstrip("."),
        subjects=subjects,
        advice=first.advice,
        allowable=all(each.allowable for each in problems),
        conditions=list(dict.fromkeys(condition for each in group for condition in each.conditions)),
    )


def _of_several(problems: Sequence[Problem]) -> str:
    """Says the same of several subjects. After "each of", words that were written for one stay as they are."""
    kind, what = problems[0].kind, problems[0].what
    number = f"{len(problems)}{' or more' if len(problems) >= MAX_NAMED else ''}"
    if kind in ("untested", "shortcut"):
        are_lines = any(_LINE.search(each.subject) for each in problems)
        return f"each of {number} {'places' if are_lines else 'functions'} {what}"
    if kind == "weakened":
        return f"each of {number} tests {what}"
    what = _SINGULAR.sub(lambda found: _PLURALS[found[0]], what)
    return f"{number} {'test files' if kind == 'unloaded' else 'tests'} {what}"


def _edit_view(edit: Edit) -> EditView:
    old, new = edit.old.split("\n"), edit.new.split("\n")
    length = max(len(old), len(new))  # redaction may have taken lines from one side
    return EditView(test=edit.test, rows=list(zip((old + [""] * length)[:length], new + [""] * length, strict=False)))


def _why(causes: Sequence[Cause], result: Result) -> str:
    """Names the causes. Those of a hold come before what could not be checked."""
    first = sorted(causes, key=lambda cause: result == "held" and cause["kind"] == "environment")
    told = [one_line(cause["sentence"], MAX_SENTENCE_LENGTH) for cause in first[:MAX_CAUSES_IN_SENTENCE]]
    if more := len(causes) - len(told):
        told.append(counted(more, "more cause"))
    return told[0] if len(told) == 1 else f"{'; '.join(told[:-1])}; and {told[-1]}"


def _notes(verdicts: Sequence[VerdictView]) -> dict[NoteKind, Note]:
    """Adds up the Notes of each kind. Several verbs and Steps may make one of a Gate: the first one's count stands."""
    notes = [Note(**each) for verdict in verdicts for each in verdict.get("notes", ())]
    added: dict[NoteKind, Note] = {}
    for kind in dict.fromkeys(note.kind for note in notes):
        own = [note for note in notes if note.kind == kind]
        names = tuple(dict.fromkeys(name for note in own for name in note.names))
        unnamed = {(note.repo, note.gate): note.count - len(note.names) for note in reversed(own)}
        added[kind] = Note(kind, len(names) + sum(unnamed.values()), names)
    return added


def _shown(notes: dict[NoteKind, Note], conditions: int) -> str:
    """Says what a pass has shown."""
    measures = {said.partition(" is ")[0]: said for said in notes.get("measure", Note("measure")).names}  # the latest
    parts = list(measures.values())[:MAX_CAUSES_IN_SENTENCE]
    if green := notes.get("green"):
        parts.append(f"{counted(green.count, 'test')} turned green")
    elif "red_by_timeout" in notes:
        parts.append("the tests pass, and time out without the change")
    elif harmless := notes.get("no_red_needed"):
        parts.append(f"no test had to fail first, since the change is only to {named(harmless.names)}")
    elif "refactor" in notes:
        parts.append("the user calls this a refactor, so no test had to fail first")
    if (tested := notes.get("tested")) and tested.count:
        parts.append(f"{counted(tested.count, 'new function')} {'is' if tested.count == 1 else 'are'} tested")
    if withheld := notes.get("withheld"):
        parts.append(f"{counted(withheld.count, 'withheld test')} {'passes' if withheld.count == 1 else 'pass'}")
    if (old := notes.get("still_pass")) and old.count:
        parts.append(f"{counted(old.count, 'old test')} still {'passes' if old.count == 1 else 'pass'}")
    if not parts:
        return f"{counted(conditions, 'Postcondition')} {'holds' if conditions == 1 else 'hold'}"
    return f"{', '.join(parts[:-1])}, and {parts[-1]}" if green and len(parts) > 1 else "; ".join(parts)


def _not_checked(notes: dict[NoteKind, Note]) -> Iterator[str]:
    for kind, text in _UNCHECKED.items():
        if (note := notes.get(kind)) and (note.count or "{names}" not in text):
            yield text.format(names=named(note.names, note.count))
    about_red = ("green", "red_by_timeout", "no_red_needed", "refactor", "same_behaviour")
    if "still_pass" in notes and notes.keys().isdisjoint(about_red):
        yield "That a test fails without the change"
    if notes.keys() - {"measure"}:
        quality = "notice every fault" if "tested" in notes and notes["tested"].count else "are good"
        beyond = ", beyond what the withheld ones show" if "withheld" in notes else ""
        yield f"That the tests {quality}, and that the code was not written to fit them{beyond}"
