"""Adds tests that must fail to a tree, and runs it."""

import hmac
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.results import TestFunction, TestResult, failures, ran, unloaded
from bondsmith.facts.runs import CanaryRun
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.sources import Sources, fact
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.home.sealed import home_key
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.selection import Insertion, Selection
from bondsmith.runners.tree import Tree

MAX_CANARIES = 32
MAX_FILES_TRIED = 50
TOKEN_LENGTH = 16


@dataclass(frozen=True)
class CanaryTree:
    """A tree to run canaries in."""

    sources: Sources
    repo: str
    gate: str
    runner: Runner
    tree: str
    selection: Selection = field(default_factory=Selection)

    @property
    def _is_whole(self) -> bool:
        """Whether the whole suite runs, and with one canary. Otherwise there may be several."""
        return self.selection == Selection()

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

    async def run_once(self, models: Iterable[TestFunction]) -> CanaryRun | None:
        canaries = await in_thread(self._placed, models)
        return await self._run({token: canary for token, (_, canary) in canaries.items()}) if canaries else None

    def _placed(self, models: Iterable[TestFunction]) -> dict[str, tuple[TestFunction, Canary]]:
        tree, key = tree_of(self.sources.stores[self.repo], self.tree), home_key(self.sources.home, "canary")
        placed: dict[str, tuple[TestFunction, Canary]] = {}
        for model in islice(models, MAX_FILES_TRIED):
            # The same tree gets the same name, so that its run is found again; no one without the key can tell it.
            token = hmac.digest(key, f"{self.tree} {model}".encode(errors="replace"), "sha256").hex()[:TOKEN_LENGTH]
            canary = self.runner.canary(TestResult(file=model.file, name=model.name, outcome="passed"), token, tree)
            if canary and all(canary.file != other.file for _, other in placed.values()):
                placed[token] = model, canary
            if len(placed) == (1 if self._is_whole else MAX_CANARIES):
                break
        return placed

    async def _run(self, canaries: dict[str, Canary]) -> CanaryRun:
        """Runs the canaries, and again out of the sight of the command's other steps if one of those objects.

        That is not the first try, since a step may have to compile the tests, and with them the canary.
        """
        contents = {canary.file: canary.content for canary in canaries.values()}
        tree = await self.sources.stores[self.repo].compose(self.tree, contents)
        selection = replace(self.selection, canaries=tuple(canaries))
        if selection.files is not None and not selection.lists:  # or else every file is loaded, and its canary runs
            selection = replace(selection, files=tuple(sorted({*selection.files, *contents})))
        run = await self._run_on(tree, selection, tuple(contents))
        if not self._met_another_step(run) or not (hidden := await in_thread(self._insertions, contents)):
            return run
        again = await self._run_on(tree, replace(selection, hidden=hidden), run.files)
        return again if ran(again.canary) else run

    def _met_another_step(self, run: CanaryRun) -> bool:
        """Whether something other than a test failed or wrote to a canary's file, where that matters."""
        result = run.result
        if result.ending != "exited" or (not self._is_whole and ran(run.canary)):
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


def last_of_each_file(functions: Sequence[TestFunction]) -> list[TestFunction]:
    """Returns each file's last test, last file first: a canary that runs last hides no test from a fail-fast runner."""
    return list({function.file: function for function in functions}.values())[::-1]


def guessed(runner: Runner, tree: Tree) -> Iterator[TestFunction]:
    """Guesses from the source which tests run, last file first, so that the canary need not wait for a report."""
    for path in islice(filter(runner.is_test, reversed(tree.under(".", runner.suffixes))), MAX_FILES_TRIED):
        yield from [each.function for each in runner.declared(path, tree) if each.expected][-1:]
