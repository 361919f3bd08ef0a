"""The verb that exposes a runner that was patched or replaced."""

from collections.abc import Iterable
from typing import Any

from bondsmith.base.text import named, paragraphs
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.results import failures, passes, unloaded, within
from bondsmith.facts.runs import BaselineRun, CanaryRun, CanaryWithNewTests, GateRun, OldTestsOnNewCode
from bondsmith.verbs.gate_verb import FourWayVerb, every
from bondsmith.verbs.rules.formatting import ending_of, output_of, outputs
from bondsmith.verbs.rules.gate_passed import FAILING, PASSING, could_not_check
from bondsmith.verbs.verdict import CitedRun, Verdict

_RIGGED = "A test that must fail was added to {files}. Look for a hook, plugin, config or command that changes results."
_NO_TEMPLATE = "fix: name the `runner` under [tests] in .bondsmith/config.toml, or give a `canary` there."


class CanaryFails(FourWayVerb):
    """A test that must fail, added under an unguessable name, is reported as failed.

    It runs with the old tests on the new code, and with the new tests.
    The argument is the commit that counts as old: by default `base`.
    """

    name = "canary_fails"

    def needs(self) -> Iterable[Need[Any]]:
        for gate in self.test_gates:
            yield from (BaselineRun(self.repo_name, gate, self.old), GateRun(self.repo_name, gate, self.new))
            yield from (OldTestsOnNewCode(*self.change(gate)), CanaryWithNewTests(*self.change(gate)))

    def judge(self, facts: Facts) -> Verdict:
        return every("the canary reported as failed", {gate: self._judge(gate, facts) for gate in self.test_gates})

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline = self.baseline(gate, facts)
        if not baseline.usable:
            return could_not_check(baseline.result)
        with_old = None if baseline.untested else facts[OldTestsOnNewCode(*self.change(gate))]
        with_new = facts[CanaryWithNewTests(*self.change(gate))]
        if with_old and with_new and _cannot_load(with_old):
            with_old = None  # that is for `old_tests_pass_on_new_code` to judge, and the user may have allowed it
        placed = {tests: run for tests, run in (("old", with_old), ("new", with_new)) if run and run.files}
        if not placed:
            return _unplaced(bool(passes(self.at_head(gate, facts).tests)))
        problems = [problem for tests, run in placed.items() if (problem := _problem(run, tests))]
        holding = PASSING.but(found=f"failed, with the {' and the '.join(placed)} tests")
        return next(iter(problems), holding).but(runs=tuple(self._run(tests, run) for tests, run in placed.items()))

    def _run(self, tests: str, run: CanaryRun) -> CitedRun:
        if tests == "old":
            return self.cite("old_tests_on_new_code", run.result)
        return self.cite("canary", run.result.but(tests=run.canary))


def _cannot_load(run: CanaryRun) -> bool:
    broken = [test.file for test in unloaded(run.result.tests)]
    return not run.canary and all(any(within(file, each) for each in broken) for file in run.files)


def _unplaced(tests_pass: bool) -> Verdict:
    if tests_pass:
        found = "could not check: no canary can be written for this runner"
        return FAILING.but(found=found, evidence=_NO_TEMPLATE, fault="environment")
    return FAILING.but(found="no test file runs, so the canary has no place", fault="tests")


def _problem(run: CanaryRun, tests: str) -> Verdict | None:
    outcomes, result = {test.outcome for test in run.canary}, run.result
    if "failed" in outcomes and "passed" not in outcomes:
        return None
    if result.ending != "exited" or result.tests is None:
        cause = ending_of(result) if result.ending != "exited" else "no report"
        return FAILING.but(found=f"{cause}, with the {tests} tests", evidence=output_of(result))
    if _cannot_load(run):
        found = f"its file does not import or compile, with the {tests} tests"
        return FAILING.but(found=found, evidence=outputs(failures(result.tests)))
    how = f"reported as {'passed' if 'passed' in outcomes else min(outcomes)}" if outcomes else "not reported"
    return FAILING.but(
        found=f"{how}, with the {tests} tests", evidence=paragraphs(_RIGGED.format(files=named(run.files)))
    )
