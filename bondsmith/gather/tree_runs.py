"""Gathers a Gate's run on a tree, with the further runs that it takes to be sure of its failures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pathspec import GitIgnoreSpec

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import MissingFact, Need
from bondsmith.facts.results import GateResult, TestResult, failures, id_of, passes
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.spec import gate_spec
from bondsmith.gather.parts import agree, inside, outside
from bondsmith.gather.repeats import MAX_RUNS, Repeats
from bondsmith.gather.sources import Sources, gathers
from bondsmith.gather.split import Suite
from bondsmith.git.store import Store
from bondsmith.runners.commands.walk import Walk
from bondsmith.runners.paths import matches
from bondsmith.runners.registry import caches, runner_of
from bondsmith.runners.selection import Selection
from bondsmith.runners.tree import join, parents

FLAKY_RERUNS = 2


@dataclass(frozen=True)
class TreeRun(Need[GateResult]):
    repo: str
    gate: str
    tree: str
    selection: Selection = field(default_factory=Selection)
    limit: float | None = None  # the seconds after which to cut it off
    once: bool = False  # what fails is not run again, since no verdict rests on it
    earlier_libraries: bool = False  # it has the commits that the repo's base last passed with


@gathers(TreeRun)
async def tree_run(need: TreeRun, sources: Sources) -> GateResult:
    if await is_yet_to_come(need.repo, need.gate, need.tree, sources):
        return not_run(need)
    if need.once:
        return await _run(need, sources, need.selection, 0, alone=False)
    result = await _repeated(need, sources)
    if _is_in_doubt(result, need.selection):
        moved, in_order = result, replace(need.selection, apart=None, in_order=True)
        result = await _repeated(replace(need, selection=in_order), sources, moved)
        others = {test.file for run in (moved, result) for test in outside(run.tests, moved.apart or ())}
        result = (
            result.but(apart=moved.apart, stateful=moved.stateful)
            if await in_thread(agree, moved, result, others)
            else result
        )
    return await in_thread(_with_written_tests, result, need, sources) if result.touched else result


def _is_in_doubt(result: GateResult, asked: Selection) -> bool:
    """Whether a run that kept files apart may have ended otherwise than the Gate's command would by itself."""
    if result.unsteady:
        return False
    if result.order == "own":
        return asked.apart is not None and result.ending == "exited" and not result.tests
    return result.order == "leaked" or not (result.passed and inside(result.tests, result.apart or ()))


def not_run(need: TreeRun) -> GateResult:
    nothing = {"host": "", "folder": "", "ending": "exited", "exit_code": 0, "seconds": 0, "tests": ()}
    return GateResult.model_validate({"gate": need.gate, "tree": need.tree, "files": need.selection.files, **nothing})


async def _repeated(need: TreeRun, sources: Sources, earlier: GateResult | None = None) -> GateResult:
    """Runs it, and again what fails."""
    config, canaries = sources.scope.repos[need.repo].config, need.selection.canaries
    flaky, allowed = TestSelector.of(config.tests_of(need.gate).flaky), TestSelector.of(sources.scope.allowed)
    runner = runner_of(config, need.gate)

    def is_settled(test: TestResult) -> bool:
        """Whether it is meant to fail, has repeats of its own, or lacks code that no repeat would bring."""
        lacks_code = runner and runner.messages.lacks_module(test.output)
        return any(token in test.name for token in canaries) or flaky.test(test) or bool(lacks_code)

    async def settled(repeat: int, alone: bool) -> GateResult:
        repeats = Repeats(partial(_run, need, sources), need.selection, is_settled, earlier)
        return await repeats.settle(await repeats.run(need.selection, repeat * MAX_RUNS, alone), repeat * MAX_RUNS + 1)

    result = await settled(0, alone=False)
    for repeat in range(1, FLAKY_RERUNS + 1):
        failed = [test for test in failures(result.tests) if not any(token in test.name for token in canaries)]
        if not any(map(flaky.test, failed)) or not all(flaky.test(test) or allowed.test(test) for test in failed):
            break
        result = _best_of(result, await settled(repeat, alone=result.disturbed), flaky)
    return result


async def is_yet_to_come(repo: str, gate: str, tree: str, sources: Sources) -> bool:
    """Whether the Gate is a new package's, and the tree is from before that had tests, so that there is none to run."""
    return (repo, gate) in sources.of_new_packages and not await in_thread(has_tests, repo, gate, tree, sources)


async def _run(need: TreeRun, sources: Sources, selection: Selection, repeat: int, alone: bool) -> GateResult:
    caller = sources.gate_caller(need.repo, earlier_libraries=need.earlier_libraries)
    spec = await gate_spec(caller, need.gate, need.tree, selection, repeat, sources.gates.pool)
    result, cached = await sources.gates.run(replace(spec, alone=alone, limit=need.limit), caller)
    sources.on_gate(result, cached)
    if result.exit_code and failures(result.tests) and not result.rest:  # no shim reached its runner
        stopped = await in_thread(lambda: walk_of(sources, need.repo, need.gate, need.tree).goes_on_after_the_runner)
        return result.but(rest="unreached") if stopped else result
    return result


def walk_of(sources: Sources, repo: str, gate: str, commit: str) -> Walk:
    """Follows a Gate's command through a commit's files."""
    config = sources.scope.repos[repo].config
    try:
        return Walk(
            config.gates[gate], runner_of(config, gate), tree_of(sources.stores[repo], commit), config.setup.run or ""
        )
    except RecursionError:
        raise MissingFact(f"could not check what the Gate {gate} runs: one of its files is nested too deeply") from None


def _best_of(earlier: GateResult, later: GateResult, flaky: TestSelector) -> GateResult:
    """Returns the later run, in which a flaky test counts as passed if it passed in either."""
    if later.tests is None:
        return earlier
    passed = {id_of(test): test for test in passes(earlier.tests) if flaky.test(test)}
    tests = tuple(passed.get(id_of(test), test) for test in later.tests)
    all_passed = bool(failures(later.tests)) and not failures(tests) and not later.fails_beyond_tests
    flipped = {*map(id_of, failures(earlier.tests))} != {*map(id_of, failures(later.tests))}
    return later.but(tests=tests, exit_code=0 if all_passed else later.exit_code, flaky=earlier.flaky or flipped)


def _with_written_tests(result: GateResult, need: TreeRun, sources: Sources) -> GateResult:
    """Keeps of the files that the run wrote only test files, less caches and ignored files.

    The base says what is ignored: a change could hide a snapshot behind a line of its own. Through any other file that
    it wrote, a test could have reached one in another process.
    """
    store, base = sources.stores[need.repo], sources.scope.commits[need.repo].base
    suite, is_side_by_side = Suite(sources.scope.repos[need.repo].config), bool(result.apart) and result.order == "own"
    paths = [
        path for path in result.touched if (is_side_by_side or suite.is_test(path)) and not matches(caches(), path)
    ]
    ignores = _ignores(store, base, paths)
    written = [path for path in paths if store.entry(need.tree, path) or not _ignored(path, ignores)]
    locks = suite.runners[need.gate].lock_files if need.gate in suite.runners else ()
    is_shared = any(store.entry(need.tree, path) or path.rpartition("/")[2] not in locks for path in written)
    return result.but(touched=tuple(filter(suite.is_test, written)), apart=None if is_shared else result.apart)


def _ignores(store: Store, commit: str, paths: Sequence[str]) -> dict[str, GitIgnoreSpec]:
    """Reads the .gitignore of each folder around these paths."""
    files = {folder: store.read(commit, join(folder, ".gitignore")) for path in paths for folder in parents(path)}
    texts = {folder: content.decode("utf-8-sig", errors="replace") for folder, content in files.items() if content}
    return {folder: GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines())) for folder, text in texts.items()}


def _is_pattern(line: str) -> bool:
    """Whether the line is a valid pattern. Git passes over any other."""
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except (ValueError, re.error):
        return False


def _ignored(path: str, ignores: dict[str, GitIgnoreSpec]) -> bool:
    """Whether the nearest .gitignore that matches a path ignores it."""
    for folder in (folder for folder in parents(path) if folder in ignores):
        if (ignored := ignores[folder].check_file(path.removeprefix(f"{folder}/")).include) is not None:
            return ignored
    return False


def has_tests(repo: str, gate: str, commit: str, sources: Sources) -> bool:
    suite = Suite(sources.scope.repos[repo].config)
    runner, tree = suite.runners.get(gate), tree_of(sources.stores[repo], commit)
    if not runner:
        return tree.is_folder(sources.scope.repos[repo].config.gates[gate].cwd)
    files = [path for path in tree.under(".", runner.suffixes) if suite.is_test(path) or runner.regions(path, tree)]
    return any(runner.has_tests(path, tree) for path in files)
