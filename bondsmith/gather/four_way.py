"""Gathers the runs of one commit's tests on another's code, and of the canaries."""

import hmac
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.edits import EditedTests
from bondsmith.facts.results import (
    GateResult,
    TestFunction,
    TestResult,
    failures,
    function_of,
    id_of,
    passes,
    ran,
    unloaded,
    within,
)
from bondsmith.facts.runs import (
    BaselineRun,
    CanaryRun,
    CanaryWithNewTests,
    GateRun,
    NewTestsOnOldCode,
    OldTestsOnNewCode,
    SkippedEitherWay,
)
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather import mixed_trees
from bondsmith.gather.edits import split_for
from bondsmith.gather.runs import TreeRun, is_yet_to_come
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.home.sealed import home_key
from bondsmith.runners.causes import NEW_PACKAGE
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.selection import Insertion, Selection
from bondsmith.runners.tree import Tree

MAX_CANARIES = 32
MAX_FILES_TRIED = 50
TOKEN_LENGTH = 16
FILES_FROM_THE_REPORT = 2  # that the canary is tried in, each at the cost of a whole run


@dataclass(frozen=True)
class CanaryTree:
    """A tree to run canaries in."""

    sources: Sources
    repo: str
    gate: str
    runner: Runner
    tree: str
    only_canaries: bool  # whether the other tests need not run; then there may be several canaries

    async def run(self, choices: AsyncIterator[Iterable[TestFunction]]) -> CanaryRun | None:
        """Runs canaries modelled on each choice of tests in turn, until the report shows one. None if none fits.

        A file or class may hide a canary through no fault of the runner: one that is skipped whole, or marks each test.
        """
        last, tried = None, set[tuple[str, str]]()
        async for models in choices:
            if canaries := await in_thread(self._placed, (model for model in models if _place(model) not in tried)):
                last = await self._run({token: canary for token, (_, canary) in canaries.items()})
                tried.update(_place(model) for model, _ in canaries.values())
                if _is_final(last):
                    break
        return last

    def _placed(self, models: Iterable[TestFunction]) -> dict[str, tuple[TestFunction, Canary]]:
        tree, key = tree_of(self.sources.stores[self.repo], self.tree), home_key(self.sources.home, "canary")
        placed: dict[str, tuple[TestFunction, Canary]] = {}
        for model in islice(models, MAX_FILES_TRIED):
            # The same tree gets the same name, so that its run is found again; no one without the key can tell it.
            token = hmac.digest(key, f"{self.tree} {model}".encode(errors="replace"), "sha256").hex()[:TOKEN_LENGTH]
            canary = self.runner.canary(TestResult(file=model.file, name=model.name, outcome="passed"), token, tree)
            if canary and all(canary.file != other.file for _, other in placed.values()):
                placed[token] = model, canary
            if len(placed) == (MAX_CANARIES if self.only_canaries else 1):
                break
        return placed

    async def _run(self, canaries: dict[str, Canary]) -> CanaryRun:
        """Runs the canaries, and again out of the sight of the command's other steps if one of those objects.

        That is not the first try, since a step may have to compile the tests, and with them the canary.
        """
        contents = {canary.file: canary.content for canary in canaries.values()}
        tree = await self.sources.stores[self.repo].compose(self.tree, contents)
        selection = Selection(tuple(canaries), self.only_canaries)
        run = await self._run_on(tree, selection, tuple(contents))
        if not self._met_another_step(run) or not (hidden := await in_thread(self._insertions, contents)):
            return run
        again = await self._run_on(tree, replace(selection, hidden=hidden), run.files)
        return again if ran(again.canary) else run

    def _met_another_step(self, run: CanaryRun) -> bool:
        """Whether something other than a test failed or wrote to a canary's file, where that matters."""
        result = run.result
        if result.ending != "exited" or (self.only_canaries and ran(run.canary)):
            return False
        stopped = result.rest == "failed" or bool(result.exit_code and not (run.canary or failures(result.tests)))
        return stopped or any(file in result.touched for file in run.files)

    def _insertions(self, contents: Mapping[str, bytes]) -> tuple[Insertion, ...]:
        """Finds where each canary was put. Finds none if the runner has no shim to put it back."""
        tree, found = tree_of(self.sources.stores[self.repo], self.tree), []
        for file, content in contents.items() if self.runner.suffixes else ():
            if (plain := tree.read(file)) and len(plain) < len(content):
                start = next((at for at, byte in enumerate(plain) if byte != content[at]), len(plain))
                found.append(Insertion(file, start, start + len(content) - len(plain)))
        return tuple(found)

    async def _run_on(self, tree: str, selection: Selection, files: tuple[str, ...]) -> CanaryRun:
        result = await fact(TreeRun(self.repo, self.gate, tree, selection), self.sources)
        own = tuple(test for test in result.tests or () if any(token in test.name for token in selection.canaries))
        others = result.tests and tuple(test for test in result.tests if test not in own)
        return CanaryRun(result.but(tests=others), own, files)


def _place(test: TestFunction) -> tuple[str, str]:
    """Returns its file, and the classes or suites around it."""
    return test.file, test.name.removesuffix(test.title)


def _is_final(run: CanaryRun) -> bool:
    """Whether the canary has an outcome, or would have none in any file."""
    nothing_loads = any(not test.file for test in unloaded(run.result.tests))
    return run.result.tests is None or nothing_loads or bool(ran(run.canary))


def _last_of_each_file(functions: Sequence[TestFunction]) -> list[TestFunction]:
    """Returns each file's last test, last file first: a canary that runs last hides no test from a fail-fast runner."""
    return list({function.file: function for function in functions}.values())[::-1]


@gathers(NewTestsOnOldCode)
async def new_tests_on_old_code(need: NewTestsOnOldCode, sources: Sources) -> GateResult:
    split = await split_for(need, sources)
    overrides = await in_thread(mixed_trees.new_tests_on_old_code, split)
    if not await is_yet_to_come(need.repo, need.gate, need.old, sources):
        return await fact(TreeRun(need.repo, need.gate, await split.store.compose(need.old, overrides)), sources)
    runner = split.suite.runners[need.gate]
    overrides |= await in_thread(mixed_trees.new_manifests, split, runner)
    result = await fact(TreeRun(need.repo, need.gate, await split.store.compose(need.old, overrides)), sources)
    code = [path for path in split.code_files if within(path, runner.gate.cwd) and path.endswith(runner.suffixes)]
    if result.tests or not code or result.ending == "timeout":
        return result
    # A package with no code may not even install, and its tests then lack a module as surely as any.
    broken = TestResult(file=runner.gate.cwd, name="", outcome="broken", output=NEW_PACKAGE)
    return result.but(ending="exited", exit_code=1, tests=(broken,), report_problem="")


@gathers(SkippedEitherWay)
async def skipped_either_way(need: SkippedEitherWay, sources: Sources) -> frozenset[str]:
    """Runs the new tests on the old code only if there is such a row at HEAD."""
    head = (await fact(GateRun(need.repo, need.gate, need.new), sources)).tests or ()
    if not (rows := [test for test in head if test.outcome == "skipped" and test.row]):
        return frozenset()
    baseline = await fact(BaselineRun(need.repo, need.gate, need.old), sources)
    added = set(map(function_of, passes(head))) - set(map(function_of, baseline.tests))
    if not (skipped := {id_of(test) for test in rows if function_of(test) in added}):
        return frozenset()
    before = await fact(NewTestsOnOldCode(need.repo, need.gate, need.old, need.new), sources)
    return frozenset(id_of(test) for test in before.tests or () if test.outcome == "skipped") & skipped


@gathers(OldTestsOnNewCode)
async def old_tests_on_new_code(need: OldTestsOnNewCode, sources: Sources) -> CanaryRun:
    split, allowed = await split_for(need, sources), TestSelector.of(sources.scope.allowed)
    as_new = mixed_trees.allowed_data(split, allowed)
    run = await _old_tests_with_canary(need, sources, split, as_new)
    if more := await in_thread(mixed_trees.allowed_unloadable, split, need.gate, run, allowed) - as_new:
        return await _old_tests_with_canary(need, sources, split, as_new | more)
    return run


async def _old_tests_with_canary(
    need: OldTestsOnNewCode, sources: Sources, split: Split, as_new: Collection[str]
) -> CanaryRun:
    def moved(tests: Sequence[TestFunction]) -> list[TestFunction]:
        return [test._replace(file=mixed_trees.place_of(split, test.file)) for test in _last_of_each_file(tests)]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager:
            yield _guessed(split.suite.runners[need.gate], split.old)
        passing = await in_thread(moved, await _passing(GateRun(need.repo, need.gate, need.old), sources))
        for _ in range(FILES_FROM_THE_REPORT):
            yield passing

    tree = await split.store.compose(need.new, await in_thread(mixed_trees.old_tests_on_new_code, split, as_new))
    canaries = CanaryTree(sources, need.repo, need.gate, split.suite.runners[need.gate], tree, only_canaries=False)
    if run := await canaries.run(choices()):
        return run
    baseline = await fact(GateRun(need.repo, need.gate, need.old), sources)
    # With no old test there is nothing to run, and the baseline says as much.
    named = any(test.name for test in baseline.tests or ())
    return CanaryRun(await fact(TreeRun(need.repo, need.gate, tree), sources) if named else baseline, (), ())


@gathers(CanaryWithNewTests)
async def canary_with_new_tests(need: CanaryWithNewTests, sources: Sources) -> CanaryRun | None:
    """Runs canaries beside the tests that were added or edited, since that is where results would be falsified."""
    split = await split_for(need, sources)
    if not await in_thread(lambda: split.changed_tests):
        return None
    edits = await fact(EditedTests(need.repo, need.gate, need.old, need.new), sources)
    before = set(edits.old)
    fresh = [each.function for each in edits.new if each.expected and each not in before]

    async def choices() -> AsyncIterator[Iterable[TestFunction]]:
        if sources.eager:
            yield _last_of_each_file(fresh) or _guessed(split.suite.runners[need.gate], split.new)
        passing, wanted = await _passing(GateRun(need.repo, need.gate, need.new), sources), set(fresh)
        beside = [test for test in passing if test in wanted]
        yield _last_of_each_file(beside or [test for test in passing if test.file in split.test_files])
        yield _last_of_each_file(passing)

    tree, runner = await in_thread(split.store.tree, need.new), split.suite.runners[need.gate]
    return await CanaryTree(sources, need.repo, need.gate, runner, tree, only_canaries=True).run(choices())


def _guessed(runner: Runner, tree: Tree) -> Iterator[TestFunction]:
    """Guesses from the source which tests run, last file first, so that the canary need not wait for a report."""
    for path in islice(filter(runner.is_test, reversed(tree.under(".", runner.suffixes))), MAX_FILES_TRIED):
        yield from [each.function for each in runner.declared(path, tree) if each.expected][-1:]


async def _passing(run: GateRun, sources: Sources) -> Sequence[TestFunction]:
    return [function_of(test) for test in passes((await fact(run, sources)).tests)]
