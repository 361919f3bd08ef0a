"""A Feature's commits are signed, though no Worker has the key."""

import pytest

from tests.support.repos import git, make_repo
from tests.support.sample_repo import INTEGRATE, PLAIN, SAVE, branch, init, own_flow, work
from tests.support.stores import sign_with_ssh

pytestmark = pytest.mark.slow


def test_a_locked_key_interrupts_the_step_and_resume_signs_without_paying_again(user):
    repo = make_repo(user.folder / "shop", PLAIN)
    key = sign_with_ssh(repo, user.folder)
    own_flow(user, work("a"), work("b"), INTEGRATE)
    user.worker(f'echo 1 > "$BONDSMITH_STEP"; {SAVE}')
    init(user)
    locked = key.rename(user.folder / "locked")
    assert "could not sign one with the key" in user.run("implement", "f", code=4).stdout
    assert "could not sign one with the key" in user.run("resume", "f", code=4).stderr
    locked.rename(key)
    user.run("resume", "f")
    assert [each["step"] for each in user.json("sessions", "f")] == ["a", "b"]
    git(repo, "fetch", "-q", branch(user)["git"], "bondsmith/f:result")
    assert git(repo, "log", "--format=%G?", "main..result").split() == ["G", "G"]
    user.run("rm", "f")
