"""Gathers measures: those of a diff, and those that a Gate writes at HEAD and at the base."""

from dataclasses import replace

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.measures import DiffMeasures, Measured, Measurements
from bondsmith.facts.results import GateResult
from bondsmith.facts.scope import digest_of
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.spec import gate_spec
from bondsmith.gather.gate_files import Restorer
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.commands.scripts import Standing
from bondsmith.runners.selection import Selection


@gathers(DiffMeasures)
async def diff_measures(need: DiffMeasures, sources: Sources) -> dict[str, int]:
    files, lines = await sources.stores[need.repo].size_of_change(need.old, need.new)
    return {"lines": lines, "files": files}


@gathers(Measured)
async def measured(need: Measured, sources: Sources) -> Measurements:
    head, restored = await _with_the_old_scripts(need, sources)
    trees = [await in_thread(sources.stores[need.repo].tree, need.base)] if need.base else []
    trees += [] if head in trees else [head]
    if (repeats := sources.scope.repos[need.repo].config.gates[need.gate].repeats) > 1:
        runs = await _in_turn(need, sources, trees, repeats)
    else:
        runs = [(await fact(TreeRun(need.repo, need.gate, tree), sources),) for tree in trees]
    return Measurements(runs[-1], runs[0] if need.base else (), restored)


async def _with_the_old_scripts(need: Measured, sources: Sources) -> tuple[str, tuple[str, ...]]:
    """A change has no say in how it is measured. Returns the tree to run, and the files that are put back in it."""
    scope, commits = sources.scope, sources.scope.commits[need.repo]
    allowed = TestSelector.of((*scope.allowed, *scope.allowed_in_feature))
    restorer = Restorer(sources, need.repo, need.gate, commits.base, allowed)
    restored = await restorer.restore(need.head, await restorer.forms(need.head), Standing.SURE)
    return restored.tree, tuple(restored.files)


async def _in_turn(need: Measured, sources: Sources, trees: list[str], repeats: int) -> list[tuple[GateResult, ...]]:
    """Runs each tree in turn, alone, on the host of the first run. No run serves another comparison."""
    caller, series = sources.gate_caller(need.repo), int(digest_of(trees, 8), 16)
    runs, host = [list[GateResult]() for _ in trees], ""
    for turn in range(repeats * len(trees)):
        side = turn % len(trees)
        spec = await gate_spec(caller, need.gate, trees[side], Selection(), series + turn, sources.gates.pool)
        result, cached = await sources.gates.run(replace(spec, alone=True, host=host), caller)
        sources.on_gate(result, cached)
        runs[side].append(result)
        if not result.passed:
            break
        host = result.host
    return [tuple(each) for each in runs]
