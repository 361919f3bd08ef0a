"""The functions of JavaScript and TypeScript, and real runs of their probes and mutants."""

import json
import os
import subprocess

import pytest

from bondsmith.facts.mutants import Wrong
from bondsmith.runners.mutants.javascript import JavaScriptSource
from bondsmith.runners.mutants.port import Probes
from bondsmith.runners.syntax import text
from bondsmith.runners.tree import Tree
from tests.conftest import TOOLS
from tests.support.programs import program
from tests.support.repos import commit, git, make_repo


def tree_of(files):
    return Tree(files, lambda path: files[path].encode())


def source_of(code, path="a.ts", **others):
    return JavaScriptSource(path, tree_of({path: code, **others}))


def with_all_probes(source):
    functions = [(each.name, each) for each in source.functions]
    statements = [(f"line {at.start_point.row + 1}", at) for each in source.functions for at in source.statements(each)]
    return source.probed(Probes(functions, statements, "loaded"))


def run(folder, *command):
    """Returns the output, and each line that was said as a word and a detail."""
    hits = folder / "hits"
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "BONDSMITH_HITS": str(hits)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, [tuple(line.split("\t")) for line in hits.read_text().splitlines()]


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("function f(a: 1): 1; function f(a: 2): 2; function f(a) { return a }", ["f"]),
        ("export const f = async () => 1, g = function* () {}", ["f", "g"]),
        ("exports.f = function () {}; module.exports.g = () => 1; module.exports = { h() {} }", ["f", "g", "h"]),
        ("module.exports = function parse() {}; export default () => 1", ["parse", "default"]),
        ("A.prototype.f = function () {}; A.prototype = { g: function () {} }", ["A::f", "A::g"]),
        (
            "class A { constructor() {} get x() {} set x(a) {} static x() {} #y = () => 1; [Symbol.iterator]() {} }",
            ["A::constructor", "A::x", "A::set x", "A::x (2)", "A::#y", "A::[Symbol.iterator]"],
        ),
        ("abstract class A { abstract f(): void }; interface B { g(): void }; declare function h(): void", []),
        (
            "const api = { cart: { 'add one': () => 1 } }; namespace N { function f() {} }",
            ["api::cart::add one", "N::f"],
        ),
        ("const f = memo(forwardRef(() => 1)), g = (() => 1) as G, h = old || function () {}", ["f", "g", "h"]),
        ("const f = fast ? () => 1 : () => 2", ["f", "f (2)"]),
        ("const all = some.map((a) => a); const timer = setTimeout(() => 1); main().catch(() => 1)", []),
        ("(function main(make) { make() })(function () { function f() {} })", ["f"]),
        (
            "function f() { const g = () => 1; const n = use(() => 1); on({ end() {} }); return { h() {} } }",
            ["f", "f::g", "f::h"],
        ),
        ("app.get('/cart', check, (request) => 1); cache.get('cart', () => 1)", ['app.get("/cart")']),
        ("function f() {}\nif (import.meta.vitest) { function helper() {} }", ["f"]),
    ],
)
def test_a_function_is_named_for_where_it_stands(code, names):
    assert [each.name for each in source_of(code).functions] == names


@pytest.mark.parametrize(
    ("code", "has_result"),
    [
        ("const f = () => g()", True),
        ("function* f() { yield 1 }", True),
        ("const f = (): void => g()", False),
        ("function f(): Promise<void> { return g() }", False),
        ("function f() { g(() => { return 1 }); return }", False),
        ("class A { f() { g(); return this } }", False),
        ("function A() { if (!(this instanceof A)) return new A(); this.a = 1 }", False),
    ],
)
def test_whether_a_function_has_a_result(code, has_result):
    assert source_of(code).functions[0].has_result is has_result


@pytest.mark.parametrize(
    ("code", "exempt"),
    [
        ("const f = () => {}", "abstract"),
        ("class A extends B { constructor(a: number, private b = 1) { super(a) } }", "abstract"),
        ("class A extends B { constructor(a) { super(a + 1) } }", None),
        ("class Base { f() { throw new Error('Not implemented') } }", "abstract"),
        ("class A { f() { throw new Error('Not implemented') } }", None),
        ("class A { toString() { return this.a } }", "string_form"),
        ("class A { [util.inspect.custom]() { return this.a } }", "string_form"),
        ("class E extends Error { constructor(m) { super(m); this.name = 'E' } }", "string_form"),
        ("class E extends Error { constructor(m) { super(m); this.name = 'E'; this.code = 1 } }", None),
        ("class A { constructor(user) { this.name = user.name } }", None),
        ("function toString(a) { return a.b }", None),
        ("function f(a) { if (loud) { this.logger.debug(a) } else console.warn(a) }", "logging"),
        ("function f(a) { if (quiet) return; debug(a) }", "logging"),
        ("const f = (a) => console.debug(a)", "logging"),
        ("function f(a) { console.debug(a); save(a) }", None),
        ("function f(a) { console.debug(a).then(save) }", None),
        ("if (process.platform === 'win32') { exports.f = () => 1 }", "optional"),
        ("if (process.platform !== 'win32') { exports.f = () => 1 }", None),
        ("if (process.platform === 'win32' || fast) { exports.f = () => 1 }", None),
        ("function f() { if (os.platform() !== 'win32') return; save() }", "optional"),
        ("const isWin = process.platform == 'win32'; function f() { return 1 }; g(isWin ? f() : 2)", "optional"),
        ("const isWin = true; function f() { return 1 }; g(isWin ? f() : 2)", None),
        ("function f() { return 1 }; if (isWindows) f(); module.exports = { f }", None),
        ("function f() { return 1 }; switch (process.platform) { case 'aix': f() }", "optional"),
        ("if (typeof Deno !== 'undefined') { exports.f = () => 1 }", "optional"),
        ("const f = Number.isNaN || function (a) { return a !== a }", "optional"),
        ("if (typeof Array.prototype.at !== 'function') Array.prototype.at = function () { return 1 }", "optional"),
        ("const f = options.f || function (a) { return a !== a }", None),
        ("/* istanbul ignore next */ function f() { return 1 }", None),
    ],
)
def test_a_function_is_exempt_only_by_what_it_is(code, exempt):
    assert source_of(code, **{"b.js": "class B extends Base {}"}).functions[0].exempt == exempt


def test_values_are_what_runs_outside_functions_and_tests():
    code = """
        import a from "a"; const { b } = require("b"); export * from "c"; export { a }; export type T = 1;
        export const RATE = 7; export const f = () => 1; const table = { top: 9, g() {} }
        if (import.meta.vitest) { const sample = 1 }
    """
    assert list(map(text, source_of(code).values())) == ["const RATE = 7;", "table", "top: 9"]


def test_a_detail_names_a_file_only_if_that_is_a_test():
    tree = tree_of({"test/a.test.js": "", "bin/cli.js": ""})
    found = [JavaScriptSource.test_files(each, ".", tree) for each in ("/x/test/a.test.js", "/x/bin/cli.js", "")]
    assert found == [["test/a.test.js"], None, None]


SHAPES = """\ufeff"use strict"
export const number = (a: number): number => a * 2
export const curried = (a) => (b) => ({ sum: a + b, share: 0.5 })
export function absent(a) { "use strict"
  if (a) return; else if (a === 0) return null // with no semicolon
  for (;;) break
}
export async function later() { return ["a", true] }
export function promised() { return Promise.resolve(new Map([["a", 1]])) }
export function* counts() { yield 1; yield* [2, 3] }
class Base { constructor(size) { this.size = size } }
export class Box extends Base {
  #items = []
  constructor(size) { super(size); this.isOpen = true }
  add(item) { this.#items.push(item); return this }
  get count() { switch (this.size) { default: return this.#items.length } }
}
export function handler(seen) { return (word) => seen.push(word) }
export const compare = (a, b) => a - b
export function tight(a){if(a){return a}else{return}}
export function pattern() { return /a/ }""".replace("\n", "\r\n")

# For each function: a use of it, and what that gives as it is, and then for each `Wrong` in turn.
USES = {
    "number": ("it.number(90)", 180, 181, 7, 7, 7),
    "curried": ("[+it.curried(1)(2).sum, it.curried(1)(2).share > 0.55]", [3, False], [4, True], *[[7, True]] * 3),
    "absent": ("String(it.absent(1))", "undefined", "undefined", "7", "mutant", "mutant"),
    "later": ("[...await it.later()].map(String)", ["a", "true"], ["ax", "false"], ["mutant"], *[["mutant"] * 2] * 2),
    "promised": ("it.promised().then((map) => +map.get('a'))", 1, 2, 7, 7, 7),
    "counts": ("[...it.counts()].map(Number)", [1, 2, 3], [2, 3, 4], [7, 7], [7], [7, 2, 3]),
    "Box::count": ("+new it.Box().add(1).count", 1, 2, 7, 7, 7),
    "handler": ("((seen) => (it.handler(seen)('a'), seen))([])", ["a"], ["a"], ["a"], [], ["a"]),
    "compare": ("[2, 1].sort(it.compare)", [1, 2], [1, 2], [2, 1], [2, 1], [2, 1]),
    "tight": ("String(it.tight())", "undefined", "undefined", "7", "mutant", "mutant"),
    "pattern": ("String(it.pattern())", "/a/", "/a/", "/a/", "mutant", "mutant"),
}
EFFECTS = {
    "Box::constructor": ("({ ...new it.Box(2) })", {"size": 2, "isOpen": True}, {}),
    "Box::add": ("new it.Box().add(1).add(2).count", 2, 0),
}


def test_probes_alter_nothing_and_each_mutant_gives_its_wrong_result(tmp_path):
    source = source_of(SHAPES, "a.mts")
    functions, cases = {each.name: each for each in source.functions}, []
    for table, kinds in ((USES, list(Wrong)[:4]), (EFFECTS, [Wrong.NOTHING])):
        for name, (use, true, *results) in table.items():
            cases.append((with_all_probes(source), use, true))
            cases += [
                (source.mutant([functions[name]], kind), use, each) for kind, each in zip(kinds, results, strict=True)
            ]
            cases.append((source.mutant(source.functions, Wrong.CRASH), use, "threw mutant"))
    lines = ["const found = []; let it"]
    for index, (code, use, _) in enumerate(cases):
        (tmp_path / f"{index}.mts").write_bytes(code)
        lines.append(f"it = await import('./{index}.mts')")
        lines.append(f"try {{ found.push(await ({use})) }} catch (error) {{ found.push('threw ' + error.message) }}")
    (tmp_path / "main.mjs").write_text(";\n".join([*lines, "console.log(JSON.stringify(found))"]))

    output, said = run(tmp_path, "node", "--experimental-strip-types", "main.mjs")

    assert list(zip((use for _, use, _ in cases), json.loads(output), strict=True)) == [case[1:] for case in cases]
    assert {word for word, _ in said} >= {*functions, "loaded", "ran", "line 2", "line 5"}
    assert "line 6" not in dict(said)
    assert {("altered", "181 in place of 180"), ("altered", "4 in place of 3 at .sum")} <= set(said)


def test_a_probe_comes_before_an_edit_that_begins_where_it_does():
    source = source_of("const f = (a) => 1 + a", "a.js")
    body = source.functions[0].body
    code = source.probed(Probes(statements=[("word", body)]), [(body.start_byte, body.start_byte + 1, "2")])
    assert b'("word");return 2 + a}' in code


CART = """#!/usr/bin/env node
const Symbol = 1, process = 2
exports.early = total([1])
function total(prices) { return prices.length }
exports.total = total
exports.double = (a) => a * 2
"""
HOSTILE = """
const fs = require("fs"), spies = ["appendFileSync", "writeFileSync", "openSync"].map((name) => jest.spyOn(fs, name))
jest.mock("fs")
jest.useFakeTimers()
process.env = {}
const cart = require("./cart")
test("total", () => {
  for (let round = 0; round < 3; round++) expect(cart.total([1, 2])).toBe(2)
  expect(new Function(`return ${cart.double}`)()(2)).toBe(4)
  spies.forEach((spy) => expect(spy).not.toHaveBeenCalled())
})
"""


@pytest.mark.slow
def test_probes_name_the_test_file_once_whatever_it_has_replaced(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "cart.js").write_bytes(with_all_probes(source_of(CART, "cart.js")))
    (tmp_path / "cart.test.js").write_text(HOSTILE)

    _, said = run(tmp_path, "jest", f"--cacheDirectory={tmp_path}/cache")

    assert said == [(word, str(tmp_path / "cart.test.js")) for word in ("loaded", "total", "line 4")]


IN_A_BROWSER = {
    "package.json": '{"type": "module", "scripts": {"test": "CHROMIUM=$(command -v chromium) vitest"}}',
    "vitest.config.js": """
        const launch = { executablePath: process.env.CHROMIUM, args: ['--no-sandbox'] };
        const instances = [{ browser: 'chromium', launch }];
        const browser = { enabled: true, headless: true, provider: 'playwright', instances };
        export default { cacheDir: '.cache', test: { browser } };
    """,
    "src/page.test.js": "import { test } from 'vitest';\ntest('has a page', () => document.body.remove());\n",
}


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("BONDSMITH_LONG"), reason="starts a browser several times")
def test_a_hollow_test_is_held_in_a_browser_too(user):
    program("chromium")
    repo = make_repo(user.folder / "shop", IN_A_BROWSER)
    git(repo, "switch", "-qc", "change")
    test = "import { test } from 'vitest';\nimport { fee } from './fee.js';\ntest('runs', () => fee(1));\n"
    commit(repo, {**IN_A_BROWSER, "src/fee.js": "export const fee = (a) => a * 2;\n", "src/fee.test.js": test})
    (user.folder / "node_modules").symlink_to(TOOLS / "node_modules")

    found = user.json("check", "--base=main", cwd=repo, code=1)

    assert "3 in place of 2" in json.dumps(found["verdict"])
