"""Gathers the runs of Gates on commits, and their baselines."""

from dataclasses import replace

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import OfGateChange, OfGateCommit
from bondsmith.facts.results import GateResult
from bondsmith.facts.runs import (
    Baseline,
    BaselineRun,
    GateRun,
    GateRunAndBaseline,
    OldTestsOnOldCode,
    RunAfterRemarks,
    RunAndBaseline,
)
from bondsmith.gates.spec import gate_spec
from bondsmith.gather.adapting import BeforeBreaking, moved_libraries
from bondsmith.gather.edits import split_for
from bondsmith.gather.lacks import lacks_of
from bondsmith.gather.reach import kept_apart, reach_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun, has_tests, not_run
from bondsmith.runners.registry import runner_of
from bondsmith.runners.selection import Selection
from bondsmith.verbs.rules.gate_runs import needs_baseline


@gathers(GateRun)
async def gate_run(need: GateRun, sources: Sources) -> GateResult:
    tree = await in_thread(sources.stores[need.repo].tree, need.commit)
    if sources.gates.pool.in_features and (
        result := await fact(RunAfterRemarks(need.repo, need.gate, need.commit), sources)
    ):
        return result
    apart = await kept_apart(need.repo, need.gate, need.commit, sources)
    return await fact(TreeRun(need.repo, need.gate, tree, Selection(apart=apart)), sources)


class IsStored(OfGateCommit[bool]):
    """Whether the whole suite has run on a commit, and that result still answers."""


@gathers(IsStored)
async def is_stored(need: IsStored, sources: Sources) -> bool:
    caller = sources.gate_caller(need.repo)
    spec = await gate_spec(caller, need.gate, need.commit, Selection(), 0, sources.gates.pool)
    return bool(await sources.gates.stored(spec, caller))


async def stored_run(repo: str, gate: str, commit: str, sources: Sources) -> GateResult | None:
    is_there = await fact(IsStored(repo, gate, commit), sources)
    return await fact(GateRun(repo, gate, commit), sources) if is_there else None


class ChangedTestsBefore(OfGateChange[GateResult | None]):
    """The run of the changed files on the old commit, which lists the other tests where the runner can."""


@gathers(ChangedTestsBefore)
async def changed_tests_before(need: ChangedTestsBefore, sources: Sources) -> GateResult | None:
    if not (reach := await reach_for(need, sources)):
        return None
    split = await split_for(need, sources)
    selection = Selection(files=reach.own, lists=split.suite.runners[need.gate].lists)
    run = TreeRun(need.repo, need.gate, await in_thread(split.store.tree, need.old), selection)
    return await fact(run, sources) if selection.lists or any(path in split.old for path in reach.own) else not_run(run)


@gathers(BaselineRun)
async def baseline_run(need: BaselineRun, sources: Sources) -> Baseline:
    if before := await fact(BeforeBreaking(need.repo, need.gate, need.commit), sources):
        baseline = await as_baseline(before, need.repo, need.commit, sources)
        return replace(baseline, broken_by=tuple(await moved_libraries(need.repo, sources)))
    result = await fact(GateRun(need.repo, need.gate, need.commit), sources)
    return await as_baseline(result, need.repo, need.commit, sources)


async def as_baseline(result: GateResult, repo: str, commit: str, sources: Sources) -> Baseline:
    is_empty = result.ending == "exited" and not any(test.name for test in result.tests or ())
    if is_empty and await in_thread(_untested, result, repo, commit, sources):
        return Baseline(result, untested=True)
    # A later commit may hold unproven tests, whose word is no reason to offer the user's secrets.
    is_base = commit == sources.scope.commits[repo].base
    return Baseline(result, lacks=await lacks_of(result, repo, sources) if is_base else ())


def _untested(result: GateResult, repo: str, commit: str, sources: Sources) -> bool:
    """Whether the commit has no tests, by its source: runners end in many ways when there is nothing to run."""
    if not (runner := runner_of(sources.scope.repos[repo].config, result.gate)):
        return False
    if not runner.suffixes:  # its source cannot be read, so an empty report has to say it
        return result.tests == ()
    return not has_tests(repo, result.gate, commit, sources)


@gathers(GateRunAndBaseline)
async def run_and_baseline(need: GateRunAndBaseline, sources: Sources) -> RunAndBaseline:
    result, scope = await fact(GateRun(need.repo, need.gate, need.commit), sources), sources.scope
    is_wanted = needs_baseline(result, reports=scope.repos[need.repo].config.has_report(need.gate))
    has_skips = any(test.outcome == "skipped" for test in result.tests or ())
    base = scope.commits[need.repo].base
    if need.commit == base:
        baseline = await fact(BaselineRun(need.repo, need.gate, base), sources)
        return RunAndBaseline(baseline.result if scope.libraries.may_adapt else result, baseline)
    if not (is_wanted or has_skips or await lacks_of(result, need.repo, sources)):
        return RunAndBaseline(result)
    return RunAndBaseline(result, await fact(OldTestsOnOldCode(need.repo, need.gate, base, need.commit), sources))
