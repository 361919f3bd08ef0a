"""An installed package adds a runner by an entry point, and nothing else has to know of it."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.gates.repo_config import detect, parse_config, undetected
from bondsmith.runners import registry
from bondsmith.runners.proposal import RepoFiles
from tests.runners.running import tree
from tests.support.repos import commit, git, make_repo, write

EXAMPLE = Path(__file__).parents[2] / "examples" / "runner"
TEST = 'test_{0}() {{ . ./shop.sh; [ "${0}" = {1} ]; }}\n'
AVA = r"""
from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner


class Ava(JavaScriptRunner):
    name = "ava"
    command = r"\bava\b"
    tool = Tool(40, name, command, "ava", "ava")
    standalone_test = "require('ava')CALL"
"""
BOTH = {"package.json": '{"scripts": {"test": "jest && ava"}}', "a.test.js": "it('a', () => {})"}


def package(source, name="ava"):
    return {
        "extra_runner.py": source,
        "extra-1.dist-info/METADATA": "Name: extra\n",
        "extra-1.dist-info/entry_points.txt": f"[bondsmith.runners]\n{name} = extra_runner:Ava\n",
    }


@pytest.fixture
def install(tmp_path):
    """Puts a package on the import path, and afterwards has the registry forget it."""

    def install(files):
        write(tmp_path, files)
        patch.syspath_prepend(tmp_path)
        registry.is_runner("one that makes it look again")

    with pytest.MonkeyPatch.context() as patch:
        yield install
    sys.modules.pop("extra_runner", None)
    registry.is_runner("one that makes it look again")


def runners_in(files):
    return {each.tool for each in detect([RepoFiles(tree(files), None, {})]) if each.role == "test"}


@pytest.mark.slow
def test_the_example_is_detected_and_proves_a_change_beside_a_broken_package(user):
    def failing(code):
        conditions = user.json("check", cwd=repo, code=code)["conditions"]
        return [each["condition"] for each in conditions if not each["holds"]]

    packages, source = user.folder / "packages", shutil.copytree(EXAMPLE, user.folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", packages, source], check=True)
    write(packages, package("import nothing"))
    user.env["PYTHONPATH"] = str(packages)

    old = TEST.format("fee", 5)
    repo = make_repo(user.folder / "shop", {"shop.sh": "fee=5\n", "shop.check": old, "Menufile": "checks"})
    assert tomllib.loads(user.run("setup", "--print", "--no-try", cwd=repo).stdout) == {
        "gates": {"test": {"run": "checks"}, "lint": {"run": "sh -n shop.sh"}},
        "tests": {"runner": "checks"},
    }
    git(repo, "switch", "-qc", "change")
    commit(repo, {"shop.sh": "fee=5 tax=2\n", "shop.check": old + TEST.format("tax", 2)})
    assert failing(0) == []

    commit(repo, {"shop.sh": "fee=9 tax=2\n", "shop.check": TEST.format("fee", 9) + TEST.format("tax", 2)})
    write(repo, {".bondsmith/config.toml": "[gates.test]\nrun = 'menu() { eval $(cat Menu*); }; menu'\n"})
    assert failing(1) == ["old_tests_pass_on_new_code"]


def test_a_tool_for_a_known_language_gets_its_share_of_a_test_script(install):
    install(package(AVA))
    assert runners_in(BOTH) == {"jest", "ava"}
    assert not registry.faults()


@pytest.mark.parametrize(
    "source, told",
    [
        ("import nothing", "No module named 'nothing'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("def Ava(", "SyntaxError"),
        ("Ava = 1", "no subclass of bondsmith.runners.port.Runner"),
        ("from bondsmith.runners.port import Runner as Ava", "does not define _results, canary"),
        (AVA.replace("tool =", "other ="), "does not define tool"),
        (AVA.replace('name = "ava"', 'name = "tap"'), "its `name` is 'tap'"),
        (AVA.replace(r"\bava", "(ava"), "unterminated"),
        (AVA + "    suffixes = ['.js']", "its `suffixes` is no tuple"),
    ],
)
def test_a_broken_runner_is_named_and_breaks_no_other(source, told, install):
    install(package(source))
    assert runners_in(BOTH) == {"jest"}
    assert [told in notice for notice in undetected(tree(BOTH))] == [True]
    with pytest.raises(EnvironmentFailed, match=f"the runner ava .* cannot be loaded: .*{told}") as failure:
        parse_config("[gates.test]\nrun = 'ava'\nrunner = 'ava'", "config.toml", tree({}))
    assert failure.value.fix == "upgrade or remove the package extra"


def test_a_runner_that_fails_to_detect_is_named_and_breaks_no_other(install):
    install(package(AVA + "    detect = classmethod(lambda cls, repo: 1 / 0)"))
    assert runners_in(BOTH) == {"jest"}
    with pytest.raises(EnvironmentFailed, match="failed to look for its tests: ZeroDivisionError"):
        runners_in({"README.md": ""})


def test_a_package_cannot_replace_one_of_bondsmith_s_runners(install):
    install(package(AVA.replace('name = "ava"', 'name = "jest"'), "jest"))
    assert registry.runners()["jest"].__module__ == "bondsmith.runners.tools.jest"
    assert "has a runner of that name" in str(*registry.faults())
