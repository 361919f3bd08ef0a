"""A repo's config: where it is found, what is filled in, and what is refused."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.base.errors import BadInput
from bondsmith.config.repo import CONFIG_PATH
from bondsmith.config.settings import Settings
from bondsmith.gates.repo_config import load_repo, parse_config
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.runners.paths import literal, matches
from tests.runners.running import tree
from tests.support.repos import commit, make_repo, write

GATE = "[gates.test]\nrun = 'pytest'\n"


def parse(text, files=None):
    return parse_config(text, "config.toml", tree(files or {}))


def is_test(config, path):
    return matches(config.tests_of("test").paths, path)


@pytest.mark.parametrize(
    "text, told",
    [
        ("", "gates: is missing"),
        ("[gates.test]\nrun = ' '", "gates.test.run: is empty"),
        (
            GATE + "[tests]\nrunner = 'pytets'",
            "tests.runner: 'pytets' is not a known runner\n  fix: did you mean 'pytest'",
        ),
        (GATE + "runner = 'ava'", 'gates.test.runner: .*\n.*"junit" is any other runner'),
        ("[gates.test]\nrun = 'make\xa0test'", "no-break space"),
        (GATE + "report = 'junitxml'", "did you mean 'junit'"),
        (GATE + "report = 'target/reports'", "nor a glob that ends in .xml"),
        (GATE + "report = '../*.xml'", "gates.test.report: .* is outside the Gate's folder"),
        (GATE + "report = '{a,b}/*.xml'", "use only"),
        (GATE + "report = 'a\\*.xml'", "has a backslash"),
        (GATE + "cwd = 'a/../..'", "gates.test.cwd: .* is outside the repo"),
        (GATE + "cwd = '/srv'", "is outside the repo"),
        (GATE + "cwd = 'a\\b'", "has a backslash"),
        (GATE + "timeout = nan", "gates.test.timeout"),
        (GATE + "timeout = true", "gates.test.timeout"),
        (GATE + "env = { 'A B' = '1' }", "no name for a variable"),
        (GATE + 'before = "a\\u0000"', "NUL"),
        (GATE + "paths = 'tests'", "put it in square brackets"),
        (GATE + "paths = ['!']", r"paths\[0\]: '!' matches nothing"),
        (GATE + "paths = ['../tests']", "is outside the repo"),
        (GATE + "paths = ['tests\\unit']", "has a backslash"),
        (GATE + "paths = ['*.{js,ts}']", "one glob for each choice"),
        (GATE + "paths = ['tests/[a']", "broken"),
        (GATE + "paths = ['[z-a]']", "broken"),
        (GATE + "canary.text = 'fails'", "does not hold {name}"),
        (GATE + "[setup]\nkeep = ['.']", "setup.keep.*the whole repo"),
        (GATE + "[setup]\ncopy = ['../.env']", r"setup.copy\[0\]: .* is outside the repo"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, told):
    with pytest.raises(BadInput, match=told) as error:
        parse(text)
    assert str(error.value).startswith("config.toml: ")


@given(st.text("ab/*?[]!\\-^. #", max_size=8))
def test_a_glob_is_refused_or_can_be_matched(glob):
    try:
        config = parse(f"{GATE}cwd = 'api'\npaths = ['{glob}']")
    except BadInput as error:
        assert "gates.test.paths[0]" in str(error)
    else:
        assert is_test(config, "a/b") in (True, False)


@given(st.text("ab*?[]!#{} ", min_size=1, max_size=8))
def test_a_literal_matches_only_its_path(name):
    assert matches((literal(f"a/{name}"),), f"a/{name}")
    assert not matches((literal(f"a/{name}"),), "a/c")


@pytest.mark.parametrize(
    "gate, files, runner",
    [
        ("run = 'uv run pytest -q'", {}, "pytest"),
        ("run = 'make test'", {"Makefile": "test:\n\tgo test ./..."}, "go"),
        ("run = 'sh ci/test.sh'", {"ci/test.sh": "cargo test"}, "cargo"),
        ("run = 'npm test'", {"package.json": '{"scripts": {"test": "vitest", "old": "jest"}}'}, "vitest"),
        ("run = 'rspec'\nreport = 'junit'", {}, "junit"),
        ("run = './check'", {}, None),
        ("run = 'pytest'\nreport = 'none'", {}, None),
    ],
)
def test_a_gates_runner_is_read_from_its_command(gate, files, runner):
    config = parse(f"[gates.test]\n{gate}\n[gates.lint]\nrun = 'ruff check pytest'", files)
    assert (config.tests_of("test").runner, config.has_report("test")) == (runner, bool(runner))
    assert not config.has_report("lint")


def test_the_runners_config_is_a_test_whatever_the_paths_say_unless_excluded():
    config = parse(GATE + "[tests]\npaths = ['./checks/**', '!tools/conftest.py']")
    paths = ("checks/a.py", "pytest.ini", "a/conftest.py", "tools/conftest.py", "tests/a.py")
    assert [is_test(config, path) for path in paths] == [True, True, True, False, False]


@pytest.mark.parametrize("paths", ["", "paths = ['tests/**']", "paths = ['api/tests/**']"])
def test_a_gates_paths_are_found_from_the_root_or_its_folder(paths):
    config = parse(f"{GATE}cwd = './api/'\n{paths}")
    assert [is_test(config, path) for path in ("api/tests/a.txt", "api/a.py", "web/tests/a.py")] == [True, False, False]


def test_code_that_is_only_named_like_a_test_is_code():
    files = {"shop/__init__.py": "from . import ab_test", "shop/ab_test.py": "", "shop/test_support.py": ""}
    assert [is_test(parse(GATE, files), path) for path in files] == [False, False, True]


def test_a_change_may_add_such_code_but_cannot_make_code_of_a_helper():
    old, new = {"test_prices.py": ""}, dict.fromkeys(["test_prices.py", "test_helpers.py", "ab_test.py"], "")
    importing = tree(new | {"shop.py": "import test_prices, test_helpers, ab_test"})
    config = parse_config(GATE, "config.toml", tree(old), importing)
    assert [is_test(config, path) for path in new] == [True, True, False]


def test_every_config_in_the_manual_is_valid():
    page = (Path(__file__).parents[2] / "docs/repo-config.md").read_text(encoding="utf-8")
    configs = [parse(block) for block in re.findall(r"```toml\n(.*?)```", page, re.S) if "entry-points" not in block]
    assert len(configs) >= 3
    assert all(any(map(config.has_report, config.gates)) for config in configs)


@pytest.mark.anyio
async def test_the_named_file_comes_first_then_the_base_then_the_working_tree_then_detection(tmp_path):
    def config(word):
        return f"[gates.test]\r\nrun = 'pytest {word}'\r\n".encode("utf-16")

    def found(base, explicit=None):
        loaded = load_repo(store, "main", [base], explicit, Settings(), os.environ)
        return loaded.config.gates["test"].run.split()[-1], loaded.config_source

    repo = make_repo(tmp_path / "shop", {"test_a.py": "def test_a(): pass"})
    store = await Store.open(Home(tmp_path / "home"), str(repo))
    first = await store.fetch("HEAD", os.environ)
    assert found(first) == ("pytest", "detected")
    second = await store.fetch(commit(repo, {CONFIG_PATH: config("base")}), os.environ)
    write(repo, {CONFIG_PATH: config("local"), "own.toml": config("own")})
    assert found(first) == ("local", str(repo / CONFIG_PATH))
    assert found(second) == ("base", f"{CONFIG_PATH} at {second[:12]}")
    assert found(second, repo / "own.toml") == ("own", str(repo / "own.toml"))


@pytest.mark.parametrize("table", ["[gates.Test]", "[gates.api]\nrole = 'TEST'"])
def test_a_role_in_another_letter_case_is_the_same_role(table):
    config = parse(f"{table}\nrun = 'make test'", {"Makefile": "test:\n\tpytest"})
    (name,) = config.gates
    assert config.select("role:test") == config.select("role:Test") == (name,) and config.has_report(name)


@pytest.mark.parametrize(
    "keys, runner",
    [
        ("run = 'python -m pytest api'", "pytest"),
        ("run = 'CI=1 uv run python3 -m unittest'", "unittest"),
        ("run = 'npx jest'", "jest"),
        ("run = 'go test -bench .'", None),
        ("run = 'docker run image pytest'", None),
        ("run = 'pytest'\nrole = 'smoke'", None),
        ("run = 'pytest'\nreport = 'none'", None),
    ],
)
def test_a_gate_with_no_role_that_starts_a_runner_is_in_the_proof(keys, runner):
    assert parse(f"{GATE}[gates.api]\n{keys}").gates["api"].runner == runner
