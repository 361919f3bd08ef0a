"""The command that a prompt gives for a Gate does what the Gate does."""

import subprocess

import pytest

from bondsmith.config.repo import RepoConfig
from bondsmith.gates.by_hand import command_from, command_line
from tests.support.repos import make_repo, write


@pytest.mark.parametrize(
    ("gate", "said"),
    [
        ({"run": 'echo "$A $B"', "env": {"A": '${NONE:-"x"}$$`', "B": "$A$(y)\\"}}, '"x"$` "x"$`$(y)\\'),
        ({"before": "echo up # first", "run": "echo run; false", "after": "echo down"}, "up\nrun\ndown"),
        ({"before": "false", "run": "echo one; echo two"}, ""),
        ({"run": 'echo 1 >"$BONDSMITH_REPORT" && cat "$BONDSMITH_REPORT" "$BONDSMITH_CHECKOUT/a"'}, "1\n2"),
        ({"run": "pytest", "runner": "pytest", "cwd": "my api"}, "its own"),
        ({"run": 'cat "$PYTHONPATH/b.py"', "runner": "pytest", "cwd": "lib"}, "3"),
    ],
)
def test_it_has_the_gates_variables_programs_and_commands_around(tmp_path, gate, said):
    repo = make_repo(tmp_path / "shop", {"a": "2\n", "lib/src/b.py": "3\n"})
    write(repo, {"my api/.venv/bin/pytest": "#!/bin/sh\necho its own\n"})
    (repo / "my api/.venv/bin/pytest").chmod(0o755)
    line = command_from("shop", RepoConfig.model_validate({"gates": {"test": gate}}), "test", repo)
    env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    ended = subprocess.run(["sh", "-c", line], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (ended.stdout.strip(), ended.returncode) == (said, int("before" in gate))


def test_a_command_that_needs_nothing_is_given_as_it_is():
    config = RepoConfig.model_validate({"gates": {"test": {"run": "pytest -q"}}})
    assert command_line(config, "test", None) == "pytest -q"
