"""A runner is one module in `tools/`, and nothing else has to know of it."""

import json
import subprocess
import sys
import tomllib

import pytest

from tests.support.repos import commit, git, make_repo, write

pytestmark = pytest.mark.slow

# Its tests are the shell functions `test_*` of the files `*.check`.
SHELL = r'''
import re

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.proposal import Proposal
from bondsmith.runners.reports.cases import read_lines

PROGRAM = r"""
echo '"start"' >> "$BONDSMITH_RESULTS"
for file in *.check; do for name in $(grep -o '^test_[a-z0-9]*' "$file"); do
  if (. "./$file" && "$name"); then outcome=passed; else outcome=failed status=1; fi
  echo "[\"$file\", [\"$name\"], \"$outcome\", \"\"]" >> "$BONDSMITH_RESULTS"
done; done
echo '"end"' >> "$BONDSMITH_RESULTS"
exit "${status:-0}"
"""


class Checks(Runner):
    name = "checks"
    command = r"\bchecks\b"
    script_files = {r"\bmenu\b": "Menufile"}
    suffixes = (".check",)
    test_paths = ("*.check",)

    @classmethod
    def detect(cls, repo):
        return [Proposal(cls.name, "checks")] if repo.tree.under(".", cls.suffixes) else []

    @classmethod
    def linters(cls, repo, folder):
        yield "lint", "sh", "sh -n shop.sh"

    def canary(self, like, token, tree):
        return Canary(like.file, tree.read(like.file) + f"test_{token}() {{ false; }}\n".encode())

    def _prepare(self, script):
        script.write("bin/checks", "#!/bin/sh" + PROGRAM)
        script.add('chmod +x "$BONDSMITH_SHIMS/bin/checks"')

    def _results(self, report, tree):
        return (TestResult(file=each.file, name=each.titles[0], outcome=each.outcome) for each in read_lines(report))

    def _declared(self, path, tree):
        return (SourceTest(*found) for found in re.findall(r"(test_\w+)\(\) (.*)", tree.text(path)))


RUNNER = Checks
'''
START = """
import sys
from bondsmith.cli.main import main
from bondsmith.runners import tools
tools.__path__.append(sys.argv.pop(1))
main()
"""
TEST = 'test_{0}() {{ . ./shop.sh; [ "${0}" = {1} ]; }}\n'


def run_with(module, user, repo, *args):
    """Runs `bondsmith` as if this module were in `tools/`."""
    write(user.folder / "tools", {"new.py": module})
    argv = [sys.executable, "-c", START, user.folder / "tools", *args]
    return subprocess.run(argv, cwd=repo, env=user.env, capture_output=True, text=True).stdout


def test_a_runner_in_one_module_is_detected_and_proves_a_change(user):
    def failing():
        conditions = json.loads(run_with(SHELL, user, repo, "check", "--json"))["conditions"]
        return [each["condition"] for each in conditions if not each["holds"]]

    old = TEST.format("fee", 5)
    repo = make_repo(user.folder / "shop", {"shop.sh": "fee=5\n", "shop.check": old, "Menufile": "checks"})
    assert tomllib.loads(run_with(SHELL, user, repo, "setup", "--print", "--no-try")) == {
        "gates": {"test": {"run": "checks"}, "lint": {"run": "sh -n shop.sh"}},
        "tests": {"runner": "checks"},
    }
    git(repo, "switch", "-qc", "change")
    commit(repo, {"shop.sh": "fee=5 tax=2\n", "shop.check": old + TEST.format("tax", 2)})
    assert failing() == []

    commit(repo, {"shop.sh": "fee=9 tax=2\n", "shop.check": TEST.format("fee", 9) + TEST.format("tax", 2)})
    write(repo, {".bondsmith/config.toml": "[gates.test]\nrun = 'menu() { eval $(cat Menu*); }; menu'\n"})
    assert failing() == ["old_tests_pass_on_new_code"]
