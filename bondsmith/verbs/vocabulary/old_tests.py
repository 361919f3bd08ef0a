"""The verb that runs the old tests on the new code."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bondsmith.base.text import named, paragraphs
from bondsmith.facts.edits import EditedTests, GainedImports
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.results import GateResult, TestFunction, failures, function_of, passes, within
from bondsmith.facts.runs import OldTestsOnNewCode
from bondsmith.verbs.gate_verb import FourWayVerb, every
from bondsmith.verbs.rules.diffs import diffs_of
from bondsmith.verbs.rules.formatting import listed, outputs
from bondsmith.verbs.rules.gate_passed import FAILING, PASSING, touched_tests, unreadable
from bondsmith.verbs.rules.regressions import Regression, regressed
from bondsmith.verbs.verdict import Verdict, to_allow


class OldTestsPassOnNewCode(FourWayVerb):
    """Every old test that passed still passes on the new code, in its old form, unless the user has allowed it.

    The code may gain no import of a test file. The argument is the commit that counts as old: by default `base`.
    """

    name = "old_tests_pass_on_new_code"

    def needs(self) -> Iterable[Need[Any]]:
        yield from self.shared_needs()
        yield from (OldTestsOnNewCode(*self.change(gate)) for gate in self.test_gates)
        yield GainedImports(self.repo_name, self.old, self.new)

    def judge(self, facts: Facts) -> Verdict:
        verdict = every("every old test still passes", {gate: self._judge(gate, facts) for gate in self.test_gates})
        gained = facts[GainedImports(self.repo_name, self.old, self.new)]
        if not (imports := [f"{code} imports {test}" for code, test in gained if not self.allowed.file(code)]):
            return verdict
        found = f"the code imports test files: {named(imports)}"
        evidence = paragraphs(listed("Code is shipped without its tests, so move what it needs out of them:", imports))
        if verdict.holds:
            return verdict.but(holds=False, required="code that imports no test file", found=found, evidence=evidence)
        return verdict.but(found=f"{verdict.found}; {found}", evidence=paragraphs(evidence, verdict.evidence))

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline = self.baseline(gate, facts)
        runs = (self.cite("baseline", baseline.result),)
        if baseline.untested:
            return PASSING.but(found="no old tests", runs=runs)
        result = facts[OldTestsOnNewCode(*self.change(gate))].result
        readable = baseline.usable and result.tests is not None and result.ending == "exited"
        verdict = self._compared(gate, result, facts) if readable else self._unreadable(gate, result, facts)
        return verdict.but(runs=(*runs, self.cite("old_tests_on_new_code", result)))

    def _unreadable(self, gate: str, result: GateResult, facts: Facts) -> Verdict:
        """Judges a run with no results. If the new tests run on the new code, the user can allow the changed files."""
        verdict = unreadable(result, self.baseline(gate, facts))
        if verdict.fault == "environment" or not passes(self.at_head(gate, facts).tests):
            return verdict
        return verdict.but(allow=to_allow(self.changed(facts)))

    def _compared(self, gate: str, result: GateResult, facts: Facts) -> Verdict:
        baseline, moved = self.baseline(gate, facts), self._moved_with_their_code(gate, facts)
        regressions = regressed(baseline.tests, result.tests or (), self.allowed)
        if left := [
            regression for regression in regressions if regression.failures or regression.function not in moved
        ]:
            return self._held(gate, left, facts)
        if result.touched:
            return touched_tests(result).but(fault="code")
        allowed = [function_of(test) for test in baseline.tests if self.allowed.test(test)]
        count = sum(not self.allowed.test(test) for test in passes(baseline.tests))
        return PASSING.but(found=f"{count} still pass" + (f"; allowed: {named(allowed)}" if allowed else ""))

    def _moved_with_their_code(self, gate: str, facts: Facts) -> set[TestFunction]:
        """Returns the tests that left a file of code, and pass elsewhere at HEAD just as they were written."""
        if not (mixed := facts[EditedTests(*self.change(gate))].mixed):
            return set()
        kept = [(old, new) for old, new in self.matching(gate, facts).kept if old.function.file in mixed]
        moved = [(old, new) for old, new in kept if old.function != new.function and old.text and old.text == new.text]
        return {old.function for old, new in moved if new.count("passed") >= old.count("passed")}

    def _held(self, gate: str, regressions: Sequence[Regression], facts: Facts) -> Verdict:
        """Returns the failed Verdict. It does not offer to allow a test that fails at HEAD too: that would not help."""
        failing = {function_of(test) for test in failures(self.at_head(gate, facts).tests)}
        meant = [
            regression
            for regression in regressions
            if failing.isdisjoint((regression.function, *map(function_of, regression.failures)))
        ]
        causes = outputs(list(dict.fromkeys(test for regression in regressions for test in regression.failures)))
        verdict = FAILING.but(found=named(regressions), evidence=causes or listed("On the new code:", regressions))
        if not meant:
            return verdict
        diffs = diffs_of([regression.function for regression in meant], self.changed(facts))
        evidence = paragraphs(listed("In their old form, on the new code:", regressions), causes, diffs)
        return verdict.but(evidence=evidence, allow=to_allow(self._to_allow(gate, meant, facts)))

    def _to_allow(self, gate: str, regressions: Sequence[Regression], facts: Facts) -> Iterator[object]:
        """Yields what the user could allow. Of a file or package that does not load, that is the part that changed."""
        yield from (regression.function for regression in regressions if all(test.name for test in regression.failures))
        matching = self.matching(gate, facts)
        altered = [*(test.function for test in matching.gone), *matching.edited]
        for broken in dict.fromkeys(
            test.file for regression in regressions for test in regression.failures if not test.name
        ):
            files = [file for file in self.changed(facts) if within(file, broken)] or list(self.changed(facts))
            for file in files or [broken]:
                tests = [each for each in altered if each.file == file and not self.allowed.function(each)]
                yield from tests or [TestFunction(file, "")]
