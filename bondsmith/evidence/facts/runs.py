"""Gathers the runs of Gates on commits."""

from bondsmith.evidence.gather import fact, gathers
from bondsmith.evidence.repo_config import tree_of
from bondsmith.evidence.sources import Sources
from bondsmith.evidence.square.running import TreeRun, run_tree
from bondsmith.evidence.square.split import Suite
from bondsmith.proof.passing import failures, ran
from bondsmith.proof.results import GateResult
from bondsmith.proof.runs import Baseline, BaselineRun, GateRun, GateTrial, Trial

gathers(TreeRun)(run_tree)


@gathers(GateRun)
async def gate_run(need: GateRun, sources: Sources) -> GateResult:
    return await fact(TreeRun(need.repo, need.gate, sources.stores[need.repo].tree(need.commit)), sources)


@gathers(BaselineRun)
async def baseline_run(need: BaselineRun, sources: Sources) -> Baseline:
    result = await fact(GateRun(need.repo, need.gate, need.commit), sources)
    reported = any(test.name for test in result.tests or ())
    return Baseline(result, untested=result.ending == "exited" and not reported and _untested(need, result, sources))


def _untested(need: BaselineRun, result: GateResult, sources: Sources) -> bool:
    """Runners end in many ways when there is nothing to run, so it is the source that says so."""
    suite = Suite(sources.scope.repos[need.repo].config)
    if not (runner := suite.runners.get(need.gate)):
        return False
    tree = tree_of(sources.stores[need.repo], need.commit)
    if not runner.suffixes:  # its source cannot be read, so an empty report has to say it
        return result.tests == ()
    files = [path for path in tree.under(".", runner.suffixes) if suite.is_test(path) or runner.regions(path, tree)]
    return not any(each.expected for path in files for each in suite.written(need.gate, path, tree))


@gathers(GateTrial)
async def gate_trial(need: GateTrial, sources: Sources) -> Trial:
    result = await fact(GateRun(need.repo, need.gate, need.commit), sources)
    reports = sources.scope.repos[need.repo].config.has_report(need.gate)
    if result.ending == "exited" and (not reports or (ran(result.tests) and not failures(result.tests))):
        return Trial(result)
    return Trial(result, await fact(BaselineRun(need.repo, need.gate, sources.scope.commits[need.repo].base), sources))
