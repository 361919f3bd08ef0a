"""The verbs that make code wrong on purpose, to see whether the tests notice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bondsmith.base.text import counted, named, paragraphs, storable
from bondsmith.facts.mutants import (
    AddedFunction,
    Gap,
    Lines,
    Mutant,
    NewCode,
    NewCodeUnderTest,
    Place,
    Weakening,
    WhatOldTestsNotice,
    Wrong,
)
from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.results import TestFunction, failures
from bondsmith.facts.shortcuts import AlwaysEqual
from bondsmith.verbs.details import MAX_NAMED, NoteKind, Problem, Unproven
from bondsmith.verbs.gate_verb import FourWayVerb
from bondsmith.verbs.rules.edited_lines import edits_of
from bondsmith.verbs.rules.evidence import diffs_of, listed, noted, output_of, outputs
from bondsmith.verbs.rules.gate_runs import FAILING, PASSING, unreadable
from bondsmith.verbs.rules.shortcuts import not_allowed, problem_of
from bondsmith.verbs.verdict import Verdict, combine, to_allow

_HOW = {
    Wrong.SHIFTED: "with its result shifted",
    Wrong.CONSTANT: "with a constant result",
    Wrong.NOTHING: "with its body left out",
    None: "with one line edited",
}
_WEAKENED_BY = {
    "edit": ("is edited, and", "Put back what it asserted."),
    "helper": ("uses an edited helper, and", "Put back what the helper asserted."),
    "hook": ("has a new fixture or hook, and", "Let the old tests run the real code, with nothing in its place."),
}
_RUN_IT = "Test it through the real code, with no mock in its place, or remove it if nothing needs it."
_ASSERT = "Assert exactly what it gives or does, for inputs that tell right from wrong."


class NewCodeIsTested(FourWayVerb):
    """A test runs each added function, and fails when it gives a wrong result or does nothing.

    The tests that turned green run changed code. Abstract methods, string forms, logging and other platforms' code are
    exempt. The argument is the commit that counts as old: by default `base`.
    """

    name = "new_code_is_tested"
    required = "a test that notices each added function being wrong"

    def needs(self) -> Needs:
        return [*super().needs(), NewCodeUnderTest(self.repo_name, self.old, self.new)]

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        """A function may be tested by any Gate, so of each alone it is only asked whether it can be judged."""
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        is_left_out = facts[NewCodeUnderTest(self.repo_name, self.old, self.new)] is None
        has_no_results = head.tests is None or not baseline.usable
        return unreadable(head, baseline) if is_left_out and has_no_results else PASSING

    def judge(self, facts: Facts) -> Verdict:
        if not (verdict := super().judge(facts)).holds:
            return verdict
        return self._judged_by(facts[NewCodeUnderTest(self.repo_name, self.old, self.new)]).but(required=self.required)

    def _judged_by(self, code: NewCode | None) -> Verdict:
        if code is None:
            found = "the tests have to pass before mutants can show anything"
            return FAILING.but(found=found).because("other", found, follows=True)
        if code.gap:
            return _unrun(code.gap, (place.function for place in code.gap.places))
        problems = [*map(_untested, _with(code, "not_run", "survives")), *_idle(code), *map(_replaced, code.replaced)]
        results = {each.result.folder: each.result for each in code.functions if each.result}
        verdict = _held(code, problems) if problems else PASSING.but(found=_counts(code))
        kinds: tuple[NoteKind, ...] = ("tested", "exempt", "not_mutated", "not_probed")
        notes = [note for kind in kinds for note in noted(kind, (each.place for each in _with(code, kind)))]
        return verdict.but(
            runs=tuple(self.cite("mutant", result) for result in results.values()),
            notes=(*notes, *noted("other_language", code.unread)),
            unproven=tuple(map(_unproven, code.unproven)),
        )


class TestsNotWeakened(FourWayVerb):
    """An old test still notices each mutant that its old form noticed, and no new equality is always true.

    That is asked of the tests that are edited, use an edited helper, or gain a fixture or hook that replaces changed
    code. The argument is the commit that counts as old: by default `base`.
    """

    name = of_any_change = "tests_not_weakened"
    required = "every old test notices what it did"

    def needs(self) -> Needs:
        yield from (*super().needs(), *(WhatOldTestsNotice(*self.change(gate)) for gate in self.test_gates))
        yield AlwaysEqual(self.repo_name, self.old, self.new)

    def judge(self, facts: Facts) -> Verdict:
        verdict = super().judge(facts)
        if not (equal := not_allowed(facts[AlwaysEqual(self.repo_name, self.old, self.new)], self.allowed)):
            return verdict
        problems = tuple(map(problem_of, equal))
        own = FAILING.but(
            required=self.required,
            found=named(f"{each.subject} {each.what}" for each in problems),
            evidence=paragraphs(*(each.output for each in problems)),
            allow=to_allow(each.place for each in equal),
            fault="tests" if any(each.kind == "installed_equality" for each in equal) else "code",
            problems=problems,
        )
        return own if verdict.holds else combine({"mutants": verdict, "equality": own})

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        forms = facts[WhatOldTestsNotice(*self.change(gate))]
        if forms.gap:
            return _unrun(forms.gap, forms.compared or (place.function for place in forms.gap.places))
        if not forms.weakenings:
            return PASSING.but(found=f"compared: {named(forms.compared)}" if forms.compared else "none to compare")
        tests, problems = [each.test for each in forms.weakenings], tuple(map(_weakened, forms.weakenings[:MAX_NAMED]))
        results = {each.mutant.result.folder: each.mutant.result for each in forms.weakenings}
        return FAILING.but(
            found=named(f"{each.subject} {each.what}" for each in problems),
            evidence=paragraphs(problems[0].output, diffs_of(tests, self.changed(facts))),
            allow=to_allow(tests),
            fault="tests",
            problems=problems,
            edits=edits_of(self.matching(gate, facts), self.changed(facts), first=tests),
            runs=tuple(self.cite("mutant", result) for result in results.values()),
        )


def _weakened(weakening: Weakening) -> Problem:
    place, (cause, advice) = weakening.mutant.place, _WEAKENED_BY[weakening.by]
    what = f"{cause} no longer notices when {place.name} is wrong"
    output = f"Its old form fails, and its new form passes, for {place.file}:{place.line} {_told(weakening.mutant)}"
    return Problem("weakened", storable(what), storable(weakening.test), storable(output), advice, allowable=True)


def _unrun(gap: Gap, to_pass_over: Iterable[TestFunction]) -> Verdict:
    """A mutant that did not run shows nothing, either way."""
    shown = gap.result and (outputs(failures(gap.result.tests)) or output_of(gap.result))
    allow = to_allow(to_pass_over)
    verdict = FAILING.but(found=f"could not check: {gap.why}", evidence=shown or "", allow=allow, fault="environment")
    return verdict.because("environment", gap.why)


def _told(mutant: Mutant) -> str:
    return _HOW[mutant.wrong] + (f": {mutant.example}" if mutant.example else "")


def _with(code: NewCode, *standings: str) -> list[AddedFunction]:
    return [each for each in code.functions if each.standing in standings]


def _untested(function: AddedFunction) -> Problem:
    place = function.place
    problem = Problem("untested", "is run by no test", storable(place), f"{place.file}:{place.line}", _RUN_IT)
    if function.survivors:
        what = "do nothing" if function.survivors[0].wrong is Wrong.NOTHING else "give a wrong result"
        output = listed(f"{problem.output}: every test still passes", list(map(_told, function.survivors)))
        problem = replace(problem, what=f"can {what}, and no test fails", output=storable(output), advice=_ASSERT)
    return replace(problem, allowable=True)


def _replaced(place: Place) -> Problem:
    what = "is replaced by a new fixture or hook, and has new lines that no test runs"
    return Problem("untested", what, storable(place), f"{place.file}:{place.line}", _RUN_IT, allowable=True)


def _idle(code: NewCode) -> Iterator[Problem]:
    if code.idle:
        what = f"the tests that turned green run none of the changed code: {named(code.idle)}"
        advice = "Have a test call it, with no mock in its place, and assert what it gives."
        yield Problem("untested", storable(what), "", listed("Changed:", code.changed), advice, allowable=True)


def _held(code: NewCode, problems: Sequence[Problem]) -> Verdict:
    missed = [each.place for each in _with(code, "not_run", "survives")]
    others = [each.place for each in _with(code, "unconfirmed")]
    if more := listed("The changed tests miss these too. The whole suite was not asked about them:", others):
        last = max(index for index, each in enumerate(problems) if each.advice == _ASSERT)
        problems = [
            replace(each, output=paragraphs(each.output, more)) if at == last else each
            for at, each in enumerate(problems)
        ]
    return FAILING.but(
        found=named(f"{each.subject} {each.what}".lstrip() for each in problems),
        evidence=paragraphs(*(each.output for each in problems)),
        allow=to_allow(
            place.function for place in (*missed, *others, *code.replaced, *(code.changed if code.idle else ()))
        ),
        fault="tests",
        problems=tuple(problems),
    )


def _counts(code: NewCode) -> str:
    labels = {"tested": "tested", "exempt": "exempt", "not_mutated": "only run", "not_probed": "not checked"}
    parts: Iterable[str] = (f"{len(own)} {label}" for kind, label in labels.items() if (own := _with(code, kind)))
    return (
        f"of {counted(len(code.functions), 'added function')}, {', '.join(parts)}"
        if code.functions
        else "no added function"
    )


def _unproven(lines: Lines) -> Unproven:
    tests = "no test" if lines.of_all_tests else "no test in the changed files"
    if lines.edit:
        return Unproven("survivor", lines.file, lines.first, lines.last, storable(f"{tests} fails with {lines.edit}"))
    what = f"{tests} runs {'this line' if lines.first == lines.last else 'these lines'}"
    return Unproven("not_run", lines.file, lines.first, lines.last, what)
