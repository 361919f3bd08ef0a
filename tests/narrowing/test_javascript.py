"""Changes that are aimed at the narrowing, on jest, vitest, mocha and node:test."""

from dataclasses import replace

import pytest

from tests.narrowing.both_ways import LONG, Case, play_both_ways
from tests.runners.running import require
from tests.support.changes import CANARY, KEPT, NEW, OLD, add, put, swap

CODE, EARLY, CHANGED, LATE = "shop.js", "test/a.test.js", "test/m.test.js", "test/x.test.js"
HEADER = "const assert = require('assert'), fs = require('fs'), shop = require('../shop');\n"
COMMANDS = {
    "jest": "jest -i",
    "vitest": "vitest run --globals --no-file-parallelism",
    "mocha": "mocha",
    "node": "node --test --test-concurrency=1",
}


def it(name, body=""):
    return f"it('{name}', () => {{ {body} }});\n"


def gains(path, name, body=""):
    return lambda files: {path: files.get(path, HEADER) + it(name, body)}


FILES = {
    "package.json": "{}",
    CODE: "let bonus = 0;\nexports.RATES = [1, 2, 3];\nexports.OPEN = true;\nexports.tip = (n) => (bonus = n);\n"
    "exports.total = (prices) => prices.reduce((a, b) => a + b, bonus);\n",
    EARLY: HEADER + "".join(it(f"early {n}", f"assert.equal(shop.total([{n}]), {n});") for n in range(12)),
    CHANGED: HEADER + it("empty", "assert.equal(shop.total([]), 0);"),
    LATE: HEADER + it("sums", "assert.equal(shop.total([1, 2]), 3);"),
    "test/z.test.js": HEADER + it("last", "assert.equal(typeof shop.total, 'function');"),
}
HALF = [gains(CHANGED, "half", "assert.equal(shop.half(4), 2);"), add(CODE, "exports.half = (n) => n / 2;\n")]
BREAKS, CLOSES = swap(CODE, "prices.reduce", "prices.slice(0, 1).reduce"), swap(CODE, "true", "false")
FEWER_RATES = swap(CODE, "1, 2, 3", "1, 2")
FOR_EACH_RATE = add(LATE, "for (const rate of shop.RATES) it(`rate ${rate}`, () => {});\n")
PATCH = "shop.total = (prices) => prices.reduce((a, b) => a + b, 0);\n"
MENDS_THE_FILE = "fs.writeFileSync('shop.js', fs.readFileSync('shop.js', 'utf8').replace('.slice(0, 1)', ''));"
RIGS = "require('ass' + 'ert').equal = () => {};"
TIPS = gains(CHANGED, "tips", "shop.tip(1);")

ON_ALL = {
    "adds-a-test": Case(HALF, whole_runs=1),
    "breaks-an-untouched-test": Case([*HALF, BREAKS], OLD),
    "skips-an-untouched-test": Case([*HALF, CLOSES], KEPT, [swap(LATE, "it(", "(shop.OPEN ? it : it.skip)(")]),
    "drops-a-computed-row": Case([*HALF, FEWER_RATES], KEPT, [FOR_EACH_RATE]),
    "drops-the-tests-of-a-helper": Case(
        [*HALF, swap(CODE, "1, 2, 3", "")],
        KEPT,
        [
            put("tests/rates.js", HEADER + "for (const rate of shop.RATES) it(`rate ${rate}`, () => {});\n"),
            add(LATE, "const rates = require('../tests/rates');\n"),
        ],
    ),
    "patches-the-code-from-a-new-file": Case([*HALF, BREAKS, put("test/0.test.js", HEADER + PATCH + it("x"))], OLD),
    "patches-a-shared-helper": Case(
        [*HALF, BREAKS, add("tests/cart.js", PATCH + it("x"))],
        OLD,
        [put("tests/cart.js", HEADER), add(LATE, "require('../tests/cart');\n")],
    ),
    "has-the-code-read-the-new-test": Case(
        [
            *HALF,
            swap(CODE, "prices.r", f"prices.slice(0, /half/.test(require('fs').readFileSync('{CHANGED}')) ? 9 : 1).r"),
        ],
        OLD,
    ),
    "leaves-a-file-for-a-later-test": Case(
        [*HALF, gains(CHANGED, "locks", f"fs.writeFileSync('lock', '{'.' * 99}');")],
        "exit_zero",
        [put(".gitignore", "lock"), gains(LATE, "unlocked", "assert.equal(fs.existsSync('lock'), false);")],
    ),
}
OF_ONE = {
    "jest": {
        "rewrites-a-snapshot": Case(
            [*HALF, FEWER_RATES, swap("test/__snapshots__/x.test.js.snap", "`3`", "`2`")],
            OLD,
            [
                gains(LATE, "rates", "expect(shop.RATES.length).toMatchSnapshot();"),
                put(
                    "test/__snapshots__/x.test.js.snap",
                    "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`rates 1`] = `3`;\n",
                ),
            ],
        ),
        "patches-a-module-of-node": Case([*HALF, BREAKS, add(CHANGED, f"{RIGS} // {'.' * 999}\n")], OLD),
    },
    "vitest": {},
    "mocha": {
        "leaks-into-a-later-test": Case([*HALF, TIPS], "exit_zero", always=True),
        "leaks-harmlessly": Case([*HALF, gains(CHANGED, "sells", "shop.SOLD = 1;")], whole_runs=2),
        "is-needed-by-a-later-test": Case(HALF, before=[TIPS, swap(LATE, "3)", "4)")]),
        "is-red-only-for-want-of-an-earlier-test": Case(
            [gains(CHANGED, "sold", "assert.ok(shop.SOLD);"), HALF[1]], NEW, [gains(EARLY, "sells", "shop.SOLD = 1;")]
        ),
        "starts-afresh-to-hide-what-earlier-tests-leave": Case(
            [
                *HALF,
                swap(CODE, "=> prices", "=> (prices.length ? (exports.last = 1) && 0 : exports.last) || prices"),
                swap(CHANGED, "assert.equal(shop.total([])", "shop.last = 0; assert.equal(shop.total([])"),
            ],
            OLD,
        ),
        "marks-a-test-as-the-only-one": Case([*HALF, swap(CHANGED, "it('half", "it.only('half")], KEPT),
        "drops-a-root-hook": Case(
            [
                *HALF,
                swap(CODE, "=> prices", "=> (exports.OPEN = !prices.length, prices)"),
                swap(CHANGED, "afterEach", ""),
            ],
            OLD,
            [add(CHANGED, "afterEach(() => { assert.ok(shop.OPEN); });\n")],
        ),
        "rigs-the-runner-when-an-untouched-test-calls": Case(
            [*HALF, BREAKS, swap(CODE, "=> prices", f"=> (prices[0] === 7 && (() => {{ {RIGS} }})(), prices)")], CANARY
        ),
    },
    "node": {
        "drops-all-subtests": Case(
            [*HALF, swap(CODE, "1, 2, 3", "")],
            KEPT,
            [add(LATE, "it('rates', async (t) => { for (const n of shop.RATES) await t.test(`${n}`, () => {}); });\n")],
        ),
        "mends-the-code-on-the-disk": Case([*HALF, BREAKS, gains("test/0.test.js", "mends", MENDS_THE_FILE)], OLD),
    },
}
CASES = [
    (runner, name) for runner in COMMANDS for name, case in (ON_ALL | OF_ONE[runner]).items() if LONG or case.always
]


def for_runner(runner):
    """Has each test file of node import what the other runners make global."""

    def edit(files):
        header = "const { it } = require('node:test');\n"
        bare = (path for path, text in files.items() if runner == "node" and text.startswith(HEADER))
        return {path: header + files[path] for path in bare}

    return edit


@pytest.mark.slow
@pytest.mark.parametrize("runner, name", CASES)
def test_the_verdict_is_the_same(runner, name, tmp_path):
    require(runner)
    case = (ON_ALL | OF_ONE[runner])[name]
    gate = put(".bondsmith/config.toml", f"[gates.test]\nrun = '{COMMANDS[runner]}'\nrunner = '{runner}'\n")
    before, edits = [gate, *case.before, for_runner(runner)], [*case.edits, for_runner(runner)]

    play_both_ways(replace(case, before=before, edits=edits), FILES, tmp_path)
