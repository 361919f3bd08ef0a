"""Puts canaries into a tree, and runs it."""

import hmac
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.results import TestFunction, TestResult, ran, unloaded
from bondsmith.facts.runs import CanaryRun
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.spec import Selection
from bondsmith.gather.runs import TreeRun
from bondsmith.gather.sources import Sources, fact
from bondsmith.home.sealed import home_key
from bondsmith.runners.port import Canary, Runner

MAX_CANARIES = 32
MAX_FILES_TRIED = 50
TOKEN_LENGTH = 16


@dataclass(frozen=True)
class CanaryRunner:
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
        contents = {canary.file: canary.content for canary in canaries.values()}
        tree = await self.sources.stores[self.repo].compose(self.tree, contents)
        result = await fact(
            TreeRun(self.repo, self.gate, tree, Selection(tuple(canaries), self.only_canaries)), self.sources
        )
        own = tuple(test for test in result.tests or () if any(token in test.name for token in canaries))
        others = result.tests and tuple(test for test in result.tests if test not in own)
        return CanaryRun(result.but(tests=others), own, tuple(contents))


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
