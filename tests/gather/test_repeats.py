"""Which runs a failure is given, and what comes of them. A run is written as its failures, as in "a b"."""

import pytest

from bondsmith.facts.results import THE_GATE, GateResult, TestResult, failures
from bondsmith.gather.repeats import Repeats
from bondsmith.runners.selection import Selection

pytestmark = pytest.mark.anyio


def result_of(failed, names="abc"):
    common = {"gate": "test", "tree": "t", "host": "local", "folder": "", "seconds": 1}
    if failed == "timeout":
        return GateResult(**common, ending="timeout", exit_code=None)
    tests = [TestResult(file="", name=name, outcome="failed" if name in failed else "passed") for name in names]
    return GateResult(**common, ending="exited", exit_code=int(bool(failed)), tests=tests)


CASES = {  # whether the first was disturbed; each run's tests and failures; what fails, is unsteady and is cleared
    "a pass": (True, [("all", "")], "", "", ""),
    "a real failure": (False, [("all", "a"), ("a", "a")], "a", "", ""),
    "a real failure among other runs": (True, [("all", "a"), ("a", "a")], "a", "", ""),
    "one that needs the other tests": (True, [("all", "a"), ("a", ""), ("all", "a")], "a", "", ""),
    "a flaky test": (False, [("all", "a"), ("a", ""), ("all", "")], "a", "a", ""),
    "a flaky test beside a real failure": (False, [("all", "a b"), ("a b", "b"), ("all", "b")], "a b", "a", ""),
    "a collision": (True, [("all", "a"), ("a", ""), ("all", "")], "", "", "a"),
    "a collision beside a real failure": (True, [("all", "a b"), ("a b", "b"), ("all", "b")], "b", "", "a"),
    "one pass alone": (True, [("all", "a b"), ("a b", "a"), ("all", ""), ("all", "a")], "a", "a", ""),
    "another flaky test": (True, [("all", "a"), ("a", ""), ("all", "b"), ("b", ""), ("all", "")], "b", "b", "a"),
    "a timeout under load": (True, [("all", "timeout"), ("all", ""), ("all", "")], "", "", THE_GATE),
    "a timeout that does not repeat": (False, [("all", "timeout"), ("all", "")], "", THE_GATE, ""),
}


@pytest.mark.parametrize("name", CASES)
async def test_the_repeats_after(name):
    disturbed, runs, *expected = CASES[name]
    left = runs[1:]

    async def run(selection, repeat, alone):
        tests, failed = left.pop(0)
        assert (" ".join(selection.only) or "all", alone) == (tests, disturbed)
        return result_of(failed, selection.only or "abc")

    first = result_of(runs[0][1]).but(disturbed=disturbed)
    result = await Repeats(run, Selection(), lambda test: False).settle(first)
    failed = [test.name for test in failures(result.tests)]
    assert [" ".join(each) for each in (failed, result.unsteady, result.cleared)] == expected and not left
