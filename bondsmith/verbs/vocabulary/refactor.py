"""The verb that checks the user's word that a change is a refactor."""

from collections.abc import Sequence
from dataclasses import replace

from bondsmith.base.text import named, paragraphs
from bondsmith.facts.needs import ChangedFiles, Facts, Needs
from bondsmith.facts.results import TestResult, function_of, id_of, passes
from bondsmith.facts.runs import ExplainedRun, FailuresOnOldCode
from bondsmith.verbs.details import Note, Problem, ProblemKind
from bondsmith.verbs.gate_verb import FourWayVerb
from bondsmith.verbs.rules.evidence import ending_of, failing_tests, outputs
from bondsmith.verbs.rules.gate_runs import FAILING, PASSING, now_passing, unreadable
from bondsmith.verbs.verdict import Verdict, to_allow

_EMPTY = "A refactor changes some file. Commit the change."
_ALTERED = (
    "A refactor's tests pass on the old code too, unless they use a name that it lacks. "
    'Keep the old behaviour, or have the change proven with the kind "behaviour".'
)


class BehaviourKept(FourWayVerb):
    """Some file has changed, and no test that passes now fails on the old code, but for a missing name or module.

    A `refactor` is judged by it wherever a Step has `old_tests_pass_on_new_code`, `tests_kept` or `canary_fails`.
    An allowed test may also call the old code with other parameters, or not compile against it.
    """

    name = "behaviour_kept"
    params = ()
    optional = 0
    required = "a change, whose tests pass on the old code"

    @property
    def _changes(self) -> list[ChangedFiles]:
        """What changed in each repo. A Step whose own Phase has made no commit is about the whole Feature's work."""
        whole = not self.scope.task
        return [
            ChangedFiles(repo, (each.fork or each.base) if whole and each.base == each.head else each.base, each.head)
            for repo, each in self.scope.commits.items()
        ]

    def needs(self) -> Needs:
        return [*super().needs(), *self._changes, *(FailuresOnOldCode(*self.change(gate)) for gate in self.test_gates)]

    def judge(self, facts: Facts) -> Verdict:
        if not any(facts[need] for need in self._changes):
            problem = Problem("other", "nothing changed", advice=_EMPTY)
            return FAILING.but(required=self.required, found=problem.what, evidence=_EMPTY, problems=(problem,))
        return super().judge(facts)

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        before = facts[FailuresOnOldCode(*self.change(gate))]
        runs = (self.cite("new_tests_on_old_code", before.result), self.cite("head", head))
        if not baseline.usable or head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        return self._compared(gate, before, facts).but(runs=runs)

    def _compared(self, gate: str, before: ExplainedRun, facts: Facts) -> Verdict:
        head, flaky, causes = self.at_head(gate, facts), self.flaky(gate), dict(before.failures)
        failing = now_passing([test for test in causes if not flaky.test(test)], passes(head.tests), head)
        has_report = before.result.tests is not None
        if altered := [test for test in failing if causes[test] == "behaviour" and has_report]:
            found = f"fails on the old code: {named(map(id_of, altered))}"
            problems = _problems("behaviour", "fails on the old code, so this is no refactor", altered)
            return FAILING.but(found=found, evidence=paragraphs(_ALTERED, outputs(altered)), problems=problems)
        unfit = [test for test in failing if causes[test] != "missing_name"]
        if unexcused := [name for test in unfit for name in self._unallowed(gate, test, facts)]:
            found = f"does not fit the old code: {named(map(id_of, unfit))}"
            if not has_report:
                found = f"the tests give no results on the old code: {ending_of(before.result)}"
            problems = _problems("unfit", "does not fit the old code", unfit)
            evidence = paragraphs(_ALTERED, outputs(unfit))
            return FAILING.but(found=found, evidence=evidence, allow=to_allow(unexcused), problems=problems)
        notes = [f"{len(passes(before.result.tests))} pass on the old code"]
        lacking = [test for test in failing if causes[test] == "missing_name"]
        for label, tests in (("use a new name", lacking), ("allowed", unfit)):
            notes += [f"{label}: {named(map(id_of, tests))}"] if tests else []
        note = Note("refactor" if self.scope.kind == "refactor" else "same_behaviour")
        return PASSING.but(found="; ".join(notes), notes=(note,))

    def _unallowed(self, gate: str, test: TestResult, facts: Facts) -> Sequence[object]:
        """Returns what the user has yet to allow of a test. A package that does not compile is its changed files."""
        if test.name:
            return [] if self.allowed.test(test) else [function_of(test)]
        changed, edited = list(self.changed(facts)), self.matching(gate, facts).edited
        beside = [file for file in changed if test.file and file.rpartition("/")[0] == test.file.rpartition("/")[0]]

        def is_allowed(file: str) -> bool:
            own = [each for each in edited if each.file == file]
            return self.allowed.file(file) or (bool(own) and all(map(self.allowed.function, own)))

        return [file for file in beside or changed if not is_allowed(file)]


def _problems(kind: ProblemKind, what: str, tests: Sequence[TestResult]) -> tuple[Problem, ...]:
    found = failing_tests(tests)
    return tuple(replace(each, kind=kind, what=what, advice=_ALTERED, allowable=kind == "unfit") for each in found)
