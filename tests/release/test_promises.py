"""What users made with a release keeps working. Add fixtures for a new release; never change an old one's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bondsmith.home.journal import Journal
from bondsmith.home.migrations import STATE_FORMAT
from bondsmith.home.paths import Home
from bondsmith.learning.trials import TrialFolder
from tests.release.make import NOTE, plan
from tests.release.names import public_names
from tests.support.programs import long
from tests.support.repos import commit, git, make_repo
from tests.support.sample_repo import GREEN, RED, TESTED, by_step, init, own_flow, work

pytestmark = pytest.mark.slow
first_release = pytest.mark.parametrize("release", [Path(__file__).parent / "1"], ids=["1"])
NAMES = ["held", "waiting", "interrupted", "done"]


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def owner(user, release):
    subprocess.run(["tar", "--no-same-owner", "-xzf", release / "home.tar.gz"], cwd=user.folder, check=True)
    return user


def test_no_public_name_is_gone(owner, release):
    assert set((release / "names.txt").read_text().splitlines()) - public_names(owner) == set()


def test_a_stored_home_opens_and_each_feature_goes_on(owner, no_forks):
    def states():
        return [(each["name"], each["state"]) for each in owner.json("status") if each["name"] in NAMES]

    assert states() == [(name, name) for name in NAMES]
    owner.worker(by_step(red=RED, green=GREEN))
    owner.run("decide", "waiting", owner.json("status", "waiting")["decisions"][0]["id"], "accept")
    for name in NAMES:
        before = owner.events(name)
        owner.run("resume", name)
        assert owner.events(name)[: len(before)] == before
    assert {state for _, state in states()} == {"done"}


@pytest.mark.parametrize("release", [Path(__file__).parent / "2"], ids=["2"])
def test_a_stored_note_follower_added_task_and_replay_still_count(owner):
    owner.worker(by_step(plan=plan("refactor"), green=f"cat > '{owner.folder}/prompt'; {GREEN}"))
    owner.run("resume", "held")
    assert NOTE in (owner.folder / "prompt").read_text()
    owner.run("start", "follows", "--all")
    owner.run("attach", "follows", code=3)
    follows = owner.json("status", "follows")
    assert follows["repos"][0]["base"] == owner.json("status", "done")["repos"][0]["head"]
    assert "has a Task 'more' already" in owner.run("add", "follows", "--id", "more", "--goal", "Other.", code=2).stderr
    report = owner.json("replay", "--show", "replay1")
    assert (report["tasks"], report["passed"]) == (1, 1)


@pytest.mark.parametrize("release", [Path(__file__).parent / "2"], ids=["2"])
def test_a_stored_retro_keeps_its_figures_and_its_edit_is_undone(owner):
    records = TrialFolder(Home(owner.home).feature("learned")).records()
    assert len(records.trial.held_out) == 7 and [each.verdict for each in records.figures.values()] == ["better"]
    assert (
        owner.json("status", "learned")["state"] == "done" and owner.json("replay", "--show", "replay3")["passed"] == 7
    )
    (edit,) = owner.json("undo")
    assert edit["measured"].startswith("Better") and (lesson := owner.home / "knowledge/commit.md").exists()
    owner.run("undo", "learned")
    assert not lesson.exists()


@long
def test_a_stored_task_is_replayed_from_what_its_records_have(owner):
    owner.worker(by_step(red=RED, green=GREEN))
    report = owner.json("replay", "done", "held")
    assert (report["tasks"], report["passed"]) == (1, 1), report
    assert report["skipped"] == [{"feature": "held", "task": None, "reason": "it has no finished Task"}]


def test_a_stored_proof_verifies(owner, release):
    assert owner.json("verify", release / "proof.json", cwd=owner.folder / "shop")["holds"]


@first_release
def test_a_finished_feature_s_proof_holds_with_no_resume_and_says_what_was_not_checked(owner):
    shop, proof = owner.folder / "shop", owner.folder / "proof.json"
    said = owner.run("proof", "done", "-o", proof).stdout
    assert "Not checked on all the commits of shop: old_tests_pass_on_new_code, canary_fails." in said
    git(shop, "fetch", "-q", owner.json("status", "done")["repos"][0]["git"], "bondsmith/done")
    assert owner.json("verify", proof, cwd=shop)["holds"]
    owner.run("proof", "held", "-o", proof, code=1)


@first_release
def test_a_user_s_flow_runs(user, release):
    user.worker(by_step(plan=plan("behaviour"), red=RED, green=GREEN))
    init(user, files=TESTED, flow=release / "flow")
    user.run("plan", "f", "--all")
    assert user.json("status", "f")["state"] == "done"


@first_release
def test_a_third_party_s_launcher_runs(user, release):
    source, site = shutil.copytree(release / "launcher", user.folder / "source"), user.folder / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--target", site, source], check=True
    )
    user.env["PYTHONPATH"] = str(site)
    author = make_repo(user.folder / "author", {"other": ""})
    commit(author, {"made": "by a patch\n"}, "Add made")
    patch = author / git(author, "format-patch", "-1")
    own_flow(user, work("work", "non_empty: repo:made"))
    init(user, "--launcher", "patch", "--model", patch)
    user.run("implement", "f")
    assert user.json("sessions", "f")[0]["said"] == "Add made"


@first_release
def test_a_stored_state_is_backed_up_and_migrated_only_when_a_driver_opens_it(owner):
    home, causes = Home(owner.home), {}
    for name in home.feature_names():
        folder = home.feature(name)
        stored, shown = folder.state.read_bytes(), owner.json("status", name)
        assert folder.state.read_bytes() == stored

        state = Journal(home, folder).load()
        causes[name] = [lane.cause for lane in state.lanes.values()]
        number = json.loads(stored)["format"]
        assert folder.state.with_name(f"state.format-{number}.json").read_bytes() == stored
        assert json.loads(folder.state.read_bytes())["format"] == STATE_FORMAT.number
        assert owner.json("status", name) == shown
        assert Journal(home, folder).load() == state and Journal(home, folder).restore() == []
    assert causes == {"done": [], "held": ["postcondition"], "interrupted": [None], "waiting": ["decision"]}


@first_release
def test_an_edited_state_of_an_older_format_is_restored(owner):
    state = owner.home / "features/held/state.json"
    state.write_text(state.read_text().replace('"held"', '"done"'))
    owner.worker(by_step(red=RED, green=GREEN))
    assert "Restored state.json" in owner.run("resume", "held", "--restore").stdout
    assert owner.json("status", "held")["state"] == "done"


@first_release
def test_events_that_were_logged_with_no_cause_are_shown_with_one(owner):
    steps = owner.json("status", "held")["steps"]
    assert {each["cause"] for step in steps for each in step["attempts"] if each["reason"]} == {"postcondition"}
