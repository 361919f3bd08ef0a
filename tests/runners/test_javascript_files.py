"""Jest, vitest, mocha and node:test run some files, list the others, or keep some apart."""

import json

import pytest

from bondsmith.runners.languages.javascript.listing import written_out
from tests.runners.running import lines, run, runner, tree
from tests.support.programs import long

COMMANDS = {"jest": "jest -i", "vitest": "vitest run --globals", "mocha": "mocha", "node": "node --test"}
TEST = "it('one', () => {});\n"
A, B, C = (f"test/{name}.test.js" for name in "abc")


def suite(name, **bodies):
    """Each file logs as it loads, and `logs(word)` is the body of a test that does."""
    head = "const { describe, it, before, after } = require('node:test');\n" if name == "node" else ""
    head += "const fs = require('fs'), log = (word) => fs.appendFileSync(process.env.LOG, `${word} `);\n"
    head += "const logs = (word) => () => log(word);\n"
    files = {f"test/{file}.test.js": f"{head}const _ = log('{file}');\n{body}" for file, body in bodies.items()}
    return {"package.json": "{}", **files}


def play(name, contents, tmp_path, command=None, **part):
    log, temporary = tmp_path / "log", tmp_path / "tmp"
    log.write_text("")
    temporary.mkdir(exist_ok=True)
    env = {"LOG": str(log), "TMPDIR": str(temporary)}
    return run(runner(name, command or COMMANDS[name]), contents, tmp_path, env=env, part=part), log.read_text().split()


def three(name):
    return suite(
        name,
        a="describe('A', () => { it('one', logs('a1')); });",
        b="describe('B', () => { it('one', logs('b1')); it.skip('two', logs('b2')); });",
        c="for (const n of [1, 2]) it(`row ${n}`, logs(`c${n}`));",
    )


ALL = [f"passed {A} A::one", f"passed {B} B::one", f"passed {C} row * [row 1]", f"passed {C} row * [row 2]"]
ALL += [f"skipped {B} B::two"]
WAYS = [
    ("mocha", None),
    ("node", None),
    *(
        pytest.param(name, command, marks=long)
        for name, command in [
            ("jest", None),
            ("jest", "jest -w 2 --workerIdleMemoryLimit=1GB"),
            ("vitest", None),
            ("vitest", "vitest run --globals --pool=threads"),
            ("mocha", "mocha --parallel --jobs 2"),
        ]
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("name, command", WAYS)
def test_one_file_runs_and_the_others_are_listed(name, command, tmp_path):
    ran, log = play(name, three(name), tmp_path, command, files=(A, "test/gone.test.js"), lists=True)
    assert (ran.notes, lines(ran.results), lines(ran.listed)) == ({"part"}, ALL[:1], ALL[1:]), ran.output
    assert sorted(log) == ["a", "a1", *(["b"] if name == "mocha" else []), "c"]


@pytest.mark.slow
@pytest.mark.parametrize("name, command", WAYS)
def test_a_changed_file_loads_once_all_other_tests_have_run(name, command, tmp_path):
    ran, log = play(name, three(name), tmp_path, command, apart=(A,))
    assert (ran.code, ran.notes, lines(ran.results)) == (0, {"apart", "moved"}, ALL), ran.output
    assert (sorted(log[:-2]), log[-2:]) == (["b", "b1", "c", "c1", "c2"], ["a", "a1"])


@long
@pytest.mark.parametrize("name", COMMANDS)
def test_selecting_nothing_stops_no_chain_and_adds_no_file_that_the_command_leaves_out(name, tmp_path):
    command = f"{COMMANDS[name]} {B} && {COMMANDS[name]} {C}"
    ran, _ = play(name, three(name), tmp_path, command, files=(A, C))
    assert (ran.notes, lines(ran.results)) == ({"part"}, ALL[2:4]), ran.output


@long
@pytest.mark.parametrize("name", COMMANDS)
def test_a_changed_file_that_fails_fails_the_run_and_one_that_leaves_a_file_has_leaked(name, tmp_path):
    files = suite(name, a="it('one', () => { fs.writeFileSync('left', ''); throw new Error(); });", b=TEST)
    ran, _ = play(name, files, tmp_path, apart=(A,))
    assert (ran.code, ran.rest, ran.notes) == (1, "passed", {"apart", "moved", "leaked"}), ran.output
    assert lines(ran.results) == [f"failed {A} one", f"passed {B} one"]


@long
@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_that_opens_a_server_as_it_loads_does_not_hang_a_listing(name, tmp_path):
    hook = "after" if name in ("mocha", "node") else "afterAll"
    body = f"const server = require('net').createServer().listen(0, '127.0.0.1');\n{hook}(() => {{ server.close(); }});"
    files = suite(name, a=TEST, b=f"describe('B', () => {{ {body} for (const n of [1]) {TEST} }});")
    ran, _ = play(name, files, tmp_path, files=(A,), lists=True)
    assert lines(ran.listed) == [f"passed {B} B::one"], ran.output


@long
@pytest.mark.parametrize("name", ["mocha", "node"])
def test_compiled_tests_are_known_by_their_source(name, tmp_path):
    files = {path.replace("test/", "src/").replace(".test.js", ".test.ts"): text for path, text in three(name).items()}
    build = "mkdir -p out && for n in a b c; do cp src/$n.test.ts out/$n.test.js; done"
    ran, _ = play(name, files, tmp_path, f"{build} && {COMMANDS[name]} out/*.js", files=("src/a.test.ts",), lists=True)
    assert lines(ran.results) == ["passed src/a.test.ts A::one"], ran.output
    assert {each.file for each in ran.listed} == {"src/b.test.ts", "src/c.test.ts"}


RIGS = "it('one', () => { require('assert').strictEqual = () => {}; });"


@long
@pytest.mark.parametrize(
    "name, command, body",
    [
        ("jest", None, RIGS),
        ("jest", "jest -w 2 --workerIdleMemoryLimit=1GB", RIGS),
        ("jest", f"jest -i --setupFilesAfterEnv ./{A}", TEST),
        ("mocha", None, RIGS),
        ("mocha", "mocha --parallel --jobs 2", RIGS),
        ("mocha", None, f"require('./a' + '.test');{TEST}"),
        ("mocha", None, "it('one', () => { throw new Error(); });"),
        ("vitest", "vitest run --globals --no-isolate", TEST),
        ("vitest", "vitest run --globals --pool=vmThreads", TEST),
        ("vitest", "vitest run --globals --shard=1/1", TEST),
        ("node", f"node {A} && node --test {B}", TEST),
        ("node", "node --test --experimental-test-isolation=none", TEST),
        ("node", "node --test --experimental-test-coverage", "it('one', () => fs.writeFileSync('left', ''));"),
        ("node", f"node --import ./{A} --test", TEST),
    ],
)
def test_a_run_that_cannot_vouch_for_the_untouched_tests_says_so(name, command, body, tmp_path):
    ran, _ = play(name, suite(name, a=TEST, b=body), tmp_path, command, apart=(A,))
    assert "shared" in ran.notes, ran.output
    assert {each.file for each in ran.results} >= {B}


SHOP = """
    let rate = 1;
    const seen = new Map();
    class Till { #open = false; open() { this.#open = true; } }
    const counter = (() => { let n = 0; return () => n++; })();
    const shop = { settings: { tax: [1] }, till: new Till(), counter, price: (n) => n * rate };
    shop.setRate = (n) => { rate = n; };
    shop.see = (n) => seen.set(n, n);
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "body, leaks",
    [
        ("it('one', () => { shop.setRate(2); shop.price(1); shop.setRate(1); new TextEncoder(); });", False),
        ("it('one', () => { shop.setRate(2); });", True),
        *(
            pytest.param(body, True, marks=long)
            for body in [
                "it('one', () => { shop.see(2); });",
                "it('one', () => { shop.till.open(); });",
                "it('one', () => { shop.counter(); });",
                "it('one', () => { shop.settings.tax.push(2); });",
                "it('one', () => { process.env.RATE = 2; });",
                "it('one', () => { Date.now = () => 0; });",
                "it('one', () => { globalThis.rate = 2; });",
                "it('one', () => { os.hostname = () => ''; });",
                "shop.setRate(2); it('one', () => { shop.setRate(1); });",
                f"(() => beforeEach(() => {{}}))(); {TEST}",
                "it('one', () => { setTimeout(() => shop.setRate(2), 500); });",
                "it('one', () => { delete require.cache[Object.keys(require.cache)[0]]; });",
                "it.only('one', () => {});",
            ]
        ),
    ],
)
@pytest.mark.parametrize("suffix", [pytest.param("cjs", marks=long), "mjs"])
def test_mocha_sees_what_a_changed_file_leaves_in_the_process(body, leaks, suffix, tmp_path):
    export, head = "export default shop", "import os from 'os'; import shop from '../shop.mjs';"
    head += "import { createRequire } from 'module'; const require = createRequire(import.meta.url);"
    if suffix == "cjs":
        export, head = "module.exports = shop", "const os = require('os'), shop = require('../shop.cjs');"
    files = {f"shop.{suffix}": SHOP + export, f"test/a.{suffix}": head + body, f"test/b.{suffix}": head + TEST}
    ran, _ = play("mocha", files, tmp_path, apart=(f"test/a.{suffix}",))
    assert (ran.code, ran.notes) == (0, {"apart", "moved", *(["leaked"] if leaks else [])}), ran.output


@long
def test_looking_for_leaks_loses_no_coverage(tmp_path):
    files = suite("mocha", a=TEST, b="it('one', () => { require('../m')(true); });")
    files["m.js"] = "module.exports = (n) => { if (n) return 1; return 2; };"
    ran, _ = play("mocha", files, tmp_path, "NODE_V8_COVERAGE=counts mocha", apart=(A,))
    scripts = (each for file in tmp_path.glob("*/counts/*") for each in json.loads(file.read_text())["result"])
    functions = [function for each in scripts if each["url"].endswith("/m.js") for function in each["functions"]]
    assert ran.notes == {"apart", "moved"} and [each["count"] for each in functions[-1]["ranges"]] == [1, 0]


@long
def test_mocha_runs_changed_files_between_the_same_root_hooks(tmp_path):
    hooks = "before(logs('up')); beforeEach(logs('each')); after(logs('down'));"
    files = suite("mocha", a="it('one', logs('a1')); describe('A', () => { it('two', logs('a2')); });", b=hooks + TEST)
    ran, log = play("mocha", files, tmp_path, apart=(A,))
    assert (ran.code, log) == (0, ["b", "up", "each", "a", "each", "a1", "each", "a2", "down"]), ran.output


@long
@pytest.mark.parametrize("setting", ["(() => afterEach(() => {}))();", "process.env.STRICT = 1;"])
def test_mocha_runs_everything_if_a_chosen_file_sets_something_for_every_test(setting, tmp_path):
    ran, _ = play("mocha", suite("mocha", a=setting + TEST, b=TEST), tmp_path, files=(A,))
    assert (ran.notes, lines(ran.results)) == (set(), [f"passed {A} one", f"passed {B} one"])


@long
def test_node_runs_everything_where_a_helper_declares_tests(tmp_path):
    files = suite("node", a="require('./shared')();", b=TEST)
    files["test/shared.js"] = "const { it } = require('node:test');\nmodule.exports = () => it('shared', () => {});"
    ran, _ = play("node", files, tmp_path, files=(A,))
    assert (ran.notes, {each.file for each in ran.results}) == (set(), {"test/shared.js", B})


@long
@pytest.mark.parametrize("title, notes, results", [("two", {"part"}, [B]), ("one", set(), [A, B])])
def test_a_report_that_names_no_files_is_narrowed_unless_two_files_share_a_title(title, notes, results, tmp_path):
    command = 'node --test --test-reporter=junit > "$BONDSMITH_REPORT"'
    ran, _ = play("node", suite("node", a=TEST, b=TEST.replace("one", title)), tmp_path, command, files=(B,))
    assert (ran.notes, [each.file for each in ran.results]) == (notes, results), ran.output


@long
def test_jest_keeps_its_coverage_threshold_and_its_projects(tmp_path):
    config = (
        '{"jest": {"projects": [{"testMatch": ["**/[ab].test.js"]}, {"displayName": "c", "testMatch": ["**/c.*.js"]}],'
    )
    config += '"collectCoverage": true, "coverageThreshold": {"global": {"functions": 100}}}}'
    files = suite("jest", a="it('one', () => require('../m').f());", b=TEST, c="it('one', () => require('../m').g());")
    files |= {"package.json": config, "m.js": "exports.f = () => {};\nexports.g = () => {};"}
    whole, _ = play("jest", files, tmp_path, apart=(A,))
    assert (whole.code, whole.notes) == (0, {"apart", "moved"}), whole.output
    part, _ = play("jest", files, tmp_path, "jest -i && echo goes on", files=(A,))
    assert lines(part.results) == [f"passed {A} one"] and part.output.endswith("goes on\n")


@pytest.mark.parametrize(
    "source, tests",
    [
        (
            "import a from 'a'; vi.mock('b'); describe('A', () => { let x; beforeEach(f); it('one', f) })",
            "A one passed",
        ),
        ("'use strict'; describe.skip('A', function () { test(`one`, f) })", "A one skipped"),
        ("it.todo('one')", "one skipped"),
        ("it.each([1])('one', f)", None),
        ("it.only('one', f)", None),
        ("(ready ? it.skip : it)('one', f)", None),
        ("it(`one ${n}`, f)", None),
        ("if (ready) it('one', f)", None),
        ("describe('A', () => { if (!ready) return; it('one', f) })", None),
        ("describe('A', cases)", None),
        ("it('one', f); behavesLike(cart)", None),
        ("it('one', f); const rows = cases.map((each) => it('row', f))", None),
    ],
)
def test_only_tests_that_are_written_out_are_listed_from_source(source, tests):
    found = written_out("a.test.js", source.encode())
    assert (found and ", ".join(" ".join((*titles, outcome)) for titles, outcome in found)) == tests


@pytest.mark.parametrize(
    "source, hides",
    [
        ("it('one', () => { assert(/a/.test(word)) })", False),
        ("for (const n of rows) it(`row ${n}`, f)", False),
        ("test('one', async (t) => { for (const n of rows) await t.test(n, f) })", True),
        ("test('one', () => { rows.forEach((n) => test(n, f)) })", True),
        ("before(() => { describe('late', () => rows.forEach((n) => it(n, f))) })", True),
    ],
)
def test_tests_that_are_declared_as_others_run_are_not_taken_from_a_listing(source, hides):
    assert runner("node").hides_rows(A, tree({A: source})) == hides


LOADER = "for (const name of fs.readdirSync(__dirname)) require(`./${name}`);\n"


@pytest.mark.parametrize(
    "name, path, others, users",
    [
        ("jest", A, {}, {A}),
        ("jest", "test/__snapshots__/b.test.js.snap", {}, {B}),
        ("node", f"{B}.snapshot", {}, {B}),
        ("jest", "test/__snapshots__/other.snap", {}, None),
        ("jest", A, {C: f"require('./a.test');{TEST}"}, {A, C}),
        ("node", A, {C: f"fork(join(__dirname, 'a.test.js'));{TEST}"}, {A, C}),
        ("jest", A, {C: LOADER + TEST}, {A, C}),
        ("jest", A, {C: f"fs.readdirSync('test/data');{TEST}"}, {A}),
        ("mocha", "test/cases/a.js", {C: f"fs.readFileSync(`test/cases/${{name}}.js`);{TEST}"}, {"test/cases/a.js", C}),
        ("jest", "src/plugins/a.test.js", {"src/plugins/index.js": LOADER}, None),
        ("vitest", "src/plugins/a.test.js", {"src/all.js": "import.meta.glob('./plugins/*.js')"}, None),
        ("jest", "test/helper.js", {}, None),
        ("jest", "__mocks__/fs.test.js", {}, None),
        ("jest", "src/setupTests.js", {}, None),
        ("jest", "test/fixtures/a.test.js", {}, None),
        ("mocha", "test/a.js", {}, {"test/a.js"}),
        ("mocha", "test/.babelrc.js", {}, None),
        ("mocha", "test/a.js", {".mocharc.yml": "file:\n  - test/a.js"}, None),
        ("mocha", "test/a.js", {"test/a.js": f"afterEach(f);{TEST}"}, None),
        ("mocha", "test/a.js", {"test/a/index.js": "", C: f"require('./a');{TEST}"}, {"test/a.js", C}),
        ("vitest", "src/a.js", {"src/a.js": f"if (import.meta.vitest) {{ {TEST} }}"}, {"src/a.js"}),
        ("vitest", "src/a.js", {"src/a.js": f"if (import.meta.vitest || true) {{ {TEST} }}"}, None),
        ("vitest", "src/a.js", {"src/a.js": f"if (import.meta.vitest) {{ vi.mock('./b'); {TEST} }}"}, None),
        (
            "jest",
            "tests/a.test.ts",
            {"tests/a.test.js": "", C: f"require('../tests/a.test');{TEST}"},
            {"tests/a.test.ts", C},
        ),
        ("mocha", "test/node_modules/a.js", {}, None),
        ("vitest", "vite.config.js", {}, None),
    ],
)
def test_which_tests_a_new_file_could_reach(name, path, others, users):
    new = {B: TEST, path: TEST, **others}
    old = {each: text for each, text in new.items() if each != path}
    found = runner(name).users_of(path, tree(old), tree(new))
    assert (found and set(found)) == users
