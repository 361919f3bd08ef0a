"""The files of examples/check, each run as its host would run it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.changes import branch, tidy
from tests.support.repos import commit, git, write
from tests.support.unittest_repo import BEND, BREAK, CODE, RIGHT, STOCK, TEST

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples/check"


def run(user, repo, *argv, **env):
    return subprocess.run(argv, cwd=repo, env=user.env | env, input="{}", capture_output=True, text=True)


def test_the_github_job_fails_on_a_hold_and_leaves_a_summary(user):
    origin = branch(user.folder / "origin", STOCK, [TEST, RIGHT, BREAK, BEND])
    git(user.folder, "clone", "-q", origin, "runner")
    git(user.folder / "runner", "switch", "-q", "--detach")
    step = yaml.safe_load((EXAMPLES / "github-actions.yml").read_text())["jobs"]["check"]["steps"][-1]
    given = {"BASE": "main", "KIND": ""}
    assert (step["shell"], step["env"].keys()) == ("bash", given.keys())

    summary = user.folder / "summary.md"
    shell = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"])
    assert run(user, user.folder / "runner", *shell, GITHUB_STEP_SUMMARY=str(summary), **given).returncode == 1
    assert "| `old_tests_pass_on_new_code` | **fails** |" in summary.read_text()
    assert "is_low(2))` | `self.assertTrue(shelf.is_low(1))` |" in summary.read_text()


def test_the_pre_push_hook_judges_the_branch_that_is_pushed(user):
    repo = branch(user.folder / "shop", STOCK, [RIGHT])
    git(user.folder, "init", "-q", "--bare", "origin.git")
    git(repo, "remote", "add", "origin", user.folder / "origin.git")
    git(repo, "push", "-q", "origin", "main")
    git(repo, "switch", "-q", "main")
    shutil.copy(EXAMPLES / "pre-push", repo / ".git/hooks")

    refused = run(user, repo, "git", "push", "origin", "change")
    assert refused.returncode and "no test fails without" in refused.stdout
    assert run(user, repo, "git", "push", "origin", "change", KIND="refactor").returncode == 0
    assert run(user, repo, "git", "push", "origin", ":change").returncode == 0


def test_the_stop_hook_sends_held_work_back_once(user):
    repo = branch(user.folder / "a shop", STOCK, [])
    git(repo, "reset", "-q", "main")
    git(repo, "branch", "-m", "main", "trunk")
    shutil.copytree(EXAMPLES, repo / ".claude/hooks")
    (hook,) = json.loads((EXAMPLES / "claude-code-settings.json").read_text())["hooks"]["Stop"][0]["hooks"]

    def stop(**env):
        done = run(user, repo, "sh", "-c", hook["command"], CLAUDE_PROJECT_DIR=str(repo), **env)
        return done.returncode, done.stderr

    assert stop() == (0, "")
    write(repo, {CODE: tidy(STOCK[CODE]) + "BOX = 12\n"})
    assert stop() == (2, f"Only commits are judged. Commit your changes to:\n M {CODE}\n")
    commit(repo, {})
    assert stop(KIND="refactor")[0] == 0
    code, said = stop()
    assert code == 2 and said.startswith("Held: no test fails without")
    assert stop() == (0, "")


def test_the_commands_of_the_manual_and_the_help_run(cli, tmp_path):
    manual = (EXAMPLES.parents[1] / "docs/proof.md").read_text()
    texts = [manual, *(cli(f"bondsmith {name} --help", tmp_path).out for name in ("check", "verify"))]
    lines = [line.partition("#")[0] for text in texts for line in re.findall(r"^ *(bondsmith .*)", text, re.M)]
    repo = branch(tmp_path / "shop", STOCK, [TEST, RIGHT])
    assert len(lines) >= 11
    for line in dict.fromkeys(map(str.strip, lines)):
        if "team.signers" in line:
            write(repo, {"team.signers": "dev " + (tmp_path / "home/keys/signing.pub").read_text()})
        cli(line, repo)
    assert "`bondsmith flow copy check check`" in manual
    cli("bondsmith flow copy check check", repo)
    copy = tmp_path / "home/flows/check/flow.json"
    copy.write_text(copy.read_text().replace("canary_fails", "sha_is_ancestor: base,HEAD"))
    assert "holds  sha_is_ancestor" in cli("bondsmith check -v", repo).out
