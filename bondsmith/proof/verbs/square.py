"""The verbs that run the new tests on the old code, and the old tests on the new code."""

from collections.abc import Iterable, Sequence
from typing import Any

from bondsmith.proof.edits import ChangedTests, EditedTests, Edits, GainedImports
from bondsmith.proof.exhibits import counted, diffs_of, joined, listed, named, outputs, to_allow
from bondsmith.proof.facts import Facts, Need
from bondsmith.proof.gate_verb import SquareVerb, every, some
from bondsmith.proof.losses import Loss, regressed
from bondsmith.proof.naming import Function, function_of
from bondsmith.proof.pairing import Pairing, known, pair
from bondsmith.proof.passing import FAILING, PASSING, failures, passes, touched_tests, unreadable
from bondsmith.proof.reds import turned_green
from bondsmith.proof.results import GateResult, TestResult
from bondsmith.proof.runs import NewTestsOnOldCode, OldTestsOnNewCode
from bondsmith.proof.verdict import Verdict


class NewTestsFailOnOldCode(SquareVerb):
    """A test that passes at HEAD fails on the old code.

    An import or compile error is a weaker red. A timeout is a red where the baseline took under a fifth of it.
    The argument is the commit that counts as old: by default `base`.
    """

    name = "new_tests_fail_on_old_code"

    def needs(self) -> Iterable[Need[Any]]:
        return [*self.corners(), *(NewTestsOnOldCode(*self.square(gate)) for gate in self.test_gates)]

    def judge(self, facts: Facts) -> Verdict:
        verdicts = {gate: self._judge(gate, facts) for gate in self.test_gates}
        return some("a test that passes now, and fails on the old code", verdicts)

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        before = facts[NewTestsOnOldCode(*self.square(gate))]
        runs = (
            self.run("baseline", baseline.result),
            self.run("new_tests_on_old_code", before),
            self.run("head", head),
        )
        if head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        if before.tests is not None:
            inline = _without_code(self.pairing(gate, facts), facts[EditedTests(*self.square(gate))], before)
            before = before.but(tests=(*before.tests, *inline))
        timeout = self.repo.config.gates[gate].timeout
        return turned_green(before, head, baseline, self.flaky(gate), timeout).but(runs=runs)


def _without_code(pairing: Pairing, edits: Edits, before: GateResult) -> list[TestResult]:
    """A test inside new code, such as the doctest of a new function, cannot even be loaded on the old code."""
    reported = {function_of(test).title for test in before.tests or () if test.file in edits.mixed}
    inline = [test.function for test in pairing.added if test.function.file in edits.mixed]
    output = "The code that holds this test is new."
    return [
        TestResult(file=each.file, name=each.name, outcome="broken", output=output)
        for each in inline
        if each.title not in reported
    ]


class OldTestsPassOnNewCode(SquareVerb):
    """Every old test that passed still passes on the new code, in its old form, unless the user has allowed it.

    The code may gain no import of a test file. The argument is the commit that counts as old: by default `base`.
    """

    name = "old_tests_pass_on_new_code"

    def needs(self) -> Iterable[Need[Any]]:
        yield from self.corners()
        yield from (OldTestsOnNewCode(*self.square(gate)) for gate in self.test_gates)
        yield GainedImports(self.repo_name, self.old, self.new)

    def judge(self, facts: Facts) -> Verdict:
        verdict = every("every old test still passes", {gate: self._judge(gate, facts) for gate in self.test_gates})
        gained = facts[GainedImports(self.repo_name, self.old, self.new)]
        if not (imports := [f"{code} imports {test}" for code, test in gained if not self.allowed.file(code)]):
            return verdict
        found = f"the code leans on the tests: {named(imports)}"
        evidence = joined(listed("Code is shipped without its tests, so move what it needs out of them:", imports))
        if verdict.holds:
            return verdict.but(holds=False, required="code that imports no test file", found=found, evidence=evidence)
        return verdict.but(found=f"{verdict.found}; {found}", evidence=joined(evidence, verdict.evidence))

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline = self.baseline(gate, facts)
        runs = (self.run("baseline", baseline.result),)
        if baseline.untested:
            return PASSING.but(found="no old tests", runs=runs)
        result = facts[OldTestsOnNewCode(*self.square(gate))].result
        unread = not baseline.usable or result.tests is None or result.ending != "exited"
        verdict = unreadable(result, baseline) if unread else self._compared(gate, result, facts)
        return verdict.but(runs=(*runs, self.run("old_tests_on_new_code", result)))

    def _compared(self, gate: str, result: GateResult, facts: Facts) -> Verdict:
        old = self.baseline(gate, facts).tests
        broken = [test for test in failures(result.tests) if not test.name]
        losses = list(regressed(pair(known(old), known(result.tests)), broken, self.allowed))
        if moved := self._moved_with_their_code(gate, facts):
            losses = [loss for loss in losses if loss.failures or loss.function not in moved]
        if losses:
            return self._held(losses, self.at_head(gate, facts), facts)
        if result.touched:
            return touched_tests(result).but(fault="code")
        allowed = [function_of(test) for test in old if self.allowed.test(test)]
        count = sum(not self.allowed.test(test) for test in passes(old))
        return PASSING.but(found=f"{count} still pass" + (f"; allowed: {named(allowed)}" if allowed else ""))

    def _moved_with_their_code(self, gate: str, facts: Facts) -> set[Function]:
        """Tests from a mixed file that may be gone, which pass elsewhere at HEAD just as they were written."""
        if not (mixed := facts[EditedTests(*self.square(gate))].mixed):
            return set()
        kept = [(old, new) for old, new in self.pairing(gate, facts).kept if old.function.file in mixed]
        moved = [(old, new) for old, new in kept if old.function != new.function and old.text and old.text == new.text]
        return {old.function for old, new in moved if new.count("passed") >= old.count("passed")}

    def _held(self, losses: Sequence[Loss], head: GateResult, facts: Facts) -> Verdict:
        """A test that fails at HEAD too is simply broken, and allowing it would not help."""
        failing = {function_of(test) for test in failures(head.tests)}
        meant = [loss for loss in losses if failing.isdisjoint((loss.function, *map(function_of, loss.failures)))]
        causes = list(dict.fromkeys(test for loss in losses for test in loss.failures))
        changed = facts[ChangedTests(self.repo_name, self.old, self.new)]
        diffs = diffs_of((loss.function.file for loss in meant), changed) if meant else ""
        return FAILING.but(
            found=f"{counted(len(losses), 'old test')}: {named(losses)}",
            evidence=joined(listed("In their old form, on the new code:", losses), outputs(causes), diffs),
            allow=to_allow(name for loss in meant for name in _to_name(loss, changed)),
        )


def _to_name(loss: Loss, changed: Iterable[str]) -> list[object]:
    """Where a whole file or package does not load, it is its changed files that need allowing."""
    whole = [test.file for test in loss.failures if not test.name]
    if whole and loss.function.file in changed:
        return [loss.function.file]
    return [*changed] if whole and [*changed] else [loss.function]
