"""Runs tests on rewritten code: first with probes, and then, against that run, with a mutant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.mutants import ALTERED, RAN, Gap, Mutant, Place, Wrong
from bondsmith.facts.results import GateResult, TestFunction, failures, function_of, functions_of, passes, unloaded
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.changed_code import Code
from bondsmith.gather.cut_off import limit_for
from bondsmith.gather.parts import has_results
from bondsmith.gather.repeats import MAX_NAMED
from bondsmith.gather.sources import Sources, fact
from bondsmith.gather.tree_runs import TreeRun
from bondsmith.runners.selection import PLAIN_SUFFIX, Selection

WHOLE_RUN = TestFunction("", "")  # notices a mutant by not ending, or by ending with no report
Files = Mapping[str, bytes]


class DidNotRun(Exception):
    def __init__(self, places: Iterable[Place], why: str, result: GateResult | None = None) -> None:
        self.gap = Gap(tuple(places), why, result)


@dataclass(frozen=True)
class Tests:
    """Some of a Gate's tests. By default, all."""

    gate: str
    files: tuple[str, ...] | None = None
    only: tuple[str, ...] = ()

    @classmethod
    def named(cls, gate: str, tests: Collection[TestFunction], files: Iterable[str] | None) -> "Tests":
        """Returns these, and any with a like name. `files` is None where a run cannot be narrowed by file."""
        words = {max(re.findall(r"\w(?:[\w ]*\w)?", test.title), key=len, default="") for test in tests}
        only = () if "" in words or len(words) > MAX_NAMED else tuple(sorted(words))
        return cls(gate, None if files is None else tuple(sorted(set(files))), only)


@dataclass(frozen=True)
class Control:
    """A run with probes."""

    result: GateResult
    said: Mapping[str, Collection[str]]  # each word, with its details, in the order in which they were first said
    is_hidden: bool = False  # another step of the Gate's command refuses rewritten code


@dataclass(frozen=True)
class Trial:
    result: GateResult
    noticed: frozenset[TestFunction]  # the tests that fail only with the mutant
    example: str  # of a wrong result. Empty if it gave none

    def of(self, code: Code, wrong: Wrong | None) -> Mutant:
        return Mutant(code.place, wrong, self.example, self.result)


@dataclass(frozen=True)
class Trials:
    """One tree, and the probes that it is given."""

    sources: Sources
    repo: str
    tree: str
    probed: Files
    places: tuple[Place, ...]  # of the functions that have probes

    async def control(self, tests: Tests) -> Control:
        """Raises `DidNotRun` if the probes keep tests from running that run without them."""
        result = await self._run(tests, self.probed)
        if _is_intact(result):
            return _control(result)
        plain = await fact(TreeRun(self.repo, tests.gate, self.tree, _selection(tests)), self.sources)
        if _is_intact(result, plain):
            return _control(result)
        if _is_intact(hidden := await self._run(tests, self.probed, hides=True), plain):
            return _control(hidden, is_hidden=True)
        raise DidNotRun(self.places, "the tests do not run once the code has probes", result)

    async def of(self, code: Code, wrong: Wrong, tests: Tests, *, once: bool = False) -> Trial | None:
        """Returns None if there is no such mutant, and raises `DidNotRun` if the tests did not run it."""
        if not (content := await in_thread(code.source.mutant, [code.function], wrong)):
            return None
        trial = await self.of_files({code.source.path: content}, tests, once=once)
        if not (trial.noticed or _has_run(trial.result)):
            raise DidNotRun([code.place], f"the mutant of {code.place} did not run", trial.result)
        return trial

    async def of_files(self, files: Files, tests: Tests, *, once: bool = False) -> Trial:
        control = await self.control(tests)
        result = await self._run(tests, files, once=once, hides=control.is_hidden, like=control.result)
        if not (once or control.is_hidden or _has_run(result) or _is_intact(result, control.result)):
            again = await self._run(tests, files, once=once, hides=True, like=control.result)
            result = again if _has_run(again) else result
        example = next((detail or "a wrong result" for word, detail in result.hits if word == ALTERED), "")
        return Trial(result, frozenset(self._noticed(result, control.result)), example)

    def _noticed(self, result: GateResult, control: GateResult) -> set[TestFunction]:
        """A mutant that does not compile is noticed by nothing, nor is one by a test that fails only sometimes."""
        flaky = TestSelector.of(self.sources.scope.repos[self.repo].config.tests_of(result.gate).flaky)
        failed = {
            function_of(test)
            for test in failures(result.tests)
            if not flaky.test(test) and ((test.outcome == "failed" and test.name) or _has_run(result))
        }
        ended_early = result.exit_code and not failed and len(result.tests or ()) < len(control.tests or ())
        if _has_run(result) and (ended_early or not has_results(result)) and not result.unsteady:
            failed.add(WHOLE_RUN)
        return {
            test for test in failed - set(functions_of(failures(control.tests))) if str(test) not in result.unsteady
        }

    async def _run(
        self, tests: Tests, files: Files, *, once: bool = False, hides: bool = False, like: GateResult | None = None
    ) -> GateResult:
        store = self.sources.stores[self.repo]
        plain = await in_thread(lambda: {path + PLAIN_SUFFIX: store.entry(self.tree, path) for path in files if hides})
        selection = replace(_selection(tests), rewritten=True, plain=tuple(files) if hides else ())
        run = TreeRun(self.repo, tests.gate, await store.compose(self.tree, {**files, **plain}), selection, once=once)
        return await fact(replace(run, limit=limit_for(run, [like], self.sources) if like else None), self.sources)


def _selection(tests: Tests) -> Selection:
    return Selection(files=tests.files, only=tests.only)


def _control(result: GateResult, *, is_hidden: bool = False) -> Control:
    said = defaultdict(set)
    for word, detail in result.hits:
        said[word].add(detail)
    return Control(result, dict(said), is_hidden)


def _has_run(result: GateResult) -> bool:
    return any(word == RAN for word, _ in result.hits)


def _is_intact(result: GateResult, plain: GateResult | None = None) -> bool:
    """Whether all has loaded, and some test has passed, as far as that is so in the `plain` run."""
    loads = set(functions_of(unloaded(result.tests))) <= set(functions_of(unloaded(plain.tests if plain else ())))
    return has_results(result) and loads and bool(passes(result.tests) or (plain and not passes(plain.tests)))
