"""The proof in `quick`, with a scripted Worker."""

import json

import pytest

from tests.support.changes import edited
from tests.support.repos import git, make_repo, write
from tests.support.unittest_repo import CODE, RIGHT, STOCK, TEST, TESTS, add, method
from tests.support.user import may_write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_mutants")]
WORKER = """
    case $BONDSMITH_STEP in
        review) for name in $BONDSMITH_WRITES; do echo '{"findings": []}' > "$BONDSMITH_DOCS/$name"; done ;;
        *) cp -R "$PLAY/$BONDSMITH_TASK/$BONDSMITH_STEP/." . && git add -A && git commit -qm "$BONDSMITH_STEP" ;;
    esac
"""
SECOND_TEST = method("test_crates", "self.assertEqual(shelf.crates(1), 1)")
SECOND_CODE = add(CODE, "def crates(count):\n    return count\n")


def test_a_task_runs_a_suite_of_one_file_four_times_and_its_feature_can_be_verified(user, cli):
    repo, play, tally = make_repo(user.folder / "shop", STOCK), user.folder / "play", user.folder / "tally"
    steps = {"t1/red": TEST, "t1/green": RIGHT, "t2/red": SECOND_TEST, "t2/green": SECOND_CODE}
    for count, step in enumerate(steps, 1):
        path = TESTS if step.endswith("red") else CODE
        write(play / step, {path: edited(STOCK, list(steps.values())[:count])[path]})
    tasks = [{"id": "t1", "goal": "Boxes."}, {"id": "t2", "goal": "Crates.", "needs": ["t1"]}]
    write(user.folder, {"tasks.json": json.dumps({"tasks": tasks})})
    user.env |= {"PLAY": str(play), "TALLY": str(tally)}
    tally.touch()
    user.worker(WORKER, may_write(tally))
    user.run("init", "boxes", "--flow", "quick", "--repo", repo, "--doc", "tasks.json")
    assert "nothing to prove" in cli("bondsmith proof boxes -o proof.json", user.folder, 2).err
    user.run("implement", "boxes")

    whole_runs = [line for line in tally.read_text().splitlines() if line == "whole"]
    assert len(whole_runs) == 4 + 3

    cli("bondsmith proof boxes -o proof.json", user.folder)
    (feature,) = user.json("status", "boxes")["repos"]
    git(repo, "fetch", "-q", feature["git"], feature["branch"])
    found = json.loads(cli("bondsmith verify ../proof.json --json", repo, home="reader").out)
    assert found["repos"][0]["head"] == feature["head"]
    assert {"implement/t1/prove", "implement/t2/integrate"} <= {each["step"] for each in found["conditions"]}

    (evidence,) = user.home.glob("features/boxes/attempts/implement/t1/prove/*/verdicts.json")
    evidence.write_text(evidence.read_text().replace("canary_fails", "tests_kept"))
    assert "differs from the event log" in cli("bondsmith proof boxes -o proof.json", user.folder, 4).err
