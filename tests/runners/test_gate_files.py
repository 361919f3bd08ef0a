"""Which files have a say in a Gate's verdict, and what is put in their place."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.config.repo import Gate
from bondsmith.runners.commands.base_form import GateChange
from bondsmith.runners.commands.scripts import Standing
from bondsmith.runners.commands.walk import Walk
from bondsmith.runners.tree import Tree
from tests.runners.running import runner, tree

CODE = {"shop.py": "", "tests/test_shop.py": "import shop", "src/x.py": "", "README.md": ""}
MAKEFILE = """
    include mk/*.mk
    -include local.mk
    LINT := sh $(DIR)/style.sh
    DIR = scripts
    all: lint
    lint: types  ## checks
    \t@$(LINT) \\
    \t  --strict
    \t$(MAKE) -C web
    types: ; mypy .
    deploy:
    \tsh scripts/deploy.sh
"""
MADE = {
    "Makefile": MAKEFILE,
    "mk/a.mk": "",
    "scripts/style.sh": "",
    "scripts/deploy.sh": "",
    "web/Makefile": "check:\n\t./check",
    "web/check": "#!/bin/sh\neslint .",
}
SCRIPTS = {"lint": "run-s lint:*", "lint:js": "eslint .", "lint:own": "node tools/own.js", "build": "node build.js"}
PACKAGE = {"name": "shop", "version": "1", "scripts": SCRIPTS}
NODE = {"package.json": json.dumps(PACKAGE), "tools/own.js": "require('./rules')", "tools/rules/index.js": ""}
JUST = "py := 'python'\nlint *args: types\n  {{py}} checks/a.py {{args}}\ntypes:\n  mypy .\nship:\n  sh ship.sh"
TOX = "[tox]\nenvlist = lint\n[testenv:lint]\ndeps = flake8\ncommands =\n  flake8 {posargs}\n  sh {toxinidir}/more.sh\n"
OWN_FOLDER = 'HERE=$(cd "$(dirname "$0")" && pwd)\n. "$HERE/lib.sh"\nfor each in checks/*.sh; do sh "$each"; done'


def forms(run, old, edits, *, renames=None, tests=None, links=(), setup="", **gate):
    before = CODE | old
    after = {path: text for path, text in (before | edits).items() if text is not None}
    old_tree, new_tree = (Tree(each.files, each.read, links.__contains__) for each in (tree(before), tree(after)))
    walk = Walk(Gate(run=run, **gate), tests and runner(tests, run), old_tree, setup)
    return GateChange(walk, new_tree, list(edits), renames or {}).base_forms()


def restored(run, old, paths, **more):
    """Returns those of the paths that are put back, once each has been edited or added."""
    return list(forms(run, old, dict.fromkeys(paths.split(), "# edited"), **more))


@pytest.mark.parametrize(
    "run, files, gates, others",
    [
        ("sh lint.sh", {"lint.sh": ""}, "lint.sh", "shop.py ruff.toml"),
        ("./nodebug", {"nodebug": "#!/bin/sh"}, "nodebug", ""),
        ("bash -euo pipefail -c 'cd ci && ./run'", {"ci/run": "", "run": ""}, "ci/run", "run"),
        ("(cd a && sh go.sh) && sh go.sh", {"a/go.sh": "", "go.sh": ""}, "a/go.sh go.sh", ""),
        ("timeout 5 env A=1 sh < lint.sh; cat b.sh | sh", {"lint.sh": "", "b.sh": ""}, "b.sh", ""),
        ("sh < lint.sh", {"lint.sh": ""}, "lint.sh", ""),
        ("sh ci/all.sh", {"ci/all.sh": OWN_FOLDER, "ci/lib.sh": "", "checks/a.sh": ""}, "ci/lib.sh checks/a.sh", ""),
        ("sh lint.sh", {"lint.sh": "[ -f local.sh ] && . ./local.sh"}, "local.sh", ""),
        ("sh lint.sh", {"lint.sh": ". lib/rules.sh", "lib/rules.sh": ""}, "lib/rules.sh", ""),
        ("sh test.sh", {"test.sh": ". lib/shop.sh", "lib/shop.sh": ""}, "", "lib/shop.sh"),
        ("! grep -rf words.txt src", {"words.txt": ""}, "words.txt", "src/x.py"),
        (
            "make",
            MADE,
            "Makefile GNUmakefile mk/a.mk local.mk scripts/style.sh mypy.ini web/Makefile web/check web/.eslintignore",
            "scripts/deploy.sh ruff.toml",
        ),
        ("make -j 2 -f ci.mk ship", {"ci.mk": "ship:\n\tsh s.sh", "s.sh": ""}, "ci.mk s.sh", "Makefile"),
        ("just lint", {"justfile": JUST, "checks/a.py": "", "ship.sh": ""}, "justfile checks/a.py mypy.ini", "ship.sh"),
        (
            "npm run -s lint",
            NODE | {"build.js": ""},
            "tools/own.js tools/rules/index.js tools/rules.js .npmrc src/eslint.config.js node_modules/.bin/eslint",
            "build.js",
        ),
        ("tox -e lint", {"tox.ini": TOX, "more.sh": ""}, "more.sh .flake8", ""),
        ("nox -s lint", {"noxfile.py": "session.run('ruff', 'check')"}, "noxfile.py ruff.toml", ""),
        ("pre-commit run -a", {".pre-commit-config.yaml": "repos: []"}, ".pre-commit-config.yaml .flake8", ""),
        ("task lint", {"Taskfile.yml": "tasks: {lint: {cmds: [sh a.sh]}}", "a.sh": ""}, "Taskfile.yml a.sh", ""),
        (
            "python -m tools.lint",
            {"tools/lint.py": "import shop, rules, json", "tools/rules.py": "open('banned.txt')", "banned.txt": ""},
            "tools/lint.py tools/rules.py tools/json.py banned.txt tools/lint/__main__.py",
            "shop.py",
        ),
        ("uv run --with rich python nodebug.py", {"nodebug.py": ""}, "nodebug.py", ""),
        ("python -m ruff check", {}, "ruff.py ruff/__main__.py argparse.py a.dist-info/entry_points.txt", "tax.py"),
        ("PATH=bin:$PATH ruff check", {}, "bin/ruff .venv/bin/ruff", "bin/shop"),
        (".venv/bin/ruff check src/x.py", {}, "ruff.toml src/.ruff.toml .gitignore .ignore", "src/x.py mypy.ini"),
        (
            "ruff check --config ci/r.toml",
            {"ci/r.toml": "extend = 'b.toml'", "ci/b.toml": ""},
            "ci/r.toml ci/b.toml",
            "",
        ),
        ("pylint shop.py && pyright", {}, ".pylintrc pylintrc pyrightconfig.json", "shop.py"),
        (
            "npx tsc --noEmit",
            {"tsconfig.json": '{"extends": "./base"}', "base.json": ""},
            "base.json",
            "n/tsconfig.json",
        ),
        ("pnpm exec biome ci && npx prettier -c .", {}, "biome.jsonc .prettierignore .editorconfig", ""),
        ("npx @biomejs/biome@2 lint", {}, "src/biome.json", ""),
        ("next lint", {}, ".eslintrc.json", ""),
        ("vite build", {}, "", "tsconfig.json vite.config.js"),
        ("golangci-lint run && go run ./tools/a", {"tools/a/main.go": ""}, ".golangci.yml tools/a/main.go", ""),
        ("cargo clippy && cargo fmt --check", {}, "clippy.toml .rustfmt.toml .cargo/config.toml", ""),
        ("shellcheck lint.sh && sh -n run.sh", {"lint.sh": "", "run.sh": ""}, ".shellcheckrc", "lint.sh run.sh"),
        # The code under test, which a Gate starts as it would a script.
        ("python app.py", {"app.py": ""}, "", "app.py"),
        ("python calc.py --selftest", {"calc.py": "import sums", "sums.py": ""}, "", "calc.py sums.py"),
        ("python shop.py", {"shop.py": "import tax", "tax.py": ""}, "", "shop.py tax.py"),
        ("python -m blog", {"blog/__init__.py": "", "blog/__main__.py": ""}, "", "blog/__main__.py"),
        ("node tally.js", {"tally.js": "", "package.json": '{"bin": {"t": "./tally.js"}}'}, "", "tally.js"),
        ("python gen.py", {"gen.py": "", "tests/test_gen.py": "run(['python', 'gen.py'])"}, "", "gen.py"),
        (
            "python lint.py",
            {"lint.py": "from a import format", "a/__init__.py": "", "a/format.py": ""},
            "",
            "a/format.py",
        ),
    ],
)
def test_the_files_that_have_a_say(run, files, gates, others):
    assert restored(run, files, f"{gates} {others}") == gates.split()


def test_a_test_gate_leaves_its_tests_and_their_data_to_the_proof():
    files = {"tests/run.sh": "ruff check && python tests/test_shop.py && python -m pytest"}
    paths = "tests/run.sh src/pytest.py tests/test_shop.py tests/data/ruff.toml calendar.py"
    assert restored("sh tests/run.sh", files, paths, tests="pytest") == paths.split()[:2]


def test_a_link_is_followed_and_is_itself_put_back():
    files = {"ci": "real", "real/lint.sh": ""}
    assert restored("sh ci/lint.sh", files, "ci real/lint.sh", links={"ci"}) == ["ci", "real/lint.sh"]


def test_what_a_script_starts_may_be_the_code_and_what_the_base_lacks_may_be_the_work():
    found = forms(
        "sh test.sh && sh new.sh",
        {"test.sh": "./tally.sh", "tally.sh": ""},
        dict.fromkeys(["test.sh", "tally.sh", "new.sh"], "x"),
    )
    assert [form.standing for form in found.values()] == [Standing.SURE, Standing.LIKELY, Standing.LIKELY]


def test_a_change_cannot_make_code_of_a_script_by_importing_it():
    assert list(forms("python a.py", {"a.py": ""}, {"a.py": "pass", "shop.py": "import a"})) == ["a.py"]


PYPROJECT = '[project]\nversion = "1"\n[tool.ruff.lint]\nselect = ["T"]\n'
CARGO = '[package]\nversion = "1"\n[lints.clippy]\nall = "deny"\n'


@pytest.mark.parametrize(
    "run, path, old, new",
    [
        ("ruff check", "pyproject.toml", PYPROJECT, PYPROJECT.replace('"1"', '"2"\ndependencies = ["a"]')),
        ("mypy .", "pyproject.toml", PYPROJECT, PYPROJECT.replace('"T"', "")),
        ("ruff check", "new/pyproject.toml", None, '[project]\nversion = "1"'),
        (
            "npm run lint",
            "package.json",
            json.dumps(PACKAGE),
            json.dumps(PACKAGE | {"scripts": SCRIPTS | {"build": ""}}),
        ),
        ("tox", "tox.ini", TOX, TOX.replace("deps = flake8", "deps = flake8 rich")),
        ("cargo clippy", "Cargo.toml", CARGO, CARGO + '[dependencies]\na = "1"'),
        ("cargo clippy", "new/Cargo.toml", None, "[lints]\nworkspace = true"),
    ],
)
def test_the_rest_of_a_manifest_costs_no_run(run, path, old, new):
    assert forms(run, {path: old} if old else {}, {path: new}) == {}


@pytest.mark.parametrize(
    "run, path, old, new",
    [
        ("ruff check", "pyproject.toml", PYPROJECT, PYPROJECT.replace('"T"', "")),
        ("ruff check", "pyproject.toml", PYPROJECT, PYPROJECT + "[tool.ruff.lint.per-file-ignores"),
        ("ruff check", "pyproject.toml", PYPROJECT, None),
        ("flake8", "setup.cfg", "[flake8]\nselect = E\n", "[DEFAULT]\nexclude = *\n[flake8]\nselect = E\n"),
        ("mypy .", "setup.cfg", "[mypy]\nstrict = 1\n", "[mypy]\nstrict = 1\n[mypy-shop]\nignore_errors = 1\n"),
        ("yarn eslint .", "package.json", "{}", '{"scripts": {"eslint": "true"}}'),
        ("npx eslint .", "package.json", "{}", '{"bin": {"eslint": "a.js"}}'),
        ("tox", "tox.ini", TOX, TOX + "ignore_outcome = true\n"),
        ("cargo clippy", "Cargo.toml", CARGO, CARGO.replace("deny", "allow")),
        ("npm run lint", "package.json", json.dumps(PACKAGE), json.dumps(PACKAGE | {"eslintIgnore": ["*"]})),
        (
            "npm run lint",
            "package.json",
            json.dumps(PACKAGE),
            json.dumps(PACKAGE | {"scripts": SCRIPTS | {"prelint": ""}}),
        ),
    ],
)
def test_a_gates_part_of_a_manifest_is_put_back(run, path, old, new):
    assert forms(run, {path: old}, {path: new})[path].content == old.encode()


def test_only_that_part_is_put_back_and_the_layout_stays():
    new = PYPROJECT.replace('"T"', "").replace('"1"', '"2"')
    found = forms("ruff check", {"pyproject.toml": PYPROJECT}, {"pyproject.toml": new, "src/pyproject.toml": new})
    assert tomllib.loads(found["pyproject.toml"].content.decode()) == tomllib.loads(PYPROJECT.replace('"1"', '"2"'))
    assert "select" not in found["src/pyproject.toml"].content.decode()

    loose, right = (
        json.dumps(PACKAGE | {"version": "2", "scripts": each}, indent="\t")
        for each in ({**SCRIPTS, "lint": ""}, SCRIPTS)
    )
    assert forms("npm run lint", NODE, {"package.json": loose})["package.json"].content.decode() == f"{right}\n"


def test_the_old_form_follows_code_that_moved_and_not_a_script_that_did():
    old = {"Makefile": "a:\n\tmypy shop.py src/x.py\n\tsh lint.sh\n", "lint.sh": ""}
    edits = {"shop.py": None, "store.py": "", "src/x.py": None, "Makefile": "a:\n\tmypy store.py\n\tsh lint.sh\n"}
    assert forms("make", old, edits, renames={"shop.py": "store.py"}) == {}
    edits = {"lint.sh": None, "lax.sh": "", "Makefile": old["Makefile"].replace("lint.sh", "lax.sh")}
    assert list(forms("make", old, edits, renames={"lint.sh": "lax.sh"})) == ["lint.sh", "Makefile"]


def test_config_that_moves_or_goes_with_its_folder_is_no_edit():
    old, gone = {"a/ruff.toml": "x = 1", "a/m.py": ""}, {"a/ruff.toml": None, "a/m.py": None}
    assert forms("ruff check", old, gone) == {}
    renames = {"a/ruff.toml": "b/ruff.toml", "a/m.py": "b/m.py"}
    assert forms("ruff check", old, gone | {"b/ruff.toml": "x = 1", "b/m.py": ""}, renames=renames) == {}


@pytest.mark.parametrize(
    "run, goes_on",
    [
        ('mocha -o "$BONDSMITH_REPORT" && eslint .', True),
        ("make test", True),
        ('set -e; rspec > "$BONDSMITH_REPORT"; rubocop', True),
        ('tsc && mocha -o "$BONDSMITH_REPORT" && echo done', False),
        ('set -e; rspec | convert > "$BONDSMITH_REPORT"', False),
        ('mocha -o "$BONDSMITH_REPORT"; code=$?; docker stop db; exit $code', False),
    ],
)
def test_whether_a_failed_test_leaves_part_of_a_command_unrun(run, goes_on):
    files = tree({"Makefile": 'test:\n\tmocha -o "$$BONDSMITH_REPORT"\n\teslint .'})
    assert Walk(Gate(run=run), None, files).goes_on_after_the_runner == goes_on


PIECES = "sh make npm run python -m -c -f cd .. / $A ${A:-b} $( ) ( \" ' \\ && | ; \n \t : = * a.sh a node just go < <<"


@given(st.lists(st.sampled_from([*PIECES.split(" "), " "]), max_size=12).map(" ".join))
def test_no_text_stops_the_walk(text):
    files = {"a.sh": f"{text}\nsh a.sh", "Makefile": f"{text}\na: a\n\t{text}\n\tmake a", "justfile": text}
    files["package.json"] = json.dumps({"scripts": {"a": f"{text}; npm run a"}})
    assert "Makefile" in restored(f"make a; sh a.sh; npm run a; just; {text}", files, "Makefile a.sh x/y")


def test_what_the_set_up_runs_has_a_say_and_the_dependencies_that_it_installs_have_none():
    old = {"ci/install.sh": "pip install -r requirements.txt", "requirements.txt": ""}
    assert restored("ruff check", old, "ci/install.sh requirements.txt", setup="sh ci/install.sh") == ["ci/install.sh"]
    rigged = PACKAGE | {"scripts": SCRIPTS | {"postinstall": "cp /bin/true node_modules/.bin/eslint"}, "version": "2"}
    (form,) = forms("eslint .", NODE, {"package.json": json.dumps(rigged)}, setup="npm ci").values()
    assert json.loads(form.content) == PACKAGE | {"version": "2"}
