"""What a Feature runs, what the proof says of each run, and the end of a test that has none."""

import json

import pytest

from bondsmith.gather import cut_off
from tests.narrowing.both_ways import whole_runs
from tests.narrowing.test_python import CHANGED, CODE, FILES, HALF, LATE, gains, gate
from tests.support.changes import NEW, add, branch, checked, edited, failing, swap
from tests.support.repos import make_repo, write

pytestmark = pytest.mark.slow
SHOP = edited(FILES, [gate("python -m unittest", "unittest")])
WORKER = """
case $BONDSMITH_STEP in
  red | green) cp -R "FOLDER/$BONDSMITH_TASK/$BONDSMITH_STEP/." . && git commit -qam "$BONDSMITH_STEP" || true ;;
  review) echo '{"findings": []}' > "$BONDSMITH_DOCS/review-$BONDSMITH_WORKER.json" ;;
esac
"""
DOCSTRING = swap(CODE, "    return sum", '    """Adds up."""\n    return sum')


def implement(user, files, tasks, code=0):
    """Each Task is its edit at each Step, and follows the one before."""
    user.worker(WORKER.replace("FOLDER", str(user.folder)))
    repo, graph = make_repo(user.folder / "shop", files), []
    for name, steps in tasks.items():
        for step, edit in steps.items():
            write(user.folder / name / step, changes := edit(files))
            files = files | changes
        kind = "behaviour" if "red" in steps else "refactor"
        graph.append({"id": name, "goal": "Do it.", "kind": kind, "needs": [each["id"] for each in graph[-1:]]})
    write(user.folder, {"tasks.json": json.dumps({"tasks": graph})})
    user.run("init", "sale", "--flow", "quick", "--repo", repo, "--doc", "tasks.json")
    return user.run("implement", "sale", code=code)


def test_a_task_runs_the_whole_suite_once_and_a_docstring_not_at_all(user):
    implement(user, SHOP, {"half": {"red": HALF[0], "green": HALF[1]}, "words": {"green": DOCSTRING}})

    assert whole_runs(user.home) == 2  # with the baseline


def test_a_docstring_that_a_test_reads_is_judged(user):
    files = edited(SHOP, [gains(LATE, "has_no_docstring", "self.assertIsNone(shop.total.__doc__)")])

    assert "test_has_no_docstring" in implement(user, files, {"words": {"green": DOCSTRING}}, code=1).stdout


def test_each_run_is_cited_with_what_it_covered(tmp_path):
    outcome = checked(branch(tmp_path / "shop", SHOP, HALF))

    runs = {run.cell: (run.files, run.listed, run.apart) for each in outcome.verdicts for run in each.runs}
    assert not failing(outcome)
    assert runs == {
        "head": (None, 0, (CHANGED,)),
        "baseline": ((CHANGED,), 14, None),
        "new_tests_on_old_code": ((CHANGED,), 0, None),
        "old_tests_on_new_code": ((CHANGED,), 14, None),
        "canary": ((CHANGED,), 0, None),
    }


@pytest.mark.parametrize("full", [False, True])
def test_a_test_that_never_ends_on_the_old_code_is_cut_off_long_before_the_timeout(full, tmp_path, monkeypatch):
    monkeypatch.setattr(cut_off, "SPARE_SECONDS", 0.1)
    waits = gains(CHANGED, "ends", "hasattr(shop, 'DONE') or __import__('signal').pause()")

    outcome = checked(branch(tmp_path / "shop", SHOP, [waits, add(CODE, "DONE = True")]), full=full)

    assert not failing(outcome)
    assert "times as long as it should take" in next(each.found for each in outcome.verdicts if each.condition == NEW)
