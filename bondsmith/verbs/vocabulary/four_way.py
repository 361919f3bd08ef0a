"""The verbs of the four-way proof, which compare the old and the new tests on the old and the new code."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bondsmith.base.text import counted, named, paragraphs, storable
from bondsmith.facts.edits import ChangedTests, Edits, GainedImports, Versions
from bondsmith.facts.kinds import KindOfChange
from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.results import (
    GateResult,
    TestFunction,
    TestResult,
    failures,
    function_of,
    functions_of,
    passes,
    unloaded,
    within,
)
from bondsmith.facts.runs import (
    CanaryRun,
    CanaryWithNewTests,
    GateRun,
    OldTestsAndScripts,
    OldTestsOnNewCode,
    OldTestsOnOldCode,
    RunForRed,
    SkippedEitherWay,
)
from bondsmith.facts.scope import Scope
from bondsmith.verbs.details import MAX_NAMED, Note, Problem
from bondsmith.verbs.gate_verb import FourWayVerb, GateVerb
from bondsmith.verbs.rules.edited_lines import edits_of
from bondsmith.verbs.rules.evidence import diffs_of, ending_of, failing_tests, listed, noted, output_of, outputs
from bondsmith.verbs.rules.gate_files import held_without_edits
from bondsmith.verbs.rules.gate_runs import (
    FAILING,
    PASSING,
    could_not_check,
    fails_then_passes,
    touched_tests,
    unreadable,
)
from bondsmith.verbs.rules.kinds import needs_no_red, with_cause
from bondsmith.verbs.rules.regressions import Matching, Regression, regressed, uncollected, weakened
from bondsmith.verbs.verb import Param
from bondsmith.verbs.verdict import CitedRun, Verdict, to_allow

_TAMPERED = "A test that must fail was added to {}. Look for a hook, plugin, config or command that changes results."
_NO_TEMPLATE = "fix: name the `runner` under [tests] in .bondsmith/config.toml, or give a `canary` there."


class NewTestsFailOnOldCode(FourWayVerb):
    """A test that passes at HEAD fails on the old code.

    An import or compile error counts, and is named. So does a run that takes over five times as long as at HEAD.
    With `check` and no `--kind`, it also holds of a change whose diff shows that it alters no behaviour.
    The argument is the commit that counts as old: by default `base`.
    """

    name = "new_tests_fail_on_old_code"
    required = "a test that passes now, and fails on the old code"
    one_is_enough = True

    @classmethod
    def implies(cls, args: tuple[str, ...], scope: Scope) -> tuple[str, ...]:
        return ()

    def needs(self) -> Needs:
        yield from (*super().needs(), *(RunForRed(*self.change(gate)) for gate in self.test_gates))
        if self.scope.kind_from_diff:
            yield KindOfChange(self.repo_name, self.old, self.new)

    def judge(self, facts: Facts) -> Verdict:
        if not self.scope.kind_from_diff:
            return self._by_gate(facts)
        kind = facts[KindOfChange(self.repo_name, self.old, self.new)]
        return with_cause(self._by_gate(facts), kind) if kind.needs_red else needs_no_red(kind)

    def _by_gate(self, facts: Facts) -> Verdict:
        """One Gate's red is enough. So the lack of one is no cause while another Gate may have one, once it passes."""
        verdict = super().judge(facts)
        if {each.gate for each in verdict.problems if each.kind == "no_red"} == set(self.gates):
            return verdict
        return verdict.but(problems=tuple(each for each in verdict.problems if each.kind != "no_red"))

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        before = facts[RunForRed(*self.change(gate))]
        runs = (
            *self.cite_baseline(baseline),
            self.cite("new_tests_on_old_code", before),
            self.cite("head", head),
        )
        if head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        if before.tests is not None and self.edits(gate, facts).mixed:
            inline = _without_code(self.matching(gate, facts), self.edits(gate, facts), before)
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


class OldTestsPassOnNewCode(FourWayVerb):
    """Every old test that passed still passes on the new code, in its old form, unless the user has allowed it.

    The code may gain no import of a test file. The argument is the commit that counts as old: by default `base`.
    """

    name = of_any_change = "old_tests_pass_on_new_code"
    required = "every old test still passes"

    def needs(self) -> Needs:
        yield from super().needs()
        for gate in self.test_gates:
            yield from (OldTestsOnNewCode(*self.change(gate)), OldTestsAndScripts(*self.change(gate)))
        yield GainedImports(self.repo_name, self.old, self.new)

    def judge(self, facts: Facts) -> Verdict:
        verdict = super().judge(facts)
        gained = facts[GainedImports(self.repo_name, self.old, self.new)]
        gained = tuple(pair for pair in gained if not self.allowed.file(pair[0]))
        if not (imports := [f"{code} imports {test}" for code, test in gained]):
            return verdict
        found = f"the code imports test files: {named(imports)}"
        evidence = paragraphs(listed("Code is shipped without its tests, so move what it needs out of them:", imports))
        problem = Problem(
            "other", found, advice="Code is shipped without its tests: move what it needs.", allowable=True
        )
        allow = to_allow([*verdict.allow, *(code for code, _ in gained)])
        verdict = verdict.but(problems=(*verdict.problems, problem), allow=allow)
        if verdict.holds:
            return verdict.but(holds=False, required="code that imports no test file", found=found, evidence=evidence)
        return verdict.but(found=f"{verdict.found}; {found}", evidence=paragraphs(evidence, verdict.evidence))

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        baseline = self.baseline(gate, facts)
        runs = self.cite_baseline(baseline)
        if baseline.untested:
            return PASSING.but(found="no old tests", runs=runs)
        result = facts[OldTestsOnNewCode(*self.change(gate))].result
        readable = baseline.usable and result.tests is not None and result.ending == "exited"
        verdict = self._compared(gate, result, facts) if readable else self._unreadable(gate, result, facts)
        runs += (self.cite("old_tests_on_new_code", result),)
        if verdict.holds and (form := facts[OldTestsAndScripts(*self.change(gate))]):
            runs += (self.cite("base_form", form.runs.result),)
            if left := self._regressions(gate, form.runs.result, facts):
                verdict = held_without_edits(form, named(left), outputs(_causes(left)) or output_of(form.runs.result))
        return verdict.but(runs=runs)

    def _unreadable(self, gate: str, result: GateResult, facts: Facts) -> Verdict:
        """Judges a run with no results. If the new tests run on the new code, the user can allow the changed files."""
        verdict = unreadable(result, self.baseline(gate, facts), " with the old tests on the new code")
        if verdict.fault == "environment" or not passes(self.at_head(gate, facts).tests):
            return verdict
        problems = tuple(replace(each, allowable=bool(self.changed(facts))) for each in verdict.problems)
        return verdict.but(allow=to_allow(self.changed(facts)), problems=problems)

    def _compared(self, gate: str, result: GateResult, facts: Facts) -> Verdict:
        baseline = self.baseline(gate, facts)
        if left := self._regressions(gate, result, facts):
            return self._held(gate, left, facts)
        if result.touched:
            return touched_tests(result).but(fault="code")
        allowed = [function_of(test) for test in baseline.tests if self.allowed.test(test)]
        count = sum(not self.allowed.test(test) for test in passes(baseline.tests))
        found = f"{count} still pass" + (f"; allowed: {named(allowed)}" if allowed else "")
        return PASSING.but(found=found, notes=(Note("still_pass", count),))

    def _regressions(self, gate: str, result: GateResult, facts: Facts) -> list[Regression]:
        regressions = regressed(self.baseline(gate, facts).tests, result.tests or (), self.allowed)
        moved = self._moved_with_their_code(gate, facts)
        return [each for each in regressions if each.failures or each.function not in moved]

    def _moved_with_their_code(self, gate: str, facts: Facts) -> set[TestFunction]:
        """Returns the tests that left a file of code, and pass elsewhere at HEAD just as they were written."""
        if not (mixed := self.edits(gate, facts).mixed):
            return set()
        kept = [(old, new) for old, new in self.matching(gate, facts).kept if old.function.file in mixed]
        moved = [(old, new) for old, new in kept if old.function != new.function and old.text and old.text == new.text]
        return {old.function for old, new in moved if new.count("passed") >= old.count("passed")}

    def _held(self, gate: str, regressions: Sequence[Regression], facts: Facts) -> Verdict:
        """Returns the failed Verdict. It does not offer to allow a test that fails at HEAD too: that would not help."""
        matching, at_head = self.matching(gate, facts), failures(self.at_head(gate, facts).tests)
        failing, now = set(map(function_of, at_head)), matching.new_names
        names = {
            each.function: {now.get(each.function, each.function), *map(function_of, each.failures)}
            for each in regressions
        }
        meant = [each for each in regressions if failing.isdisjoint(names[each.function])]
        involved = set[TestFunction]().union(*names.values())
        problems = failing_tests([test for test in at_head if function_of(test) in involved])
        causes = outputs(_causes(regressions))
        verdict = FAILING.but(found=named(regressions), evidence=causes or listed("On the new code:", regressions))
        if not meant:
            return verdict.but(problems=tuple(problems))
        diffs = diffs_of([regression.function for regression in meant], self.changed(facts))
        allow = list(self._to_allow(gate, meant, facts))
        edits = edits_of(matching, self.changed(facts), first=allow)
        problems += self._in_old_form(meant, allow, matching, facts, after_a_failure=bool(at_head))
        evidence = paragraphs(listed("In their old form, on the new code:", regressions), causes, diffs)
        return verdict.but(evidence=evidence, allow=to_allow(allow), problems=tuple(problems), edits=edits)

    def _in_old_form(
        self,
        regressions: Sequence[Regression],
        tests: Sequence[TestFunction],
        matching: Matching,
        facts: Facts,
        *,
        after_a_failure: bool,
    ) -> Iterator[Problem]:
        """Yields a Problem for each test that passes only as the change has it. One that is as it was is shown with
        the edits of data, helpers and config."""
        by_test = {each.function: each for each in regressions}
        causes = failing_tests(_causes(regressions))
        output = {each.subject: each.output for each in causes}
        unloadable = next((each.output for each in causes if each.kind == "unloaded"), "")
        edited, gone, now = set(matching.edited), {test.function for test in matching.gone}, matching.new_names
        others = "" if (edited | gone).issuperset(tests) else diffs_of(tests, self.changed(facts))
        for index, test in enumerate(tests[:MAX_NAMED]):
            own, name = by_test.get(test), storable(test)
            loads = own and all(each.name for each in own.failures)
            how = ("fails" if own.failures else own.what) if own and loads else "does not import or compile"
            what = f"{how} on the new code in its old form" if not own or own.failures else how
            if now.get(test) in edited:
                what = f"is edited, and {what}"
            shown = output.get(name, "") if loads else unloadable
            if index == 0 and test not in gone and now.get(test) not in edited:
                shown = paragraphs(shown, others)
            unreached = after_a_failure and bool(own) and not (own and own.failures)
            yield Problem("old_form", what, name, shown, follows=unreached, allowable=True)

    def _to_allow(self, gate: str, regressions: Sequence[Regression], facts: Facts) -> Iterator[TestFunction]:
        """Yields what the user could allow. Of a file or package that does not load, that is the part that changed."""
        yield from (regression.function for regression in regressions if all(test.name for test in regression.failures))
        matching = self.matching(gate, facts)
        altered = [*(test.function for test in matching.gone), *matching.edited]
        for broken in dict.fromkeys(test.file for test in unloaded(_causes(regressions))):
            files = [file for file in self.changed(facts) if within(file, broken)] or list(self.changed(facts))
            for file in files or [broken]:
                tests = [each for each in altered if each.file == file and not self.allowed.function(each)]
                yield from tests or [TestFunction(file, "")]


def _causes(regressions: Sequence[Regression]) -> list[TestResult]:
    return list(dict.fromkeys(test for each in regressions for test in each.failures))


class KeptTests(FourWayVerb):
    """No old test is gone, deselected or newly skipped, and every added test and row is reported as passed.

    A test is kept under the same name anywhere, or with the same body under another name, with no fewer passing rows.
    The argument is the commit that counts as old: by default `base`.
    """

    name = of_any_change = "tests_kept"
    required = "every old test kept, and every added one passed"

    def needs(self) -> Needs:
        return [*super().needs(), *(SkippedEitherWay(*self.change(gate)) for gate in self.test_gates)]

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        runs = (*self.cite_baseline(baseline), self.cite("head", head))
        if not baseline.usable or head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        matching = self.matching(gate, facts)
        regressions = self.not_kept(gate, matching, facts)
        verdict = self._held(regressions, facts) if regressions else _kept(matching)
        return verdict.but(
            runs=runs,
            problems=tuple(_not_kept(regressions, matching, head)),
            edits=edits_of(matching, self.changed(facts), first=(each.function for each in regressions)),
            notes=noted("other_language", self.edits(gate, facts).unread),
        )

    def not_kept(self, gate: str, matching: Matching, facts: Facts) -> list[Regression]:
        before, after = self.baseline(gate, facts).tests, self.at_head(gate, facts).tests or ()
        return [
            *weakened(matching, unloaded(after), self.allowed, facts[SkippedEitherWay(*self.change(gate))]),
            *uncollected(before, after, self.changed(facts), self.allowed),
        ]

    def _held(self, regressions: Sequence[Regression], facts: Facts) -> Verdict:
        changed = self.changed(facts)
        meant = [regression.function for regression in regressions if not regression.failures]
        diffs = diffs_of(meant, changed) if meant else ""
        causes = outputs(_causes(regressions))
        return FAILING.but(
            found=named(regressions),
            evidence=paragraphs(listed("Not kept:", regressions), diffs, causes) if meant else causes,
            allow=to_allow(meant),
            fault="tests" if meant and changed else "code",
        )


def _not_kept(regressions: Sequence[Regression], matching: Matching, head: GateResult) -> Iterator[Problem]:
    """A test that is still written, and in no report, may only not have been reached after another failed."""
    yield from failing_tests(_causes(regressions))
    stopped = bool(failures(head.tests)) and not all(each.failures for each in regressions)
    reported = set(functions_of(head.tests)) if stopped else set()
    deleted, now = {test.function for test in matching.gone if test.written}, matching.new_names
    for each in (each for each in regressions if not each.failures):
        unreached = stopped and each.function not in deleted and now.get(each.function, each.function) not in reported
        yield Problem("not_kept", each.what, storable(each.function), follows=unreached, allowable=True)


def _kept(matching: Matching) -> Verdict:
    moved = [f"{old.function} -> {new.function}" for old, new in matching.kept if old.function != new.function]
    gone, edited = [test.function for test in matching.gone], matching.edited
    notes = [f"{len(matching.kept) + matching.same} kept, {len(matching.added)} added"]
    notes += [f"{label}: {named(tests)}" for label, tests in (("edited", edited), ("allowed to go", gone)) if tests]
    evidence = paragraphs(listed("Edited:", edited), listed("Moved or renamed:", moved), listed("Allowed to go:", gone))
    return PASSING.but(found="; ".join(notes), evidence=evidence)


class UnchangedTests(GateVerb):
    """The tests and their data are as they were at the commit, but for allowed files.

    Expected output that is copied from the code's own proves nothing. A merge of a moved base lifts the freeze.
    The withheld files that the Driver has added are frozen as it added them.
    """

    name = "tests_unchanged"
    params = (Param.COMMIT,)

    @property
    def changes(self) -> ChangedTests:
        return ChangedTests(self.repo_name, self.commits.frozen or self.commits.named(self.args[0]), self.commits.head)

    def needs(self) -> Needs:
        if not self.commits.merged:
            yield self.changes
            if withheld := self.commits.withheld:
                yield ChangedTests(self.repo_name, withheld.commit, self.commits.head)

    def _changed(self, facts: Facts) -> Mapping[str, Versions]:
        if not (withheld := self.commits.withheld):
            return facts[self.changes]
        since = facts[ChangedTests(self.repo_name, withheld.commit, self.commits.head)]
        changed = facts[self.changes].items()
        return {path: each for path, each in changed if path not in withheld.files or path in since or each.old}

    def judge(self, facts: Facts) -> Verdict:
        required = f"no test changed since {self.args[0]}"
        if self.commits.merged:
            return Verdict(holds=True, required=required, found="the freeze was lifted by a merge")
        changed = self._changed(facts)
        if not (frozen := [path for path in changed if not self.allowed.file(path)]):
            found = f"only allowed: {named(changed)}" if changed else "no test changed"
            return Verdict(holds=True, required=required, found=found)
        advice = f"Put these back as they were at {self.changes.old[:10]}, and change only the code:"
        return Verdict(
            holds=False,
            required=required,
            found=f"{counted(len(frozen), 'file')} changed: {named(frozen)}",
            evidence=paragraphs(listed(advice, frozen), diffs_of([TestFunction(path, "") for path in frozen], changed)),
            allow=to_allow(frozen),
        ).because("other", f"the tests are frozen at {self.args[0]}, and {named(frozen)} changed since")


class CanaryFails(FourWayVerb):
    """A test that must fail, added under an unguessable name, is reported as failed.

    It runs with the old tests on the new code, and with the new tests.
    The argument is the commit that counts as old: by default `base`.
    """

    name = of_any_change = "canary_fails"
    required = "the canary reported as failed"

    def needs(self) -> Needs:
        for gate in self.test_gates:
            yield from (OldTestsOnOldCode(*self.change(gate)), GateRun(self.repo_name, gate, self.new))
            yield from (OldTestsOnNewCode(*self.change(gate)), CanaryWithNewTests(*self.change(gate)))

    def judge_gate(self, gate: str, facts: Facts) -> Verdict:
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
    found = "no test file runs, so the canary has no place"
    return FAILING.but(found=found, fault="tests").because("other", found, follows=True)


def _problem(run: CanaryRun, tests: str) -> Verdict | None:
    outcomes, result = {test.outcome for test in run.canary}, run.result
    if "failed" in outcomes and "passed" not in outcomes:
        return None
    if result.ending != "exited" or result.tests is None:
        cause = ending_of(result) if result.ending != "exited" else "no report"
        verdict = FAILING.but(found=f"{cause}, with the {tests} tests", evidence=output_of(result))
        return verdict.because("other", f"the run with a canary ends with {verdict.found}", follows=True)
    if _cannot_load(run):
        found = f"its file does not import or compile, with the {tests} tests"
        verdict = FAILING.but(found=found, evidence=outputs(failures(result.tests)))
        return verdict.because("other", f"the canary cannot run: {found}", follows=True)
    how = f"reported as {'passed' if 'passed' in outcomes else min(outcomes)}" if outcomes else "not reported"
    verdict = FAILING.but(found=f"{how}, with the {tests} tests", evidence=_TAMPERED.format(named(run.files)))
    return verdict.because("other", f"a test that must fail was {verdict.found}", follows="passed" not in outcomes)
