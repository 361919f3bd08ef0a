"""The shortcuts for big suites give what the plain rules give."""

from hypothesis import given
from hypothesis import strategies as st

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult, holders_of, within
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.regressions import known_tests, match_runs, match_tests, regressed, weakened

FILES, NAMES = st.sampled_from(["a.py", "b.py"]), st.sampled_from(["", "one", "two", "Cart::one"])
OUTCOMES = st.sampled_from(["passed", "passed", "skipped", "failed"])
RESULTS = st.lists(st.builds(TestResult, FILES, NAMES, OUTCOMES, st.sampled_from(["", "1"]), st.just("")), max_size=5)
SOURCES = st.lists(st.builds(SourceTest, name=NAMES.filter(bool), body=st.sampled_from("xy"), file=FILES), max_size=2)
NOBODY = TestSelector.of([])


@given(RESULTS, RESULTS, RESULTS, SOURCES, SOURCES)
def test_tests_that_are_only_counted_change_no_finding(both, only_old, only_new, old, new):
    before, after = [*only_old, *both], [*both, *only_new]
    quick = match_runs(before, after, old, new)
    plain = match_tests(known_tests(before, old), known_tests(after, new))
    assert (quick.gone, quick.added, len(quick.kept) + quick.same) == (plain.gone, plain.added, len(plain.kept))
    assert list(quick.kept) == [pair for pair in plain.kept if pair in quick.kept]
    assert list(weakened(quick, (), NOBODY, ())) == list(weakened(plain, (), NOBODY, ()))


def test_of_a_suite_that_is_as_it_was_only_a_failure_is_looked_at():
    run = [TestResult("a.py", name, outcome) for name, outcome in (("x", "passed"), ("y", "skipped"), ("z", "failed"))]
    assert (match_runs(run, run).same, len(match_runs(run, run).kept)) == (2, 1)
    assert list(map(str, regressed(run, run, NOBODY))) == ["a.py::z still fails"]


@given(st.text("a/.", max_size=5), st.text("a/.", max_size=3))
def test_the_holders_of_a_path_are_all_that_it_is_within(path, folder):
    assert (folder in holders_of(path)) == within(path, folder)
