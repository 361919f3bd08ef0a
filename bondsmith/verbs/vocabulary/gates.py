"""Verbs about the Gates of one commit."""

from collections.abc import Iterable
from typing import Any, ClassVar

from bondsmith.facts.needs import Facts, MissingFact, Need
from bondsmith.facts.results import GateResult, failures, ran
from bondsmith.facts.runs import BaselineRun, GateRun, GateRunAndBaseline
from bondsmith.verbs.gate_verb import NO_REPORTS, GateVerb, every, some
from bondsmith.verbs.rules.evidence import output_of
from bondsmith.verbs.rules.gate_runs import could_not_check, failed, passed
from bondsmith.verbs.verb import Param
from bondsmith.verbs.verdict import Verdict


class ExitZero(GateVerb):
    """These Gates pass at HEAD: they exit 0, report no failed test, and write no test file as they run.

    A test Gate with no report or no tests has not passed.
    A baseline with no tests yet passes, and so does a tree whose only failures are allowed ones from the baseline.
    """

    name = "exit_zero"
    params: ClassVar[tuple[Param, ...]] = (Param.GATE,)

    @property
    def gates(self) -> tuple[str, ...]:
        return self.selected(self.args[0])

    def needs(self) -> Iterable[Need[Any]]:
        return [GateRunAndBaseline(self.repo_name, gate, self.commits.head) for gate in self.gates]

    def judge(self, facts: Facts) -> Verdict:
        return every("0", {gate: self.judge_gate(gate, facts) for gate in self.gates})

    def judge_gate(self, gate: str, facts: Facts, *, in_words: bool = False) -> Verdict:
        runs = facts[GateRunAndBaseline(self.repo_name, gate, self.commits.head)]
        run = self.cite("baseline" if self.commits.head == self.commits.base else "head", runs.result)
        return passed(runs, self.allowed, reports=self.repo.config.has_report(gate), in_words=in_words).but(runs=(run,))


class GatePoolPass(ExitZero):
    """Every Gate of the repo passes at HEAD."""

    name = "gate_pool_pass"
    params = ()

    @property
    def gates(self) -> tuple[str, ...]:
        return tuple(self.repo.config.gates)

    def judge(self, facts: Facts) -> Verdict:
        return every("every Gate passes", {gate: self.judge_gate(gate, facts, in_words=True) for gate in self.gates})


class GateFailedAt(GateVerb):
    """One of these Gates fails at the commit, with a test that did not fail at the baseline.

    A declared flaky test, a signal, a missing program and a failed set-up do not count as a failing test.
    """

    name = "gate_failed_at"
    params = (Param.COMMIT, Param.GATE)

    @property
    def gate_runs(self) -> list[GateRunAndBaseline]:
        return [
            GateRunAndBaseline(self.repo_name, gate, self.commits.named(self.args[0]))
            for gate in self.selected(self.args[1])
        ]

    def needs(self) -> Iterable[Need[Any]]:
        return self.gate_runs

    def judge(self, facts: Facts) -> Verdict:
        return some(f"a failure at {self.args[0]}", {need.gate: self._judge(need, facts) for need in self.gate_runs})

    def _judge(self, need: GateRunAndBaseline, facts: Facts) -> Verdict:
        config, runs = self.repo.config, facts[need]
        timeout = config.gates[need.gate].timeout
        verdict = failed(runs, self.flaky(need.gate), reports=config.has_report(need.gate), timeout=timeout)
        return verdict.but(runs=(self.cite("recorded", runs.result),))


class Greater(GateVerb):
    """The first count of tests is greater than the second.

    `test_count` and `baseline` count the tests that ran at HEAD and at `base`, each parameter row as one.
    An allowed test leaves `baseline`.
    """

    name = "gt"
    params = (Param.COUNT, Param.COUNT)

    def needs(self) -> Iterable[Need[Any]]:
        if "test_count" in self.args:
            yield from (GateRun(self.repo_name, gate, self.commits.head) for gate in self.test_gates)
        if "baseline" in self.args:
            yield from (BaselineRun(self.repo_name, gate, self.commits.base) for gate in self.test_gates)

    def judge(self, facts: Facts) -> Verdict:
        required = " > ".join(self.args)
        if not self.test_gates and not all(word.isdigit() for word in self.args):
            return NO_REPORTS.but(required=required)
        if "baseline" in self.args:
            for gate in self.test_gates:
                if not (baseline := facts[BaselineRun(self.repo_name, gate, self.commits.base)]).usable:
                    return could_not_check(baseline.result).but(required=required)
        left, right = (self._count(word, facts) for word in self.args)
        found = f"{left} {'>' if left > right else '=' if left == right else '<'} {right}"
        unloaded = "test_count" in self.args and any(failures(result.tests) for result in self._at_head(facts))
        return Verdict(holds=left > right, required=required, found=found, fault="code" if unloaded else "tests")

    def _count(self, word: str, facts: Facts) -> int:
        if word == "test_count":
            return sum(len(ran(result.tests)) for result in self._at_head(facts))
        if word == "baseline":
            baselines = [facts[BaselineRun(self.repo_name, gate, self.commits.base)] for gate in self.test_gates]
            allowed = self.allowed
            return sum(not allowed.test(test) for baseline in baselines for test in ran(baseline.tests))
        return int(word)

    def _at_head(self, facts: Facts) -> list[GateResult]:
        results = [facts[GateRun(self.repo_name, gate, self.commits.head)] for gate in self.test_gates]
        if lacking := next((result for result in results if result.tests is None), None):
            raise MissingFact(f"the Gate {lacking.gate} gave no report at HEAD\n{output_of(lacking)}")
        return results
