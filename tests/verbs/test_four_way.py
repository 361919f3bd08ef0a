import functools

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from bondsmith.facts.edits import Versions
from bondsmith.facts.runs import CanaryRun
from tests.support.facts import FILE, GATES, canary, ended, no_report, run, verdict, written

NEW, OLD, KEPT, CANARY = "new_tests_fail_on_old_code", "old_tests_pass_on_new_code", "tests_kept", "canary_fails"
GREEN = run("test_old", "test_new")
OTHER = "tests/test_b.py"


@pytest.mark.parametrize(
    "red, head, found",
    [
        (run("test_old", "failed test_new"), GREEN, f"fails: {FILE}::test_new"),
        (run("failed test_old[b]", "test_old[a]"), run("test_old[a]", "test_old[b]"), "fails: "),
        (run("failed test_new[0x1f]"), run("test_new[0x2e]"), "fails: "),
        (run(f"broken {FILE}"), GREEN, "fails only by not importing"),
        (run("broken tests"), GREEN, "fails only by not importing"),
        (run("broken"), GREEN, "fails only by not importing"),
        (ended("timeout"), GREEN, "a timeout"),
    ],
)
def test_a_new_test_fails_on_the_old_code(red, head, found):
    judged = verdict(NEW, red=red, head=head)
    assert judged.holds and judged.found.startswith(found)
    assert [each.cell for each in judged.runs] == ["baseline", "new_tests_on_old_code", "head"]


@pytest.mark.parametrize(
    "red, head, fault",
    [
        (GREEN, GREEN, "tests"),
        (run("test_old", "skipped test_new"), GREEN, "tests"),
        (run("test_old"), GREEN, "tests"),
        (run("test_old", "failed test_flaky"), run("test_old", "test_flaky"), "tests"),
        (run("test_old", f"broken {OTHER}"), run("test_old", f"{OTHER}::test_flaky"), "tests"),
        (run("test_old", f"broken {OTHER}"), GREEN, "tests"),
        (run("test_old", "failed test_new"), run("test_old", "skipped test_new"), "tests"),
        (run("test_new[a]", "failed test_new[b]"), run("test_new[a]", "skipped test_new[b]"), "tests"),
        (ended("signalled"), GREEN, "tests"),
        (no_report(1), GREEN, "tests"),
        (run("test_old", "failed test_new"), run("test_old", "failed test_new"), "code"),
        (ended("timeout"), ended("timeout"), "code"),
    ],
)
def test_no_new_test_fails_on_the_old_code(red, head, fault):
    judged = verdict(NEW, red=red, head=head)
    assert (judged.holds, judged.fault) == (False, fault)


def test_a_test_inside_new_code_counts_as_not_compiling_on_the_old_code():
    inline = "src/tax.rs::tests::adds_vat"
    given = {"red": run("test_old"), "head": run("test_old", inline), "now": [written(inline)]}
    assert verdict(NEW, **given, mixed=["src/tax.rs"]).found.startswith("fails only by not importing")
    assert not verdict(NEW, **given | {"red": given["head"]}, mixed=["src/tax.rs"]).holds


def test_one_failure_is_enough_among_several_test_gates():
    gates, old = GATES | {"web": GATES["test"] | {"role": "test"}}, run("test_old")
    given = {"gates": gates, "red": {"test": old, "web": run("failed test_new")}, "head": {"test": old, "web": GREEN}}
    assert verdict(NEW, **given).found.startswith("web: fails")
    assert verdict(KEPT, **given | {"head": {"test": run("test_new"), "web": GREEN}}).found.startswith("test: ")


@pytest.mark.parametrize(
    "base, old_on_new, allowed",
    [
        (["test_a", "skipped test_b"], ["test_a", "failed test_b"], []),
        (["test_a", "failed test_b"], ["test_a", "test_b"], []),
        (["test_a[0x1f]"], ["test_a[0x2e]"], []),
        (["test_a[csv]"], ["test_a[csv]", "failed test_a[xml]"], []),
        (["src/a.rs::a::adds"], ["src/b.rs::b::adds"], []),
        (["test_a", "test_b"], ["test_a", "failed test_b"], ["test_b"]),
        (["test_a[1]", "test_a[2]"], ["test_a[1]", "failed test_a[2]"], ["test_a[2]"]),
        (["test_a", f"{OTHER}::test_b"], ["test_a", f"broken {OTHER}"], [OTHER]),
    ],
)
def test_old_tests_still_pass(base, old_on_new, allowed):
    assert verdict(OLD, base=run(*base), old_on_new=run(*old_on_new), head=GREEN, allowed=allowed).holds


@pytest.mark.parametrize(
    "base, old_on_new, found",
    [
        (["test_a"], ["failed test_a"], "test_a fails"),
        (["test_a"], ["skipped test_a"], "test_a is skipped on the new code"),
        (["test_a", "test_b"], ["test_b"], "test_a does not run on the new code"),
        (["test_a"], [f"broken {FILE}"], "test_a does not import or compile"),
        (["test_a[1]", "test_a[2]"], ["test_a[1]"], "test_a has fewer passing rows"),
        (["test_a[1]"], ["failed test_a[1]", "test_a[2]"], "test_a fails"),
        (["test_b", "failed test_a"], ["test_b", "failed test_a"], "test_a still fails"),
        (["test_b", "failed test_a"], ["test_b", "skipped test_a"], "test_a is skipped on the new code"),
        (["test_b", f"broken {OTHER}"], ["test_b", f"failed {OTHER}::test_a"], "test_a still fails"),
    ],
)
def test_an_old_test_does_not_pass(base, old_on_new, found):
    judged = verdict(OLD, base=run(*base), old_on_new=run(*old_on_new), head=run("test_a", "test_b"))
    assert not judged.holds and judged.found.endswith(found)


def test_an_edited_test_is_shown_with_its_output_its_diff_and_what_to_allow():
    judged = verdict(OLD, old_on_new=run("failed test_old"), head=GREEN)
    assert judged.allow == (f"{FILE}::test_old",)
    assert "output of test_old" in judged.evidence and "-assert 1\n+assert 2" in judged.evidence


def test_a_test_that_is_simply_broken_is_not_offered_to_allow():
    assert verdict(OLD, old_on_new=run("failed test_old"), head=run("failed test_old")).allow == ()


def test_where_a_file_does_not_load_the_tests_that_left_it_are_offered():
    given = {"base": run("test_old", "test_gone"), "old_on_new": run(f"broken {FILE}"), "head": run("test_old")}
    assert verdict(OLD, **given).allow == (f"{FILE}::test_gone",)


def test_old_tests_may_not_pass_by_rewriting_what_they_expect():
    assert not verdict(OLD, old_on_new=run("test_old", touched=("tests/golden.txt",)), head=GREEN).holds


def test_code_may_gain_no_import_of_a_test():
    judged = verdict(OLD, head=GREEN, imports=[("shop/cart.py", "tests/support.py")])
    assert not judged.holds and "shop/cart.py imports tests/support.py" in judged.found


@pytest.mark.parametrize("condition", [NEW, OLD, KEPT, CANARY])
def test_no_report_is_the_fault_of_the_change_only_where_the_baseline_gave_one(condition):
    given = {"head": no_report(), "red": no_report(), "old_on_new": no_report(), "narrowed": canary("", no_report())}
    held, unchecked = verdict(condition, **given), verdict(condition, **given, base=no_report())
    assert (held.holds, held.fault) == (False, "code")
    assert (unchecked.holds, unchecked.fault) == (False, "environment")
    assert unchecked.found.startswith("could not check") and "fix: " in unchecked.evidence


def kept(base, head, was=(), now=(), **given):
    return verdict(KEPT, base=run(*base), head=run(*head), was=was, now=now, **given)


@pytest.mark.parametrize(
    "given",
    [
        {"base": ["test_a"], "head": [f"{OTHER}::test_a"]},
        {"base": ["test_a"], "head": ["TestCart::test_a"]},
        {"base": ["test_a"], "head": ["test_b"], "was": [written("test_a", "x")], "now": [written("test_b", "x")]},
        {"base": ["test_a[0]", "test_a[1]"], "head": ["test_a[x]", "test_a[y]", "test_a[z]"]},
        {"base": ["test_a[0]", "skipped test_a[1]"], "head": ["test_a[0]", "test_a[1]", "skipped test_a[2]"]},
        {"base": ["test_a", "skipped test_b"], "head": ["test_a", "test_b"]},
        {
            "base": ["test_a[0]", "test_a[1]"],
            "head": ["test_a", "test_b[0]", "test_b[1]"],
            "was": [written("test_a", "x")],
            "now": [written("test_a", "y"), written("test_b", "x")],
        },
        {"base": ["test_a"], "head": ["test_a"], "was": [written("test_slow")], "now": [written("test_slow")]},
        {"base": ["test_a"], "head": ["test_a"], "now": [written("Shared::test_b", expected=False)]},
        {"base": ["test_a", "test_b"], "head": ["test_a"], "allowed": ["test_b"]},
        {"base": ["test_a"], "head": ["test_a", "skipped test_b"], "allowed": ["test_b"]},
        {"base": ["test_a[0]", "test_a[1]"], "head": ["test_a[0]"], "allowed": ["test_a[1]"]},
    ],
)
def test_tests_are_kept(given):
    assert kept(**given).holds


@pytest.mark.parametrize(
    "given, found",
    [
        ({"base": ["test_a", "test_b"], "head": ["test_b"], "was": [written("test_a")]}, "test_a is gone"),
        ({"base": ["skipped test_a", "test_b"], "head": ["test_b"], "was": [written("test_a")]}, "test_a is gone"),
        ({"base": ["test_b"], "head": ["test_b"], "was": [written("test_a")]}, "test_a is gone"),
        ({"base": ["test_a", f"{OTHER}::test_a"], "head": [f"{OTHER}::test_a"]}, f"{FILE}::test_a is no longer run"),
        ({"base": ["test_a", "test_b"], "head": ["test_b"], "now": [written("test_a")]}, "test_a is deselected"),
        ({"base": ["test_a"], "head": ["skipped test_a"]}, "test_a is now skipped"),
        ({"base": ["test_a"], "head": [f"skipped {OTHER}::test_a"], "allowed": [OTHER]}, "test_a is now skipped"),
        ({"base": ["test_a[0]", "test_a[1]"], "head": ["test_a[0]"]}, "1 passing rows, where it had 2"),
        ({"base": ["test_a[0]"], "head": ["test_a[0]", "skipped test_a[1]"]}, "has a newly skipped row"),
        ({"base": ["test_a[0]", "skipped test_a[1]"], "head": ["skipped test_a[0]", "test_a[1]"]}, "skipped row"),
        ({"base": ["test_a"], "head": ["test_a", "skipped test_b"]}, "test_b is added, but skipped"),
        (
            {"base": ["test_a[0]"], "head": ["test_a[0]"], "now": [written("test_a", rows=2)]},
            "row that is in no report",
        ),
        ({"base": ["test_a"], "head": ["test_a", "test_b[0]"], "now": [written("test_b", rows=2)]}, "is in no report"),
        ({"base": ["test_a"], "head": ["test_a"], "now": [written(f"{OTHER}::test_a")]}, "is in no report"),
        (
            {"base": ["test_a"], "head": ["test_b"], "was": [written("test_a", "x")], "now": [written("test_b", "y")]},
            "test_a is gone",
        ),
    ],
)
def test_tests_are_not_kept(given, found):
    judged = kept(**given)
    assert not judged.holds and judged.found.endswith(found)
    assert judged.fault == "tests" and "+assert 2" in judged.evidence
    assert kept(**given | {"allowed": judged.allow}).holds


def test_an_added_test_may_skip_a_row_that_it_is_handed_and_skips_on_the_old_code_too():
    runs = {"base": ["test_a"], "head": ["test_a", "test_b[c]", "skipped test_b[pure]"]}
    either_way = [f"{FILE}::test_b[pure]"]
    assert kept(**runs, either_way=either_way).holds
    assert not kept(**runs).holds
    assert not kept(**runs, either_way=either_way, now=[written("test_b", rows=2)]).holds


def test_a_file_that_skips_itself_may_not_be_deselected():
    skipping = run("test_old", f"skipped {OTHER}::")
    judged = verdict(KEPT, base=skipping, head=GREEN)
    assert (judged.holds, judged.allow) == (False, (OTHER,))
    assert verdict(KEPT, base=skipping, head=GREEN, allowed=judged.allow).holds
    assert verdict(KEPT, base=skipping, head=skipping).holds
    assert verdict(KEPT, base=skipping, head=GREEN, changed={OTHER: Versions(OTHER, FILE)}).holds


def test_an_added_test_that_fails_is_the_fault_of_the_code():
    judged = kept(["test_a"], ["test_a", "failed test_b"])
    assert (judged.holds, judged.fault, judged.allow) == (False, "code", ())


def test_an_edited_test_is_listed_and_not_held():
    judged = kept(["test_a"], ["test_a"], [written("test_a", "x")], [written("test_a", "y")])
    assert judged.holds and judged.found.endswith(f"edited: {FILE}::test_a")


PLACES = st.tuples(st.sampled_from(["t/a.py", "t/b.py"]), st.sampled_from(["test_x", "A::test_x", "test_y"]))
SUITES = st.dictionaries(PLACES.map("::".join), st.sampled_from(["one", "two"]), min_size=1)


@for_all(SUITES, SUITES)
def test_no_renaming_or_moving_hides_a_smaller_suite(old, new):
    was, now = ([written(place, body) for place, body in suite.items()] for suite in (old, new))
    assert kept(old, old, was, was).holds
    assert len(new) >= len(old) or not kept(old, new, was, now).holds


@pytest.mark.parametrize(
    "given, found",
    [
        ({}, "failed, with the old and the new tests"),
        ({"narrowed": None}, "failed, with the old tests"),
        ({"base": run(code=5), "untested": True}, "failed, with the new tests"),
        ({"riding": canary("", run(f"broken {FILE}"))}, "failed, with the new tests"),
        ({"riding": canary("passed")}, "reported as passed, with the old tests"),
        ({"narrowed": canary("passed")}, "reported as passed, with the new tests"),
        ({"narrowed": canary("skipped")}, "reported as skipped, with the new tests"),
        ({"narrowed": canary("", GREEN)}, "not reported, with the new tests"),
        ({"riding": CanaryRun(GREEN, (), ()), "narrowed": None}, "could not check: no canary can be written"),
    ],
)
def test_the_canary(given, found):
    judged = verdict(CANARY, head=GREEN, **given)
    assert judged.found.startswith(found) and judged.holds == found.startswith("failed")


def test_tests_are_frozen_but_for_allowed_files_and_until_a_merge():
    held = verdict("tests_unchanged: red", head=GREEN, allowed=["test_old"])
    assert (held.holds, held.allow) == (False, (FILE,)) and "+assert 2" in held.evidence
    for given in ({"allowed": [FILE]}, {"merged": True}, {"changed": {}}):
        assert verdict("tests_unchanged: red", head=GREEN, **given).holds


def test_the_diff_is_of_the_test_that_is_held_or_else_of_its_data():
    source = "".join(f"def test_{name}():\n    one()\n    two()\n    assert {name}\n\n\n" for name in ("a", "old", "z"))

    def shown(*edited):
        text = functools.reduce(lambda text, name: text.replace(f"assert {name}", f"assert not {name}"), edited, source)
        changed = {FILE: Versions(FILE, OTHER, source, text), "golden": Versions("golden", "golden", "7", "8")}
        evidence = verdict(OLD, old_on_new=run("failed test_old"), head=GREEN, changed=changed).evidence
        return [line for line in evidence.splitlines() if line.startswith("+")]

    assert shown("old") == [f"+++ b/{OTHER}", "+    assert not old"]
    assert shown("z")[:2] == ["+++ b/golden", "+8"]


def test_an_added_test_need_only_be_reported_by_one_of_the_gates_that_share_its_file():
    given = {"gates": GATES | {"slow": GATES["test"] | {"role": "test"}}, "now": [written("test_new")]}
    assert verdict(KEPT, **given, head={"test": run("test_old"), "slow": GREEN}).holds
    assert not verdict(KEPT, **given, head=run("test_old")).holds
