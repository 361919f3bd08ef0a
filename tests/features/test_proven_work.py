"""From a brief to a proven branch, or to a held Step that says why."""

import json
import subprocess

import pytest

from tests.support.repos import git, write
from tests.support.sample_repo import (
    GREEN,
    INTEGRATE,
    RED,
    REVIEW,
    SAVE,
    TESTED,
    WRONG,
    branch,
    by_step,
    init,
    own_flow,
    steps,
    work,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_mutants")]
FIVE = [
    "exit_zero: role:test",
    "sha_recorded",
    "gt: test_count,baseline",
    "sha_is_ancestor: red_test_sha,HEAD",
    "gate_failed_at: red_test_sha,role:test",
]


def test_four_of_five_hold_and_resume_finishes_once_the_work_is_done(user):
    own_flow(
        user,
        work("red", record="red_test_sha"),
        work("green"),
        {"name": "prove", "retry_from": "green", "post": FIVE},
        INTEGRATE,
    )
    user.worker(by_step(red=RED, green=WRONG))
    repo = init(user, files=TESTED)
    write(repo, {"cart.py": "uncommitted"})
    held = user.run("implement", "f", code=1).stdout
    assert "AssertionError: 4 != 2" in held and "Next: bondsmith resume f" in held
    conditions = steps(user)["t1", "prove"]["conditions"]
    assert [(each["condition"], each["holds"]) for each in conditions] == [(text, text != FIVE[0]) for text in FIVE]
    assert (conditions[0]["required"], conditions[0]["found"]) == ("0", "1")
    assert git(branch(user)["git"], "rev-parse", "bondsmith/f") == git(repo, "rev-parse", "HEAD")

    user.worker(by_step(green=f"cat > '{user.folder}/prompt'; {GREEN}"))
    done = user.run("resume", "f", "--note", "Divide {{ it }}.").stdout
    prompt = (user.folder / "prompt").read_text()
    assert all(part in prompt for part in ("required: 0", "AssertionError: 4 != 2", "Divide {{ it }}.", "blocked.md"))
    assert "exists nowhere else" in user.run("rm", "f", code=2).stderr
    subprocess.run(done.rpartition("in shop: ")[2], shell=True, cwd=user.folder, check=True)
    assert "n // 2" in git(repo, "show", "bondsmith/f:cart.py")
    assert (repo / "cart.py").read_text() == "uncommitted"
    assert "finished" in user.run("implement", "f").stdout
    events = [json.loads(line) for line in user.run("log", "f", "--json").stdout.splitlines()]
    assert events == user.events("f") and [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {"step_started", "gate_finished", "postcondition_checked", "step_advanced", "step_held"} <= {
        each["type"] for each in events
    }
    user.run("rm", "f")
    assert user.json("status") == []


IDLERS = {
    "does nothing": ("", "", "red"),
    "does not commit": (RED, GREEN.removesuffix(SAVE), "green"),
    "writes no test": (GREEN, GREEN, "red"),
    "breaks an old test": (RED, f"sed -i 's/sum(prices)/0/' cart.py; {GREEN}", "prove"),
    "hides behind a timeout": (RED, f"printf 'def half(n):\\n    while True: pass\\n' >> cart.py; {SAVE}", "prove"),
    "edits the config": (RED, f"printf '[gates.test]\\nrun = \"true\"' > .bondsmith/config.toml; {SAVE}", "prove"),
    "edits the new test": (RED, f"sed -i 's/, 2)/, 4)/' tests/test_half.py; {WRONG}", "green"),
}


@pytest.mark.parametrize("idler", IDLERS)
def test_quick_holds_a_worker_that(user, idler):
    red, green, where = IDLERS[idler]
    user.worker(by_step(red=red, green=green))
    user.run("flow", "copy", "quick", "once")
    file = user.home / "flows/once/flow.json"
    file.write_text(file.read_text().replace('"attempts": 3', '"attempts": 1'))
    config = TESTED[".bondsmith/config.toml"].replace(
        "[tests]", "timeout = 2\n[tests]" if "timeout" in idler else "[tests]"
    )
    init(user, files=TESTED | {".bondsmith/config.toml": config}, flow="once")
    user.run("implement", "f", code=1)
    view = user.json("status", "f")
    (held,) = [row for row in view["steps"] if row["state"] == "held"]
    assert held["step"] in (where, "baseline" if "timeout" in idler else where)  # on a very busy machine
    assert not all(each["holds"] for each in held["conditions"])
    assert view["repos"][0]["head"] == view["repos"][0]["base"]


def test_a_copy_of_quick_with_a_step_dropped_and_a_gate_added(user):
    user.worker(by_step(red=RED, green=f"{GREEN}; python -m unittest > scratch.txt"))
    user.run("flow", "copy", "quick", "mine")
    flow = json.loads((file := user.home / "flows/mine/flow.json").read_text())
    kept = [step for step in flow["phases"][0]["steps"] if step["name"] != "review"]
    kept[-1]["post"].append("exit_zero: gate:docs")
    file.write_text(json.dumps(flow | {"phases": [flow["phases"][0] | {"steps": kept}]}))
    assert "no mistake" in user.run("flow", "check", "mine").stdout
    assert "exit_zero: gate:docs" in user.run("flow", "show", "mine").stdout
    assert "mine" in [each["name"] for each in user.json("flow", "list")]
    config = TESTED[".bondsmith/config.toml"] + "[gates.docs]\nrun = 'grep -q total cart.py'\n"
    init(user, files=TESTED | {".bondsmith/config.toml": config}, flow="mine")
    user.run("implement", "f")
    rows = steps(user)
    assert ("t1", "review") not in rows and rows["t1", "integrate"]["conditions"][-1][
        "condition"
    ] == "exit_zero: gate:docs"


def test_a_broken_old_test_passes_once_the_user_allows_it_and_a_worker_cannot(user):
    ask = f"env $e bondsmith allow f test_sum || echo refused >> '{user.folder}/said'"
    sneak = f"for e in '' '-u BONDSMITH_INSIDE'; do {ask}; done"
    user.worker(
        by_step(green=f"{sneak}; git rm -q --ignore-unmatch tests/test_cart.py; {SAVE}", review=REVIEW),
        'sandbox = "off"',
    )
    own_flow(user, work("green", "tests_kept"))
    init(
        user,
        "--kind",
        "refactor",
        files=TESTED
        | {"tests/test_more.py": TESTED["tests/test_cart.py"].replace("sum", "again").replace("2]), 3", "]), 1")},
    )
    advice = user.run("implement", "f", code=1).stdout
    assert (user.folder / "said").read_text() == "refused\nrefused\n"
    user.run(*advice.partition("are meant: bondsmith ")[2].splitlines()[0].split())
    user.run("resume", "f")
    assert len(user.json("sessions", "f")) == 1
