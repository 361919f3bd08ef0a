"""The verb that runs the new tests on the old code."""

from collections.abc import Iterable
from typing import Any

from bondsmith.facts.edits import EditedTests, Edits
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.results import GateResult, TestResult, function_of
from bondsmith.facts.runs import NewTestsOnOldCode
from bondsmith.verbs.gate_verb import FourWayVerb, some
from bondsmith.verbs.rules.expected_failure import fails_then_passes
from bondsmith.verbs.rules.gate_passed import unreadable
from bondsmith.verbs.rules.matching import Matching
from bondsmith.verbs.verdict import Verdict


class NewTestsFailOnOldCode(FourWayVerb):
    """A test that passes at HEAD fails on the old code.

    An import or compile error counts, and is named. So does a timeout, if the baseline took under a fifth of it.
    The argument is the commit that counts as old: by default `base`.
    """

    name = "new_tests_fail_on_old_code"

    def needs(self) -> Iterable[Need[Any]]:
        return [*self.shared_needs(), *(NewTestsOnOldCode(*self.change(gate)) for gate in self.test_gates)]

    def judge(self, facts: Facts) -> Verdict:
        verdicts = {gate: self._judge(gate, facts) for gate in self.test_gates}
        return some("a test that passes now, and fails on the old code", verdicts)

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        before = facts[NewTestsOnOldCode(*self.change(gate))]
        runs = (
            self.cite("baseline", baseline.result),
            self.cite("new_tests_on_old_code", before),
            self.cite("head", head),
        )
        if head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        if before.tests is not None:
            inline = _without_code(self.matching(gate, facts), facts[EditedTests(*self.change(gate))], before)
            before = before.but(tests=(*before.tests, *inline))
        timeout = self.repo.config.gates[gate].timeout
        return fails_then_passes(before, head, baseline, self.flaky(gate), timeout).but(runs=runs)


def _without_code(matching: Matching, edits: Edits, before: GateResult) -> list[TestResult]:
    """Returns a failure for each test inside new code, such as a new function's doctest, which old code lacks."""
    reported = {function_of(test).title for test in before.tests or () if test.file in edits.mixed}
    inline = [test.function for test in matching.added if test.function.file in edits.mixed]
    output = "The code that holds this test is new."
    return [
        TestResult(file=each.file, name=each.name, outcome="broken", output=output)
        for each in inline
        if each.title not in reported
    ]
