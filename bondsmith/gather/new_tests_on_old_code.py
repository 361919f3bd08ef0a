"""Gathers the runs of the new tests on the old code: of the changed files where that will do, or else of all."""

from dataclasses import replace
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.needs import OfGateChange
from bondsmith.facts.results import (
    GateResult,
    TestResult,
    failures,
    function_of,
    id_of,
    passes,
    within,
)
from bondsmith.facts.runs import (
    ChangedTestsAlone,
    GateRun,
    NewTestsOnOldCode,
    OldTestsOnOldCode,
    RedOnOldCode,
    SkippedEitherWay,
)
from bondsmith.facts.selector import TestSelector
from bondsmith.gather import mixed_trees
from bondsmith.gather.cut_off import cut_off, limit_for, unless_slower
from bondsmith.gather.edits import split_for
from bondsmith.gather.new_tests_on_new_code import independent_run
from bondsmith.gather.parts import has_results, in_place_of, is_clean
from bondsmith.gather.reach import reach_for
from bondsmith.gather.runs import ChangedTestsBefore, stored_run
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun, is_yet_to_come
from bondsmith.runners.causes import NEW_PACKAGE
from bondsmith.runners.selection import Selection
from bondsmith.verbs.rules.gate_runs import now_passing


class ChangedTestsOnOldCode(OfGateChange[GateResult | None]):
    """The run of only the changed files on the old code. None unless they do alone what they do in the whole suite."""


async def _on_old_code(need: OfGateChange[Any], sources: Sources) -> str:
    split = await split_for(need, sources)
    return await split.store.compose(need.old, await in_thread(mixed_trees.new_tests_on_old_code, split))


@gathers(ChangedTestsOnOldCode)
async def changed_tests_on_old_code(need: ChangedTestsOnOldCode, sources: Sources) -> GateResult | None:
    reach, alone = await reach_for(need, sources), await fact(ChangedTestsAlone(*need.change), sources)
    if not (reach and alone and passes(alone.tests)):
        return None
    run = TreeRun(need.repo, need.gate, await _on_old_code(need, sources), Selection(files=reach.own))
    result = await fact(replace(run, limit=limit_for(run, [alone], sources)), sources)
    before = await fact(ChangedTestsBefore(*need.change), sources) if result.limit else None
    result = await unless_slower(result, run, before, sources)
    return result if await independent_run(need, sources) else None


@gathers(RedOnOldCode)
async def red_on_old_code(need: RedOnOldCode, sources: Sources) -> GateResult:
    """The changed files' run serves if it shows a red. If not, an untouched test may be what the change mends."""
    part = await fact(ChangedTestsOnOldCode(*need.change), sources)
    if part and (part.files is None or await is_mended(part, need, sources)):
        return part
    if part and await _has_a_test_in_new_code(part, need, sources):
        return part
    return await _all_on_old_code(need, sources)


async def _has_a_test_in_new_code(part: GateResult, need: OfGateChange[Any], sources: Sources) -> bool:
    """Whether a passing test, like no old one, is inside code that the old commit lacks. That is a red as it is."""
    edits = await fact(EditedTests(*need.change), sources)
    if not (edits.mixed and is_clean(part) and (alone := await independent_run(need, sources))):
        return False
    flaky = TestSelector.of(sources.scope.repos[need.repo].config.tests_of(need.gate).flaky)
    passing = {function_of(test) for test in passes(alone.tests) if not flaky.test(test)}
    titles = {each.function.title for each in edits.old} | {function_of(test).title for test in part.tests or ()}
    bodies = {each.body for each in edits.old}
    fresh = (each.function for each in edits.new if each.expected and each.body not in bodies)
    return any(each.file in edits.mixed and each in passing and each.title not in titles for each in fresh)


async def is_mended(part: GateResult, need: OfGateChange[Any], sources: Sources) -> bool:
    """Whether something fails for certain in a run of the changed files, and passes in their run on the new commit."""
    if part.unsteady or not (alone := await independent_run(need, sources)):
        return False
    flaky = TestSelector.of(sources.scope.repos[need.repo].config.tests_of(need.gate).flaky)
    failing, passing = (
        [test for test in tests if not flaky.test(test)] for tests in (failures(part.tests), passes(alone.tests))
    )
    return bool(part.limit or (part.ending == "exited" and now_passing(failing, passing, alone)))


@gathers(NewTestsOnOldCode)
async def new_tests_on_old_code(need: NewTestsOnOldCode, sources: Sources) -> GateResult:
    """Where the whole baseline is at hand, it has the results of the tests that the change cannot reach."""
    reach = await reach_for(need, sources)
    baseline = await stored_run(need.repo, need.gate, need.old, sources) if reach and reach.files else None
    if reach and baseline and is_clean(baseline):
        part = await fact(ChangedTestsOnOldCode(*need.change), sources)
        if part and part.files and has_results(part):
            return await in_thread(in_place_of, baseline, part, reach.own)
    return await _all_on_old_code(need, sources)


async def _all_on_old_code(need: OfGateChange[Any], sources: Sources) -> GateResult:
    if await is_yet_to_come(need.repo, need.gate, need.old, sources):
        return await _of_a_new_package(need, sources)
    run = TreeRun(need.repo, need.gate, await _on_old_code(need, sources))
    if run.tree == await in_thread(sources.stores[need.repo].tree, need.old):
        return await fact(run, sources)

    async def limit() -> float | None:
        head = await fact(GateRun(need.repo, need.gate, need.new), sources)
        baseline = await fact(OldTestsOnOldCode(*need.change), sources)
        return limit_for(run, [head, baseline.result], sources) if head.tests else None

    result = await cut_off(run, limit, sources)
    before = await fact(GateRun(need.repo, need.gate, need.old), sources) if result.limit else None
    return await unless_slower(result, run, before, sources)


async def _of_a_new_package(need: OfGateChange[Any], sources: Sources) -> GateResult:
    split = await split_for(need, sources)
    runner = split.suite.runners[need.gate]
    overrides = await in_thread(
        lambda: mixed_trees.new_tests_on_old_code(split) | mixed_trees.new_manifests(split, runner)
    )
    result = await fact(TreeRun(need.repo, need.gate, await split.store.compose(need.old, overrides)), sources)
    code = [path for path in split.code_files if within(path, runner.gate.cwd) and path.endswith(runner.suffixes)]
    if result.tests or not code or result.ending == "timeout":
        return result
    # A package with no code may not even install, and its tests then lack a module as surely as any.
    broken = TestResult(file=runner.gate.cwd, name="", outcome="broken", output=NEW_PACKAGE)
    return result.but(ending="exited", exit_code=1, tests=(broken,), report_problem="")


@gathers(SkippedEitherWay)
async def skipped_either_way(need: SkippedEitherWay, sources: Sources) -> frozenset[str]:
    """Runs the new tests on the old code only if there is such a row at HEAD."""
    head = (await fact(GateRun(need.repo, need.gate, need.new), sources)).tests or ()
    if not (rows := [test for test in head if test.outcome == "skipped" and test.row]):
        return frozenset()
    baseline = await fact(OldTestsOnOldCode(*need.change), sources)
    added = set(map(function_of, passes(head))) - set(map(function_of, baseline.tests))
    if not (skipped := {id_of(test) for test in rows if function_of(test) in added}):
        return frozenset()
    part = await fact(ChangedTestsOnOldCode(*need.change), sources)
    if not (part and skipped <= _skipped(part)):
        part = await fact(NewTestsOnOldCode(*need.change), sources)
    return _skipped(part) & skipped


def _skipped(result: GateResult) -> frozenset[str]:
    return frozenset(id_of(test) for test in result.tests or () if test.outcome == "skipped")
