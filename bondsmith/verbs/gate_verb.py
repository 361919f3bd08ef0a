"""What the verbs about Gates share: choosing Gates, and citing their runs."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

from bondsmith.facts.edits import ChangedTests, EditedTests, Edits, Versions
from bondsmith.facts.needs import Facts, MissingFact, Needs
from bondsmith.facts.results import GateResult, function_of
from bondsmith.facts.runs import Baseline, GateRun, OldTestsOnOldCode, RunAndBaseline
from bondsmith.facts.scope import Scope
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.evidence import summary
from bondsmith.verbs.rules.lacks import unchecked
from bondsmith.verbs.rules.regressions import Matching, match_runs
from bondsmith.verbs.verb import Param, Verb
from bondsmith.verbs.verdict import Cell, CitedRun, Verdict, combine, with_problem

NO_REPORTS = Verdict(
    holds=False,
    required="",
    found="could not check: no Gate reports its tests",
    evidence="fix: give the test Gate a `runner` or a `report` in .bondsmith/config.toml.",
    fault="environment",
)


class GateVerb(Verb):
    repeatable = True

    @cached_property
    def allowed(self) -> TestSelector:
        return TestSelector.of(self.scope.allowed)

    def flaky(self, gate: str) -> TestSelector:
        return TestSelector.of(self.repo.config.tests_of(gate).flaky)

    def selected(self, selector: str) -> tuple[str, ...]:
        if gates := self.repo.config.select(selector):
            return gates
        raise MissingFact(f"no Gate of {self.repo_name} is {selector}; it has {', '.join(self.repo.config.gates)}")

    @property
    def test_gates(self) -> tuple[str, ...]:
        return self.repo.config.test_gates

    def cite(self, cell: Cell, result: GateResult) -> CitedRun:
        fields = {"gate", "tree", "host", "folder", "policy", "files", "apart", "rest_from", "used"}
        kept = result.model_dump(include=fields)
        return CitedRun(
            cell=cell, repo=self.repo_name, summary=summary(result), listed=len(result.listed or ()), **kept
        )

    def cite_baseline(self, baseline: Baseline) -> tuple[CitedRun, ...]:
        return tuple(self.cite("baseline", run) for run in (baseline.result, baseline.also) if run)


class PerGateVerb(GateVerb):
    """A verb that judges each of its `gates` apart. It holds if all do, or if `one_is_enough`."""

    required: ClassVar[str]  # `{0}` stands for its first argument
    one_is_enough: ClassVar[bool] = False

    @property
    def gates(self) -> tuple[str, ...]:
        return self.test_gates

    def judge(self, facts: Facts) -> Verdict:
        verdicts = {gate: with_problem(self._judged(gate, facts)).about(self.repo_name, gate) for gate in self.gates}
        verdict = combine(verdicts, one_is_enough=self.one_is_enough) if verdicts else NO_REPORTS
        return verdict.but(required=self.required.format(*self.args))

    def _judged(self, gate: str, facts: Facts) -> Verdict:
        """Nothing is concluded from a Gate that lacks what its tests need."""
        runs = self.beside_baseline(gate, facts)
        if runs and runs.baseline and (verdict := unchecked(runs.baseline, runs.result, self.repo, self.allowed)):
            return verdict.but(runs=self.cite_baseline(runs.baseline))
        return self.judge_gate(gate, facts)

    def beside_baseline(self, gate: str, facts: Facts) -> RunAndBaseline | None:
        """Returns the run that it judges, with the baseline where it has that."""
        return None

    @abstractmethod
    def judge_gate(self, gate: str, facts: Facts) -> Verdict: ...


class FourWayVerb(PerGateVerb):
    """A verb about the old and the new tests and code. Its argument is the commit that counts as old."""

    params: ClassVar[tuple[Param, ...]] = (Param.COMMIT,)
    optional = 1

    @classmethod
    def implies(cls, args: tuple[str, ...], scope: Scope) -> tuple[str, ...]:
        """A refactor is excused the red, and so is checked in its place.

        The merge of a base branch only borrows that kind, and the fix of a Finding may well change behaviour.
        """
        is_fixed = args not in ((), ("base",)) or any(commits.frozen for commits in scope.commits.values())
        return ("behaviour_kept",) if scope.kind == "refactor" and not (scope.merges_base or is_fixed) else ()

    @property
    def old(self) -> str:
        return self.commits.named(self.args[0] if self.args else "base")

    @property
    def new(self) -> str:
        return self.commits.head

    def change(self, gate: str) -> tuple[str, str, str, str]:
        """Returns the arguments of a Need about both commits."""
        return self.repo_name, gate, self.old, self.new

    def needs(self) -> Needs:
        """Yields the Needs behind `baseline`, `at_head`, `changed`, `edits` and `matching`."""
        for gate in self.test_gates:
            yield from (OldTestsOnOldCode(*self.change(gate)), GateRun(self.repo_name, gate, self.new))
            yield EditedTests(*self.change(gate))
        yield ChangedTests(self.repo_name, self.old, self.new)

    def beside_baseline(self, gate: str, facts: Facts) -> RunAndBaseline:
        return RunAndBaseline(self.at_head(gate, facts), self.baseline(gate, facts))

    def baseline(self, gate: str, facts: Facts) -> Baseline:
        return facts[OldTestsOnOldCode(*self.change(gate))]

    def at_head(self, gate: str, facts: Facts) -> GateResult:
        return facts[GateRun(self.repo_name, gate, self.new)]

    def changed(self, facts: Facts) -> Mapping[str, Versions]:
        return facts[ChangedTests(self.repo_name, self.old, self.new)]

    def edits(self, gate: str, facts: Facts) -> Edits:
        return facts[EditedTests(*self.change(gate))]

    def matching(self, gate: str, facts: Facts) -> Matching:
        """Matches old tests to new. Gates may share files, so a test that this one lacks counts if another has it."""
        edits, own = self.edits(gate, facts), self.at_head(gate, facts).tests or ()
        shares = len(self.test_gates) > 1
        unreported = {each.function for each in edits.new} - set(map(function_of, own)) if shares else ()
        others = (test for other in self.test_gates for test in self.at_head(other, facts).tests or ())
        elsewhere = [test for test in others if function_of(test) in unreported] if unreported else []
        return match_runs(self.baseline(gate, facts).tests, [*own, *elsewhere], edits.old, edits.new)
