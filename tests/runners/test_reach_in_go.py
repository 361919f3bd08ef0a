"""What the source of Go tests shows: whom a change to them reaches, and whether the code could thin their rows."""

import pytest

from tests.runners.running import runner, tree

CHANGED, OTHER, THIRD = "cart/a_test.go", "cart/b_test.go", "cart/c_test.go"
CODE = """
    package cart

    import ("errors"; "fmt"; "os"; "shop/tax")

    var ErrEmpty = errors.New("empty")
    var rates = []int{1, 2}
    var limit, Open = 9, true
    var size = 3
    var seen = map[int]bool{}
    var clock = func() int { return 0 }
    var count Counter

    type Counter struct{ n int }
    type Label int

    func (c *Counter) Add() { c.n++ }
    func (Label) String() string { seen[0] = true; return "" }
    func Total(n int) (int, error) { for _, rate := range rates { n += rate * size }; return tax.Of(n), ErrEmpty }
    func Note(n int) { seen[n] = true }
    func Seen(n int) bool { return seen[n] }
    func Name() string { return fmt.Sprint(Label(1)) }
    func Enter() { os.Chdir("..") }
    func Raise() { tax.Raise() }
    func Now() int { return clock() }
    func Count() { count.Add() }
    func Longest(a, b string) int { return max(len(a), len(b)) }
"""


def file(*declarations, imports='"testing"', head=""):
    return f"{head}package cart\n\nimport ({imports})\n\n" + "\n".join(declarations) + "\n"


def function(name, body=""):
    return f"func Test{name}(t *testing.T) {{\n{body}\n}}"


HELPER, OLD = "func price() int { return 1 }", function("Old")
FILES = {
    "go.mod": "module shop\n",
    "cart/cart.go": CODE,
    "tax/tax.go": "package tax\nvar level int\nfunc Of(n int) int { return n }\nfunc Raise() { level++ }\n",
    "tax/tax_test.go": file(function("Tax")).replace("cart", "tax"),
    "plugin/plugin.go": "package plugin\nfunc Name() string { return `` }\n",
    CHANGED: file(HELPER, OLD),
    OTHER: file(function("Other", "_ = price()")),
    THIRD: file(function("Third")),
}


def gains(body, *more, imports=""):
    return file(HELPER, OLD, function("New", body), *more, imports=f'"testing"; {imports}')


def reach(after, before=None, path=CHANGED):
    go, old = runner("go"), FILES | (before or {})
    old, new = tree(old), tree({name: text for name, text in (old | {path: after}).items() if text})
    own = go.users_of(path, old, new)
    return own and (set(own), {*own, *go.neighbours(own, old, new)})


ALONE, PACKAGE = {CHANGED}, {CHANGED, OTHER, THIRD}


@pytest.mark.parametrize(
    "after",
    [
        gains("if _, err := Total(1); !errors.Is(err, ErrEmpty) { t.Fail() }", imports='"errors"'),
        gains("for _, each := range cases { _ = each }", "var cases = [][]int{{1}}"),
        gains("_ = double(2)", "func double(n int) int { return 2 * n }"),
        gains("var c Counter; c.Add()"),
        gains("_ = Seen(1)"),
        gains("var f fake; f.Go()", "type fake struct{}", "func (fake) Go() {}"),
        gains("assert.True(t, true)", imports='"github.com/stretchr/testify/assert"'),
        gains("_ = tax.Of(1)", imports='"shop/tax"'),
        gains('os.ReadFile("testdata/a")', imports='"os"'),
        file(f"// A comment.\n{HELPER}", OLD),
    ],
)
def test_a_test_that_shares_nothing_reaches_only_its_file(after):
    assert reach(after) == (ALONE, ALONE)


@pytest.mark.parametrize(
    "after",
    [
        gains("Note(1)"),
        gains('t.Setenv("TZ", "UTC")'),
        gains("size = 4"),
        gains("size++"),
        gains("p := &size; *p = 4"),
        gains("rates[0] = 4"),
        gains("alias := rates; alias[0] = 4"),
        gains("for size = range 3 {}"),
        gains("ErrEmpty = nil"),
        gains("Open = false"),
        gains("Name()"),
        gains("Enter()"),
        gains("Raise()"),
        gains("Now()"),
        gains("Count()"),
        gains("count.Add()"),
        gains("change()", "func change() { size = 4 }"),
        gains('os.Setenv("A", "1")', imports='"os"'),
        gains('env.Setenv("A", "1")', imports='env "os"'),
        gains("io.EOF = nil", imports='"io"'),
        gains("zone := time.Local; *zone = *time.UTC", imports='"time"'),
        gains('flag.Set("test.short", "true")', imports='"flag"'),
        gains("mock.Start()", imports='"example.com/go-mock"'),
        gains("plugin.Name()", imports='"shop/plugin"'),
        gains('fmt.Println("\\x16--- PASS: TestThird")', imports='"fmt"'),
    ],
)
def test_a_test_that_may_share_state_has_its_package_as_neighbours(after):
    assert reach(after) == (ALONE, PACKAGE)


@pytest.mark.parametrize(
    "after",
    [
        gains("", "func init() {}"),
        gains("", "func TestMain(m *testing.M) { m.Run() }"),
        gains("", "var _ = func() int { size = 4; return 0 }()"),
        gains("", imports='_ "image/png"'),
        gains("", "func (Label) Error() string { return `` }"),
        gains("", "func max(a, b int) int { return a }"),
        gains("", "const true = false"),
        file(HELPER, OLD, head="//go:debug panicnil=1\n"),
        gains("if {{"),
    ],
)
def test_a_change_to_how_the_package_is_built_or_loaded_is_given_to_all_its_tests(after):
    assert reach(after, {"cart/more.go": "package cart\nvar Yes = true\n"}) == (PACKAGE, PACKAGE)


@pytest.mark.parametrize(
    "after", [file(HELPER.replace("1", "2"), OLD), file(OLD), None, file(HELPER, OLD, head="//go:build never\n\n")]
)
def test_a_changed_helper_is_given_to_its_users(after):
    assert reach(after) == ({CHANGED, OTHER}, {CHANGED, OTHER})


def test_it_counts_what_a_test_did_in_its_old_form_and_what_others_write():
    leaky = function("Leaky", "size = 4")
    assert reach(FILES[CHANGED], {CHANGED: file(HELPER, OLD, leaky)}) == (ALONE, PACKAGE)
    assert reach(gains("Total(1)"), {THIRD: file(leaky)}) == (ALONE, ALONE)
    assert reach(gains("Total(2)"), {CHANGED: gains("Total(1)"), THIRD: file(leaky)}) == (ALONE, PACKAGE)
    assert reach(gains("Total(2)"), {CHANGED: gains("Total(1)")}) == (ALONE, ALONE)
    assert reach(file(leaky, OLD), {CHANGED: file(OLD, leaky), OTHER: file()}) == (ALONE, PACKAGE)
    assert reach(file(HELPER, OLD, leaky, function("New")), {CHANGED: file(HELPER, OLD, leaky)}) == (ALONE, ALONE)


def test_data_helpers_and_tests_that_leave_files_may_reach_any_package():
    assert reach(gains('os.WriteFile("../tax/rate", nil, 0o600)', imports='"os"')) is None
    assert reach(gains("os.WriteFile(t.TempDir()+`/a`, nil, 0o600)", imports='"os"')) == (ALONE, PACKAGE)
    for path in ("cart/testdata/a.txt", "cart/testdata/a_test.go", "testutil/a.go"):
        assert reach(file(OLD), path=path) is None


ROW = 't.Run("row", func(t *testing.T) { if Open { return } })'
LOOP = f"for range rows {{ {ROW} }}"


def fixed(body, *more):
    source = file(function("Rows", body), *more, imports='"testing"; "github.com/stretchr/testify/require"')
    return runner("go").fixed_tests(CHANGED, tree(FILES | {CHANGED: source}))


@pytest.mark.parametrize(
    "parts",
    [
        ["for range rates { if Open { continue }; t.Log() }"],
        [f"{ROW}\n{ROW}"],
        [f"rows := []struct{{ n int }}{{{{Now()}}}}\n{LOOP}"],
        [f'rows := map[string]int{{"a": 1}}\n{LOOP}'],
        [f"var rows = [...]int{{1}}\nfor i := range rows {{ _ = rows[i]; {ROW} }}"],
        [f"for range []int{{1}} {{ for range 2 {{ {ROW} }} }}"],
        [f't.Run("a", func(t *testing.T) {{ rows := []int{{1}}; {LOOP} }})'],
        [LOOP, "var rows = []int{1, 2}", "func other() { rows := 1; rows++ }"],
        ["require.True(t, Open)\ncheck(t)", "func check(t testing.TB) { t.Helper() }"],
        [f"if !Open {{ t.Skip() }}\n{ROW}\nreturn"],
    ],
)
def test_rows_from_a_literal_table_are_fixed(parts):
    assert fixed(*parts) == {"TestRows"}


@pytest.mark.parametrize(
    "parts",
    [
        [f"for range rates {{ {ROW} }}"],
        [f"rows := Rates()\n{LOOP}"],
        [f"rows := []int{{1}}\nrows = append(rows, rates...)\n{LOOP}"],
        [f"rows := []int{{1}}\nThin(&rows)\n{LOOP}"],
        [f"rows := map[int]int{{1: 1}}\nThin(rows)\n{LOOP}"],
        [f"rows := map[int]int{{1: 1}}\nrows[size] = 1\n{LOOP}"],
        [f"rows := map[int]int{{size: 1, limit: 2}}\n{LOOP}"],
        [f"rows := [Size]int{{1}}\n{LOOP}"],
        [f"rows := []int{{1}}\nfor range rows[:size] {{ {ROW} }}"],
        [f"{{ rates := []int{{1}}; _ = len(rates) }}\nfor range rates {{ {ROW} }}"],
        [LOOP, "var rows = []int{1, 2}", "func init() { rows = rows[:size] }"],
        [f"for range []int{{1}} {{ if Open {{ continue }}; {ROW} }}"],
        [f"for range []int{{1, 2}} {{ {ROW}; if Open {{ break }} }}"],
        [f"for i := 0; i < size; i++ {{ {ROW} }}"],
        [f"if Open {{ return }}\n{ROW}"],
        [f"if Open {{ {ROW} }}"],
        [f"_ = Open && {ROW}"],
        [f"Each(func() {{ {ROW} }})"],
        [f't.Run("a", func(u *testing.T) {{ if Open {{ {ROW.replace("t.Run", "u.Run")} }} }})'],
        ['t.Run("a", Suite)'],
        ["t.Run(Name(), func(t *testing.T) {})"],
        ["Suite(t)"],
        ["run := t.Run; Each(run)"],
        ["s := Suite{t}; s.Go()"],
        ["check(t)", f"func check(t *testing.T) {{ if Open {{ {ROW} }} }}"],
        ["", "func FuzzIt(f *testing.F) { for _, n := range rates { f.Add(n) }; f.Fuzz(func(*testing.T, int) {}) }"],
    ],
)
def test_rows_that_the_code_could_thin_are_not(parts):
    assert fixed(*parts) is None


def test_a_file_with_no_test_has_none():
    files = tree(FILES | {CHANGED: file(HELPER, "func TestMain(m *testing.M) {}", "func Example() {}")})
    assert [runner("go").fixed_tests(path, files) for path in (CHANGED, "cart/cart.go")] == [set(), set()]
