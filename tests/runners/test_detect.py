"""Detection, on the layouts that newcomers have."""

import json
import os
import tomllib
from dataclasses import replace

import pytest

from bondsmith.base.errors import BadInput
from bondsmith.config.repo import RepoConfig
from bondsmith.gates.repo_config import detect
from bondsmith.runners.config_template import render_config
from bondsmith.runners.detect import config_of, linters
from bondsmith.runners.proposal import Proposal, RepoFiles
from tests.runners.running import tree
from tests.support.repos import write

PYTEST, UNITTEST = "def test_a(): pass", "class A(unittest.TestCase):\n    def test_a(self): pass"
PROJECT = {"pyproject.toml": "[project]\nname = 'shop'\n", "tests/test_a.py": PYTEST}
JS = "it('a', () => {})"


def package(test=None, needs=(), **more):
    scripts = {"test": test} if test else {}
    return json.dumps(
        {"scripts": scripts | more.pop("scripts", {}), "devDependencies": dict.fromkeys(needs, "1"), **more}
    )


@pytest.fixture
def repo(tmp_path):
    """A user with these programs, each of which succeeds, and with the files checked out."""

    def make(files, programs=("python", "uv", "poetry", "pnpm"), installed=(), purpose="check"):
        write(tmp_path / "bin", dict.fromkeys(programs, "#!/bin/sh\n"))
        for program in programs:
            os.chmod(tmp_path / "bin" / program, 0o755)
        write(tmp_path / "repo", files | dict.fromkeys(installed, ""))
        return RepoFiles(tree(files), tmp_path / "repo", {"PATH": str(tmp_path / "bin")}, purpose)

    return make


def gates(*repos):
    return [(each.tool, each.cwd, each.run) for each in detect(repos)]


def setup(repo):
    return config_of(detect([repo])).setup


@pytest.mark.parametrize(
    "files, runner, run",
    [
        (PROJECT, "pytest", "python -m pytest"),
        ({"tests.py": PYTEST}, "pytest", "python -m pytest tests.py"),
        ({"shop.py": ""}, "pytest", "python -m pytest"),
        ({"tests/test_a.py": UNITTEST, "tox.ini": "deps = pytest"}, "pytest", "python -m pytest"),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, "unittest", "python -m unittest discover"),
        ({"tests/a_test.py": UNITTEST}, "unittest", "python -m unittest discover -s tests -p '*test*.py'"),
        ({"manage.py": "", "shop/tests.py": UNITTEST}, "unittest", "python manage.py test"),
        ({"package.json": package("node --test"), "tools/test_a.py": PYTEST, "a.test.js": JS}, "node", "npm test"),
        ({"a.test.mjs": 'import "node:test"'}, "node", "node --test"),
        ({"package.json": package("node test.js"), "test.js": "require('node:test')"}, "node", "npm test"),
        ({"package.json": package("react-scripts test"), "a.test.js": JS}, "jest", "npm test"),
        ({"package.json": package(needs=["jest"]), "__tests__/a.js": JS}, "jest", "jest"),
        ({"package.json": package("vitest"), "pnpm-lock.yaml": "", "a.spec.ts": JS}, "vitest", "pnpm test"),
        (
            {
                "package.json": package(
                    "npm run unit -- -i && tsd", scripts={"pretest": "eslint . && tsc", "unit": "jest"}
                )
            },
            "jest",
            "tsc || failed=1; jest -i && exit ${failed:-0}",
        ),
        ({"go.mod": "module a", "a_test.go": "", "examples/x/go.mod": "module x"}, "go", "go test ./..."),
        (
            {"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]"},
            "cargo",
            "cargo test --workspace",
        ),
    ],
)
def test_one_project_gives_one_gate(files, runner, run, repo):
    assert gates(repo(files)) == [(runner, ".", run)]


@pytest.mark.parametrize(
    "files",
    [{"README.md": ""}, {"tool.py": ""}, {"package.json": package("ava"), "test/a.js": JS}, {"package.json": "["}],
)
def test_an_unknown_runner_could_not_be_checked(files, repo):
    with pytest.raises(BadInput, match=r"could not check: no test runner.*\n  fix: write \.bondsmith/config\.toml"):
        gates(repo(files | {"test/b.js": JS}))


def test_a_base_with_no_tests_takes_the_runner_of_the_first(repo):
    assert gates(repo({"shop.py": ""}), repo({"shop.py": "", "test_a.py": UNITTEST}))[0][0] == "unittest"


def test_python3_is_used_where_there_is_no_python(repo):
    assert gates(repo(PROJECT, ["python3"])) == [("pytest", ".", "python3 -m pytest")]


def test_a_python_service_beside_a_pnpm_workspace_gives_a_gate_for_each(repo):
    files = {f"api/{path}": text for path, text in (PROJECT | {"uv.lock": ""}).items()} | {
        "package.json": package("pnpm -r test"),
        "pnpm-workspace.yaml": "packages: [web/*]",
        "pnpm-lock.yaml": "",
        "web/ui/package.json": package("vitest", ["vitest"]),
        "web/ui/a.test.ts": JS,
        "web/core/package.json": package("jest", ["jest"]),
        "web/core/a.test.js": JS,
        "web/types/package.json": package(),
    }
    config = config_of(detect([repo(files)]))
    assert {name: (gate.cwd, gate.runner, config.role_of(name)) for name, gate in config.gates.items()} == {
        "test-api": ("api", "pytest", "test"),
        "test-core": ("web/core", "jest", "test"),
        "test-ui": ("web/ui", "vitest", "test"),
    }
    assert config.setup.run.startswith("(cd api && ")
    assert config.setup.run.endswith("uv pip install --python .venv pytest) && pnpm install --frozen-lockfile")
    assert {"api/.venv", "node_modules", "web/ui/node_modules"} < {*config.setup.keep}
    assert RepoConfig.model_validate(tomllib.loads(render_config(config, {}))) == config


def test_each_runner_of_a_test_script_gets_a_gate(repo):
    manifest = package("c8 tap && npm run test:unit && jest old", scripts={"test:unit": "node --test"})
    config = config_of(detect([repo({"package.json": manifest, "a.test.js": JS})]))
    assert {(config.role_of(name), gate.runner, gate.run) for name, gate in config.gates.items()} == {
        ("test", "node", "npm run test:unit"),
        ("test", "jest", "jest old"),
        ("suite", None, "npx --no-install c8 tap"),
    }


def test_a_workspace_whose_root_runs_the_tests_is_one_gate(repo):
    files = {"package.json": package("jest", workspaces=["*"]), "a/package.json": package("jest"), "a/a.test.js": JS}
    assert gates(repo(files)) == [("jest", ".", "npm test")]


EXTRA = PROJECT["pyproject.toml"] + "[project.optional-dependencies]\ndocs = ['sphinx']\ndev = ['pytest>=8']\n"
JEST = {"package.json": package("jest", ["jest"]), "a.test.js": JS}


@pytest.mark.parametrize(
    "files, installed, purpose, ending",
    [
        (PROJECT, [], "check", None),
        (PROJECT | {"pyproject.toml": EXTRA, "uv.lock": ""}, [], "check", "uv sync --frozen --extra dev"),
        (PROJECT | {"uv.lock": ""}, [".venv/bin/pytest"], "check", None),
        (PROJECT | {"pyproject.toml": EXTRA, "uv.lock": ""}, [".venv/bin/pytest"], "feature", "--extra dev"),
        (
            PROJECT | {"pyproject.toml": "[tool.poetry.group.test.dependencies]\npytest = '*'"},
            [],
            "check",
            "--with test",
        ),
        (JEST | {"package-lock.json": ""}, [], "check", "npm ci --no-audit --no-fund"),
        (JEST | {"package-lock.json": ""}, ["node_modules/jest/a"], "check", None),
        (JEST, ["node_modules/jest/a"], "feature", None),
        (JEST, ["node_modules/jest/a"], "file", "npm install --no-package-lock --no-audit --no-fund"),
        (JEST, ["node_modules/other/a"], "check", "npm install --no-package-lock --no-audit --no-fund"),
        ({"go.mod": "module a", "go.sum": "x", "a_test.go": ""}, [], "check", "go mod download"),
        ({"Cargo.toml": "[dependencies]\nx = '1'"}, [], "check", "cargo fetch"),
    ],
)
def test_set_up_installs_what_the_user_has_not(files, installed, purpose, ending, repo):
    run = setup(repo(files, installed=installed, purpose=purpose)).run
    assert run.endswith(ending) if ending else run is None


def test_a_dependency_that_the_users_python_lacks_gets_a_virtual_environment():
    files = PROJECT | {"setup.py": "setup(install_requires=['not-installed>=1'])", "requirements-dev.txt": ""}
    assert setup(RepoFiles(tree(PROJECT), None, os.environ)).run is None
    assert setup(RepoFiles(tree(files), None, os.environ)).run.endswith("--quiet -r requirements-dev.txt pytest -e .")


def test_the_users_python_is_asked_without_secrets_or_git_locations(repo, tmp_path):
    found = repo(PROJECT)
    write(tmp_path / "bin", {"python": '#!/bin/sh\necho "$API_TOKEN$GIT_DIR$COLOUR" > seen\n'})
    setup(replace(found, env=found.env | {"API_TOKEN": "a", "GIT_DIR": "b", "COLOUR": "red"}))
    assert (tmp_path / "repo/seen").read_text() == "red\n"


def test_a_written_config_keeps_any_character():
    config = config_of([Proposal("go", 'a "b" \\ \x7f\t\n', "größe"), Proposal("go", "c", "d")])
    assert RepoConfig.model_validate(tomllib.loads(render_config(config, {}))) == config
    assert list(tomllib.loads(render_config(config, {"test-größe": "one\ntwo"}))["gates"]) == ["test-d"]


@pytest.mark.parametrize(
    "files, installed, runs",
    [
        (
            PROJECT | {"ruff.toml": "", ".flake8": "", "mypy.ini": ""},
            [".venv/bin/ruff"],
            [".venv/bin/ruff check .", "mypy ."],
        ),
        (PROJECT, [], []),
        (
            {"package.json": package("jest", ["typescript"], scripts={"lint": "xo"}), "tsconfig.json": ""},
            [],
            ["npm run lint", "npx --no-install tsc --noEmit"],
        ),
        ({"go.mod": "module a"}, [], ["go vet ./..."]),
    ],
)
def test_the_linter_and_type_checker_are_those_that_the_project_is_set_up_for(files, installed, runs, repo):
    place = repo(files, installed=installed)
    assert [each.run for each in linters(place, detect([place])[0])] == runs


def test_a_runner_behind_an_unknown_program_is_started_directly_and_takes_a_file_with_no_tests(repo):
    files = {"package.json": package("my-scripts test", ["vitest"]), "a.spec.js": JS}
    assert gates(repo(files)) == [("vitest", ".", "vitest run --passWithNoTests")]
