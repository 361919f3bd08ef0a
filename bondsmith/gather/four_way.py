"""Gathers the runs of one commit's tests on another's code, and of the canary."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import islice

from bondsmith.facts.edits import EditedTests
from bondsmith.facts.results import GateResult, TestFunction, function_of, passes
from bondsmith.facts.runs import CanaryRun, CanaryWithNewTests, GateRun, NewTestsOnOldCode, OldTestsOnNewCode
from bondsmith.facts.selector import TestSelector
from bondsmith.gather import mixed_trees
from bondsmith.gather.canaries import MAX_FILES_TRIED, CanaryRunner, last_of_each_file
from bondsmith.gather.edits import SplitOf
from bondsmith.gather.mixed_trees import allowed_data, allowed_unloadable
from bondsmith.gather.runs import TreeRun
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.runners.tree import Tree

FILES_FROM_THE_REPORT = 2  # that the canary is tried in, each at the cost of a whole run


@gathers(NewTestsOnOldCode)
async def new_tests_on_old_code(need: NewTestsOnOldCode, sources: Sources) -> GateResult:
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)
    return await fact(TreeRun(need.repo, need.gate, await mixed_trees.new_tests_on_old_code(split)), sources)


@gathers(OldTestsOnNewCode)
async def old_tests_on_new_code(need: OldTestsOnNewCode, sources: Sources) -> CanaryRun:
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)
    allowed = TestSelector.of(sources.scope.allowed)
    as_new = allowed_data(split, allowed)
    run = await _with_canary(need, sources, split, await mixed_trees.old_tests_on_new_code(split, as_new))
    if more := allowed_unloadable(split, need.gate, run, allowed) - as_new:
        return await _with_canary(need, sources, split, await mixed_trees.old_tests_on_new_code(split, as_new | more))
    return run


async def _with_canary(need: OldTestsOnNewCode, sources: Sources, split: Split, tree: str) -> CanaryRun:
    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if _side_by_side(sources):
            yield _guessed(split, need.gate, split.old)
        likes = await _passing(GateRun(need.repo, need.gate, need.old), sources)
        moved = [like._replace(file=mixed_trees.place_of(split, like.file)) for like in last_of_each_file(likes)]
        for _ in range(FILES_FROM_THE_REPORT):
            yield moved

    perch = CanaryRunner(sources, need.repo, need.gate, split.suite.runners[need.gate], tree, alone=False)
    if run := await perch.run(choices()):
        return run
    baseline = await fact(GateRun(need.repo, need.gate, need.old), sources)
    # With no old test there is nothing to run, and the baseline says as much.
    named = any(test.name for test in baseline.tests or ())
    return CanaryRun(await fact(TreeRun(need.repo, need.gate, tree), sources) if named else baseline, (), ())


@gathers(CanaryWithNewTests)
async def canary_with_new_tests(need: CanaryWithNewTests, sources: Sources) -> CanaryRun | None:
    """The canaries go beside the tests that were added or edited, since that is where a bent runner has to act."""
    split = await fact(SplitOf(need.repo, need.old, need.new), sources)
    if not split.changed_tests:
        return None
    edits = await fact(EditedTests(need.repo, need.gate, need.old, need.new), sources)
    before = set(edits.old)
    fresh = [each.function for each in edits.new if each.expected and each not in before]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if _side_by_side(sources):
            yield last_of_each_file(fresh) or _guessed(split, need.gate, split.new)
        likes, wanted = await _passing(GateRun(need.repo, need.gate, need.new), sources), set(fresh)
        beside = [like for like in likes if like in wanted]
        yield last_of_each_file(beside or [like for like in likes if like.file in split.test_files])
        yield last_of_each_file(likes)

    tree = split.store.tree(need.new)
    return await CanaryRunner(sources, need.repo, need.gate, split.suite.runners[need.gate], tree, alone=True).run(
        choices()
    )


def _side_by_side(sources: Sources) -> bool:
    """`check` runs its trees at once, so it guesses from the source which files run. A Feature saves runs instead."""
    return not sources.scope.feature


def _guessed(split: Split, gate: str, tree: Tree) -> Iterator[TestFunction]:
    for path in islice(split.suite.files_of(gate, tree), MAX_FILES_TRIED):
        yield from [each.function for each in split.suite.written(gate, path, tree) if each.expected][-1:]


async def _passing(run: GateRun, sources: Sources) -> Sequence[TestFunction]:
    return [function_of(test) for test in passes((await fact(run, sources)).tests)]
