"""Gathers the runs of one commit's tests on another's code, and of the canary."""

from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from itertools import islice

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.results import GateResult, TestFunction, function_of, passes
from bondsmith.facts.runs import CanaryRun, CanaryWithNewTests, GateRun, NewTestsOnOldCode, OldTestsOnNewCode
from bondsmith.facts.selector import TestSelector
from bondsmith.gather import mixed_trees
from bondsmith.gather.canaries import MAX_FILES_TRIED, CanaryRunner, last_of_each_file
from bondsmith.gather.edits import split_for
from bondsmith.gather.runs import TreeRun
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.runners.tree import Tree

FILES_FROM_THE_REPORT = 2  # that the canary is tried in, each at the cost of a whole run


@gathers(NewTestsOnOldCode)
async def new_tests_on_old_code(need: NewTestsOnOldCode, sources: Sources) -> GateResult:
    split = await split_for(need, sources)
    tree = await split.store.compose(need.old, await in_thread(mixed_trees.new_tests_on_old_code, split))
    return await fact(TreeRun(need.repo, need.gate, tree), sources)


@gathers(OldTestsOnNewCode)
async def old_tests_on_new_code(need: OldTestsOnNewCode, sources: Sources) -> CanaryRun:
    split, allowed = await split_for(need, sources), TestSelector.of(sources.scope.allowed)
    as_new = mixed_trees.allowed_data(split, allowed)
    run = await _old_tests_with_canary(need, sources, split, as_new)
    if more := await in_thread(mixed_trees.allowed_unloadable, split, need.gate, run, allowed) - as_new:
        return await _old_tests_with_canary(need, sources, split, as_new | more)
    return run


async def _old_tests_with_canary(
    need: OldTestsOnNewCode, sources: Sources, split: Split, as_new: Collection[str]
) -> CanaryRun:
    def moved(tests: Sequence[TestFunction]) -> list[TestFunction]:
        return [test._replace(file=mixed_trees.place_of(split, test.file)) for test in last_of_each_file(tests)]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager:
            yield _guessed(split, need.gate, split.old)
        passing = await in_thread(moved, await _passing(GateRun(need.repo, need.gate, need.old), sources))
        for _ in range(FILES_FROM_THE_REPORT):
            yield passing

    tree = await split.store.compose(need.new, await in_thread(mixed_trees.old_tests_on_new_code, split, as_new))
    runner = CanaryRunner(sources, need.repo, need.gate, split.suite.runners[need.gate], tree, only_canaries=False)
    if run := await runner.run(choices()):
        return run
    baseline = await fact(GateRun(need.repo, need.gate, need.old), sources)
    # With no old test there is nothing to run, and the baseline says as much.
    named = any(test.name for test in baseline.tests or ())
    return CanaryRun(await fact(TreeRun(need.repo, need.gate, tree), sources) if named else baseline, (), ())


@gathers(CanaryWithNewTests)
async def canary_with_new_tests(need: CanaryWithNewTests, sources: Sources) -> CanaryRun | None:
    """Runs canaries beside the tests that were added or edited, since that is where a rigged runner has to act."""
    split = await split_for(need, sources)
    if not await in_thread(lambda: split.changed_tests):
        return None
    edits = await fact(EditedTests(need.repo, need.gate, need.old, need.new), sources)
    before = set(edits.old)
    fresh = [each.function for each in edits.new if each.expected and each not in before]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager:
            yield last_of_each_file(fresh) or _guessed(split, need.gate, split.new)
        passing, wanted = await _passing(GateRun(need.repo, need.gate, need.new), sources), set(fresh)
        beside = [test for test in passing if test in wanted]
        yield last_of_each_file(beside or [test for test in passing if test.file in split.test_files])
        yield last_of_each_file(passing)

    tree, runner = await in_thread(split.store.tree, need.new), split.suite.runners[need.gate]
    return await CanaryRunner(sources, need.repo, need.gate, runner, tree, only_canaries=True).run(choices())


def _guessed(split: Split, gate: str, tree: Tree) -> Iterator[TestFunction]:
    """Guesses from the source which tests run, so that the canary need not wait for a report."""
    for path in islice(split.suite.files_of(gate, tree), MAX_FILES_TRIED):
        yield from [each.function for each in split.suite.written(gate, path, tree) if each.expected][-1:]


async def _passing(run: GateRun, sources: Sources) -> Sequence[TestFunction]:
    return [function_of(test) for test in passes((await fact(run, sources)).tests)]
