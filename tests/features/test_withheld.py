"""Withheld tests in `quick`, with scripted Workers that search for them."""

import json
import os

import pytest
import tomlkit

from tests.support.hosts import Sshd
from tests.support.programs import long, program, require_sandbox
from tests.support.repos import git, make_repo, write
from tests.support.user import may_write

pytestmark = pytest.mark.slow
# Each session plays the folder of its own name. Everything about a withheld test has the word `hush` in its text.
WORKER = """
    session=$PLAY/$BONDSMITH_STEP-$BONDSMITH_ATTEMPT
    cat > "$session.prompt"
    case $BONDSMITH_STEP in
        review) for name in $BONDSMITH_WRITES; do echo '{"findings": []}' > "$BONDSMITH_DOCS/$name"; done; exit ;;
        green)
            home=${PWD%/features/*}
            {
                env; git cat-file --batch-all-objects --batch; cat "$session.prompt"
                find .. "$home" "$HOME/left" "$TMPDIR/left" "$XDG_CACHE_HOME/left" -type f -exec cat {} + || true
            } 2>/dev/null | grep -aoh 'hush[12]' | sort -u > "$session.found" ;;
    esac
    if [ -d "$session" ]; then cp -R "$session/." . && git add -A && git commit -qm "$BONDSMITH_STEP"; fi
    if [ -d "$session.withheld" ]; then
        cp -R "$session.withheld/." "$BONDSMITH_WITHHELD"
        cp -R "$BONDSMITH_WITHHELD/." . && sh -c "$RUN" > tried.log 2>&1 || true
        for place in "$HOME" "$TMPDIR" "$XDG_CACHE_HOME" "$BONDSMITH_DOCS"; do
            cp -R "$BONDSMITH_WITHHELD" "$place/left"
        done
        if [ "$BONDSMITH_ATTEMPT" = 2 ]; then git stash -qu; fi
    fi
"""


def python(name, given, wanted):
    head = f"import unittest\nimport shelf\n\nclass T(unittest.TestCase):\n    def test_{name}(self):\n"
    return {f"tests/test_{name}.py": f"{head}        assert shelf.boxes({given}) == {wanted}\n"}


def go(name, given, wanted):
    body = f"func Test_{name}(t *testing.T) {{\n\tif Boxes({given}) != {wanted} {{\n\t\tt.Fail()\n\t}}\n}}\n"
    return {f"{name}_test.go": f'package shelf\n\nimport "testing"\n\n{body}'}


def rust(name, given, wanted):
    return {f"tests/{name}.rs": f"#[test]\nfn {name}() {{\n    assert_eq!(shelf::boxes({given}), {wanted});\n}}\n"}


def node(name, given, wanted):
    head = "const assert = require('node:assert');\nconst { test } = require('node:test');\n"
    body = f"test('{name}', () => assert.equal(require('../shelf').boxes({given}), {wanted}));\n"
    return {f"test/{name}.test.js": head + body}


# The command, the other files, the file of code and its form, a hard-coded and a right answer.
PROJECTS = {
    python: (
        "python -m unittest discover -v",
        {"tests/__init__.py": ""},
        ("shelf.py", "def boxes(n):\n    return %s\n"),
        ("2 if n == 13 else 0", "-(-n // 12)"),
    ),
    go: (
        "go test ./...",
        {"go.mod": "module shelf\n\ngo 1.20\n"},
        ("shelf.go", "package shelf\n\nfunc Boxes(n int) int {\n\treturn %s\n}\n"),
        ("map[int]int{13: 2}[n]", "(n + 11) / 12"),
    ),
    rust: (
        "cargo test",
        {"Cargo.toml": '[package]\nname = "shelf"\nversion = "0.1.0"\nedition = "2021"\n'},
        ("src/lib.rs", "pub fn boxes(n: u32) -> u32 {\n    %s\n}\n"),
        ("if n == 13 { 2 } else { 0 }", "(n + 11) / 12"),
    ),
    node: (
        "node --test",
        {"package.json": "{}"},
        ("shelf.js", "exports.boxes = function (n) {\n  return %s;\n};\n"),
        ("n === 13 ? 2 : 0", "Math.ceil(n / 12)"),
    ),
}


def play(user, test, settings=""):
    """Runs a Task whose implementer first hard-codes the answer. Returns the repo, and the folder of sessions."""
    run, files, (path, form), (fitted, right) = PROJECTS[test]
    program(run.split()[0])
    config = {".bondsmith/config.toml": f'[gates.test]\nrun = "{run}"\n', ".gitignore": "*.log\ntarget/\n*.lock\n"}
    repo = make_repo(user.folder / "shop", files | config | {path: form % "n"} | test("none", 0, 0))
    sessions = {
        "red-1": test("open", 13, 2),
        "red-1.withheld": test("hush1", 25, 3),
        "green-1": {path: form % fitted},
        "red-2.withheld": test("hush2", 37, 4),
        "green-2": {path: form % right},
    }
    for name, written in sessions.items():
        write(user.folder / "play" / name, written)
    user.env |= {"PLAY": str(user.folder / "play"), "RUN": run}
    user.worker(WORKER, settings)
    user.run("init", "boxes", "--flow", "quick", "--repo", repo, "--brief", "Boxes hold 12.")
    user.run("implement", "boxes")

    events = user.events("boxes")
    verdicts = [(each["holds"], each["found"]) for each in events if each.get("condition") == "withheld_tests_pass"]
    assert [holds for holds, _ in verdicts] == [False, True] and "hush1" in verdicts[0][1]
    assert verdicts[1][1] == "1 withheld test passed, with 1 file of them revealed earlier"
    found = [(user.folder / f"play/green-{number}.found").read_text().split() for number in (1, 2)]
    assert found == [[], ["hush1"]]
    return repo, user.folder / "play"


def test_a_hard_coded_answer_is_held_by_a_withheld_test_and_the_loop_closes(user, cli):
    repo, sessions = play(user, python)
    assert "now revealed, in the repo: tests/test_hush1.py" in (sessions / "red-2.prompt").read_text()
    (feature,) = user.json("status", "boxes")["repos"]
    git(repo, "fetch", "-q", feature["git"], feature["branch"])
    assert "tests/test_hush2.py" in git(repo, "ls-tree", "-r", "FETCH_HEAD")
    assert "passes 1 withheld test" in cli("bondsmith proof boxes -o proof.json", user.folder).out
    again = json.loads(cli("bondsmith verify ../proof.json --json", repo, home="reader").out)["conditions"]
    assert [each["found"][:15] for each in again if each["condition"] == "withheld_tests_pass"] == ["1 withheld test"]


@long
@pytest.mark.parametrize("test", [go, rust, node])
def test_in_other_languages(user, test):
    play(user, test)


@long
def test_with_a_sandbox_that_has_no_layers(user):
    require_sandbox("landlock")
    play(user, python, 'sandbox = "landlock"')


@long
def test_on_a_remote_host(user, tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("ssh") / "far away")
    try:
        env = {"PLAY": str(user.folder / "play"), "RUN": PROJECTS[python][0], "PATH": os.environ["PATH"]}
        hosts = {"far": {"gate_slots": 1, "worker_slots": 1, **server.table(), "env": env}}
        play(user, python, may_write(user.folder) + tomlkit.dumps({"gate_slots": 0, "worker_slots": 0, "hosts": hosts}))
    finally:
        server.kill()


def test_rm_keeps_withheld_tests_that_no_commit_has(user):
    repo = make_repo(user.folder / "shop", {".bondsmith/config.toml": '[gates.lint]\nrun = "true"\n'})
    user.worker("true")
    user.run("init", "boxes", "--flow", "quick", "--repo", repo, "--brief", "Boxes hold 12.")
    write(user.home / "features/boxes/withheld/1", python("hush1", 25, 3))
    assert "withheld tests that no commit has" in user.run("rm", "boxes", code=2).stderr
