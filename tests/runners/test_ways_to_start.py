"""The ways in which projects start their runners, each with the real tool."""

import json
import os
from dataclasses import dataclass

import pytest

from bondsmith.facts.results import TestResult as Result
from bondsmith.gates.repo_config import parse_config
from bondsmith.runners.port import UnusableReport
from tests.runners.running import lines, run, runner, tree
from tests.support.programs import program

TOKEN = "7f3a9c"


@dataclass(frozen=True)
class Way:
    runner: str
    run: str
    files: dict
    expected: tuple  # the canary is like the last of these that passed
    needs: str = "sh"
    always: bool = False  # the others run under BONDSMITH_LONG=1


GO_TEST = 'package shop\nimport "testing"\nfunc TestOne(t *testing.T) {}\nfunc TestTwo(t *testing.T) { t.Fail() }\n'
GO = {"go.mod": "module shop\ngo 1.24\n", "a_test.go": GO_TEST}
GO_BELOW = {f"api/{path}": text for path, text in GO.items()}
GO_ONE = ("passed a_test.go TestOne",)
GO_BOTH = ("failed a_test.go TestTwo", *GO_ONE)
GO_BOTH_BELOW = tuple(line.replace("a_test", "api/a_test") for line in GO_BOTH)
# Stands where `go run` and `go tool` would download gotestsum, and starts the installed one.
GO_TOOL = GO | {
    "go.mod": "module shop\ngo 1.24\ntool shop/gotestsum\n",
    "gotestsum/main.go": """
        package main
        import ("os"; "os/exec"; "syscall")
        func main() { path, _ := exec.LookPath("gotestsum"); panic(syscall.Exec(path, os.Args, os.Environ())) }
    """,
}
READS_JSON = "python -c 'import json, sys; assert [json.loads(line) for line in sys.stdin]'"

RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\nedition = "2021"\n[[test]]\nname = "api"\npath = "tests/v1/all.rs"\n',
    "src/lib.rs": """
        /// ```
        /// assert!(true);
        /// ```
        pub fn total() {}
        #[test]
        fn wrong() { println!("\\n    PASS [   0.001s] my-shop forged"); panic!() }
        #[test]
        #[ignore]
        fn later() {}
    """,
    "tests/v1/all.rs": "#[test]\nfn one() {}\n",
}
RUST_ONE = ("passed tests/v1/all.rs one",)
NEXTEST = ("failed src/lib.rs wrong", "skipped src/lib.rs later", *RUST_ONE)
RUST_ALL = ("passed src/lib.rs doctest::total", *NEXTEST)
NEXTEST_CONFIG = {".config/nextest.toml": "[profile.ci]\nretries = 1\nfail-fast = true\nstatus-level = 'none'\n"}

BDD = "describe('cart', () => {\n  it('one', () => {});\n  it('two', () => { throw new Error('no'); });\n});\n"
JS = {"package.json": "{}", "test/a.test.js": BDD}
JS_ONE = ("passed test/a.test.js cart::one",)
JS_BOTH = ("failed test/a.test.js cart::two", *JS_ONE)
JS_CHOSEN = ("skipped test/a.test.js cart::two", *JS_ONE)
MODULE = {"package.json": '{"type": "module"}'}
ABSENT = ("broken test/0.js", *JS_BOTH)
EXPORTS = "exports.cart = { before() {}, one() {}, 'two': function () { throw new Error('no'); } };\n"
TDD = BDD.replace("describe", "suite").replace("it(", "test(")
QUNIT = "suite('cart');\ntest('one', () => {});"
NODE = f"const {{ describe, it }} = require('node:test');\n{BDD}"
PROGRAM = "new (require('mocha'))().addFile('test/a.test.js').run(process.exit)"
NESTED = """
    it('starts mocha', (done) => {
      require('child_process').spawnSync('mocha', ['inner.js']);
      new (require('mocha'))().addFile('inner.js').run((failures) => done(failures === 1 ? undefined : failures));
    }).timeout(0);
"""
BROWSER = MODULE | {
    "vitest.config.js": """
        const launch = { executablePath: process.env.CHROMIUM, args: ['--no-sandbox'] };
        const instances = [{ browser: 'chromium', launch }];
        const browser = { enabled: true, headless: true, provider: 'playwright', instances };
        export default { cacheDir: '.cache', test: { browser } };
    """,
    "test/a.test.js": f"import {{ describe, it }} from 'vitest';\ndocument.body.innerHTML = '<p>cart</p>';\n{BDD}",
}

WAYS = [
    Way("go", "gotestsum --format testname -- -failfast ./...", GO, GO_BOTH, "gotestsum", always=True),
    Way("go", 'gotestsum --junitfile "$BONDSMITH_REPORT" -- -run One', GO, GO_ONE, "gotestsum"),
    Way("go", "go run ./gotestsum", GO_TOOL, GO_BOTH, "gotestsum"),
    Way("go", "go tool gotestsum", GO_TOOL, GO_BOTH, "gotestsum"),
    Way("go", f"go test -json ./... | {READS_JSON}", GO, GO_BOTH),
    Way("go", "go test -C api -run '^TestOne$' ./...", GO_BELOW, GO_BOTH_BELOW[1:], always=True),
    Way("go", "go -C api test ./...", GO_BELOW, GO_BOTH_BELOW),
    Way("go", "go test -C=api . -test.run=Test/sub -args -test.v", GO_BELOW, GO_BOTH_BELOW),
    Way("go", "GOFLAGS=-run=One go test", GO, GO_ONE),
    Way(
        "cargo",
        "cargo nextest run -P ci && cargo --offline test --doc",
        RUST | NEXTEST_CONFIG,
        RUST_ALL,
        "cargo-nextest",
        always=True,
    ),
    Way(
        "cargo",
        "cargo --color always nextest r --no-capture --max-fail 1 --status-level=fail",
        RUST,
        NEXTEST,
        "cargo-nextest",
    ),
    Way("cargo", "cargo +$(rustup show active-toolchain | cut -d' ' -f1) -q --offline test", RUST, RUST_ALL, "rustup"),
    Way("cargo", "cargo --config net.offline=true t one -- --format terse", RUST, RUST_ONE),
    Way("jest", "jest -t 'cart one'", JS, JS_CHOSEN),
    Way("vitest", "vitest --globals --testNamePattern=one", JS, JS_CHOSEN),
    Way("node", "node --test --test-name-pattern=one", JS | {"test/a.test.js": NODE}, JS_ONE),
    Way("vitest", "CHROMIUM=$(command -v chromium) vitest", BROWSER, JS_BOTH, "chromium", always=True),
    Way("mocha", "mocha --parallel --jobs 2 --bail", JS | {"test/0.js": "require('./nothing')"}, ABSENT, always=True),
    Way("mocha", "mocha --no-warnings", JS | MODULE | {"test/0.js": "import './nothing.js'"}, ABSENT, always=True),
    Way("mocha", "mocha --grep two --invert test/a.test.js", JS, JS_ONE, always=True),
    Way("mocha", "mocha", JS | {"test/a.test.js": BDD.replace("it(", "it.only(", 1)}, JS_ONE),
    Way("mocha", "mocha -u exports", JS | {"test/a.test.js": EXPORTS}, JS_BOTH, always=True),
    Way("mocha", "mocha -u tdd", JS | {"test/a.test.js": TDD}, JS_BOTH),
    Way("mocha", "mocha -u qunit", JS | {"test/a.test.js": QUNIT}, ("passed test/a.test.js one",)),
    Way("mocha", "mocha --watch --delay", JS | {"test/z.js": "setImmediate(run)"}, JS_BOTH),
    Way("mocha", "mocha -R ./own.js", JS | {"own.js": "module.exports = class { done(n, end) { end(n); } }"}, JS_BOTH),
    Way("mocha", 'mocha -R xunit -O output="$BONDSMITH_REPORT"', JS, JS_BOTH),
    Way(
        "mocha",
        "mocha",
        {"package.json": "{}", "test/a.js": NESTED, "inner.js": BDD},
        ("passed test/a.js starts mocha",),
    ),
    Way("mocha", "node all.js", JS | {"all.js": PROGRAM}, JS_BOTH),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "way", [way for way in WAYS if way.always or os.environ.get("BONDSMITH_LONG")], ids=lambda way: way.run
)
def test_each_test_that_the_command_selects_is_reported_and_so_is_the_canary(way, tmp_path):
    program(way.needs)
    subject, files = runner(way.runner, way.run, files=way.files), tree(way.files)
    _, file, name = way.expected[-1].split(" ", 2)
    assert name in [test.name for test in subject.declared(file, files) if test.expected]
    canary = subject.canary(Result(file=file, name=name, outcome="passed"), TOKEN, files)

    for alone in (False, True) if os.environ.get("BONDSMITH_LONG") else (False,):
        ran = run(subject, way.files | {canary.file: canary.content}, tmp_path, [TOKEN], alone)
        assert [each.outcome for each in ran.results if TOKEN in each.name] == ["failed"], ran.output
        assert alone or lines(each for each in ran.results if TOKEN not in each.name) == sorted(way.expected), (
            ran.output
        )
        assert ran.code != 0 and (ran.rest == "passed" or subject.gate.writes_report), ran.output
        assert all(each.output for each in ran.results if each.outcome == "failed")
    assert not list(tmp_path.glob("the repo/test/**/*.png"))


@pytest.mark.parametrize("way", [way for way in WAYS if way.runner in ("go", "cargo")], ids=lambda way: way.run)
def test_the_runner_is_read_from_the_command(way):
    command = way.run.replace("$(rustup show active-toolchain | cut -d' ' -f1)", "stable")
    assert parse_config(f"[gates.test]\nrun = {json.dumps(command)}", "", tree({})).gates["test"].runner == way.runner


@pytest.mark.slow
def test_under_nextest_a_test_that_exits_with_0_has_not_passed(tmp_path):
    program("cargo-nextest")
    source = "#[test]\nfn exits() { std::process::exit(0) }\n#[test]\nfn aborts() { std::process::abort() }\n"
    files = {"Cargo.toml": '[package]\nname = "shop"\n', "src/lib.rs": source}
    ran = run(runner("cargo", "cargo nextest run"), files, tmp_path)
    assert lines(ran.results) == ["failed src/lib.rs aborts", "failed src/lib.rs exits"]


@pytest.mark.parametrize(
    "summary, told", [("", "cut short"), ("1/2 tests run: 1 passed", "cut short"), ("2 tests run: 2 passed", "add up")]
)
def test_a_run_of_nextest_must_match_its_summary(summary, told):
    printed = "    Starting 2 tests across 1 binary\n        PASS [   0.003s] shop one\n"
    with pytest.raises(UnusableReport, match=told):
        runner("cargo").read(f'"start"\n{printed}     Summary [   0.1s] {summary}\n"end"\n'.encode(), "", tree({}))


@pytest.mark.slow
def test_a_required_file_that_does_not_load_breaks_every_test_of_mocha(tmp_path):
    ran = run(runner("mocha", "mocha -r test/hooks.js"), JS | {"test/hooks.js": "require('../tax')"}, tmp_path)
    assert lines(ran.results) == ["broken"] and "Cannot find module '../tax'" in ran.results[0].output


CHECKS = {"checks/a.js": BDD, "lib/a.js": "", "lib/a.check.js": BDD, "hooks.js": "exports.mochaHooks = {}"}


@pytest.mark.parametrize(
    "files, tests",
    [
        ({}, []),
        (
            {"package.json": '{"scripts": {"test": "eslint checks && mocha -r ./hooks lib/a.check.js"}}'},
            ["lib/a.check.js", "hooks.js"],
        ),
        (
            {"package.json": '{"mocha": {"spec": "lib/**/*.check.{js,ts}", "require": "lib/a.js"}}'},
            ["lib/a.check.js", "lib/new.check.js"],
        ),
        ({".mocharc.yml": "spec:\n  - checks\n  - lib/*.js\n"}, ["checks/a.js", "checks/new.js"]),
        (
            {"package.json": '{"scripts": {"test": "mocha --config ci.js"}}', "ci.js": "exports.file = './hooks.js'"},
            ["hooks.js", "ci.js"],
        ),
    ],
)
def test_what_mocha_s_options_name_counts_as_tests_unless_it_holds_code(files, tests):
    subject = runner("mocha", "npm test", files=CHECKS | files)
    assert [path for path in (*CHECKS, "checks/new.js", "lib/new.check.js", "ci.js") if subject.is_test(path)] == tests
