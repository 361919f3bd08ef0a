"""`bondsmith setup`, and `check` in projects whose dependencies have to be installed."""

import os
import shutil
import subprocess
import tomllib

import pytest

from bondsmith.config.repo import CONFIG_PATH
from tests.support.programs import program
from tests.support.repos import commit, git, make_repo, write

pytestmark = pytest.mark.slow
TEST = "import unittest\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        assert {}\n"


def test_setup_writes_what_works_and_never_overwrites_silently(user):
    program("ruff")
    repo = make_repo(user.folder / "shop", {"test_a.py": TEST.format(1), "ruff.toml": "", "shop.py": "import os\n"})
    printed = user.run("setup", "--print", "--no-try", cwd=repo).stdout
    assert list(tomllib.loads(printed)["gates"]) == ["test", "lint"]
    assert not (repo / ".bondsmith").exists()

    tried = user.run("setup", cwd=repo).stdout
    written = (repo / CONFIG_PATH).read_text()
    assert "holds  test" in tried
    assert "`os` imported but unused" in tried
    assert tomllib.loads(written) == {
        "gates": {"test": {"run": "python -m unittest discover"}},
        "tests": {"runner": "unittest"},
    }
    assert '# run = "ruff check ."' in written

    assert "setup --force" in user.run("setup", cwd=repo, code=2).stderr
    assert (repo / CONFIG_PATH).read_text() == written
    user.run("setup", "--force", "--no-try", cwd=repo)
    assert ((repo / CONFIG_PATH).read_text(), (repo / f"{CONFIG_PATH}.old").read_text()) == (printed, written)


def test_setup_says_when_the_tests_cannot_run(user):
    repo = make_repo(user.folder / "shop", {"test_a.py": "import not_installed\n" + TEST.format(1)})
    assert "not_installed" in user.run("setup", cwd=repo, code=4).stdout


PYTHON = """
    [project]
    name = "api"
    version = "1"
    requires-python = ">=3.11"
    dependencies = ["inflection"]

    [project.optional-dependencies]
    test = ["pytest"]
"""
SERVICE = {
    "api/pyproject.toml": PYTHON,
    "api/src/api/__init__.py": "from inflection import pluralize\n",
    "api/tests/test_api.py": "import api\n\n\ndef test_one():\n    assert api.pluralize('a')\n",
}
WORKSPACE = {
    ".gitignore": "node_modules\n.venv\n*.egg-info\n",
    "package.json": '{"private": true, "workspaces": ["web/*"]}',
    "web/core/package.json": '{"name": "core", "version": "1.0.0"}',
    "web/core/index.js": "exports.fee = 5;\n",
    "web/ui/package.json": '{"name": "ui", "scripts": {"test": "node --test"}, "dependencies": {"core": "1.0.0"}}',
    "web/ui/ui.test.js": "require('node:test')('charges', () => require('assert').ok(require('core').fee === 5));\n",
}
PNPM = {"pnpm-workspace.yaml": "packages: ['web/*']\nlinkWorkspacePackages: true\n"}


@pytest.mark.skipif(not os.environ.get("BONDSMITH_LONG"), reason="installs from package registries")
@pytest.mark.parametrize("installed", [False, True])
@pytest.mark.parametrize(
    "python, node", [("uv lock", "pnpm install"), ("poetry lock", "npm install"), ("true", "npm install")]
)
def test_check_finds_a_python_service_beside_a_workspace(python, node, installed, user):
    repo = make_repo(user.folder / "shop", SERVICE | WORKSPACE | (PNPM if "pnpm" in node else {}))
    for folder, command in ((repo / "api", python), (repo, node)):
        subprocess.run([program(command.split()[0]), *command.split()[1:]], cwd=folder, check=True, capture_output=True)
    for modules in [] if installed else [*repo.glob("web/*/node_modules"), repo / "node_modules"]:
        shutil.rmtree(modules)
    commit(repo, {})
    git(repo, "switch", "-qc", "change")
    write(repo, {"api/src/api/tax.py": "RATE = 20\n"})
    commit(repo, {"api/tests/test_tax.py": "from api.tax import RATE\n\n\ndef test_rate():\n    assert RATE == 20\n"})
    assert user.json("check", cwd=repo)["holds"]

    commit(
        repo,
        {
            "web/core/index.js": "exports.fee = 9;\n",
            "web/ui/ui.test.js": WORKSPACE["web/ui/ui.test.js"].replace("5", "9"),
        },
    )
    failed = [each for each in user.json("check", cwd=repo, code=1)["conditions"] if not each["holds"]]
    assert [(each["condition"], "charges" in each["found"]) for each in failed] == [
        ("old_tests_pass_on_new_code", True)
    ]
