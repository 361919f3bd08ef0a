"""Each is refused with what, where and the fix, and leaves no Feature behind."""

import os

import pytest

from bondsmith.cli.main import main
from tests.support.repos import git, make_repo, write
from tests.support.sample_repo import PLAIN, TESTED

INIT = ["init", "f", "--brief", "x"]
TASKS = ["init", "f", "--doc", "tasks.json"]
CASES = {
    "bad name": (["init", "../x", "--brief", "x"], {}, 2, "is no name"),
    "unknown flow": ([*INIT, "--flow", "quik"], {}, 2, "did you mean 'quick'"),
    "broken flow": ([*INIT, "--flow", "./mine"], {"mine/flow.json": "{,}"}, 2, "flow.json: line 1, column 2"),
    "no folder": ([*INIT, "--repo", "nowhere"], {}, 2, "no such folder"),
    "no repo": ([*INIT, "--repo", ".."], {}, 2, "not a git repo"),
    "no commit": ([*INIT, "--repo", "../empty"], {}, 2, "no commit"),
    "unknown base": ([*INIT, "--base", "nope"], {}, 2, "nope"),
    "same name": ([*INIT, "--repo", ".", "--repo", "../other/shop"], {}, 2, "two repos are named 'shop'"),
    "broken config": ([*INIT, "--config", "c.toml"], {"c.toml": "[gates.a]\nrnu = 'x'"}, 2, "did you mean 'run'"),
    "broken rules": (INIT, {".bondsmith/triage.json": "[{}]"}, 2, "triage.json"),
    "broken settings": (INIT, {"../home/config.toml": "worker_slot = 1"}, 2, "did you mean 'worker_slots'"),
    "no brief": (["init", "f"], {}, 2, "--brief"),
    "no issue": (["init", "f", "--flow", "address-issue"], {}, 2, "--issue"),
    "no document": (TASKS, {}, 2, "no such file"),
    "graph's name": (["init", "f", "--doc", "Tasks.JSON"], {"Tasks.JSON": "{}"}, 2, "must be named tasks.json"),
    "cycle": (TASKS, {"tasks.json": '{"tasks": [{"id": "a", "goal": "g", "needs": ["a"]}]}'}, 2, "a cycle: a needs a"),
    "unknown repo": (
        TASKS,
        {"tasks.json": '{"tasks": [{"id": "a", "goal": "g", "repo": "shp"}]}'},
        2,
        "did you mean 'shop'",
    ),
    "unknown launcher": ([*INIT, "--launcher", "codx"], {}, 2, "codex"),
    "missing harness": (
        INIT,
        {"../home/config.toml": "launcher = 'pi'\n[launchers.pi]\nprogram = 'absent'"},
        4,
        "absent",
    ),
    "budget": ([*INIT, "--budget", "nan"], {}, 2, "--budget"),
    "no feature": (["status", "f"], {}, 2, "no Feature 'f'"),
    "no command": (["stauts"], {}, 2, "did you mean 'status'"),
    "flow's name": (["flow", "copy", "quick", "a b"], {}, 2, "is no name"),
}


@pytest.fixture
def cli(user, monkeypatch, capsys):
    user.worker("true")
    monkeypatch.chdir(make_repo(user.folder / "shop", TESTED))
    monkeypatch.setenv("BONDSMITH_HOME", str(user.home))

    def run(*args):
        monkeypatch.setattr("sys.argv", ["bondsmith", *args])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize("case", CASES)
def test_refused(user, cli, case):
    args, files, code, said = CASES[case]
    git(user.folder, "init", "-q", "empty")
    make_repo(user.folder / "other/shop", PLAIN)
    write(user.folder / "shop", files)
    exited, error = cli(*args)
    assert exited == code and said in error, error
    assert not (user.home / "features").exists() or os.listdir(user.home / "features") == []


def test_a_taken_name_leaves_the_first_feature_as_it_was(user, cli):
    assert cli(*INIT)[0] == 0
    before = user.events("f")
    code, error = cli("init", "f", "--brief", "other")
    assert (code, "already" in error, user.events("f")) == (2, True, before)
