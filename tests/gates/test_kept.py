from bondsmith.facts.results import GateResult, TestResult
from bondsmith.gates.kept import MAX_RESULTS, MAX_TESTS, KeptResults

EMPTY = GateResult(gate="test", tree="t", host="local", folder="f", ending="exited", exit_code=0, seconds=1)


def run(*outcomes):
    return tuple(TestResult("a.py", f"test_{number}", outcome) for number, outcome in enumerate(outcomes))


def test_runs_of_a_suite_share_the_results_that_are_equal():
    kept = KeptResults()
    first, second = kept.shared("shop", run("passed", "passed")), kept.shared("shop", run("passed", "failed"))
    assert second == run("passed", "failed")
    assert second[0] is first[0]


def test_it_forgets_the_result_that_was_used_least_lately():
    kept = KeptResults()
    for key in range(MAX_RESULTS + 1):
        kept.get(0)
        kept.keep(key, "shop", EMPTY)
    assert [key for key in range(MAX_RESULTS + 1) if not kept.get(key)] == [1]


def test_a_big_suite_is_forgotten_once_another_has_run():
    kept = KeptResults()
    kept.keep(1, "shop", EMPTY.but(tests=kept.shared("shop", run("passed") * (MAX_TESTS + 1))))
    assert kept.get(1)
    kept.shared("other", run("passed"))
    assert not kept.get(1)


def test_a_result_that_an_older_version_stored_opens():
    named = {"file": "a.py", "name": "test_0", "row": "", "outcome": "failed", "output": ""}
    assert GateResult.model_validate(EMPTY.model_dump(mode="json") | {"tests": [named]}).tests == run("failed")
