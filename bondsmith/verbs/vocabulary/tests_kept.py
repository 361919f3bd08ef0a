"""The verbs that keep a suite from getting weaker."""

from collections.abc import Iterable, Sequence
from typing import Any

from bondsmith.base.text import counted, named, paragraphs
from bondsmith.facts.edits import ChangedTests
from bondsmith.facts.needs import Facts, Need
from bondsmith.facts.results import TestFunction, unloaded
from bondsmith.verbs.gate_verb import FourWayVerb, GateVerb, every
from bondsmith.verbs.rules.diffs import diffs_of
from bondsmith.verbs.rules.formatting import listed, outputs
from bondsmith.verbs.rules.gate_passed import FAILING, PASSING, unreadable
from bondsmith.verbs.rules.matching import Matching
from bondsmith.verbs.rules.regressions import Regression, uncollected, weakened
from bondsmith.verbs.verb import Param
from bondsmith.verbs.verdict import Verdict, to_allow


class KeptTests(FourWayVerb):
    """No old test is gone, deselected or newly skipped, and every added test and row is reported as passed.

    A test is kept under the same name anywhere, or with the same body under another name, with no fewer passing rows.
    The argument is the commit that counts as old: by default `base`.
    """

    name = "tests_kept"

    def needs(self) -> Iterable[Need[Any]]:
        return self.shared_needs()

    def judge(self, facts: Facts) -> Verdict:
        verdicts = {gate: self._judge(gate, facts) for gate in self.test_gates}
        return every("every old test kept, and every added one passed", verdicts)

    def _judge(self, gate: str, facts: Facts) -> Verdict:
        baseline, head = self.baseline(gate, facts), self.at_head(gate, facts)
        runs = (self.cite("baseline", baseline.result), self.cite("head", head))
        if not baseline.usable or head.tests is None or head.ending != "exited":
            return unreadable(head, baseline).but(runs=runs)
        matching = self.matching(gate, facts)
        regressions = list(weakened(matching, unloaded(head.tests), self.allowed))
        regressions += uncollected(baseline.tests, head.tests, self.changed(facts), self.allowed)
        return (self._held(regressions, facts) if regressions else _kept(matching)).but(runs=runs)

    def _held(self, regressions: Sequence[Regression], facts: Facts) -> Verdict:
        changed = self.changed(facts)
        meant = [regression.function for regression in regressions if not regression.failures]
        diffs = diffs_of(meant, changed) if meant else ""
        causes = list(dict.fromkeys(test for regression in regressions for test in regression.failures))
        return FAILING.but(
            found=named(regressions),
            evidence=paragraphs(listed("Not kept:", regressions), diffs, outputs(causes)) if meant else outputs(causes),
            allow=to_allow(meant),
            fault="tests" if meant and changed else "code",
        )


def _kept(matching: Matching) -> Verdict:
    moved = [f"{old.function} -> {new.function}" for old, new in matching.kept if old.function != new.function]
    gone, edited = [test.function for test in matching.gone], matching.edited
    notes = [f"{len(matching.kept)} kept, {len(matching.added)} added"]
    notes += [f"{label}: {named(tests)}" for label, tests in (("edited", edited), ("allowed to go", gone)) if tests]
    evidence = paragraphs(listed("Edited:", edited), listed("Moved or renamed:", moved), listed("Allowed to go:", gone))
    return PASSING.but(found="; ".join(notes), evidence=evidence)


class UnchangedTests(GateVerb):
    """The tests and their data are as they were at the commit, but for allowed files.

    Expected output that is copied from the code's own proves nothing. A merge of a moved base lifts the freeze.
    """

    name = "tests_unchanged"
    params = (Param.COMMIT,)

    @property
    def changes(self) -> ChangedTests:
        return ChangedTests(self.repo_name, self.commits.named(self.args[0]), self.commits.head)

    def needs(self) -> Iterable[Need[Any]]:
        return () if self.commits.merged else (self.changes,)

    def judge(self, facts: Facts) -> Verdict:
        required = f"no test changed since {self.args[0]}"
        if self.commits.merged:
            return Verdict(holds=True, required=required, found="the freeze was lifted by a merge")
        changed = facts[self.changes]
        if not (frozen := [path for path in changed if not self.allowed.file(path)]):
            return Verdict(
                holds=True, required=required, found=f"only allowed: {named(changed)}" if changed else "no test changed"
            )
        advice = f"Put these back as they were at {self.changes.old[:10]}, and change only the code:"
        return Verdict(
            holds=False,
            required=required,
            found=f"{counted(len(frozen), 'file')} changed: {named(frozen)}",
            evidence=paragraphs(listed(advice, frozen), diffs_of([TestFunction(path, "") for path in frozen], changed)),
            allow=to_allow(frozen),
        )
