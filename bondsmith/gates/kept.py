"""The results that this process has made or read last, so that many Postconditions cost one parse and one copy."""

import threading
from collections.abc import Hashable

from bondsmith.facts.results import GateResult, TestResult

MAX_RESULTS = MAX_SUITES = 16
MAX_TESTS = 250_000  # of all suites but the last, each counted once
Tests = tuple[TestResult, ...]


class KeptResults:
    """A suite is one Gate of one repo. Its runs say the same of nearly every test, and so can share those objects."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[Hashable, GateResult]] = {}  # each with its suite, the oldest first
        self._suites: dict[Hashable, Tests] = {}  # the last big run of each, the oldest first
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> GateResult | None:
        with self._lock:
            if not (found := self._results.pop(key, None)):
                return None
            self._results[key] = found
            return found[1]

    def keep(self, key: Hashable, suite: Hashable, result: GateResult) -> None:
        with self._lock:
            self._results[key] = suite, result
            if len(self._results) > MAX_RESULTS:
                del self._results[next(iter(self._results))]

    def shared(self, suite: Hashable, tests: Tests | None) -> Tests | None:
        """Returns equal results, which are the very objects of an earlier run wherever that had them."""
        if not tests:
            return tests
        with self._lock:
            earlier = self._suites.pop(suite, ())
            if 2 * len(tests) > len(earlier):  # or else they are too few to be worth the search
                known = dict(zip(earlier, earlier, strict=True))
                tests = earlier = tuple(map(known.get, tests, tests))
            while len(self._suites) >= MAX_SUITES or sum(map(len, self._suites.values())) > MAX_TESTS:
                del self._suites[oldest := next(iter(self._suites))]
                self._results = {key: each for key, each in self._results.items() if each[0] != oldest}
            self._suites[suite] = earlier
            return tests


KEPT = KeptResults()
