"""Gathers the runs of Gates on commits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from bondsmith.facts.needs import Need
from bondsmith.facts.results import GateResult, failures, id_of, passes, ran
from bondsmith.facts.runs import Baseline, BaselineRun, GateRun, GateRunAndBaseline, RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.spec import GateRequest
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Suite
from bondsmith.git.store import Store
from bondsmith.runners.paths import matches
from bondsmith.runners.registry import caches
from bondsmith.runners.tree import join, parents

FLAKY_RERUNS = 2


@dataclass(frozen=True)
class TreeRun(Need[GateResult]):
    repo: str
    gate: str
    tree: str
    canaries: tuple[str, ...] = ()
    alone: bool = False  # only the canaries need run


async def run_tree(need: TreeRun, sources: Sources) -> GateResult:
    config = sources.scope.repos[need.repo].config
    flaky, allowed = TestSelector.of(config.tests_of(need.gate).flaky), TestSelector.of(sources.scope.allowed)
    result = await _run(need, sources, repeat=0)
    for repeat in range(1, FLAKY_RERUNS + 1):
        failed = [test for test in failures(result.tests) if not any(token in test.name for token in need.canaries)]
        if not any(map(flaky.test, failed)) or not all(flaky.test(test) or allowed.test(test) for test in failed):
            break
        result = _best_of(result, await _run(need, sources, repeat), flaky)
    return result.but(touched=_written_tests(result, Suite(config), need, sources)) if result.touched else result


async def _run(need: TreeRun, sources: Sources, repeat: int) -> GateResult:
    request = GateRequest(
        sources, need.repo, need.gate, need.tree, canaries=need.canaries, alone=need.alone, repeat=repeat
    )
    result, cached = await sources.gates.run(request)
    sources.on_gate(result, cached)
    return result


def _best_of(earlier: GateResult, later: GateResult, flaky: TestSelector) -> GateResult:
    """The later run, in which a flaky test counts as passed if it passed in either."""
    if later.tests is None:
        return earlier
    passed = {id_of(test): test for test in passes(earlier.tests) if flaky.test(test)}
    tests = tuple(passed.get(id_of(test), test) for test in later.tests)
    mended = bool(failures(later.tests)) and not failures(tests)
    flipped = {*map(id_of, failures(earlier.tests))} != {*map(id_of, failures(later.tests))}
    return later.but(tests=tests, exit_code=0 if mended else later.exit_code, flaky=earlier.flaky or flipped)


def _written_tests(result: GateResult, suite: Suite, need: TreeRun, sources: Sources) -> tuple[str, ...]:
    """It is the base that says what is ignored: a change could hide a snapshot behind a line of its own.

    A cache does not count even where someone has committed it.
    """
    store, base = sources.stores[need.repo], sources.scope.commits[need.repo].base
    tests = [path for path in result.touched if suite.is_test(path) and not matches(caches(), path)]
    ignores = _ignores(store, base, tests)
    return tuple(path for path in tests if store.entry(need.tree, path) or not _ignored(path, ignores))


def _ignores(store: Store, commit: str, paths: Sequence[str]) -> dict[str, GitIgnoreSpec]:
    files = {folder: store.read(commit, join(folder, ".gitignore")) for path in paths for folder in parents(path)}
    return {folder: _spec(text) for folder, text in files.items() if text}


def _spec(text: bytes) -> GitIgnoreSpec:
    lines = text.decode("utf-8-sig", errors="replace").splitlines()
    return GitIgnoreSpec.from_lines(line for line in lines if _is_pattern(line))


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except (ValueError, re.error):
        return False


def _ignored(path: str, ignores: dict[str, GitIgnoreSpec]) -> bool:
    """The nearest .gitignore that speaks of a path decides."""
    for folder in (folder for folder in parents(path) if folder in ignores):
        if (ignored := ignores[folder].check_file(path.removeprefix(f"{folder}/")).include) is not None:
            return ignored
    return False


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


@gathers(GateRunAndBaseline)
async def gate_trial(need: GateRunAndBaseline, sources: Sources) -> RunAndBaseline:
    result = await fact(GateRun(need.repo, need.gate, need.commit), sources)
    reports = sources.scope.repos[need.repo].config.has_report(need.gate)
    if result.ending == "exited" and (not reports or (ran(result.tests) and not failures(result.tests))):
        return RunAndBaseline(result)
    return RunAndBaseline(
        result, await fact(BaselineRun(need.repo, need.gate, sources.scope.commits[need.repo].base), sources)
    )
