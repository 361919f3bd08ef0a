"""Finds the failures and skips of a run that come from what a Gate goes without, and so say nothing of the code."""

from collections import defaultdict
from dataclasses import replace

from bondsmith.base.event_loop import in_thread
from bondsmith.base.names import LOCAL
from bondsmith.facts.results import GateResult, TestResult, failures, passes
from bondsmith.facts.runs import Lack
from bondsmith.gates.left_out import LeftOut
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import GateCaller, tree_setup
from bondsmith.gather.sources import Sources
from bondsmith.runners.registry import runner_of


async def lacks_of(result: GateResult, repo: str, sources: Sources) -> tuple[Lack, ...]:
    if result.passed and not result.tests:
        return ()
    caller = sources.gate_caller(repo)
    return await in_thread(_lacks, result, caller, await caller.untracked(), abandon=False)


def _lacks(result: GateResult, caller: GateCaller, untracked: list[str]) -> tuple[Lack, ...]:
    store, gate = caller.store, caller.config.gates[result.gate]
    tree, setup = tree_of(store, result.tree), tree_setup(caller, result.tree, untracked)
    left_out = LeftOut(caller, gate, setup, tree, tuple(store.absent_submodules(result.tree)), result.host == LOCAL)
    if result.passed and not left_out.is_anything:
        return ()
    tests: dict[Lack, list[TestResult]] = defaultdict(list)
    judged = [test for test in result.tests or () if test.outcome != "passed"]
    if not result.passed and not failures(result.tests):
        judged.append(TestResult(file="", name="", outcome="broken", output=result.tail))
    runner = runner_of(caller.config, result.gate)
    unseen = left_out.unseen_skips(result.tests or (), runner) if runner and passes(result.tests) else ()
    for test, lack in (*left_out.explaining(judged, runner), *unseen):
        tests[lack].append(test)
    return tuple(replace(lack, tests=tuple(found)) for lack, found in tests.items())
