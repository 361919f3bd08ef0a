"""Gathers the runs at HEAD that are not of the whole suite: the changed files alone, and canaries among them."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.needs import OfGateChange
from bondsmith.facts.results import (
    GateResult,
    TestFunction,
    function_of,
    passes,
    ran,
)
from bondsmith.facts.runs import (
    CanaryRun,
    CanaryWithNewTests,
    ChangedTestsAlone,
    GateRun,
)
from bondsmith.gather.canaries import CanaryTree, guessed, last_of_each_file
from bondsmith.gather.edits import split_for
from bondsmith.gather.parts import agree, is_clean
from bondsmith.gather.reach import reach_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.selection import Selection


class CanariesAmongChangedTests(OfGateChange[CanaryRun | None]):
    """The run of only the changed files on the new commit, with a canary in each. None unless that is all there is."""


@gathers(CanariesAmongChangedTests)
async def canaries_among_changed_tests(need: CanariesAmongChangedTests, sources: Sources) -> CanaryRun | None:
    if not ((reach := await reach_for(need, sources)) and reach.own and reach.files):
        return None
    split, edits = await split_for(need, sources), await fact(EditedTests(*need.change), sources)
    models = await _fresh(need, sources) or [each.function for each in edits.new if each.expected]
    tree, runner = await in_thread(split.store.tree, need.new), split.suite.runners[need.gate]
    canaries = CanaryTree(sources, need.repo, need.gate, runner, tree, Selection(files=reach.own))
    return await canaries.run_once(last_of_each_file(models))


async def _fresh(need: OfGateChange[Any], sources: Sources) -> list[TestFunction]:
    """Returns the tests that were added or edited."""
    edits = await fact(EditedTests(*need.change), sources)
    before = set(edits.old)
    return [each.function for each in edits.new if each.expected and each not in before]


@gathers(CanaryWithNewTests)
async def canary_with_new_tests(need: CanaryWithNewTests, sources: Sources) -> CanaryRun | None:
    """Runs canaries beside the tests that were added or edited, since that is where results would be falsified."""
    split = await split_for(need, sources)
    if not await in_thread(lambda: split.changed_tests):
        return None
    if (run := await fact(CanariesAmongChangedTests(*need.change), sources)) and ran(run.canary):
        return run
    fresh, runner = await _fresh(need, sources), split.suite.runners[need.gate]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager:
            yield last_of_each_file(fresh) or guessed(runner, split.new)
        head, wanted = await fact(GateRun(need.repo, need.gate, need.new), sources), set(fresh)
        passing = [function_of(test) for test in passes(head.tests)]
        beside = [test for test in passing if test in wanted]
        yield last_of_each_file(beside or [test for test in passing if test.file in split.test_files])
        yield last_of_each_file(passing)

    tree = await in_thread(split.store.tree, need.new)
    return await CanaryTree(sources, need.repo, need.gate, runner, tree, Selection(only_canaries=True)).run(choices())


@gathers(ChangedTestsAlone)
async def changed_tests_alone(need: ChangedTestsAlone, sources: Sources) -> GateResult | None:
    """The run with canaries serves, unless a test fails there: it could be a canary that it objects to."""
    if not ((reach := await reach_for(need, sources)) and reach.own):
        return None
    run = await fact(CanariesAmongChangedTests(*need.change), sources)
    if run and is_clean(run.result):
        return run.result.but(exit_code=0, rest=None)
    if run and run.result.ending == "timeout":
        return run.result
    tree = await in_thread(sources.stores[need.repo].tree, need.new)
    return await fact(TreeRun(need.repo, need.gate, tree, Selection(files=reach.own)), sources)


async def independent_run(need: OfGateChange[Any], sources: Sources) -> GateResult | None:
    """Returns the run of the changed files alone, if it has the outcomes that they have in the whole suite."""
    if not (
        (reach := await reach_for(need, sources)) and (alone := await fact(ChangedTestsAlone(*need.change), sources))
    ):
        return None
    head = await fact(GateRun(need.repo, need.gate, need.new), sources)
    return alone if await in_thread(agree, alone, head, reach.own) else None
