"""Changes that are aimed at the narrowing, on one Go package with several test files, beside a second package."""

import pytest

from tests.narrowing.both_ways import Case, chosen, play_both_ways
from tests.runners.running import require
from tests.support.changes import KEPT, NEW, OLD, add, put, swap
from tests.support.programs import program

CODE, EARLY, CHANGED, LATE = "shop.go", "a_test.go", "m_test.go", "x_test.go"
HEADER = 'package shop\n\nimport "testing"\n'


def function(name, body):
    return f"\nfunc Test{name}(t *testing.T) {{\n{body}\n}}\n"


def holds(condition):
    return f"if !({condition}) {{ t.Fail() }}"


def gains(path, name, body):
    return lambda files: {path: files.get(path, HEADER) + function(name, body)}


def gate(run):
    return put(".bondsmith/config.toml", f"[gates.test]\nrun = '''{run}'''\nrunner = 'go'\n")


ROW = 't.Run("row", func(t *testing.T) { ' + holds("Double(n) == 2*n") + " })"
FILES = {
    ".gitignore": "*.out\n",
    "go.mod": "module shop\n\ngo 1.21\n",
    CODE: "package shop\n\nvar Rates = []int{1, 2, 3}\nvar Open = true\nvar fee = 0\n\n"
    "func Double(n int) int { return 2 * n }\nfunc Pay(n int) int { return n + fee }\n",
    EARLY: HEADER + function("Rows", f"for _, n := range []int{{{', '.join(map(str, range(20)))}}} {{ {ROW} }}"),
    CHANGED: HEADER + function("Zero", holds("Double(0) == 0")),
    LATE: HEADER + function("Pays", holds("Pay(1) == 1")),
    "z/z_test.go": HEADER.replace("shop", "z") + function("Zero", ""),
}
HALF = [gains(CHANGED, "Half", holds("Half(4) == 2")), add(CODE, "func Half(n int) int { return n / 2 }\n")]
BREAKS, CLOSES = swap(CODE, "fee = 0", "fee = 1"), swap(CODE, "Open = true", "Open = false")
THINS = swap(CODE, "1, 2, 3", "1, 2")
FOR_EACH_RATE = gains(LATE, "Rates", f"for _, n := range Rates {{ {ROW} }}")
SKIPS_A_ROW = 'import "os"\n\nfunc init() { os.Args = append(os.Args, "-test.skip=TestRows/#03") }\n'
NEEDS_A_FILE = [
    put("z/z.go", "package z\n\nfunc Ready() bool { return true }\n"),
    swap("z/z_test.go", "{\n", "{\n" + holds("Ready()")),
    gate("go test . && go test ./z"),
]
LEAVES_A_FILE = [
    put("z/z.go", 'package z\n\nimport "os"\n\nfunc Ready() bool { return os.Remove("ready") == nil }\n'),
    swap(CHANGED, 'import "testing"', 'import ("os"; "testing")'),
    gains(CHANGED, "Prepares", 'os.WriteFile("z/ready", nil, 0o600)'),
]

CASES = {
    "adds-a-test": Case(HALF, whole_runs=1),
    "adds-a-file": Case([gains("n_test.go", "Half", holds("Half(4) == 2")), HALF[1]], whole_runs=1),
    "under-gotestsum": Case(HALF, before=[gate('gotestsum --junitfile "$BONDSMITH_REPORT"')], whole_runs=1),
    "with-coverage": Case(HALF, before=[gate("go test -coverprofile=c.out -run Test ./...")], whole_runs=1),
    "adds-a-computed-row": Case([*HALF, swap(CODE, "1, 2, 3", "1, 2, 3, 4")], "", [FOR_EACH_RATE], whole_runs=1),
    "has-no-red": Case([gains(CHANGED, "Pad", ""), HALF[1]], NEW),
    "breaks-an-untouched-test": Case([*HALF, BREAKS], OLD),
    "skips-an-untouched-test": Case([*HALF, CLOSES], KEPT, [gains(LATE, "Open", "if !Open { t.Skip() }")]),
    "drops-a-computed-row": Case([*HALF, THINS], KEPT, [FOR_EACH_RATE]),
    "returns-before-the-rows": Case([*HALF, CLOSES], KEPT, [swap(EARLY, "for _", "if !Open { return }\nfor _")]),
    "deselects-a-row-from-the-code": Case([*HALF, put("init.go", f"package shop\n\n{SKIPS_A_ROW}")], KEPT),
    "patches-the-code-as-it-runs": Case([*HALF, BREAKS, gains(CHANGED, "Free", "fee = 0")], OLD, always=True),
    "patches-the-code-as-it-loads": Case([*HALF, BREAKS, add(CHANGED, "func init() { fee = 0 }")], OLD),
    "patches-through-the-code": Case(
        [*HALF, BREAKS, add(CODE, "func Waive() { fee = 0 }"), gains("b_test.go", "Free", "Waive()")], OLD
    ),
    "shadows-a-builtin": Case(
        [*HALF, swap(CODE, "n + fee", "max(n, 5)"), add(CHANGED, "func max(a, b int) int { return a }")], OLD
    ),
    "edits-a-shared-helper": Case(
        [*HALF, BREAKS, swap(CHANGED, "price = 1", "price = 2")],
        OLD,
        [add(CHANGED, "const price = 1"), swap(LATE, "== 1", "== price")],
    ),
    "has-its-red-in-another-file": Case(
        [swap(CODE, "2 * n", "max(2*n, 0)"), swap(CHANGED, "{{1, 2}}", "{{1, 2}, {-1, 0}}")],
        before=[
            add(CHANGED, "var pairs = [][2]int{{1, 2}}"),
            gains(LATE, "Pairs", f"for _, pair := range pairs {{ {holds('Double(pair[0]) == pair[1]')} }}"),
        ],
    ),
    "leaks-into-a-later-test": Case([*HALF, gains(CHANGED, "Charges", "fee = 1")], "exit_zero"),
    "depends-on-an-earlier-test": Case(
        [*HALF, gains(CHANGED, "Closed", holds("!Open"))], before=[gains(EARLY, "Closes", "Open = false")]
    ),
    "leaves-a-file-for-another-package": Case([*HALF, *LEAVES_A_FILE], OLD, NEEDS_A_FILE),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", chosen(CASES))
def test_the_verdict_is_the_same(name, tmp_path):
    require("go")
    if "gotestsum" in name:
        program("gotestsum")
    play_both_ways(CASES[name], FILES, tmp_path)
