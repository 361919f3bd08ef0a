"""What users made with a release keeps working. Add fixtures for a new release; never change an old one's."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.make import plan
from tests.release.names import public_names
from tests.support.repos import commit, git, make_repo
from tests.support.sample_repo import GREEN, RED, TESTED, by_step, init, own_flow, work

pytestmark = pytest.mark.slow


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def owner(user, release):
    subprocess.run(["tar", "--no-same-owner", "-xzf", release / "home.tar.gz"], cwd=user.folder, check=True)
    return user


def test_no_public_name_is_gone(owner, release):
    assert set((release / "names.txt").read_text().splitlines()) - public_names(owner) == set()


def test_a_stored_home_opens_and_each_feature_goes_on(owner):
    names = ["held", "waiting", "interrupted", "done"]
    assert [(each["name"], each["state"]) for each in owner.json("status")] == [(name, name) for name in names]
    owner.worker(by_step(red=RED, green=GREEN))
    owner.run("decide", "waiting", owner.json("status", "waiting")["decisions"][0]["id"], "accept")
    for name in names:
        before = owner.events(name)
        owner.run("resume", name)
        assert owner.events(name)[: len(before)] == before
    assert {each["state"] for each in owner.json("status")} == {"done"}


def test_a_stored_proof_verifies(owner, release):
    assert owner.json("verify", release / "proof.json", cwd=owner.folder / "shop")["holds"]


def test_a_user_s_flow_runs(user, release):
    user.worker(by_step(plan=plan("behaviour"), red=RED, green=GREEN))
    init(user, files=TESTED, flow=release / "flow")
    user.run("plan", "f", "--all")
    assert user.json("status", "f")["state"] == "done"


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
