"""Whether a Gate has passed. Neither its exit code nor its report is enough alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from bondsmith.base.text import counted, named, paragraphs
from bondsmith.facts.results import GateResult, TestResult, failures, function_of, id_of, passes, ran
from bondsmith.facts.runs import Baseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.formatting import ending_of, listed, output_of, outputs, summary
from bondsmith.verbs.verdict import Fault, Verdict, to_allow

PASSING = Verdict(holds=True, required="0", found="0")
FAILING = PASSING.but(holds=False)
_REPORT_FIX = 'Have the Gate write its report to "$BONDSMITH_REPORT", or fix its command in the repo\'s config.'
_FIXES = {
    "timeout": "Raise the Gate's `timeout` in the repo's config.",
    "signalled": "Find what ends the Gate, such as a crash or a lack of memory.",
    "no_program": "Install the program, or fix the Gate's `run` in the repo's config.",
    "setup_failed": "Fix `[setup]`, or the Gate's `before`, in the repo's config.",
}


def failed_before(tests: Sequence[TestResult], baseline: Baseline | None) -> list[TestResult]:
    """Returns those of the tests that already failed at the baseline, where their file may have had another name."""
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


def needs_baseline(result: GateResult, *, reports: bool) -> bool:
    """Whether judging this run takes the baseline, to tell whose fault a failure is."""
    return result.ending != "exited" or (reports and bool(failures(result.tests) or not ran(result.tests)))


def passed(runs: RunAndBaseline, allowed: TestSelector, *, reports: bool, in_words: bool = False) -> Verdict:
    """Judges a Gate's run. `found` starts with any exit code, which is bare unless it is asked for `in_words`."""
    result, baseline = runs.result, runs.baseline
    if result.ending != "exited":
        if baseline and baseline.result.ending == result.ending:
            return could_not_check(result)
        return FAILING.but(found=ending_of(result), evidence=output_of(result))
    rule = _ExitedRun(result, baseline, allowed, in_words)
    verdict = rule.by_report() if reports else rule.by_exit_code()
    if verdict.holds and result.flaky:
        return verdict.but(found=f"{verdict.found}, but flaky: this tree has also failed")
    return verdict


def could_not_check(result: GateResult) -> Verdict:
    """Returns the Verdict on a run that says nothing about the work."""
    fix = _FIXES.get(result.ending) or (
        _REPORT_FIX if result.tests is None else "Make the Gate find and load its tests."
    )
    evidence = paragraphs(f"fix: {fix}", outputs(failures(result.tests)) or output_of(result))
    return FAILING.but(found=f"could not check: {_cause(result)}", evidence=evidence, fault="environment")


def unreadable(result: GateResult, baseline: Baseline) -> Verdict:
    """Returns the Verdict on a run with no results to compare. Where the baseline has some, the change is at fault."""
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


@dataclass(frozen=True)
class _ExitedRun:
    result: GateResult
    baseline: Baseline | None
    allowed: TestSelector
    in_words: bool

    def by_exit_code(self) -> Verdict:
        if not self.result.passed:
            return self._verdict(False).but(evidence=output_of(self.result))
        return touched_tests(self.result) if self.result.touched else self._verdict(True)

    def by_report(self) -> Verdict:
        result, baseline = self.result, self.baseline
        is_baseline = baseline and baseline.result.tree == result.tree
        if baseline and baseline.untested and is_baseline:
            return PASSING.but(found="no tests yet")
        if not result.tests:
            return self._without_tests()
        failed = failures(result.tests)
        old = failed_before(failed, baseline)
        excused = {id_of(test) for test in old if self.allowed.test(test)}
        if left := [test for test in failed if id_of(test) not in excused]:
            if baseline and not baseline.usable and not ran(result.tests):
                return could_not_check(result)
            return self._with_failures(left, [test for test in old if id_of(test) not in excused])
        if not (result.passed or (excused and baseline and result.exit_code in (0, baseline.result.exit_code))):
            evidence = paragraphs("No failed test in the report accounts for this exit code.", output_of(result))
            return self._verdict(False).but(evidence=evidence)
        if result.touched:
            return touched_tests(result)
        if not ran(result.tests) and not is_baseline:
            verdict = self._verdict(False, f"but no test ran: {summary(result)}")
            return verdict.but(evidence=output_of(result), fault="tests")
        return self._verdict(True, f"with only allowed failures: {named(sorted(excused))}" if excused else "")

    def _without_tests(self) -> Verdict:
        result, baseline = self.result, self.baseline
        if baseline and (baseline.result.tests is None if result.tests is None else not baseline.usable):
            return could_not_check(result)
        fault: Fault = "tests" if baseline and baseline.untested and result.tests is not None else "code"
        return self._verdict(False, f"with {_cause(result)}").but(evidence=output_of(result), fault=fault)

    def _with_failures(self, failed: Sequence[TestResult], old: Sequence[TestResult]) -> Verdict:
        remark = "" if self.result.exit_code else f"but the report has {counted(len(failed), 'failure')}"
        already = listed("These already fail at the baseline:", [id_of(test) for test in old])
        # A test that the user lets change, and that still fails, goes back to the Step that may edit tests.
        awaits_edit = all(self.allowed.test(test) and not self.allowed.file(test.file) for test in failed)
        return self._verdict(False, remark).but(
            evidence=paragraphs(already, outputs(failed)),
            allow=to_allow(function_of(test) for test in old if test.file or test.name),
            fault="tests" if awaits_edit else "code",
        )

    def _verdict(self, holds: bool, remark: str = "") -> Verdict:
        """Returns a Verdict that found the exit code, with a remark. In words, the counts of tests are the default."""
        code = f"exit {self.result.exit_code}" if self.in_words else str(self.result.exit_code)
        if self.in_words and self.result.tests and not remark:
            if holds and not self.result.flaky:
                return PASSING.but(found=summary(self.result))
            remark = "" if holds else f"with {summary(self.result)}"
        return PASSING.but(holds=holds, found=f"{code}, {remark}" if remark else code)
