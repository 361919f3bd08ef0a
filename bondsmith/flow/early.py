"""What can be told of a Step's Postconditions before its long runs. Pure.

Nothing here says that a condition about Gates holds. A failure is only a reason to go back to a Worker: a test may fail
alone and pass in the whole suite.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bondsmith.base.text import named
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.needs import Facts, MissingFact, Need, OfGateChange, OfGateCommit
from bondsmith.facts.results import GateResult, TestResult, failures, function_of, id_of
from bondsmith.facts.runs import AddedGates, ChangedTestsAlone, GateRunAndBaseline
from bondsmith.facts.scope import Scope
from bondsmith.verbs.conditions import needs, parse
from bondsmith.verbs.gate_verb import FourWayVerb
from bondsmith.verbs.rules.evidence import failing_tests, outputs
from bondsmith.verbs.rules.gate_runs import FAILING, no_results
from bondsmith.verbs.verdict import Verdict, combine
from bondsmith.verbs.vocabulary.gates import ExitZero

ALWAYS_CHEAP = 2  # seconds
CHEAP_SHARE = 1 / 4  # of the slowest test Gate's time
_RAN_ALONE = (
    "Only the changed test files were run. If these tests pass in the whole suite, change nothing: "
    "the same commits are then judged in full."
)


def gate_key(repo: str, gate: str) -> str:
    return f"{repo}/{gate}"


def runs_gates(condition: str, scope: Scope) -> bool:
    return bool(_gates_run([condition], scope))


def _gates_run(conditions: Sequence[str], scope: Scope) -> set[str]:
    runs = (need for need in needs(conditions, scope) if isinstance(need, OfGateCommit | OfGateChange))
    return {gate_key(need.repo, need.gate) for need in runs}


def runs_at_head(conditions: Sequence[str], scope: Scope, facts: Facts) -> Iterator[tuple[str, str, GateResult]]:
    """Yields the key, the commit and the whole run of each Gate that these conditions require to pass."""
    for _, gate in _required_gates(conditions, scope):
        with suppress(MissingFact):
            run = GateRunAndBaseline(gate.repo_name, gate.gate, gate.commits.head)
            yield gate.key, run.commit, facts[run].result


class _OneGate(ExitZero):
    in_words = True

    @property
    def gate(self) -> str:
        return self.args[0].removeprefix("gate:")

    @property
    def key(self) -> str:
        return gate_key(self.repo_name, self.gate)

    @property
    def has_tests(self) -> bool:
        return self.gate in self.test_gates or self.repo.config.role_of(self.gate) == "test"


def _required_gates(conditions: Sequence[str], scope: Scope) -> Iterator[tuple[str, _OneGate]]:
    for text in conditions:
        for verb in (verb for verb in parse(text).bind(scope) if isinstance(verb, ExitZero)):
            with suppress(MissingFact):
                runs = [need for need in verb.needs() if isinstance(need, GateRunAndBaseline)]
                yield from ((text, _OneGate((f"gate:{run.gate}",), scope, run.repo)) for run in runs)


@dataclass(frozen=True)
class QuickRuns:
    """Of each Gate that has to pass: all of it if it is cheap, or else its added and edited tests."""

    conditions: Sequence[str]
    scope: Scope
    seconds: Mapping[str, float]  # by `gate_key`: how long its last run took
    passed_at: Mapping[str, str]  # by `gate_key`: a commit on which it has passed, and so need not run

    def needs(self) -> tuple[Need[Any], ...]:
        """Returns none where they would spare no longer run."""
        cheap = {gate.key for _, gate in self._gates if self._is_cheap(gate)}
        if not _gates_run(self.conditions, self.scope) - cheap:
            return ()
        wanted: list[Need[Any]] = []
        for _, gate in self._gates:
            if gate.key in cheap:
                wanted += gate.needs()
            elif change := self._change(gate):
                wanted += (ChangedTestsAlone(*change), EditedTests(*change))
        return tuple(dict.fromkeys((*self._added_gates, *wanted))) if wanted else ()

    def failures(self, facts: Facts) -> dict[str, Verdict]:
        """Returns a Verdict for each condition that they fail. A change that adds Gates is left to the full runs."""
        failed: dict[str, dict[str, Verdict]] = {}
        for text, gate in self._gates:
            with suppress(MissingFact):
                if any(facts[need] for need in self._added_gates):
                    return {}
                verdict = gate.judge(facts) if self._is_cheap(gate) else self._own_tests(gate, facts)
                if verdict and not verdict.holds:
                    verdict = verdict.but(found=f"{gate.gate}: {verdict.found}").about(gate.repo_name, gate.gate)
                    failed.setdefault(text, {})[gate.key] = verdict
        return {text: _as_one(text, parts) for text, parts in failed.items()}

    @cached_property
    def _gates(self) -> list[tuple[str, _OneGate]]:
        required = _required_gates(self.conditions, self.scope)
        return [(text, gate) for text, gate in required if self.passed_at.get(gate.key) != gate.commits.head]

    @cached_property
    def _added_gates(self) -> list[AddedGates]:
        return [need for need in needs([text for text, _ in self._gates], self.scope) if isinstance(need, AddedGates)]

    def _is_cheap(self, gate: _OneGate) -> bool:
        suites = (self.seconds.get(each.key, 0) for _, each in self._gates if each.has_tests)
        limit = max(ALWAYS_CHEAP, CHEAP_SHARE * max(suites, default=0))
        return not gate.has_tests and self.seconds.get(gate.key, 0) <= limit

    def _change(self, gate: _OneGate) -> tuple[str, str, str, str] | None:
        """The old commit is that of the Step's four-way proof, which then has no such run left to make."""
        bound = (verb for text in self.conditions for verb in parse(text).bind(self.scope))
        proofs = (verb for verb in bound if isinstance(verb, FourWayVerb) and verb.repo_name == gate.repo_name)
        with suppress(MissingFact):
            old = next((verb.old for verb in proofs), gate.commits.base)
            if gate.gate in gate.test_gates and old != gate.commits.head:
                return gate.repo_name, gate.gate, old, gate.commits.head
        return None

    def _own_tests(self, gate: _OneGate, facts: Facts) -> Verdict | None:
        if not (change := self._change(gate)) or not (result := facts[ChangedTestsAlone(*change)]):
            return None
        runs, timeout = (gate.cite("head", result),), gate.repo.config.gates[gate.gate].timeout
        if result.ending == "timeout" and self.seconds.get(gate.key, timeout) < timeout and not result.unsteady:
            return no_results(result, " with the changed test files alone").but(runs=runs)
        edits, flaky = facts[EditedTests(*change)], gate.flaky(gate.gate)
        unchanged = {each.function for each in set(edits.old) & set(edits.new)}

        def counts(test: TestResult) -> bool:
            is_excused = gate.allowed.test(test) or flaky.test(test) or str(function_of(test)) in result.unsteady
            return not is_excused and function_of(test) not in unchanged

        if not (failing := list(filter(counts, failures(result.tests)))):
            return None
        problems = tuple(replace(each, advice=_RAN_ALONE) for each in failing_tests(failing))
        found = f"of the changed tests, these fail: {named(map(id_of, failing))}"
        return FAILING.but(found=found, evidence=outputs(failing), problems=problems, runs=runs)


def _as_one(condition: str, parts: Mapping[str, Verdict]) -> Verdict:
    verb = parse(condition).verb
    assert issubclass(verb, ExitZero)
    found = "; ".join(each.found for each in parts.values())
    return combine(parts).but(condition=condition, required=verb.required, found=found)
