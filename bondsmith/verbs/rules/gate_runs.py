"""Whether a Gate passed, and whether it failed where it had to. Neither an exit code nor a report is enough."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bondsmith.base.text import counted, named, paragraphs
from bondsmith.facts.results import (
    THE_GATE,
    GateResult,
    TestFunction,
    TestResult,
    failures,
    function_of,
    functions_of,
    holders_of,
    id_of,
    passes,
    ran,
    within,
)
from bondsmith.facts.runs import Baseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.details import Note, Problem
from bondsmith.verbs.rules.evidence import ending_of, failing_tests, listed, noted, output_of, outputs, summary
from bondsmith.verbs.verdict import Fault, Verdict, to_allow

PASSING = Verdict(holds=True, required="0", found="0")
FAILING = PASSING.but(holds=False)
DID_NOT_FAIL = FAILING.but(fault="tests")
NO_RED = Problem(
    "no_red",
    "no test fails without the change",
    advice="A change of behaviour needs a test that fails without it. Only the user may call it a refactor.",
)
TIMEOUT_MARGIN = 5
_REPORT_FIX = 'Have the Gate write its report to "$BONDSMITH_REPORT", or fix its command in the repo\'s config.'
_UNREACHED_FIX = (
    "A failed test ends the Gate's command early, so what comes after the runner has not passed.\n"
    "fix: give that part a Gate of its own in the repo's config, or make the test pass."
)
_CLEARED = "failed beside other work, and then passed twice alone"
_FLAKY_FIX = "fix: make it pass every time, or list the test under `flaky` in [tests] of the base's config."
_FIXES = {
    "timeout": "Raise the Gate's `timeout` in the repo's config.",
    "signalled": "Find what ends the Gate, such as a crash or a lack of memory.",
    "no_program": "Install the program, or fix the Gate's `run` in the repo's config.",
    "setup_failed": "Correct `[setup]`, or the Gate's `before`, in the repo's config.",
}


def failed_before(tests: Sequence[TestResult], baseline: Baseline | None) -> list[TestResult]:
    """Returns those of the tests that already failed at the baseline, where their file may have had another name."""
    before = failures(baseline.tests if baseline else ())
    here = {test.file for test in tests}
    same = {(test.file if test.file in here else None, test.name, test.row) for test in before}
    passed = _ids_among(tests, passes(baseline.tests)) if baseline and before else set()
    return [
        test
        for test in tests
        if (test.file, test.name, test.row) in same
        or (test.name and (None, test.name, test.row) in same and id_of(test) not in passed)
    ]


def _ids_among(tests: Iterable[TestResult], others: Iterable[TestResult]) -> set[str]:
    """Returns the ids of those of a few tests that are among many others."""
    ids = set(map(id_of, tests))
    return ids and ids.intersection(map(id_of, others))


def needs_baseline(result: GateResult, *, reports: bool) -> bool:
    """Whether judging this run takes the baseline, to tell whose fault a failure is."""
    return result.ending != "exited" or (reports and bool(failures(result.tests) or not ran(result.tests)))


def passed(runs: RunAndBaseline, allowed: TestSelector, *, reports: bool, in_words: bool = False) -> Verdict:
    """Judges a Gate's run. `found` starts with any exit code, which is bare unless it is asked for `in_words`."""
    result, baseline = runs.result, runs.baseline
    if result.ending != "exited":
        if baseline and baseline.result.ending == result.ending:
            return could_not_check(result)
        return _with_repeats(no_results(result), result)
    rule = _ExitedRun(result, baseline, allowed, in_words)
    verdict = rule.by_report() if reports else rule.by_exit_code()
    notes = (*noted("skipped", _skipped(result)), *noted("flaky", _flaky(result)), *noted("left_out", result.left_out))
    verdict = verdict.but(notes=notes)
    if verdict.holds and result.flaky:
        return verdict.but(found=f"{verdict.found}, but flaky: this tree has also failed")
    return _with_repeats(verdict, result)


def _skipped(result: GateResult) -> list[str]:
    return [id_of(test) for test in result.tests or () if test.outcome == "skipped"]


def _flaky(result: GateResult) -> Sequence[str]:
    return result.cleared or ([f"the Gate {result.gate}"] if result.flaky else [])


def _with_repeats(verdict: Verdict, result: GateResult) -> Verdict:
    """Says what the repeats of a run's failures have shown, where that is not simply the same."""
    if verdict.holds and result.cleared:
        return verdict.but(found=f"{verdict.found}; {_CLEARED}: {named(result.cleared)}")
    if verdict.holds or not result.unsteady:
        return verdict
    found = f"{verdict.found}; flaky, since it did not fail again: {named(result.unsteady)}"
    problems = tuple(_as_unsteady(each, result) for each in verdict.problems)
    return verdict.but(found=found, evidence=paragraphs(_FLAKY_FIX, verdict.evidence), problems=problems)


def _as_unsteady(problem: Problem, result: GateResult) -> Problem:
    if (problem.subject or THE_GATE) not in result.unsteady:
        return problem
    return replace(problem, what=f"{problem.what}, but not every time", advice=_FLAKY_FIX)


def could_not_check(result: GateResult) -> Verdict:
    """Returns the Verdict on a run that says nothing about the work."""
    fix = _FIXES.get(result.ending) or (
        _REPORT_FIX if result.tests is None else "Make the Gate find and load its tests."
    )
    evidence = paragraphs(f"fix: {fix}", outputs(failures(result.tests)) or output_of(result))
    verdict = FAILING.but(found=f"could not check: {_cause(result)}", evidence=evidence, fault="environment")
    return verdict.because(
        "environment", f"the Gate {result.gate} gives no results, whatever the change: {_cause(result)}"
    )


def no_results(result: GateResult, of: str = "") -> Verdict:
    """Returns the Verdict on a run that the change has left without results. `of` says which run, if not HEAD's."""
    verdict = FAILING.but(found=_cause(result), evidence=output_of(result))
    return verdict.because("no_results", f"the Gate {result.gate} gives no results{of}: {_cause(result)}")


def unreadable(result: GateResult, baseline: Baseline, of: str = "") -> Verdict:
    """Returns the Verdict on a run with no results to compare. Where the baseline has some, the change is at fault."""
    if not baseline.usable or (baseline.result.tests is None and result.tests is None):
        return could_not_check(baseline.result)
    return no_results(result, of)


def touched_tests(result: GateResult) -> Verdict:
    fix = "A test may not write what it is judged by. Commit the expected files, and write scratch files elsewhere."
    found = f"the run wrote {counted(len(result.touched), 'test file')}: {named(result.touched)}"
    evidence = paragraphs(listed("Written as it ran:", result.touched), fix)
    verdict = FAILING.but(found=found, evidence=evidence, fault="tests")
    return verdict.because("written", f"the Gate {result.gate} wrote {named(result.touched)} as it ran")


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
            return self._fails("", output_of(self.result))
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
        if result.rest == "unreached":
            remark = "and the rest of its command was never run"
            verdict = self._verdict(False, remark).but(evidence=_UNREACHED_FIX, fault="environment")
            return verdict.because("environment", f"the Gate {result.gate} never ran the rest of its command")
        if result.rest == "failed":
            remark = "from a part of its command that is not in the report"
            return self._fails(remark, output_of(result))
        if not (result.passed or (excused and baseline and result.exit_code in (0, baseline.result.exit_code))):
            evidence = paragraphs("No failed test in the report accounts for this exit code.", output_of(result))
            return self._fails("", evidence)
        if result.touched:
            return touched_tests(result)
        if not ran(result.tests) and not is_baseline:
            verdict = self._verdict(False, f"but no test ran: {summary(result)}")
            verdict = verdict.but(evidence=output_of(result), fault="tests")
            return verdict.because("no_results", f"the Gate {result.gate} ran no test: {summary(result)}", follows=True)
        return self._verdict(True, f"with only allowed failures: {named(sorted(excused))}" if excused else "")

    def _without_tests(self) -> Verdict:
        result, baseline = self.result, self.baseline
        if baseline and (baseline.result.tests is None if result.tests is None else not baseline.usable):
            return could_not_check(result)
        fault: Fault = "tests" if baseline and baseline.untested and result.tests is not None else "code"
        problems = tuple(replace(each, follows=result.tests is not None) for each in no_results(result).problems)
        verdict = self._verdict(False, f"with {_cause(result)}")
        return verdict.but(evidence=output_of(result), fault=fault, problems=problems)

    def _with_failures(self, failed: Sequence[TestResult], old: Sequence[TestResult]) -> Verdict:
        remark = "" if self.result.exit_code else f"but the report has {counted(len(failed), 'failure')}"
        already = listed("These already fail at the baseline:", [id_of(test) for test in old])
        # A test that the user lets change, and that still fails, goes back to the Step that may edit tests.
        awaits_edit = all(self.allowed.test(test) and not self.allowed.file(test.file) for test in failed)
        known = set(old)
        problems = failing_tests([test for test in failed if test not in known])
        problems += [_as_old(each) for each in failing_tests(old)]
        return self._verdict(False, remark).but(
            evidence=paragraphs(already, outputs(failed)),
            problems=tuple(problems),
            allow=to_allow(function_of(test) for test in old if test.file or test.name),
            fault="tests" if awaits_edit else "code",
        )

    def _fails(self, remark: str, evidence: str) -> Verdict:
        how = ", ".join(filter(None, (ending_of(self.result), remark)))
        verdict = self._verdict(False, remark).but(evidence=evidence)
        return verdict.because("gate", f"the Gate {self.result.gate} fails with {how}")

    def _verdict(self, holds: bool, remark: str = "") -> Verdict:
        """Returns a Verdict that found the exit code, with a remark. In words, the counts of tests are the default."""
        code = f"exit {self.result.exit_code}" if self.in_words else str(self.result.exit_code)
        if self.in_words and self.result.tests and not remark:
            if holds and not self.result.flaky:
                return PASSING.but(found=summary(self.result))
            remark = "" if holds else f"with {summary(self.result)}"
        return PASSING.but(holds=holds, found=f"{code}, {remark}" if remark else code)


def _as_old(problem: Problem) -> Problem:
    return replace(problem, what=f"{problem.what}, as at the base", allowable=True)


def failed(runs: RunAndBaseline, flaky: TestSelector, *, reports: bool, timeout: float) -> Verdict:
    """Judges whether something fails that did not fail at the baseline."""
    result = runs.result
    if result.ending != "exited" or (reports and result.tests is None):
        return unfinished(result, runs.baseline, timeout)
    if not reports and result.unsteady:
        return _not_repeated(result)
    if not reports:
        return (PASSING if result.exit_code else DID_NOT_FAIL).but(found=ending_of(result), evidence=output_of(result))
    if failing := _repeated(_new_failures(result, runs.baseline, flaky), result):
        return _failing(failing)
    return _none_failing(result, "that is flaky, or already fails at the baseline")


def fails_then_passes(
    before: GateResult, after: GateResult, baseline: Baseline, flaky: TestSelector, timeout: float
) -> Verdict:
    """Judges whether a test that passes `after` fails `before`."""
    passing = [test for test in passes(after.tests) if not flaky.test(test)]
    if not passing:
        if not baseline.usable:
            return could_not_check(baseline.result)
        found = "no test passes on the new code"
        return FAILING.but(found=found).because("other", found, follows=True)
    if before.ending != "exited" or before.tests is None:
        verdict = unfinished(before, baseline, timeout)
        return verdict.but(notes=(Note("red_by_timeout"),)) if verdict.holds else verdict
    red = _repeated([test for test in failures(before.tests) if not flaky.test(test)], before)
    if failing := now_passing(red, passing, after):
        return _failing(failing).but(notes=_green(failing, passing, baseline))
    none_failing = _none_failing(before, "that is flaky, or does not pass on the new code")
    if still := _new_failures(after, baseline, flaky):
        # Once they pass, those that also fail on the old code are a red. Without such a one, that is a second cause.
        on_old_code = _new_failures(before, baseline, flaky)
        problems = (*failing_tests(still), *(() if on_old_code else none_failing.problems))
        return FAILING.but(found=f"fails on the new code: {named(map(id_of, still))}", problems=problems)
    return none_failing


def _green(red: Sequence[TestResult], passing: Sequence[TestResult], baseline: Baseline) -> tuple[Note, ...]:
    """Names the tests that turned green. Of a file that did not load, those are the ones that the baseline lacks."""
    files = [test.file for test in red if not test.name]
    old = set(functions_of(passes(baseline.tests))) if files else set()
    new = [each for each in functions_of(passing) if each not in old] if files else []
    by_loading = [function_of(test) for test in red if test.name and test.outcome == "broken"]
    places = {each.file for each in new}
    for file in files:
        near = {each for each in places if within(each, file) or within(file, each)}
        by_loading += [each for each in new if each.file in near] or [TestFunction(file, "")]
    by_running = [function_of(test) for test in red if test.name and test.outcome == "failed"]
    return (*noted("green", [*by_running, *by_loading]), *noted("green_by_loading", by_loading))


def unfinished(result: GateResult, baseline: Baseline | None, timeout: float) -> Verdict:
    """Judges a run with no results. It counts as failing only if it ran for far longer than it should."""
    if baseline and not baseline.usable and baseline.result.ending == result.ending and not baseline.result.tests:
        return could_not_check(result)
    if THE_GATE in result.unsteady:
        return _not_repeated(result)
    if baseline and baseline.broken_by and baseline.usable:
        return PASSING.but(found=f"{_cause(result)}, since the change to {named(baseline.broken_by)}")
    if result.limit:
        return PASSING.but(found=f"{ending_of(result)}, over {TIMEOUT_MARGIN} times as long as it should take")
    if result.ending == "timeout" and baseline and baseline.result.ending == "exited" and baseline.result.files is None:
        took = f"{ending_of(result)}, where the baseline took {baseline.result.seconds:.1f} s"
        if (baseline.result.seconds - baseline.result.waited) * TIMEOUT_MARGIN < timeout:
            return PASSING.but(found=took)
        found = f"{took}: too near the limit to count as a failure"
    else:
        found = f"{_cause(result)}, which does not count as a failing test"
    verdict = DID_NOT_FAIL.but(found=found, evidence=output_of(result))
    return verdict.because("other", f"without the change, the Gate {result.gate} ends with {found}")


def _repeated(failing: Sequence[TestResult], result: GateResult) -> list[TestResult]:
    unsteady = set(result.unsteady)
    return [test for test in failing if str(function_of(test)) not in unsteady]


def _not_repeated(result: GateResult) -> Verdict:
    found = f"only a failure that did not repeat: {named(result.unsteady)}"
    verdict = DID_NOT_FAIL.but(found=found, evidence="A test has to fail every time without the change.")
    return verdict.because("other", f"without the change there is {found}")


def _new_failures(result: GateResult, baseline: Baseline | None, flaky: TestSelector) -> list[TestResult]:
    failing = [test for test in failures(result.tests) if not flaky.test(test)]
    old = {id_of(test) for test in failed_before(failing, baseline)}
    return [test for test in failing if id_of(test) not in old]


def now_passing(failing: Sequence[TestResult], passing: Sequence[TestResult], after: GateResult) -> list[TestResult]:
    """Returns those of the failures whose test, or a test in whose file, is among those `passing` in a later run."""
    ids, files = _ids_among(failing, passing), {test.file for test in passing}
    known = _ids_among(failing, after.tests or ())
    around = {folder for file in files for folder in holders_of(file)}
    # A row's id may hold a path or an address, which differs from run to run: then the function decides.
    unknown = {function_of(test) for test in failing if id_of(test) not in known}
    unknown.difference_update(functions_of(failures(after.tests)))
    functions = unknown and unknown.intersection(functions_of(passing))

    def now_passes(test: TestResult) -> bool:
        if not test.name:
            return test.file in around or not files.isdisjoint(holders_of(test.file) - {""})
        return id_of(test) in ids if id_of(test) in known else function_of(test) in functions

    return [test for test in failing if now_passes(test)]


def _failing(failing: Sequence[TestResult]) -> Verdict:
    if that_ran := [test for test in failing if test.outcome == "failed"]:
        return PASSING.but(found=f"fails: {named(map(id_of, that_ran))}", evidence=outputs(that_ran))
    found = f"fails only by not importing or compiling: {named(map(id_of, failing))}"
    return PASSING.but(found=found, evidence=outputs(failing))


def _none_failing(result: GateResult, discounted: str) -> Verdict:
    if result.unsteady:
        return _not_repeated(result)
    if others := failures(result.tests):
        found = f"only a failure {discounted}: {named(map(id_of, others))}"
        advice = f"{NO_RED.advice} A failure {discounted}, does not count: {named(map(id_of, others))}."
        return DID_NOT_FAIL.but(found=found, problems=(replace(NO_RED, advice=advice),))
    return DID_NOT_FAIL.but(found=f"no test fails: {summary(result)}", evidence=NO_RED.advice, problems=(NO_RED,))
