"""The results that this process has made or read last, so that many Postconditions cost one parse and one copy."""

import threading
from collections.abc import Hashable

from bondsmith.facts.results import GateResult, TestResult

MAX_RESULTS = 16
MAX_TESTS = 250_000  # of all suites but the last, each counted once


class KeptResults:
    """Runs of one suite say the same of nearly every test, so they are made to share those objects."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Hashable, GateResult]] = {}  # each with its suite, the oldest first
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> GateResult | None:
        with self._lock:
            if not (found := self._results.pop(key, None)):
                return None
            self._results[key] = found
            return found[1]

    def keep(self, key: Hashable, suite: Hashable, result: GateResult) -> GateResult:
        """Returns an equal result."""
        with self._lock:
            result = self._shared(suite, result)
            self._results[key] = suite, result
            while len(self._results) > MAX_RESULTS or self._tests_beside(suite) > MAX_TESTS:
                del self._results[next(iter(self._results))]
            return result

    def _shared(self, suite: Hashable, result: GateResult) -> GateResult:
        others = (other for of, other in reversed(self._results.values()) if of == suite)
        if not (like := next((other for other in others if 2 * _size(other) > _size(result)), None)):
            return result
        known = {test: test for test in (*(like.tests or ()), *(like.listed or ()))}

        def shared(tests: tuple[TestResult, ...] | None) -> tuple[TestResult, ...] | None:
            return tests and tuple(map(known.get, tests, tests))

        return result.but(tests=shared(result.tests), listed=shared(result.listed))

    def _tests_beside(self, suite: Hashable) -> int:
        sizes: dict[Hashable, int] = {}
        for of, result in self._results.values():
            sizes[of] = max(sizes.get(of, 0), _size(result))
        return sum(size for of, size in sizes.items() if of != suite)


def _size(result: GateResult) -> int:
    return len(result.tests or ()) + len(result.listed or ())
