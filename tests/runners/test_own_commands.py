"""Detection runs the tests as the project does, where that can work in a Gate."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bondsmith.runners.detect import propose
from bondsmith.runners.proposal import RepoFiles
from tests.runners.running import tree
from tests.support.repos import write

PLAIN, CASE = "def test_a(): pass", "class A(TestCase):\n    def test_a(self): pass"
PYTHON = {"setup.py": "", "tests/test_a.py": PLAIN, "tests/unit/test_b.py": PLAIN, "src/shop.py": ""}
DJANGO = {"setup.py": "", "tests/test_a.py": f"from django.test import TestCase\n{CASE}"}
SETTINGS = {"tests/settings.py": "INSTALLED_APPS = []"}
WITH_SETTINGS = "DJANGO_SETTINGS_MODULE=tests.settings"
PYTEST = "python -m pytest"
CI = ".github/workflows/ci.yml"


def runs(files, working_tree=None):
    return [each.run.replace("python3", "python") for each in propose(RepoFiles(tree(files), working_tree, {}))]


def tox(commands, more=""):
    return {"tox.ini": f"[testenv]\n{more}\ncommands =\n" + "".join(f"    {line}\n" for line in commands.split("\n"))}


def workflow(*steps, **job):
    written = [step if isinstance(step, dict) else {"run": step} for step in steps]
    return {CI: "on: push\njobs: " + json.dumps({"test": {"steps": written, **job}})}


@pytest.mark.parametrize(
    "files, run",
    [
        (tox("ruff check .\npytest -v --cov shop --tb=short -n auto {posargs:tests}"), f"{PYTEST} tests"),
        (tox("coverage run --source shop -m pytest -m 'not slow' {posargs}"), f"{PYTEST} -m 'not slow'"),
        (tox("{envpython} -W error \\\n -m pytest --basetemp={envtmpdir}"), "python -W error -m pytest"),
        (tox("lint: pytest src\n!lint: pytest --doctest-modules"), f"{PYTEST} --doctest-modules"),
        (tox("pytest tests/unit\npytest tests/test_a.py"), f"{PYTEST} tests/unit && {PYTEST} tests/test_a.py"),
        (
            tox("pytest", "changedir = tests\nsetenv =\n A = {toxinidir}/a b\n B = {envtmpdir}\n C = {env:C:c}"),
            f"""cd tests && A="$PWD"/..'/a b' C=c {PYTEST}""",
        ),
        (tox("pytest", "setenv = PYTHONPATH = {toxinidir}/lib"), f'PYTHONPATH="$PWD"/lib:"$PYTHONPATH" {PYTEST}'),
        (tox("{[base]run} -k a", "[base]\nrun = pytest tests\n[testenv]"), f"{PYTEST} -k a tests"),
        ({"setup.cfg": "[tox:tox]\n[testenv]\ncommands = pytest tests"}, f"{PYTEST} tests"),
        (
            {"tox.toml": "env_run_base.commands = [['pytest', { replace = 'posargs', default = ['tests'] }]]"},
            f"{PYTEST} tests",
        ),
        ({"pyproject.toml": "tool.tox.env_run_base = { set_env.A = '1', commands = [['pytest']] }"}, f"A=1 {PYTEST}"),
        ({"pyproject.toml": 'tool.tox.legacy_tox_ini = "[testenv]\\ncommands = pytest tests"'}, f"{PYTEST} tests"),
        (
            {"noxfile.py": "def tests(s):\n  s.run('pytest', *(s.posargs or ['tests']), env={'A': '1', 'B': b()})"},
            f"A=1 {PYTEST} tests",
        ),
        (
            {"pyproject.toml": "[tool.hatch.envs.default]\nenv-vars.A = '1'\nscripts.test = 'pytest {args:tests}'"},
            f"A=1 {PYTEST} tests",
        ),
        ({"hatch.toml": "envs.hatch-test.default-args = ['tests', 'src']"}, f"{PYTEST} tests src"),
        (
            {"Makefile": "export A = 1\nPY ?= uv run --frozen python\ntest: x\n\tB=2 $(PY) -m pytest $(ARGS)\nx:\n\tc"},
            f"A=1 B=2 {PYTEST}",
        ),
        ({"scripts/test": '#!/bin/sh\nexport A=1\n${PREFIX}pytest tests "$@"'}, f"A=1 {PYTEST} tests"),
        (
            workflow("pip install .", "poetry run pytest tests", env={"A": 1, "B": "${{ secrets.B }}"}),
            f"A=1 {PYTEST} tests",
        ),
        (workflow({"run": "pytest", "working-directory": "tests"}), f"cd tests && {PYTEST}"),
        ({".gitlab-ci.yml": "test:\n  script: [pytest tests]"}, f"{PYTEST} tests"),
        (tox("pytest --own") | {"conftest.py": "parser.addoption('--own')"}, f"{PYTEST} --own"),
        (tox("pytest tests/unit") | {"Makefile": "test:\n\tpytest tests"}, f"{PYTEST} tests"),
    ],
)
def test_a_python_project_is_tested_by_its_own_command(files, run):
    assert runs(PYTHON | files) == [run]


@pytest.mark.parametrize(
    "files",
    [
        tox("pytest --unheard-of tests"),
        tox("pytest {envsitepackagesdir}/shop"),
        tox("pytest tests", "changedir = {envtmpdir}"),
        tox("pytest missing"),
        tox("pytest src"),
        tox("python -m unittest"),
        tox("python setup.py test"),
        tox("pytest 'tests"),
        workflow("pytest tests", services={"db": {}}),
        workflow("pytest tests", **{"runs-on": "windows-latest"}),
        workflow("pytest ${{ matrix.folder }}"),
        workflow("docker run image pytest tests"),
        {"Makefile": "test:\n\t$(MAKE) test"},
        {CI: "pytest: [", "noxfile.py": "def tests(", "tox.ini": "commands"},
    ],
)
def test_a_command_that_cannot_work_here_gives_way_to_the_usual_one(files):
    assert runs(PYTHON | files) == [PYTEST]


def test_an_option_is_kept_only_if_the_users_environment_has_its_plug_in(tmp_path):
    files = PYTHON | tox("pytest --benchmark-skip")
    write(tmp_path, {".venv/bin/pytest": ""})
    assert runs(files, tmp_path) == [PYTEST]
    write(tmp_path, {".venv/lib/python3/site-packages/pytest_benchmark-5.dist-info/METADATA": ""})
    assert runs(files, tmp_path) == [f"{PYTEST} --benchmark-skip"]


WORDS = "pytest python -m coverage run make test uv cd env A=1 -C -W {posargs} { ' $( ${{ && manage.py --ds -s"


@settings(max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join))
def test_any_command_gives_a_gate(line):
    assert len(runs(PYTHON | tox(line) | workflow(line) | {"Makefile": f"test:\n\t{line}"})) == 1


@pytest.mark.parametrize(
    "files, run",
    [
        (tox("django-admin test --settings tests.a --parallel 4 -v 2"), "python -m django test --settings tests.a"),
        (tox("coverage run manage.py test") | {"manage.py": ""}, "python manage.py test"),
        (tox("python -m django test") | SETTINGS, f"{WITH_SETTINGS} python -m django test"),
        (SETTINGS, f"{WITH_SETTINGS} python -m django test"),
        (SETTINGS | {"requirements.txt": "pytest"}, f"{WITH_SETTINGS} python -m django test"),
        (SETTINGS | {"runtests.py": "get_runner(settings)"}, "python runtests.py"),
        (SETTINGS | {"requirements.txt": "pytest-django"}, f"{WITH_SETTINGS} {PYTEST}"),
        (SETTINGS | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a"}, PYTEST),
        (SETTINGS | {"conftest.py": "settings.configure()"}, PYTEST),
        (tox("pytest --ds=tests.a") | SETTINGS, f"{PYTEST} --ds=tests.a"),
    ],
)
def test_django_gets_its_runner_and_its_settings(files, run):
    assert runs(DJANGO | files) == [run]


GO = {"go.mod": "module a", "a_test.go": ""}
RUST = {"Cargo.toml": "[features]\na = []\nb = []", "src/lib.rs": "#[test]"}


@pytest.mark.parametrize(
    "files, run",
    [
        (GO | {"Makefile": "test:\n\tgo test -race -tags 'a b' $(PKGS)"}, "go test -tags a,b ./..."),
        (GO | workflow("go test ./...", "go test -tags=pure ./..."), "go test ./... && go test -tags pure ./..."),
        (GO | workflow("go test -tags=db ./...", services={"db": {}}), "go test ./..."),
        (RUST | workflow("cargo test", "cargo test --all-features"), "cargo test --all-features"),
        (RUST | workflow("cargo test --features a", "cargo test -F 'a b'"), "cargo test --features a,b"),
        (RUST | workflow("cargo +nightly test --all-features", "cargo test --features nightly"), "cargo test"),
    ],
)
def test_go_gets_its_tags_and_rust_its_features(files, run):
    assert runs(files) == [run]


def package(**scripts):
    return {"package.json": json.dumps({"scripts": {name.replace("_", ":"): run for name, run in scripts.items()}})}


def after(step, run):
    return f"{step} || failed=1; {run} && exit ${{failed:-0}}"


@pytest.mark.parametrize(
    "files, run",
    [
        (package(test="pnpm lint && vitest", lint="unheard-of ."), "vitest"),
        (package(test="unheard-of && jest", posttest="other"), after("unheard-of", "jest")),
        (package(test="run-s b test:*", b="b", test_a="jest", test_types="t"), after("npm run b", "npm run test:a")),
        (package(test="npm-run-all -p lint 'unit -- -i'", lint="l", unit="jest"), "jest -i"),
        (package(test='concurrently "npm:lint" "npm:unit"', lint="l", unit="jest"), "npm run unit"),
        (package(test='pnpm run "/^test:/"', test_lint="l", test_unit="jest"), "npm run test:unit"),
        (package(test="c8 --100 npm run unit", unit="node --test"), "npm test"),
        (package(test="eslint . && jest -t 'a && b'"), "jest -t 'a && b'"),
        (package(test="cd a && b && jest"), "cd a || exit; " + after("b", "jest")),
        (package(test_unit="vitest --dir a"), "npm run test:unit"),
        (package(test="jest", build="b") | {"a.test.js": "require('./dist/a')"}, after("npm run build", "npm test")),
        (package(test="jest", build="b") | {"a.test.js": "require('./lib/a')", "lib/a.js": ""}, "npm test"),
    ],
)
def test_a_test_script_is_spelt_out_as_far_as_its_runner(files, run):
    assert runs({"a.test.js": "it('a')"} | files) == [run]


def test_a_workspaces_packages_are_built_for_those_that_import_them():
    def member(name, *needs):
        data = {"name": name, "main": "dist/index.js", "dependencies": dict.fromkeys(needs, "workspace:*")}
        return {f"{name}/package.json": json.dumps(data | {"scripts": {"build": "b", "test": "vitest"}})}

    files = package(test="pnpm -r test") | {"pnpm-workspace.yaml": "packages: ['*']", "ui/a.test.ts": "it('a')"}
    files |= member("base") | member("core", "base") | member("ui", "core") | member("other")
    build = "(cd ../{} && npm run build)".format
    assert runs(files) == [f"{build('base')} || failed=1; {after(build('core'), 'npm test')}"]
    assert runs(files | {"ui/vitest.config.ts": "export default { resolve: { alias } }"}) == ["npm test"]
