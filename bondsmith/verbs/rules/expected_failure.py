"""What counts as a test failing, where a failure is what has to be shown."""

from collections.abc import Sequence

from bondsmith.base.text import named
from bondsmith.facts.results import GateResult, TestResult, failures, function_of, id_of, passes, within
from bondsmith.facts.runs import Baseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.formatting import ending_of, output_of, outputs, summary
from bondsmith.verbs.rules.gate_passed import could_not_check, failed_before
from bondsmith.verbs.verdict import Verdict

TIMEOUT_MARGIN = 5
FAILED_AS_REQUIRED = Verdict(holds=True, required="", found="")
DID_NOT_FAIL = FAILED_AS_REQUIRED.but(holds=False, fault="tests")


def failed(runs: RunAndBaseline, flaky: TestSelector, *, reports: bool, timeout: float) -> Verdict:
    """Judges whether something fails that did not fail at the baseline."""
    result = runs.result
    if result.ending != "exited" or (reports and result.tests is None):
        return unfinished(result, runs.baseline, timeout)
    if not reports:
        return (FAILED_AS_REQUIRED if result.exit_code else DID_NOT_FAIL).but(
            found=f"exit {result.exit_code}", evidence=output_of(result)
        )
    if failing := _new_failures(result, runs.baseline, flaky):
        return _failing(failing)
    return _none_failing(result, "that is flaky, or already fails at the baseline")


def fails_then_passes(
    before: GateResult, after: GateResult, baseline: Baseline, flaky: TestSelector, timeout: float
) -> Verdict:
    """Judges whether a test that passes `after` fails `before`."""
    passing = [test for test in passes(after.tests) if not flaky.test(test)]
    if not passing:
        return (
            DID_NOT_FAIL.but(found="no test passes on the new code", fault="code")
            if baseline.usable
            else could_not_check(baseline.result)
        )
    if before.ending != "exited" or before.tests is None:
        return unfinished(before, baseline, timeout)
    if failing := _now_passing([test for test in failures(before.tests) if not flaky.test(test)], passing, after):
        return _failing(failing)
    if still := _new_failures(after, baseline, flaky):
        return DID_NOT_FAIL.but(found=f"fails on the new code: {named(map(id_of, still))}", fault="code")
    return _none_failing(before, "that is flaky, or does not pass on the new code")


def unfinished(result: GateResult, baseline: Baseline | None, timeout: float) -> Verdict:
    """Judges a run with no results. It counts as failing only if it timed out, and the baseline was far from that."""
    if baseline and not baseline.usable and baseline.result.ending == result.ending and not baseline.result.tests:
        return could_not_check(result)
    if result.ending == "timeout" and baseline and baseline.result.ending == "exited":
        took = f"{ending_of(result)}, where the baseline took {baseline.result.seconds:.1f} s"
        if baseline.result.seconds * TIMEOUT_MARGIN < timeout:
            return FAILED_AS_REQUIRED.but(found=took)
        return DID_NOT_FAIL.but(found=f"{took}: too near the limit to count as a failure", evidence=output_of(result))
    cause = ending_of(result) if result.ending != "exited" else result.report_problem or "no report"
    return DID_NOT_FAIL.but(found=f"{cause}, which does not count as a failing test", evidence=output_of(result))


def _new_failures(result: GateResult, baseline: Baseline | None, flaky: TestSelector) -> list[TestResult]:
    failing = [test for test in failures(result.tests) if not flaky.test(test)]
    old = {id_of(test) for test in failed_before(failing, baseline)}
    return [test for test in failing if id_of(test) not in old]


def _now_passing(failing: Sequence[TestResult], passing: Sequence[TestResult], after: GateResult) -> list[TestResult]:
    ids, files = {id_of(test) for test in passing}, {test.file for test in passing}
    known = {id_of(test) for test in after.tests or ()}
    # A row's id may hold a path or an address, which differs from run to run: then the function decides.
    functions = {function_of(test) for test in passing} - {function_of(test) for test in failures(after.tests)}

    def now_passes(test: TestResult) -> bool:
        if not test.name:
            return any(within(file, test.file) or (file and within(test.file, file)) for file in files)
        return id_of(test) in ids if id_of(test) in known else function_of(test) in functions

    return [test for test in failing if now_passes(test)]


def _failing(failing: Sequence[TestResult]) -> Verdict:
    if strong := [test for test in failing if test.outcome == "failed"]:
        return FAILED_AS_REQUIRED.but(found=f"fails: {named(map(id_of, strong))}", evidence=outputs(strong))
    found = f"fails only by not importing or compiling: {named(map(id_of, failing))}"
    return FAILED_AS_REQUIRED.but(found=found, evidence=outputs(failing))


def _none_failing(result: GateResult, discounted: str) -> Verdict:
    if others := failures(result.tests):
        return DID_NOT_FAIL.but(found=f"only a failure {discounted}: {named(map(id_of, others))}")
    hint = "A change of behaviour needs a test that fails without it. The user may call any other change a refactor."
    return DID_NOT_FAIL.but(found=f"no test fails: {summary(result)}", evidence=hint)
