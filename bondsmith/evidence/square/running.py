"""Runs a Gate on a tree, and settles what the raw result leaves open: flaky tests, and files that it wrote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from bondsmith.evidence.gates.request import GateRequest
from bondsmith.evidence.git.store import Store
from bondsmith.evidence.runners.paths import matches
from bondsmith.evidence.runners.registry import caches
from bondsmith.evidence.runners.tree import join, parents
from bondsmith.evidence.sources import Sources
from bondsmith.evidence.square.split import Suite
from bondsmith.proof.facts import Need
from bondsmith.proof.naming import Named, id_of
from bondsmith.proof.passing import failures, passes
from bondsmith.proof.results import GateResult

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
    flaky, allowed = Named.of(config.tests_of(need.gate).flaky), Named.of(sources.scope.allowed)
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


def _best_of(earlier: GateResult, later: GateResult, flaky: Named) -> GateResult:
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
