import pytest

from bondsmith.facts.edits import Versions
from bondsmith.facts.scope import WithheldTests
from tests.support.facts import FILE, no_report, run, verdict

MORE = "tests/test_more.py"
WITHHELD = WithheldTests(commit="withheld", tests=(MORE,), data=("tests/more.txt",))


@pytest.mark.parametrize(
    "head, holds, found",
    [
        (run("failed test_old", f"{MORE}::a[1]", f"{MORE}::a[2]", f"{MORE}::b"), True, "2 withheld tests passed"),
        (run(f"{MORE}::a", f"failed {MORE}::b"), False, f"these fail: {MORE}::b"),
        (run(f"{MORE}::a[1]", f"skipped {MORE}::a[2]"), False, "is skipped"),
        (run(f"skipped {MORE}"), False, "is skipped"),
        (run("test_old"), False, "no runner reports a test of it"),
        (run(f"broken {MORE}"), False, f"these fail: {MORE}"),
        (run("broken tests"), False, "these fail: tests"),
        (no_report(), False, "no report"),
    ],
)
def test_each_withheld_test_has_to_run_and_pass(head, holds, found):
    judged = verdict("withheld_tests_pass", head=head, withheld=WITHHELD)
    assert judged.holds == holds and found in judged.found


@pytest.mark.parametrize("given", [{"revealed": (MORE,)}, {"withheld": WITHHELD.but(seen=True)}])
def test_a_revealed_test_is_not_counted_and_still_has_to_pass(given):
    assert not verdict("withheld_tests_pass", head=run(f"failed {MORE}::a"), **given).holds
    judged = verdict("withheld_tests_pass", head=run(f"{MORE}::a"), **given)
    assert judged.holds and not judged.notes and judged.found.startswith("none are still withheld")


@pytest.mark.parametrize("changed, since, holds", [([MORE], [], True), ([MORE], [MORE], False), ([FILE], [], False)])
def test_tests_unchanged_accepts_only_what_the_driver_added(changed, since, holds):
    changed, since = ({path: Versions(path, path, "", "new") for path in paths} for paths in (changed, since))
    judged = verdict("tests_unchanged: red", head=run(), withheld=WITHHELD, changed=changed, since_withheld=since)
    assert judged.holds == holds
