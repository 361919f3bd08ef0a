from itertools import permutations

import pytest

from bondsmith.facts.needs import Facts
from bondsmith.facts.results import GateResult
from bondsmith.facts.runs import Baseline, GateRunAndBaseline, RunAndBaseline
from bondsmith.facts.scope import Commits, Scope
from bondsmith.verbs.conditions import judge
from tests.support.driver import first_state, step

ENDINGS = {"passes": ("exited", 0), "fails": ("exited", 1), "lacks": ("no_program", None)}


@pytest.mark.parametrize("order", [*permutations(ENDINGS)])
def test_over_several_repos_a_broken_machine_is_the_fault_whatever_their_order(order):
    repos = first_state({"name": "p", "steps": [step("s")]}, repos=order).plan.repos
    scope = Scope(repos=repos, commits=dict.fromkeys(order, Commits(base="c", head="c", start="c")))
    facts = {}
    for repo, (ending, code) in ENDINGS.items():
        result = GateResult(gate="lint", tree="t", host="local", folder="f", ending=ending, exit_code=code, seconds=0)
        facts[GateRunAndBaseline(repo, "lint", "c")] = RunAndBaseline(result, Baseline(result))
    verdict = judge("gate_pool_pass", scope, Facts(facts))
    assert (verdict.holds, verdict.fault, len(verdict.runs)) == (False, "environment", 3)
    assert set(verdict.found.split("; ")) == {"fails: exit 1", "lacks: could not check: a missing program"}
