"""A user's own Flow goes back to a scripted tester, on real git."""

import json

import pytest

from tests.support.changes import edited
from tests.support.programs import long
from tests.support.repos import git, make_repo, write
from tests.support.unittest_repo import BREAK, CODE, RIGHT, STOCK, TEST, TESTS, add, method

pytestmark = pytest.mark.slow
WORKER = """
    session=$PLAY/$BONDSMITH_STEP-$BONDSMITH_ATTEMPT
    cat > "$session.prompt"; cp stock/shelf.py "$session.found"
    for name in $BONDSMITH_WRITES; do echo '{"findings": []}' > "$BONDSMITH_DOCS/$name"; done
    [ -d "$session" ] || exit 0
    cp -R "$session/." . && git add -A && git commit -qm "$BONDSMITH_STEP $BONDSMITH_ATTEMPT"
"""
RED = ["committed", "gate_failed_at: HEAD,role:test"]
STEPS = [
    {"name": "red", "worker": {"prompt": "p.md"}, "record": "red", "post": RED},
    {"name": "green", "worker": {"prompt": "p.md"}, "post": ["committed", "tests_unchanged: red"]},
    {"name": "prove", "attempts": 2, "retry_tests_from": "red", "post": ["gt: test_count,3", "exit_zero: role:test"]},
    {"name": "integrate", "action": "integrate", "post": ["sha_is_ancestor: red,HEAD"]},
]


def test_the_implementers_commit_ships_under_the_better_tests_and_the_testers_change_of_the_code_does_not(user):
    repo, play = make_repo(user.folder / "shop", STOCK), user.folder / "play"
    better = edited(STOCK, [TEST, RIGHT, method("test_full", "self.assertEqual(shelf.boxes(24), 2)"), BREAK])
    code = edited(STOCK, [RIGHT])[CODE]
    write(play / "red-1", {TESTS: edited(STOCK, [TEST])[TESTS]})
    write(play / "green-1", {CODE: code})
    write(play / "red-2", {TESTS: better[TESTS], CODE: better[CODE], "samples.txt": "24"})
    flow = {"format": 1, "name": "mine", "phases": [{"name": "implement", "each": "task", "steps": STEPS}]}
    write(user.folder / "mine", {"flow.json": json.dumps(flow), "p.md": "Work."})
    user.env["PLAY"] = str(play)
    user.worker(WORKER)
    user.run("init", "boxes", "--flow", "./mine", "--repo", repo, "--brief", "Boxes.")
    user.run("implement", "boxes")

    assert "3 = 3" in (play / "red-2.prompt").read_text() and "def boxes" in (play / "red-2.found").read_text()
    assert not (play / "green-2.prompt").exists()
    (feature,) = user.json("status", "boxes")["repos"]
    git(repo, "fetch", "-q", feature["git"], feature["branch"])
    events = user.events("boxes")
    red = [each for each in events if each["type"] == "step_advanced" and each["step"] == "red"][-1]["heads"]["shop"]
    assert git(repo, "diff", "--name-only", "HEAD", red).split() == ["samples.txt", TESTS]
    assert git(repo, "diff", "--name-only", red, "FETCH_HEAD").split() == [CODE]
    assert "count < 3" in git(repo, "show", f"FETCH_HEAD:{CODE}")
    assert {"green 1", "red 2"} <= set(git(repo, "log", "--format=%s", "FETCH_HEAD").splitlines())
    assert any(f"the code in {CODE} is left out" in each.get("text", "") for each in events)


@long
def test_in_quick_the_tester_mends_a_hollow_test_and_the_implementer_then_removes_dead_code(user):
    repo, play = make_repo(user.folder / "shop", STOCK), user.folder / "play"
    hollow, dead = method("test_boxes", "self.assertIsNotNone(shelf.boxes(13))"), add(CODE, "def f(n):\n    return n\n")
    write(play / "red-1", {TESTS: edited(STOCK, [hollow])[TESTS]})
    write(play / "green-1", {CODE: edited(STOCK, [RIGHT, dead])[CODE]})
    write(play / "red-2", {TESTS: edited(STOCK, [TEST])[TESTS]})
    write(play / "green-3", {CODE: edited(STOCK, [RIGHT])[CODE]})
    user.env["PLAY"] = str(play)
    user.worker(WORKER)
    user.run("init", "boxes", "--flow", "quick", "--repo", repo, "--brief", "Boxes.")
    user.run("implement", "boxes")
    started = [(each["step"], each["attempt"]) for each in user.events("boxes") if each["type"] == "worker_started"]
    assert started[:5] == [("red", 1), ("green", 1), ("red", 2), ("red", 3), ("green", 3)]
    assert "The tests stand" in (play / "green-3.prompt").read_text()
