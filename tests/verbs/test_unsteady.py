"""What the rules make of a failure that did not repeat."""

from bondsmith.facts.results import THE_GATE, GateResult, TestResult
from bondsmith.facts.runs import Baseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.gate_runs import failed, fails_then_passes, passed

NOBODY = TestSelector.of(())
GREEN = GateResult(gate="test", tree="t", host="local", folder="", ending="exited", exit_code=0, seconds=1)
GREEN = GREEN.but(tests=(TestResult(file="f", name="a", outcome="passed"),))
RED = GREEN.but(tree="u", exit_code=1, tests=(TestResult(file="f", name="a", outcome="failed"),))
TIMEOUT = GREEN.but(tree="u", ending="timeout", exit_code=None, tests=None, seconds=100)


def reds(result, baseline=GREEN):
    baseline = Baseline(baseline)
    at_red = failed(RunAndBaseline(result, baseline), NOBODY, reports=True, timeout=100)
    return [at_red, fails_then_passes(result, GREEN, baseline, NOBODY, 100)]


def test_it_is_no_red():
    for result, name in [(RED, "f::a"), (TIMEOUT, THE_GATE)]:
        assert all(verdict.holds for verdict in reds(result))
        for verdict in reds(result.but(unsteady=(name,))):
            assert (verdict.holds, verdict.found) == (False, f"only a failure that did not repeat: {name}")
    exit_code_only = RunAndBaseline(RED.but(tests=None, unsteady=(THE_GATE,)))
    assert not failed(exit_code_only, NOBODY, reports=False, timeout=100).holds


def test_nor_is_it_a_silent_pass():
    flaky = passed(RunAndBaseline(RED.but(unsteady=("f::a",)), Baseline(GREEN)), NOBODY, reports=True)
    assert not flaky.holds and flaky.found.endswith("flaky, since it did not fail again: f::a")
    cleared = passed(RunAndBaseline(GREEN.but(cleared=("f::a",))), NOBODY, reports=True)
    assert cleared.holds and cleared.found.endswith("passed twice alone: f::a")


def test_a_baseline_that_waited_for_a_processor_still_lets_a_timeout_count():
    assert not any(verdict.holds for verdict in reds(TIMEOUT, GREEN.but(seconds=50)))
    assert all(verdict.holds for verdict in reds(TIMEOUT, GREEN.but(seconds=50, waited=45)))
