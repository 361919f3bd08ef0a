import pytest

from bondsmith.facts.selector import TestSelector
from tests.support.facts import FILE, GATES, ended, no_report, result_of, run, verdict, written

EXIT_ZERO, RED, GT = "exit_zero: role:test", "gate_failed_at: red,role:test", "gt: test_count,baseline"
PLAIN = {"test": {"run": "./check"}}
ONE_FAILS = run("test_old", "failed test_feed")
EDITED = {"head": run("test_old"), "was": (written("test_old", "1"),), "now": (written("test_old", "2"),)}
UNEDITED = {"head": run("test_old"), "red": run("failed test_old"), "changed": {"t/golden.txt": None}}


def plain(code):
    return run(code=code, tests=None)


@pytest.mark.parametrize(
    "given, found",
    [
        ({"head": run("test_old", "skipped test_later")}, "0"),
        ({"head": plain(0), "gates": PLAIN}, "0"),
        ({"head": run("test_old", flaky=True)}, "0, but flaky"),
        ({"base": run(code=5), "untested": True}, "no tests yet"),
        ({"base": no_report(1), "untested": True}, "no tests yet"),
        ({"base": run("test_old", "broken t/b.py"), "allowed": ["t.b"]}, "1, with only allowed failures"),
        ({"base": ONE_FAILS, "allowed": ["test_feed"]}, "1, with only allowed failures"),
        ({"base": ONE_FAILS, "head": ONE_FAILS, "allowed": [FILE]}, "1, with only allowed failures"),
        ({"base": ONE_FAILS, "head": run("test_old", "failed t/b.py::test_feed"), "allowed": ["test_feed"]}, "1, with"),
        ({"base": run("test_old", "broken t/b.py"), "allowed": ["t/b.py"]}, "1, with only allowed failures"),
    ],
)
def test_a_gate_passes(given, found):
    judged = verdict(EXIT_ZERO, **given)
    assert judged.holds and judged.found.startswith(found)


@pytest.mark.parametrize(
    "given, found, fault",
    [
        ({"head": run("failed test_old")}, "1", "code"),
        ({"head": run("failed test_old", code=0)}, "0, but the report has 1 failure", "code"),
        ({"head": run("test_old", code=1)}, "1", "code"),
        ({"head": no_report()}, "0, with the Gate left no report", "code"),
        ({"head": run()}, "0, with no tests", "code"),
        ({"head": run("skipped test_old")}, "0, but no test ran", "tests"),
        ({"head": run("test_old", touched=("tests/snap.txt",))}, "the run wrote 1 test file: tests/snap.txt", "tests"),
        ({"head": ended("timeout")}, "a timeout", "code"),
        ({"head": ended("signalled")}, "killed by a signal", "code"),
        ({"head": plain(3), "gates": PLAIN}, "3", "code"),
        ({"head": plain(0).but(touched=("tests/a.py",)), "gates": PLAIN}, "the run wrote 1 test file", "tests"),
        ({"base": run("test_a", "broken t/b.py"), "head": run("failed t/b.py::test_b"), "allowed": ["t"]}, "1", "code"),
        ({"base": run(code=5), "head": run(code=5), "untested": True}, "5, with no tests", "tests"),
        ({"head": run("failed test_old"), "allowed": ["test_old"]}, "1", "tests"),
        ({"base": ONE_FAILS, "head": run("failed test_new", "failed test_feed"), "allowed": [FILE]}, "1", "code"),
        ({"base": ONE_FAILS, "head": ONE_FAILS.but(exit_code=2), "allowed": ["test_feed"]}, "2", "code"),
        ({"base": no_report()}, "could not check: the Gate left no report", "environment"),
        ({"base": no_report(), "head": no_report()}, "could not check", "environment"),
        ({"base": run(code=5)}, "could not check: no tests in the report", "environment"),
        ({"base": run("broken t/a.py"), "head": run("broken t/a.py")}, "could not check: no test could", "environment"),
        ({"base": ended("no_program"), "gates": PLAIN}, "could not check: a missing program", "environment"),
        ({"base": ended("timeout")}, "could not check: a timeout", "environment"),
    ],
)
def test_a_gate_does_not_pass(given, found, fault):
    judged = verdict(EXIT_ZERO, **given)
    assert (judged.holds, judged.required, judged.fault) == (False, "0", fault)
    assert judged.found.startswith(found) and judged.evidence


def test_only_a_failure_from_the_baseline_is_offered_to_allow():
    judged = verdict(EXIT_ZERO, base=ONE_FAILS, head=run("failed test_old", "failed test_feed"))
    assert judged.allow == (f"{FILE}::test_feed",)
    assert "output of test_old" in judged.evidence
    assert [(each.cell, each.summary) for each in judged.runs] == [("head", "2 failed")]


def test_the_gate_pool_names_the_gate_that_fails():
    results = {"test": run("test_old"), "lint": plain(2)}
    judged = verdict("gate_pool_pass", base=results, head=results, gates=GATES | {"lint": {"run": "ruff"}})
    assert (judged.holds, judged.found, len(judged.runs)) == (False, "lint: exit 2", 2)


def test_a_role_that_no_gate_has_is_a_missing_fact():
    judged = verdict("exit_zero: role:lint")
    assert not judged.holds and "no Gate of shop is role:lint" in judged.found


@pytest.mark.parametrize(
    "given, holds, found",
    [
        ({"red": run("test_old", "failed test_new")}, True, "fails: "),
        ({"red": run("test_old", "failed test_new", code=0)}, True, "fails: "),
        ({"red": run("test_old", "broken t/b.py")}, True, "fails only by not importing"),
        ({"red": ended("timeout")}, True, "a timeout"),
        ({"red": plain(1), "gates": PLAIN}, True, "exit 1"),
        ({"red": plain(0), "gates": PLAIN}, False, "exit 0"),
        ({"red": ended("timeout"), "base": run("test_old", seconds=20)}, False, "too near the limit"),
        ({"red": ended("signalled")}, False, "does not count as a failing test"),
        ({"red": ended("no_program")}, False, "does not count as a failing test"),
        ({"red": ended("setup_failed")}, False, "does not count as a failing test"),
        ({"red": no_report(1)}, False, "does not count as a failing test"),
        ({"red": run("test_old", code=1)}, False, "no test fails"),
        ({"red": run("test_old", "failed test_flaky")}, False, "that is flaky"),
        ({"red": ONE_FAILS, "base": ONE_FAILS, "allowed": ["test_feed"]}, False, "already fails at the baseline"),
    ],
)
def test_what_counts_as_a_failing_test(given, holds, found):
    judged = verdict(RED, **given)
    assert judged.holds == holds and found in judged.found
    assert holds or judged.fault == "tests"


@pytest.mark.parametrize(
    "given, found",
    [
        ({"head": run("test_old", "test_new[1]", "test_new[2]")}, "3 > 1"),
        ({"head": run("test_old", "failed test_new")}, "2 > 1"),
        ({"head": run("test_old", "skipped test_new", "broken t/b.py")}, "1 = 1"),
        ({"head": run("test_new"), "allowed": ["test_old"]}, "1 > 0"),
        (EDITED | {"red": run("failed test_old")}, "1 > 0"),
        (EDITED | {"red": run(f"broken {FILE}")}, "1 > 0"),
        (EDITED | {"red": run("test_old")}, "1 = 1"),
        (EDITED | {"red": run("failed test_old", unsteady=(f"{FILE}::test_old",))}, "1 = 1"),
        (EDITED | {"red": run("failed test_old"), "base": run("test_old", "test_gone")}, "1 = 1"),
        (UNEDITED | {"allowed": ["t/golden.txt"]}, "1 > 0"),
        (UNEDITED, "1 = 1"),
        (UNEDITED | {"red": run(f"broken {FILE}"), "allowed": ["t/golden.txt"]}, "1 = 1"),
        ({"head": run("test_new"), "base": no_report(1), "untested": True}, "1 > 0"),
        ({"head": no_report()}, "missing: the Gate test gave no report at HEAD"),
        ({"head": run("test_new"), "base": no_report()}, "could not check: the Gate left no report"),
        ({"head": plain(0), "gates": PLAIN}, "could not check: no Gate reports its tests"),
    ],
)
def test_counts(given, found):
    judged = verdict(GT, **given)
    assert (judged.found, judged.holds) == (found, " > " in found)


def test_with_one_test_still_failing_only_exit_zero_fails():
    failing = run("test_old", "failed test_new")
    assert [verdict(each, head=failing, red=failing).holds for each in (EXIT_ZERO, GT, RED)] == [False, True, True]


@pytest.mark.parametrize(
    "word",
    [
        "test_total",
        "TestCart",
        "TestCart::test_total",
        "TestCart.test_total",
        "TestCart > test_total",
        "test_total[3-4]",
        "test_total/3-4",
        "tests/test_a.py::TestCart::test_total",
        "tests/test_a.py::TestCart::test_total[3-4]",
        "tests.test_a.TestCart.test_total",
        " ./tests/test_a.py ",
        "tests/",
        "test_a.py",
        "tests/test_*.py",
    ],
)
def test_ways_to_name_a_test(word):
    assert TestSelector.of([word]).test(result_of("TestCart::test_total[3-4]"))


@pytest.mark.parametrize(
    "word",
    ["", ".", "/", "test", "test_tot", "test_total[3]", "tests/test_b.py::TestCart::test_total", "TestCart[3-4]"],
)
def test_words_that_do_not_name_it(word):
    assert not TestSelector.of([word]).test(result_of("TestCart::test_total[3-4]"))


@pytest.mark.parametrize("rest, holds", [("passed", True), ("failed", False), ("unreached", False)])
def test_an_allowed_failure_does_not_answer_for_the_rest_of_the_command(rest, holds):
    both = run("test_old", "failed test_winter", rest=rest)
    assert verdict("gate_pool_pass", base=both, head=both, allowed=("test_winter",)).holds == holds
