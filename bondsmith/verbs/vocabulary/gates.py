"""Verbs about the Gates of one commit."""

from typing import ClassVar

from bondsmith.base.text import named
from bondsmith.facts.edits import ChangedTests, EditedTests
from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.results import TestFunction, failures, function_of, passes, ran, unloaded, within
from bondsmith.facts.runs import (
    BaselineRun,
    GateRun,
    GateRunAndBaseline,
    RunAndBaseline,
    RunForFailure,
    RunForRed,
    WithBaseForms,
)
from bondsmith.verbs.details import Note
from bondsmith.verbs.gate_verb import NO_REPORTS, GateVerb, PerGateVerb
from bondsmith.verbs.rules.evidence import noted
from bondsmith.verbs.rules.gate_files import base_form_fault
from bondsmith.verbs.rules.gate_runs import could_not_check, failed, no_results, now_passing, passed
from bondsmith.verbs.rules.lacks import accepted_skips
from bondsmith.verbs.rules.regressions import match_runs
from bondsmith.verbs.verb import Param
from bondsmith.verbs.verdict import Verdict


class ExitZero(PerGateVerb):
    """These Gates pass at HEAD: they exit 0, report no failed test, and write no test file as they run.

    A test Gate with no report or no tests has not passed.
    A Gate must also pass without the change's edits of its scripts or its linters' config, unless those are allowed.
    A baseline with no tests yet passes, and so does a tree whose only failures are allowed ones from the baseline.
    """

    name = of_any_change = "exit_zero"
    params: ClassVar[tuple[Param, ...]] = (Param.GATE,)
    required = "0"
    in_words: ClassVar[bool] = False  # whether what it found is more than an exit code

    @property
    def gates(self) -> tuple[str, ...]:
        return self.selected(self.args[0])

    @property
    def _is_baseline(self) -> bool:
        return self.commits.head == self.commits.base

    def needs(self) -> Needs:
        kinds = (GateRunAndBaseline,) if self._is_baseline else (GateRunAndBaseline, WithBaseForms)
        return [kind(self.repo_name, gate, self.commits.head) for gate in self.gates for kind in kinds]

    def judge(self, facts: Facts) -> Verdict:
        verdict = super().judge(facts)
        return verdict.but(notes=(*verdict.notes, *noted("allowed", self.scope.allowed)))

    def beside_baseline(self, gate: str, facts: Facts) -> RunAndBaseline:
        return facts[GateRunAndBaseline(self.repo_name, gate, self.commits.head)]

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        runs = self.beside_baseline(gate, facts)
        run = self.cite("baseline" if self._is_baseline else "head", runs.result)
        verdict = passed(runs, self.allowed, reports=self.repo.config.has_report(gate), in_words=self.in_words).but(
            runs=(run,)
        )
        if verdict.holds and runs.baseline and runs.baseline.broken_by and runs.result == runs.baseline.result:
            verdict = verdict.but(found=f"{verdict.found}, before the change to {named(runs.baseline.broken_by)}")
        if verdict.holds and (skips := accepted_skips(runs.baseline, runs.result, self.repo)):
            found = f"{verdict.found}; skipped, as the config accepts: {named(skips)}"
            verdict = verdict.but(found=found, notes=(*verdict.notes, *noted("accepted_skip", skips)))
        return self._with_base_forms(gate, verdict, facts) if verdict.holds and not self._is_baseline else verdict

    def _with_base_forms(self, gate: str, verdict: Verdict, facts: Facts) -> Verdict:
        forms = facts[WithBaseForms(self.repo_name, gate, self.commits.head)]
        runs, notes, restored = verdict.runs, [verdict.found], list[str]()
        for form in forms.runs:
            runs += (self.cite("base_form", form.runs.result),)
            if fault := base_form_fault(form, self.allowed, reports=self.repo.config.has_report(gate)):
                return fault.but(runs=runs)
            restored += form.files if form.runs.result.passed else ()
        notes += [f"also without the edit of {named(restored)}"] if restored else []
        notes += [f"with the allowed edit of {named(forms.allowed)}"] if forms.allowed else []
        return verdict.but(found=", ".join(notes), runs=runs)


class GatePoolPass(ExitZero):
    """Every Gate of the repo passes at HEAD, but for a Flow's own and those with `pool = false`."""

    name = of_any_change = "gate_pool_pass"
    params = ()
    required = "every Gate passes"
    in_words = True

    @property
    def gates(self) -> tuple[str, ...]:
        return self.repo.config.pool

    def judge(self, facts: Facts) -> Verdict:
        verdict, config = super().judge(facts), self.repo.config
        only_tests = all(gate in self.test_gates or config.role_of(gate) == "test" for gate in self.gates)
        return verdict.but(notes=(*verdict.notes, Note("only_tests"))) if only_tests else verdict


class GateFailedAt(PerGateVerb):
    """One of these Gates fails at the commit, with a test that did not fail at the baseline.

    A declared flaky test, a signal, a missing program and a failed set-up do not count as a failing test.
    """

    name = "gate_failed_at"
    params = (Param.COMMIT, Param.GATE)
    required = "a failure at {0}"
    one_is_enough = True

    @property
    def gates(self) -> tuple[str, ...]:
        return self.selected(self.args[1])

    def needs(self) -> Needs:
        return [RunForFailure(self.repo_name, gate, self.commits.named(self.args[0])) for gate in self.gates]

    def beside_baseline(self, gate: str, facts: Facts) -> RunAndBaseline:
        return facts[RunForFailure(self.repo_name, gate, self.commits.named(self.args[0]))]

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        runs = self.beside_baseline(gate, facts)
        timeout = self.repo.config.gates[gate].timeout
        verdict = failed(runs, self.flaky(gate), reports=self.repo.config.has_report(gate), timeout=timeout)
        return verdict.but(runs=(self.cite("recorded", runs.result),))


class Greater(GateVerb):
    """The first count of tests is greater than the second.

    `test_count` and `baseline` count the tests that ran at HEAD and at `base`, each parameter row as one.
    An allowed test leaves `baseline`. So does one that fails on the old code once it, or allowed data, is edited.
    """

    name = "gt"
    params = (Param.COUNT, Param.COUNT)

    def needs(self) -> Needs:
        if "test_count" in self.args:
            yield from (GateRun(self.repo_name, gate, self.commits.head) for gate in self.test_gates)
        if "baseline" in self.args:
            yield from (BaselineRun(self.repo_name, gate, self.commits.base) for gate in self.test_gates)
        if self._asks_for_more_tests:
            yield ChangedTests(self.repo_name, self.commits.base, self.commits.head)
            yield from (kind(*self._change(gate)) for gate in self.test_gates for kind in (RunForRed, EditedTests))

    @property
    def _asks_for_more_tests(self) -> bool:
        return self.args == ("test_count", "baseline") and self.commits.head != self.commits.base

    def _change(self, gate: str) -> tuple[str, str, str, str]:
        return self.repo_name, gate, self.commits.base, self.commits.head

    def _expect_more(self, gate: str, facts: Facts) -> set[TestFunction]:
        """Returns the old tests that now ask for what the old code does not do. Each is as good as a new test."""
        before = (baseline := facts[BaselineRun(self.repo_name, gate, self.commits.base)]).tests
        head = facts[GateRun(self.repo_name, gate, self.commits.head)]
        red, edits = facts[RunForRed(*self._change(gate))], facts[EditedTests(*self._change(gate))]
        edited, flaky = set(match_runs(before, head.tests or (), edits.old, edits.new).edited), self.flaky(gate)
        failing = now_passing(failures(red.tests), passes(head.tests), head)
        if baseline.broken_by:  # a library's change has them ask for more, as an edit would
            edited.update(map(function_of, passes(before)))
            failing = failing if red.tests else passes(head.tests)
        turned = {function_of(test) for test in failing if test.name}
        if not any(map(self.allowed.file, facts[ChangedTests(self.repo_name, self.commits.base, self.commits.head)])):
            turned &= edited
        turned |= {each for test in unloaded(failing) for each in edited if within(each.file, test.file)}
        old = {function_of(test) for test in passes(before) if not (self.allowed.test(test) or flaky.test(test))}
        return {each for each in turned & old if str(each) not in red.unsteady}

    def judge(self, facts: Facts) -> Verdict:
        required = " > ".join(self.args)
        if not self.test_gates and not all(word.isdigit() for word in self.args):
            return NO_REPORTS.but(required=required)
        baselines = [facts[need] for need in self.needs() if isinstance(need, BaselineRun)]
        if unusable := next((each for each in baselines if not each.usable), None):
            return could_not_check(unusable.result).but(required=required)
        results, allowed = [facts[need] for need in self.needs() if isinstance(need, GateRun)], self.allowed
        if lacking := next((result for result in results if result.tests is None), None):
            found = f"missing: the Gate {lacking.gate} gave no report at HEAD"
            return no_results(lacking).but(required=required, found=found).about(self.repo_name, lacking.gate)
        counts = {
            "test_count": sum(len(ran(result.tests)) for result in results),
            "baseline": sum(not allowed.test(test) for each in baselines for test in ran(each.tests)),
        }
        if self._asks_for_more_tests and counts["test_count"] <= counts["baseline"]:
            counts["baseline"] -= sum(len(self._expect_more(gate, facts)) for gate in self.test_gates)
        left, right = (counts[word] if word in counts else int(word) for word in self.args)
        found = f"{left} {'>' if left > right else '=' if left == right else '<'} {right}"
        failing = any(failures(result.tests) for result in results)
        verdict = Verdict(holds=left > right, required=required, found=found, fault="code" if failing else "tests")
        what = f"the count of tests is {found}, where {required} is required"
        return verdict if verdict.holds else verdict.because("other", what, follows=True)
