"""Gathers the baseline of a change, and runs only the old tests whose outcome on the old code could matter.

For a test that passes on the new code, in its old form and at HEAD, every verdict is the same whatever it did before.
It is enough to know that it was there, with the same rows, and it is taken to have passed.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests, Edits
from bondsmith.facts.needs import MissingFact
from bondsmith.facts.results import GateResult, failures, function_of, passes
from bondsmith.facts.runs import Baseline, BaselineRun, GateRun, OldTestsOnNewCode, OldTestsOnOldCode
from bondsmith.gather.edits import split_for
from bondsmith.gather.new_tests_on_new_code import independent_run
from bondsmith.gather.parts import Outcomes, by_file, has_results, inside, is_clean, outside, skipped
from bondsmith.gather.reach import MAX_FILES, Reach, may_rig, reach_for
from bondsmith.gather.runs import ChangedTestsBefore, as_baseline, stored_run
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.port import Runner
from bondsmith.runners.selection import EXPECTED_TO_FAIL, Selection


@gathers(OldTestsOnOldCode)
async def old_tests_on_old_code(need: OldTestsOnOldCode, sources: Sources) -> Baseline:
    reach = await reach_for(need, sources)
    if reach and not await stored_run(need.repo, need.gate, need.old, sources):
        try:
            if baseline := await _in_part(need, sources, reach):
                return baseline
        except MissingFact:  # the verbs that need that Fact say so, and this one does not
            pass
    return await fact(BaselineRun(need.repo, need.gate, need.old), sources)


async def _in_part(need: OldTestsOnOldCode, sources: Sources, reach: Reach) -> Baseline | None:
    """Returns None on any doubt. Whose fault a failure is, only the whole suite can tell."""
    first = await fact(ChangedTestsBefore(*need.change), sources)
    if first and first.files is None:  # the runner could not be told, and ran all
        return await as_baseline(first, need.repo, need.old, sources)
    if not (first and is_clean(first)):
        return None
    head = await fact(GateRun(need.repo, need.gate, need.new), sources)
    if not has_results(head) or failures(outside(head.tests, reach.own)):
        return None
    on_new_code = (await fact(OldTestsOnNewCode(*need.change), sources)).result
    if not has_results(on_new_code) or failures(outside(on_new_code.tests, reach.own)):
        return None
    if inside(head.tests, reach.own) and not await independent_run(need, sources):
        return None
    if _skips_anew(first, head, await fact(EditedTests(*need.change), sources), reach):
        return None
    split = await split_for(need, sources)
    if head.stateful and split.code_files and _may_skip_alone(first, head):
        return None
    files = await in_thread(_unsettled, split, split.suite.runners[need.gate], reach, first, head, on_new_code)
    if files is None:
        return None
    second = await fact(TreeRun(need.repo, need.gate, first.tree, Selection(files=files)), sources) if files else None
    if second and (second.files is None or not is_clean(second)):
        return None if second.files else await as_baseline(second, need.repo, need.old, sources)
    if second and not {test.file for test in second.tests or ()} <= {*files, *by_file(head.tests or ())}:
        return None  # such as a page of examples, which the code no longer includes
    tests = (*outside(head.tests, (*reach.own, *files)), *inside(first.tests, reach.own))
    result = first.but(
        tests=(*tests, *inside(second.tests if second else (), files)),
        exit_code=0,
        rest=None,
        host=first.host or head.host,
    )
    if not any(test.name for test in result.tests or ()):
        return None
    return replace(await as_baseline(result, need.repo, need.old, sources), also=second)


def _skips_anew(first: GateResult, head: GateResult, edits: Edits, reach: Reach) -> bool:
    """Whether a changed file skips a test that the change has a hand in. With the whole suite, that might have run."""
    before, still = (skipped(inside(run.tests, reach.own)) for run in (first, head))
    edited = {each.function for each in set(edits.old) - set(edits.new)}
    return bool(before - still or before & edited)


def _may_skip_alone(first: GateResult, head: GateResult) -> bool:
    """Whether an old test skips as it runs. Without the tests before it, it might do so on any code."""
    listed = first.listed or ()
    known = {function_of(test) for test in (*(first.tests or ()), *listed) if test.name}
    marked = {function_of(test) for test in listed if test.outcome == "skipped" or test.output == EXPECTED_TO_FAIL}
    return bool((skipped(head.tests or ()) & known) - marked)


def _unsettled(
    split: Split, runner: Runner, reach: Reach, first: GateResult, head: GateResult, on_new_code: GateResult
) -> tuple[str, ...] | None:
    """Returns the untouched files that have to run on the old code. None if the whole suite may as well."""
    now, in_old_form = (by_file(outside(run.tests, reach.own)) for run in (head, on_new_code))
    if runner.lists and (first.listed is None or passes(inside(first.listed, reach.own))):
        return None
    if runner.lists:
        before = by_file(outside((*(first.listed or ()), *(first.tests or ())), reach.own))
        files = {
            file for file in before | now if before.get(file) != now.get(file) or runner.hides_rows(file, split.old)
        }
    elif may_rig(split, runner):  # code that tells the runner to leave out a row does not show in a test's source
        return None
    else:
        files = set(_not_fixed(split, runner, now, reach.own))
    files.update(file for file in now | in_old_form if now.get(file) != in_old_form.get(file))
    if len(files) > MAX_FILES or not all(file in split.old or file in split.new for file in {*files, *now}):
        return None
    count = sum(len(now.get(file, ())) for file in files)
    return tuple(sorted(files)) if 2 * count <= len(head.tests or ()) else None


def _not_fixed(split: Split, runner: Runner, now: Mapping[str, Outcomes], own: Iterable[str]) -> Iterator[str]:
    """Yields the files whose source does not show that they held just the tests that have now passed."""
    sources = split.old.under(runner.gate.cwd, runner.suffixes)
    files = {path for path in sources if runner.is_test(path) or runner.regions(path, split.old)}
    for file in sorted((files | now.keys()).difference(own)):
        outcomes = now.get(file, [])
        all_passed = all(outcome == "passed" for _, _, outcome in outcomes)
        if not all_passed or runner.fixed_tests(file, split.old) != frozenset(name for name, _, _ in outcomes):
            yield file
