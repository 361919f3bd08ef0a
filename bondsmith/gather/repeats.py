"""Runs what failed again, a fixed number of times, to tell a real failure from a collision or a flaky test.

A failure that shows twice is real. One that does not repeat is never a red, and what else it is depends on its run:

- If that was disturbed, by other work or a busy machine, the repeats are made alone. The failure is cleared once it has
  passed twice so, one of them with the whole suite, and the result names it.
- Otherwise nothing explains it. It stays a failure, and the result names it as unsteady.
"""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bondsmith.facts.results import THE_GATE, GateResult, TestResult, failures, function_of, passes
from bondsmith.runners.selection import NO_TEST, Selection

MAX_RUNS = 3  # of the whole suite, with the first
MAX_NAMED = 50  # with more failures, the whole suite runs


@dataclass(frozen=True)
class Repeats:
    run: Callable[[Selection, int, bool], Awaitable[GateResult]]  # takes the repeat's number, and whether it is alone
    selection: Selection
    is_settled: Callable[[TestResult], bool]  # whether a failed test needs no repeat
    earlier: GateResult | None = None  # a run of the same tests in another order, whose failures have been repeated

    async def settle(self, first: GateResult, repeat: int = 1, *, alone: bool = False) -> GateResult:
        if (failed := self._failed(first)) <= (self._failed(self.earlier) if self.earlier else set()):
            return first
        alone = alone or first.disturbed
        part = await self._only_failed(first, repeat, alone)
        if part and failed <= self._failed(part):
            return first
        whole = await self.run(self.selection, repeat, alone)
        gone = failed - self._failed(whole)
        if not first.disturbed:
            return first.but(unsteady=tuple(sorted(gone)))
        if gone and not (part and gone <= _passed(part) - self._failed(part)):
            last = await self.run(self.selection, repeat + 1, alone)
            if gone & self._failed(last):
                return last.but(unsteady=tuple(sorted(self._failed(last) - self._failed(whole))))
        whole = whole.but(cleared=tuple(sorted(gone)))
        return await self.settle(whole, repeat + 1, alone=True) if self._failed(whole) - failed else whole

    async def _only_failed(self, result: GateResult, repeat: int, alone: bool) -> GateResult | None:
        """Runs the failed tests by name. A file that does not load fails whichever tests are asked for."""
        tests = self._failed_tests(result)
        words = {max(re.findall(r"\w+", function_of(test).title), key=len, default="") for test in tests if test.name}
        if THE_GATE in self._failed(result) or "" in words or len(words) > MAX_NAMED:
            return None
        asked, only = self.selection, tuple(sorted(words)) or (NO_TEST,)
        part = Selection(only=only, files=asked.files, rewritten=asked.rewritten, plain=asked.plain)
        return await self.run(part, repeat, alone)

    def _failed_tests(self, result: GateResult) -> list[TestResult]:
        return [test for test in failures(result.tests) if not self.is_settled(test)]

    def _failed(self, result: GateResult) -> set[str]:
        """Names the tests that failed, and the Gate itself if it failed in a way that no test accounts for."""
        names = {str(function_of(test)) for test in self._failed_tests(result)}
        # How a part ends is no verdict, nor how rewritten code does: the whole suite decides, on the true code.
        if (result.files is not None or self.selection.rewritten) and not result.limit:
            return names
        if result.ending == "exited":
            unexplained = not (result.passed or failures(result.tests) or result.tests == ()) or result.rest == "failed"
        else:
            unexplained = result.ending != "no_program"
        return names | {THE_GATE} if unexplained else names


def _passed(result: GateResult) -> set[str]:
    return {str(function_of(test)) for test in passes(result.tests)}
