"""Replays of Tasks in repos with Git LFS, a submodule or a library."""

import os

import pytest
import tomlkit

from tests.hosts.conftest import sshd  # noqa: F401
from tests.support.libraries import ADAPT, CARGO, GO, JAVASCRIPT, PYTHON, RENAME, install_published_copy
from tests.support.programs import long, program
from tests.support.replays import outcomes
from tests.support.repos import git, make_repo, write
from tests.support.runs import INTEGRATE, WORK, make_tasks
from tests.support.stores import use_lfs
from tests.support.user import may_write

pytestmark = pytest.mark.slow

NEEDS_BOTH = "[gates.lint]\nrun = 'grep -q picture old.bin && grep -q part vendor/part.txt && ! grep -s oid new.bin'\n"
ADDS_CONTENT = r"""
    grep -q picture old.bin && grep -q part vendor/part.txt
    grep -rlas "$(printf 'DECOY%s' -SOLUTION)" .git "$(dirname "$(cat .git/objects/info/alternates)")" && exit 1
    printf 'DECOY%s\n' -SOLUTION > new.bin
    git add -A && git commit -qm Work
"""


def on_host(server, **more):
    table = server.table(gate_slots=1, worker_slots=1, env={"PATH": os.environ["PATH"]}, **more)
    return tomlkit.dumps({"gate_slots": 0, "worker_slots": 0, "hosts": {"far": table}})


def replay_a_drawing(run, settings=""):
    run.user.worker(ADDS_CONTENT, settings)
    part = make_repo(run.folder / "part", {"part.txt": "part\n"})
    repo = make_repo(run.folder / "repo", {".bondsmith/config.toml": NEEDS_BOTH})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", part, "vendor")
    use_lfs(repo, {"old.bin": "picture\n"})
    run(f"init f --flow {run.flow('plain', [WORK, INTEGRATE])} --repo {repo} --brief Draw."), run("go f"), run("gc")
    assert outcomes(run.json("replay f")) == {"t1": "passed"}


def test_a_run_has_the_submodules_and_lfs_content_of_its_base_and_none_of_the_solution(run):
    replay_a_drawing(run)
    write(left := run.home.replays / "replay1/stores/1/repo/checkouts", {"0/tree/built": "as if by a crash"})
    run("gc")
    assert not left.exists() and run.json("replay --show replay1")["passed"] == 1


@long
def test_so_it_has_on_a_host_which_then_keeps_nothing_of_it(run, sshd):  # noqa: F811
    far = run.folder / "far"
    replay_a_drawing(run, on_host(sshd, folder=str(far)))
    assert run.json("sessions replay1@1")[0]["host"] == "far" and list(far.glob("*/repos/*/git"))
    assert list(far.glob("*/replays/*/stores/*")) == list(far.glob("*/mirrors/*/features/*@*")) == []


@pytest.mark.parametrize(
    ("pair", "tool", "is_remote"),
    [
        pytest.param(PYTHON, "python", False, id="python", marks=long),
        pytest.param(PYTHON, "python", True, id="python-ssh", marks=long),
        pytest.param(JAVASCRIPT, "npm", False, id="javascript", marks=long),
        pytest.param(GO, "go", False, id="go", marks=long),
        pytest.param(CARGO, "cargo", False, id="cargo", marks=long),
    ],
)
def test_a_breaking_change_and_the_task_that_adapts_to_it_are_each_replayed_alone(run, request, pair, tool, is_remote):
    program(tool)
    settings = may_write(run.folder / "play") + on_host(request.getfixturevalue("sshd")) if is_remote else ""
    _, app = pair.make(run.user, settings)
    if pair is PYTHON:
        install_published_copy(app)
    run(f"init f --flow quick --repo app --repo lib --doc {make_tasks(run.folder, [RENAME, ADAPT])}")
    run("implement f")
    assert outcomes(run.json("replay f")) == {"rename": "passed", "adapt": "passed"}

    write(run.folder / "play/adapt/green", {pair.app_code: pair.app[pair.app_code] + "\n"})
    assert outcomes(run.json("replay f/adapt")) == {"adapt": "failed"}
