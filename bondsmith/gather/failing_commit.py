"""Gathers the run of a commit on which a test is to fail, such as a Task's red."""

from dataclasses import replace
from typing import Any

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import OfGateChange
from bondsmith.facts.runs import (
    Baseline,
    BaselineRun,
    ChangedTestsAlone,
    GateRun,
    GateRunAndBaseline,
    RunAndBaseline,
    RunForFailure,
)
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.cut_off import limit_for
from bondsmith.gather.new_tests_on_old_code import is_mended
from bondsmith.gather.parts import has_results, is_clean
from bondsmith.gather.reach import reach_for
from bondsmith.gather.runs import ChangedTestsBefore, stored_run
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.selection import Selection
from bondsmith.verbs.rules.gate_runs import failed


@gathers(RunForFailure)
async def run_for_failure(need: RunForFailure, sources: Sources) -> RunAndBaseline:
    commits, config = sources.scope.commits[need.repo], sources.scope.repos[need.repo].config
    if need.commit == commits.base or not config.has_report(need.gate):
        judged = await fact(GateRunAndBaseline(need.repo, need.gate, need.commit), sources)
        # The tests that a library has broken are red as they stand.
        return replace(judged, result=await fact(GateRun(need.repo, need.gate, need.commit), sources))
    run = TreeRun(need.repo, need.gate, await in_thread(sources.stores[need.repo].tree, need.commit))
    if runs := await _in_changed_files(need, run, sources):
        return runs
    baseline = await fact(BaselineRun(need.repo, need.gate, commits.base), sources)
    later = [] if need.commit == commits.head else [await fact(GateRun(need.repo, need.gate, commits.head), sources)]
    limit = limit_for(run, [baseline.result, *later], sources, timed=bool(later)) if baseline.usable else None
    return RunAndBaseline(await fact(replace(run, limit=limit), sources), baseline)


async def _in_changed_files(need: RunForFailure, run: TreeRun, sources: Sources) -> RunAndBaseline | None:
    """Returns their run if it has a new failure. Once there is a later HEAD, that must pass there, run the same way."""
    commits, config = sources.scope.commits[need.repo], sources.scope.repos[need.repo].config
    to_here, to_head = (
        OfGateChange[Any](need.repo, need.gate, commits.base, new) for new in (need.commit, commits.head)
    )
    if not ((reach := await reach_for(to_here, sources)) and reach.own):
        return None
    before = await stored_run(need.repo, need.gate, commits.base, sources)
    before = before or await fact(ChangedTestsBefore(*to_here.change), sources)
    is_last = need.commit == commits.head
    like = before if is_last else await fact(ChangedTestsAlone(*to_head.change), sources)
    if not (before and like and is_clean(before)):
        return None
    limit = limit_for(run, [like], sources, timed=not is_last)
    runs = RunAndBaseline(
        await fact(replace(run, selection=Selection(files=reach.own), limit=limit), sources), Baseline(before)
    )
    flaky = TestSelector.of(config.tests_of(need.gate).flaky)
    shows = failed(runs, flaky, reports=True, timeout=config.gates[need.gate].timeout).holds
    is_sure = shows and bool(has_results(runs.result) or runs.result.limit)
    return runs if is_sure and (is_last or await is_mended(runs.result, to_head, sources)) else None
