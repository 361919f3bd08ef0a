"""Puts canaries into a tree, and runs it."""

import hmac
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from bondsmith.base import atomic
from bondsmith.facts.results import TestFunction, TestResult, ran, unloaded
from bondsmith.facts.runs import CanaryRun
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.runs import TreeRun
from bondsmith.gather.sources import Sources, fact
from bondsmith.home.paths import Home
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
    alone: bool  # whether only the canaries need run; then there may be several

    async def run(self, choices: AsyncIterator[Iterable[TestFunction]]) -> CanaryRun | None:
        """Tries each choice of tests to write the canary like, until the report speaks of it. None if none can take it.

        A file or class may refuse it through no fault of the runner: one that is skipped whole, or marks each test.
        """
        last, tried = None, set[tuple[str, str]]()
        async for likes in choices:
            if canaries := self._placed(like for like in likes if _place(like) not in tried):
                last = await self._run({token: canary for token, (_, canary) in canaries.items()})
                tried.update(_place(like) for like, _ in canaries.values())
                if _is_final(last):
                    break
        return last

    def _placed(self, likes: Iterable[TestFunction]) -> dict[str, tuple[TestFunction, Canary]]:
        tree, secret = tree_of(self.sources.stores[self.repo], self.tree), _secret(self.sources.home)
        placed: dict[str, tuple[TestFunction, Canary]] = {}
        for like in islice(likes, MAX_FILES_TRIED):
            # The same tree gets the same name, so that its run is found again; no one without the secret can tell it.
            token = hmac.new(secret, f"{self.tree} {like}".encode(errors="replace"), "sha256").hexdigest()[
                :TOKEN_LENGTH
            ]
            canary = self.runner.canary(TestResult(file=like.file, name=like.name, outcome="passed"), token, tree)
            if canary and all(canary.file != other.file for _, other in placed.values()):
                placed[token] = like, canary
            if len(placed) == (MAX_CANARIES if self.alone else 1):
                break
        return placed

    async def _run(self, canaries: dict[str, Canary]) -> CanaryRun:
        contents = {canary.file: canary.content for canary in canaries.values()}
        tree = await self.sources.stores[self.repo].compose(self.tree, contents)
        result = await fact(TreeRun(self.repo, self.gate, tree, tuple(canaries), self.alone), self.sources)
        own = tuple(test for test in result.tests or () if any(token in test.name for token in canaries))
        others = result.tests and tuple(test for test in result.tests if test not in own)
        return CanaryRun(result.but(tests=others), own, tuple(contents))


def _place(like: TestFunction) -> tuple[str, str]:
    """Its file, and the classes or suites around it."""
    return like.file, like.name.removesuffix(like.title)


def _is_final(run: CanaryRun) -> bool:
    """The canary has an outcome, or would have none in any file."""
    nothing_loads = any(not test.file for test in unloaded(run.result.tests))
    return run.result.tests is None or nothing_loads or bool(ran(run.canary))


def last_of_each_file(functions: Sequence[TestFunction]) -> list[TestFunction]:
    """From the end backwards, since a canary that runs last hides nothing from a runner that stops at a failure."""
    return list({function.file: function for function in functions}.values())[::-1]


def _secret(home: Home) -> bytes:
    path = home.keys / "canary"
    if not path.exists():
        home.keys.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.replace(path, os.urandom(32))
    return path.read_bytes()
