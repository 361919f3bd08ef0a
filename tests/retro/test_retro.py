"""The Flow `retro` through the CLI, with scripted Workers."""

import json
from contextlib import ExitStack

import pytest

from bondsmith.base.locks import holding
from bondsmith.cli.client import ask
from tests.support.programs import long
from tests.support.repos import git, write
from tests.support.retro import HINT, LESSON, STEPS, WORKER, edit
from tests.support.runs import make_repos, make_tasks, until
from tests.support.shipping import bare_remote_of

pytestmark = pytest.mark.slow


def propose(run, *edits, file="edits"):
    write(run.folder, {file: json.dumps({"edits": edits})})


def feature(run, name, ids, goal="Work"):
    tasks = [{"id": id, "goal": f"{goal} on {id}.", "kind": "refactor"} for id in ids]
    run(f"init {name} --flow ./small --repo repo0 --doc {make_tasks(run.folder, tasks)}")
    run(f"go {name}")


def with_history(run, seen, held_out, goal="Work", settings=""):
    run.user.worker(WORKER, f'model = "weak"  # for now\n{settings}')
    (repo,) = make_repos(run.folder, 1)
    run.flow("small", STEPS)
    feature(run, "early", [f"early{number}" for number in range(seen)], goal)
    if held_out:
        feature(run, "later", [f"later{number}" for number in range(held_out)], goal)
    return repo


def sessions(run, prefix=""):
    return [each for each in (run.folder / "sessions").read_text().split() if each.startswith(prefix)]


def asked(run, name="r"):
    return {each["id"]: each["summary"] for each in run.json(f"status {name}")["decisions"]}


def until_the_choice(run, leave):
    run("init r --flow retro --repo repo0"), run("retro r", code=3)
    run(f"decide r spend {leave}"), run("attach r", code=3)


def test_it_finds_the_pattern_measures_each_edit_and_the_next_feature_passes_first_time(run):
    repo = with_history(run, 4, 9, settings=f"[access]\nread = ['{run.folder}/repo0']")
    git(repo, "pull", "-q", "--ff-only", run.json("status later")["repos"][0]["git"], "bondsmith/later")
    edits = edit("hint", text=HINT), edit("idle", text="Take care."), edit("harm", text="Give up at once.")
    propose(run, *edits)
    propose(run, edit("hint", text=HINT, sessions=["later/go/later0/green/1/worker-1"]), file="edits.1")
    run("init r --flow retro --repo repo0")
    run("retro r", code=3)

    seen = (run.folder / "seen").read_text()
    assert "which is no session that shows a pattern" in seen and "that the proof refuted" in seen
    seen = seen.replace("later/go/later0/green/1/worker-1", "")  # its own guess
    assert "Work on early" in seen and "ghp_0123" not in seen
    assert not any(f"later{number}" in seen for number in range(9))
    assert "9 held-out Tasks 4 times, to measure 3 edits? Likely cost: $18.00" in asked(run)["spend"]
    assert not sessions(run, "replay")

    run("decide r spend accept"), run("attach r", code=3)
    summaries = asked(run)
    assert summaries["edit/hint"].startswith("Better: passed first time is better in 9 and worse in 0 of 9 Tasks")
    assert summaries["edit/idle"].startswith("No difference found in 9 Tasks")
    assert summaries["edit/harm"].startswith("Worse: passed is better in 0 and worse in 9")
    assert len(sessions(run, "replay")) == 9 * (2 + 1 + 2 + 1) and not run.home.flows.exists()

    run("decide r edit/idle reject"), run("decide r edit/harm reject")
    run("decide r edit/hint accept"), run("attach r")
    feature(run, "next", ["a"])
    assert len(sessions(run, "next")) == 1
    assert [(each["id"], each["state"]) for each in run.json("undo")] == [("hint", "applied")]

    run("rm --force r"), run("undo r")
    feature(run, "last", ["a"])
    assert len(sessions(run, "last")) == 2 and not list(run.home.flows.iterdir())


def test_with_too_few_tasks_no_worker_is_paid(run):
    with_history(run, 1, 0)
    run("init r --flow retro --repo repo0")
    assert "Too few Tasks to measure an edit: 1 finished Task of these repos can be replayed" in run("retro r").out
    assert run.json("status r")["state"] == "done" and not sessions(run, "r")


@long
def test_with_no_pattern_no_worker_is_paid(run):
    with_history(run, 3, 7, goal=HINT)
    run("init r --flow retro --repo repo0")
    assert "No pattern in 3 sessions of 3 Tasks" in run("retro r").out
    assert run.json("status r")["state"] == "done" and not sessions(run, "r")


ROUTE = edit("abler", "route", role="implementer", models=["able"])
CONFIG = edit("alone", "config", repo="repo0", gate="lint", turn_on="exclusive")
PRICES = "[prices.able]\ninput = 1\noutput = 1"


@long
def test_a_lesson_a_route_and_a_config_are_measured_applied_and_undone(run):
    remote = bare_remote_of(with_history(run, 4, 9, settings=PRICES))
    propose(run, LESSON, ROUTE, CONFIG)
    settings = run.home.settings.read_text()
    until_the_choice(run, "accept")
    assert [each.split()[0] for each in asked(run).values()] == ["Better:", "Better:", "No"]
    for id in asked(run):
        run(f"decide r {id} accept")
    run("attach r")
    (branch,) = git(remote, "for-each-ref", "--format=%(refname)", "refs/heads/bondsmith-edits").split()
    assert "exclusive = true" in git(remote, "show", f"{branch}:.bondsmith/config.toml")
    for name, id in (("by-route", "commit"), ("by-neither", "abler")):
        run(f"undo r {id}")
        feature(run, name, ["a"])
    assert (len(sessions(run, "by-route")), len(sessions(run, "by-neither"))) == (1, 2)
    run("undo r")
    assert run.home.settings.read_text() == settings and not git(remote, "for-each-ref", "refs/heads/bondsmith-edits")


@long
def test_the_unchanged_set_up_is_todays_and_a_file_that_is_written_meanwhile_stays(run):
    with_history(run, 3, 7)
    run("flow copy quick quick")
    with (run.home.flows / "quick/green.md").open("a") as file:
        file.write(HINT)
    propose(run, LESSON)
    until_the_choice(run, "accept")
    assert asked(run)["edit/commit"].startswith("No difference found in 7 Tasks")

    write(run.home.knowledge, {"commit.md": "Mine, written meanwhile."})
    run("decide r edit/commit accept")
    assert "bondsmith decide r edit/commit reject" in run("attach r", code=1).out
    run("decide r edit/commit reject"), run("resume r")
    assert (run.home.knowledge / "commit.md").read_text() == "Mine, written meanwhile." and run.json("undo") == []


@long
def test_no_leave_a_small_budget_an_account_and_a_kill_show_no_gain_and_pay_for_nothing_twice(run):
    with_history(run, 3, 7, settings="worker_slots = 1")
    propose(run, edit("hint", text=HINT))
    until_the_choice(run, "reject")
    assert asked(run)["edit/hint"].startswith("Not measured") and not sessions(run, "replay")

    run("decide r spend edit --reason 2"), run("resume r --from measure", code=3)
    assert asked(run)["edit/hint"].startswith("Too few Tasks to tell") and len(sessions(run, "replay")) <= 5

    write(run.folder, {"locked": ""})
    run("decide r spend accept")
    assert "could not be checked" in run("resume r --from measure", code=4).out
    (run.folder / "locked").unlink()
    with ExitStack() as paused:
        paused.enter_context(holding(run.folder / "pause.lock"))
        count = len(sessions(run))
        ask(run.home, "resume", name="r")
        until(lambda: len(sessions(run)) > count)
        run.kill()
    run("resume r", code=3)
    assert asked(run)["edit/hint"].startswith("Better")
    count = len(sessions(run))
    run("resume r --from measure", code=3)
    assert len(sessions(run)) == count and len(run.json("replay")) == 2
