"""Whether a Gate has passed. Neither its exit code nor its report is enough alone."""

from collections.abc import Sequence

from bondsmith.base.text import counted, named, paragraphs
from bondsmith.facts.results import GateResult, TestResult, failures, function_of, id_of, passes, ran
from bondsmith.facts.runs import Baseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.formatting import ending_of, listed, output_of, outputs, summary
from bondsmith.verbs.verdict import Fault, Verdict, to_allow

PASSING = Verdict(holds=True, required="0", found="0")
FAILING = PASSING.but(holds=False)
_REPORT_FIX = 'Have the Gate write its report to "$BONDSMITH_REPORT", or mend its command in the repo\'s config.'
_FIXES = {
    "timeout": "Raise the Gate's `timeout` in the repo's config.",
    "signalled": "Find what ends the Gate, such as a crash or a lack of memory.",
    "no_program": "Install the program, or mend the Gate's `run` in the repo's config.",
    "setup_failed": "Mend `[setup]`, or the Gate's `before`, in the repo's config.",
}


def failed_before(tests: Sequence[TestResult], baseline: Baseline | None) -> list[TestResult]:
    """Those of the tests that already failed at the baseline, where their file may have had another name."""
    before = failures(baseline.tests if baseline else ())
    here = {test.file for test in tests}
    same = {(test.file if test.file in here else None, test.name, test.row) for test in before}
    passed = {id_of(test) for test in passes(baseline.tests if baseline else ())}
    return [
        test
        for test in tests
        if (test.file, test.name, test.row) in same
        or (test.name and (None, test.name, test.row) in same and id_of(test) not in passed)
    ]


def passed(trial: RunAndBaseline, allowed: TestSelector, *, reports: bool) -> Verdict:
    """`found` starts with the exit code, where there is one."""
    verdict = _passed(trial.result, trial.baseline, allowed, reports)
    flaky = verdict.holds and trial.result.flaky
    return verdict.but(found=f"{verdict.found}, but flaky: this tree has also failed") if flaky else verdict


def _passed(result: GateResult, baseline: Baseline | None, allowed: TestSelector, reports: bool) -> Verdict:
    if result.ending != "exited":
        if baseline and baseline.result.ending == result.ending:
            return could_not_check(result)
        return FAILING.but(found=ending_of(result), evidence=output_of(result))
    if not reports:
        return _by_exit_code(result)
    if baseline and baseline.untested and baseline.result.tree == result.tree:
        return PASSING.but(found="no tests yet")
    if not result.tests:
        return _without_tests(result, baseline)
    return _by_report(result, baseline, allowed)


def could_not_check(result: GateResult) -> Verdict:
    """For a run that says nothing about the work."""
    fix = _FIXES.get(result.ending) or (
        _REPORT_FIX if result.tests is None else "Make the Gate find and load its tests."
    )
    evidence = paragraphs(f"fix: {fix}", outputs(failures(result.tests)) or output_of(result))
    return FAILING.but(found=f"could not check: {_cause(result)}", evidence=evidence, fault="environment")


def unreadable(result: GateResult, baseline: Baseline) -> Verdict:
    """For a run that has no results to compare. Where the baseline gave some, the change is at fault."""
    if not baseline.usable or (baseline.result.tests is None and result.tests is None):
        return could_not_check(baseline.result)
    return FAILING.but(found=_cause(result), evidence=output_of(result))


def touched_tests(result: GateResult) -> Verdict:
    fix = "A test may not write what it is judged by. Commit the expected files, and write scratch files elsewhere."
    found = f"the run wrote {counted(len(result.touched), 'test file')}: {named(result.touched)}"
    return FAILING.but(
        found=found, evidence=paragraphs(listed("Written as it ran:", result.touched), fix), fault="tests"
    )


def _cause(result: GateResult) -> str:
    if result.ending != "exited":
        return ending_of(result)
    if result.tests is None:
        return result.report_problem or "no report"
    return "no test could be loaded" if result.tests else "no tests in the report"


def _by_exit_code(result: GateResult) -> Verdict:
    if result.exit_code == 0:
        return touched_tests(result) if result.touched else PASSING
    return FAILING.but(found=str(result.exit_code), evidence=output_of(result))


def _without_tests(result: GateResult, baseline: Baseline | None) -> Verdict:
    if baseline and (baseline.result.tests is None if result.tests is None else not baseline.usable):
        return could_not_check(result)
    fault: Fault = "tests" if baseline and baseline.untested and result.tests is not None else "code"
    return FAILING.but(found=f"{result.exit_code}, with {_cause(result)}", evidence=output_of(result), fault=fault)


def _by_report(result: GateResult, baseline: Baseline | None, allowed: TestSelector) -> Verdict:
    failed = failures(result.tests)
    old = failed_before(failed, baseline)
    excused = {id_of(test) for test in old if allowed.test(test)}
    if left := [test for test in failed if id_of(test) not in excused]:
        if baseline and not baseline.usable and not ran(result.tests):
            return could_not_check(result)
        return _with_failures(result, left, [test for test in old if id_of(test) not in excused], allowed)
    if result.exit_code != 0 and not (excused and baseline and result.exit_code == baseline.result.exit_code):
        evidence = paragraphs("No failed test in the report accounts for this exit code.", output_of(result))
        return FAILING.but(found=str(result.exit_code), evidence=evidence)
    if result.touched:
        return touched_tests(result)
    if not ran(result.tests) and not (baseline and baseline.result.tree == result.tree):
        return FAILING.but(found=f"0, but no test ran: {summary(result)}", evidence=output_of(result), fault="tests")
    if excused:
        return PASSING.but(found=f"{result.exit_code}, with only allowed failures: {named(sorted(excused))}")
    return PASSING


def _with_failures(
    result: GateResult, failed: Sequence[TestResult], old: Sequence[TestResult], allowed: TestSelector
) -> Verdict:
    found = str(result.exit_code) if result.exit_code else f"0, but the report has {counted(len(failed), 'failure')}"
    evidence = paragraphs(listed("These already fail at the baseline:", [id_of(test) for test in old]), outputs(failed))
    # Only red may edit a test, so one that the user lets change, and that still fails, goes back there.
    awaits_edit = all(allowed.test(test) and not allowed.file(test.file) for test in failed)
    allow = to_allow(function_of(test) for test in old if test.file or test.name)
    return FAILING.but(found=found, evidence=evidence, allow=allow, fault="tests" if awaits_edit else "code")
