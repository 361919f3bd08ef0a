"""Gathers the run of the old tests on the new code.

A test out of the change's reach is the same test on the same code at HEAD. Only the others run again, with canaries.
"""

import re
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from itertools import islice

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.results import GateResult, TestFunction, TestResult, failures, function_of, passes, ran
from bondsmith.facts.runs import BaselineRun, CanaryRun, GateRun, OldTestsOnNewCode
from bondsmith.facts.selector import TestSelector
from bondsmith.gather import mixed_trees
from bondsmith.gather.canaries import CanaryTree, guessed, last_of_each_file
from bondsmith.gather.edits import split_for
from bondsmith.gather.new_tests_on_new_code import independent_run
from bondsmith.gather.parts import agree, has_results, in_place_of, inside, is_clean, outside, skipped
from bondsmith.gather.reach import Reach, kept_apart, may_rig, reach_for
from bondsmith.gather.runs import ChangedTestsBefore, stored_run
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.port import Runner
from bondsmith.runners.selection import Selection

FILES_FROM_THE_REPORT = 2  # that the canary is tried in, each at the cost of a run
_IMPORT = re.compile(r"(import|from|use)\b|.*\brequire\(|#|//|$")  # or a comment
_HOOK = re.compile(r"(?i)\bautouse\b|\busefixtures\b|\bdef (set_?up|tear_?down)|^(before|after)(each|all)?\(")


@gathers(OldTestsOnNewCode)
async def old_tests_on_new_code(need: OldTestsOnNewCode, sources: Sources) -> CanaryRun:
    split, allowed = await split_for(need, sources), TestSelector.of(sources.scope.allowed)
    as_new = mixed_trees.allowed_data(split, allowed)
    run = await _run(need, sources, split, as_new)
    if more := await in_thread(mixed_trees.allowed_unloadable, split, need.gate, run, allowed) - as_new:
        return await _run(need, sources, split, as_new | more)
    return run


async def _run(need: OldTestsOnNewCode, sources: Sources, split: Split, as_new: Collection[str]) -> CanaryRun:
    tree = await split.store.compose(need.new, await in_thread(mixed_trees.old_tests_on_new_code, split, as_new))
    reach = await reach_for(need, sources)
    return (reach and await _in_part(need, sources, split, tree, reach)) or await _in_full(need, sources, split, tree)


async def _in_full(need: OldTestsOnNewCode, sources: Sources, split: Split, tree: str) -> CanaryRun:
    runner, baseline = split.suite.runners[need.gate], BaselineRun(need.repo, need.gate, need.old)

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager or not await stored_run(need.repo, need.gate, need.old, sources):
            yield guessed(runner, split.old)
        passing = await in_thread(_models, split, passes((await fact(baseline, sources)).result.tests))
        for _ in range(FILES_FROM_THE_REPORT):
            yield passing

    if run := await CanaryTree(sources, need.repo, need.gate, runner, tree).run(choices()):
        return run
    result = (await fact(baseline, sources)).result
    # With no old test there is nothing to run, and the baseline says as much.
    named = any(test.name for test in result.tests or ())
    return CanaryRun(await fact(TreeRun(need.repo, need.gate, tree), sources) if named else result, (), ())


def _models(split: Split, tests: Sequence[TestResult]) -> list[TestFunction]:
    last = last_of_each_file([function_of(test) for test in tests])
    return [test._replace(file=mixed_trees.place_of(split, test.file)) for test in last]


async def _in_part(
    need: OldTestsOnNewCode, sources: Sources, split: Split, tree: str, reach: Reach
) -> CanaryRun | None:
    """Returns None on any doubt that HEAD's run and this one add up to a run of all the old tests."""
    runner, apart = split.suite.runners[need.gate], await kept_apart(need.repo, need.gate, need.new, sources)
    if reach.files is None or apart is None or not set(reach.files) <= set(apart):
        return None
    if await in_thread(may_rig, split, runner):
        return None
    files, at_head = apart, GateRun(need.repo, need.gate, need.new)

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        yield _guesses(split, runner, reach.own)
        yield last_of_each_file(
            [function_of(test) for test in outside(passes((await fact(at_head, sources)).tests), files)]
        )[:1]

    selection = Selection(files=files, lists=runner.shares_a_process)
    run = await CanaryTree(sources, need.repo, need.gate, runner, tree, selection).run(choices())
    if not (run and ran(run.canary) and has_results(run.result)):
        return None
    if run.result.files is None:  # the runner could not be told, and ran all
        return run
    head = await fact(at_head, sources)
    if not await in_thread(_answers_for_the_rest, head, reach.files, files, split) or _objects(run.result, head, files):
        return None
    if head.stateful and await _alters_old_tests(need, sources, split, reach):
        return None
    if not await in_thread(agree, run.result, head, set(files) - set(reach.own)):
        return None
    if not await _needs_no_other_test(
        need, sources, inside(run.result.tests, reach.own), inside(head.tests, reach.own)
    ):
        return None
    return CanaryRun(await in_thread(in_place_of, head, run.result, files), run.canary, run.files)


def _guesses(split: Split, runner: Runner, own: Sequence[str]) -> Iterator[TestFunction]:
    """Yields a test of each changed file as it was, and the one that the canary would follow in the whole suite."""
    for path in own:
        for each in [each for each in runner.declared(path, split.old) if each.expected][-1:]:
            yield each.function._replace(file=mixed_trees.place_of(split, path))
    yield from islice(guessed(runner, split.old), 1)


def _answers_for_the_rest(head: GateResult, reached: Collection[str], again: Collection[str], split: Split) -> bool:
    """Whether HEAD's run kept the changed files from all tests that have not run again."""
    if head.rest_from == split.store.tree(split.old_commit):  # only remarks have changed since
        return True
    if not has_results(head) or head.apart is None or not set(reached) <= set(head.apart) <= set(again):
        return False
    return all(file in split.new for file in {test.file for test in head.tests or ()})


async def _alters_old_tests(need: OldTestsOnNewCode, sources: Sources, split: Split, reach: Reach) -> bool:
    """Whether the changed files have had more done to them than gain tests and imports.

    An old test that now fails after others, and passes alone, may have been made to start afresh.
    """
    edits = await fact(EditedTests(*need.change), sources)

    def is_altered(path: str) -> bool:
        old, new = ({line.strip() for line in tree.text(path).splitlines()} for tree in (split.old, split.new))
        return any(not _IMPORT.match(line) for line in old - new) or any(map(_HOOK.search, new - old))

    files = (path for path in reach.own if path in split.old and split.suite.is_test(path))
    return not set(edits.old) <= set(edits.new) or await in_thread(lambda: any(map(is_altered, files)))


def _objects(part: GateResult, head: GateResult, files: Collection[str]) -> bool:
    """Whether a file that is taken from HEAD's run does not load beside the old tests."""
    broken = {test.file for test in failures(outside(part.tests, files)) if not test.name}
    return not broken <= {test.file for test in failures(head.tests) if not test.name}


async def _needs_no_other_test(
    need: OldTestsOnNewCode, sources: Sources, old: Sequence[TestResult], new: Sequence[TestResult]
) -> bool:
    """Whether nothing in the changed files fails or skips for want of the tests that would have run before it."""
    if not skipped(old) <= skipped(new) or (new and not await independent_run(need, sources)):
        return False
    if not failures(old):
        return True
    before = await fact(ChangedTestsBefore(*need.change), sources)
    return bool(before and is_clean(before))
