"""Go source with probes, and its mutants."""

import os
import subprocess
import sys

import pytest

from bondsmith.facts.mutants import Wrong
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.mutants.go import GoSource
from bondsmith.runners.mutants.port import Probes
from bondsmith.runners.syntax import text
from bondsmith.runners.tree import Tree
from tests.support.programs import program


def tree_of(files):
    return Tree(files, lambda path: files[path].encode())


def source_of(code, path="a.go", header=""):
    files = {"go.mod": "module example.com/shop\n", "vendor/modules.txt": "", path: f"{header}package a\n{code}\n"}
    return GoSource(path, tree_of(files))


def test_each_function_has_a_name_of_its_own():
    source = source_of("""
        func init() {}
        func init() {}
        func _() {}
        func inAssembly()
        func (s *Set[T]) Add(v T) { check := func() {}; go func() { check() }() }
        var limit, hook = 1, func() {}
        var table = map[string]func(){"a": func() {}}
        const fee = 5""")
    names = [each.name.split(SEPARATOR) for each in source.functions]
    assert names == [["init"], ["init (2)"], ["Set", "Add"], ["Set", "Add", "check"], ["hook"]]
    assert [each.outer for each in source.functions] == [None, None, None, source.functions[2], None]
    assert [text(each).split()[0] for each in source.values()] == ["table", "fee"]


@pytest.mark.parametrize(
    ("code", "has_result", "exempt"),
    [
        ("func F() (n int, err error) { return g() }", True, None),
        ("func F() error { return g() }", False, None),
        ("func (b *B) With() *B { b.n++; return b }", False, None),
        ("func (b *B) With() (*B, error) { if b.n > 1 { return nil, bad }; b.n++; return b, nil }", False, None),
        ("func (b B) With() B { b.n++; return b }", True, None),
        ("func (b *B) Last() *B { for b.next != nil { b = b.next }; return b }", True, None),
        ("func (b *B) Size() int { switch b := g().(type) { case int: return b }; panic(1) }", True, None),
        ("func (b *B) Size() int { { var b int; return b } }", True, None),
        ("func (B) isNode() {}", False, "abstract"),
        ("func (b *B) Close() error { return nil }", False, "abstract"),
        ("func (b *B) Next() *B { return nil }", True, None),
        ("func NewB() *B { return &B{} }", True, "abstract"),
        ("func Parse(s string) *B { return &B{} }", True, None),
        ('func (B) Area() int { panic("not implemented") }\ntype C struct {\n*B\n}', True, "abstract"),
        ('func (B) Area() int { panic("not implemented") }\ntype B struct{ n int }', True, None),
        ('func Area() int { panic("not implemented") }', True, None),
        ("func (b B) String() string { return b.s }", True, "string_form"),
        ("func (b *B) Error() (s string) { return b.s }", True, "string_form"),
        ("func (b B) Format(f fmt.State, c rune) { g(f) }", False, "string_form"),
        ("func (b B) Format(layout string) string { return b.s }", True, None),
        ("func String() string { return s }", True, None),
        ('func (b B) trace() { if !b.debug { return }; b.logger.With("a", 1).Debug("x") }', False, "logging"),
        ('func trace() { if log.V(1).Enabled() { log.Printf("x") } }', False, "logging"),
        ('func trace() { if save() != nil { log.Printf("x") } }', False, None),
        ('func stop() { log.WithError(e).Fatal("x") }', False, None),
        ('func show() { fmt.Println("x") }', False, None),
        ("func main() { if err := run(); err != nil { os.Exit(1) } }", False, "optional"),
        ("func main() { fmt.Println(price() * 2) }", False, None),
        ('func f() { g() }\nfunc F() { if runtime.GOOS == "windows" && x { f() } }', False, "optional"),
        ('func f() { g() }\nfunc F() { if runtime.GOOS != "windows" { h() } else { f() } }', False, "optional"),
        ('func f() { g() }\nfunc F() { switch runtime.GOOS { case "plan9": f() } }', False, "optional"),
        ('func f() { g() }\nfunc F() { switch runtime.GOOS { case "plan9":\ndefault: f() } }', False, None),
        ('func f() { g() }\nfunc F() { if runtime.GOOS == "windows" || x { f() } }', False, None),
        ('func f() { g() }\nfunc F() { if runtime.GOOS == "windows" { f() }; f() }', False, None),
        (f'func f() {{ g() }}\nfunc F() {{ if runtime.GOOS == "{sys.platform}" {{ f() }} }}', False, None),
    ],
)
def test_a_result_and_an_exemption_are_read_from_the_source(code, has_result, exempt):
    function = source_of(code).functions[0]
    assert (function.has_result, function.exempt) == (has_result, exempt)


@pytest.mark.parametrize(
    ("path", "header", "is_optional"),
    [
        ("a_windows.go", "", True),
        (f"a_{sys.platform}_s390x.go", "", True),
        (f"a_{sys.platform}.go", "", False),
        ("windows.go", "", False),
        ("_examples/a.go", "", True),
        ("a.go", "//go:build ignore\n\n", True),
        ("a.go", "//go:build !go1.18\n\n", True),
        ("a.go", "//go:build cgo\n\n", True),
        ("a.go", "// +build windows js,wasm\n\n", True),
        ("a.go", "// +build windows !js,!wasm\n\n", False),
        ("a.go", "//go:build (linux || darwin) && !purego && go1.21\r\n\r\n", False),
        ("a.go", "// Code generated by a tool. DO NOT EDIT.\n\n", False),
    ],
)
def test_only_a_file_that_a_plain_build_leaves_out_is_optional(path, header, is_optional):
    source = source_of("var n = 1\nfunc F() int { return n }", path, header)
    assert (source.functions[0].exempt, not source.values()) == ("optional" if is_optional else None, is_optional)


@pytest.mark.parametrize(("path", "count"), [("vendor/example.org/b/b.go", 0), ("shop/vendor/b.go", 1)])
def test_only_what_go_has_vendored_is_passed_over(path, count):
    assert len(source_of("func F() int { return 1 }", path).functions) == count


@pytest.mark.parametrize(
    ("detail", "files"),
    [("shop.test", ["a_test.go"]), ("v2.test", ["a_test.go"]), ("tax.test", ["tax/b_test.go"]), ("shop", None)],
)
def test_a_probe_leads_to_the_tests_of_the_package_that_ran(detail, files):
    tree = tree_of({"go.mod": "module example.com/shop/v2\n", "a_test.go": "", "tax/b_test.go": ""})
    assert GoSource.test_files(detail, ".", tree) == files


SHAPES = """\ufeffpackage shapes // import "example.com/shop/shapes"

import ("errors"; "fmt"; "math/big"; "time")

type Color int
const (
    Red Color = iota
    Green
    Blue
)
type Cart struct { Name string; count uint8; prices map[string]int }
type Shape interface{ Area() int }
var shared, Effects = []int{1, 2}, 0

func copy() { Effects++ }
func Number(os, reflect int) int {
outer:
    for { switch { case os > 0: break outer; default: goto end } }
    select { default: os += reflect }
end:
    return os
}
func Several() (_ string, rate float64, err error) { defer func() { rate = -0.5 }(); return "a", 0, nil }
func Fails() (int, error) { return 0, errors.New("no") }
func Finds(key string) (int, bool) { return len(key), key != "" }
func List() []int { return shared }
func Last() Color { return Blue }
func Absent() *int { return nil }
func NewCart() *Cart { return &Cart{"a", 255, map[string]int{"b": 1}} }
func (c *Cart) Clear() *Cart { c.count = 0; return c }
func (c Cart) Renamed() Cart { c.Name = "b"; return c }
func Square() Shape { return nil }
func Day() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }
func Big() *big.Int { return big.NewInt(180) }
func Stream() <-chan int { c := make(chan int, 1); c <- 1; return c }
func Each() func(func(int) bool) { return func(yield func(int) bool) { yield(1) } }
var Adder = func() func(...int) int { return func(n ...int) int { return n[0] } }
func Panics() int { panic(fmt.Sprint("its own")) } // and no newline""".replace("\n", "\r\n")
CALLS = """package shapes
import "fmt"
func Show() {
    defer func() { fmt.Println(recover()) }()
    copy()
    cart := &Cart{Name: "c"}
    fmt.Println(Effects, Number(100, 80), List(), shared, Last(), Absent() == nil, Square() == nil, NewCart())
    fmt.Println(fmt.Sprintln(Several()), fmt.Sprintln(Fails()), fmt.Sprintln(Finds("ab")), fmt.Sprintln(Finds("")))
    fmt.Println(cart.Clear() == cart, cart.Renamed().Name, Day().Day(), Big(), <-Stream(), Adder()(1))
    Each()(func(n int) bool { fmt.Println(n); return true })
    Panics()
}
"""
SHOWN = {
    "probed": "1 180 [1 2] [1 2] 2 true true &{a 255 map[b:1]} a -0.5 <nil> 0 no 2 true 0 false "
    "true b 1 180 1 1 1 its own",
    "shifted": "1 181 [2 3] [1 2] 0 true true &{ax 254 map[b:2]} ax -1.5 <nil> 0 no 3 true 1 false "
    "true bx 2 181 2 2 2 its own",
    "constant": "1 7 [7] [1 2] 1 false false &{seven 7 map[b:7]} seven 7 <nil> 0 no 7 true 7 true "
    "true seven 7 187 7 7 7 its own",
    "nothing": "0 7 [7] [1 2] 1 false false &{seven 7 map[]} seven 7 <nil> 7 <nil> 7 true 7 true "
    "true c 7 7 7 7 7 <nil>",
    "stand_in": "1 7 [7] [1 2] 1 false true &{a 255 map[b:1]} seven 7 <nil> 0 no 7 true 7 true "
    "true c 7 7 7 7 7 its own",
    "crash": "this function was made to crash",
}


def with_all_probes(source):
    statements = [each for function in source.functions for each in source.statements(function)]
    lines = [(f"line{each.start_point.row + 1}", each) for each in statements]
    return source.probed(Probes([(each.name, each) for each in source.functions], lines, f"loaded {source.path}"))


@pytest.mark.slow
def test_every_shape_of_function_compiles_and_is_wrong_as_asked(tmp_path):
    module = "module example.com/shop\ngo 1.12\n"
    files = {"go.mod": module, "shapes/a.go": SHAPES, "shapes/b.go": CALLS}
    source, beside = (GoSource(path, tree_of(files)) for path in ("shapes/a.go", "shapes/b.go"))
    for name in SHOWN:
        (folder := tmp_path / name).mkdir()
        if name == "probed":
            code, calls = with_all_probes(source), with_all_probes(beside)
        else:
            functions = [each for each in source.functions if each.has_result or name not in ("shifted", "constant")]
            code, calls = source.mutant(functions, Wrong(name)), CALLS.encode()
        (folder / "a.go").write_bytes(code)
        (folder / "b.go").write_bytes(calls)
        assert b"its own" in code.splitlines()[SHAPES.count("\n")]
    imports = "".join(f'import {name} "example.com/shop/{name}"\n' for name in SHOWN)
    shows = "".join(f'{name}.Show(); fmt.Println("--")\n' for name in SHOWN)
    (tmp_path / "main.go").write_text(f'package main\nimport "fmt"\n{imports}func main() {{\n{shows}}}\n')
    (tmp_path / "go.mod").write_text(module)
    environment = {**os.environ, "BONDSMITH_HITS": str(tmp_path / "hits"), "GOFLAGS": "-buildvcs=false"}
    run = subprocess.run([program("go"), "run", "."], cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert run.stderr == ""
    assert dict(zip(SHOWN, (" ".join(each.split()) for each in run.stdout.split("--")), strict=False)) == SHOWN
    hits = [tuple(line.split("\t")) for line in (tmp_path / "hits").read_text().splitlines()]
    assert [detail for word, detail in hits if word == "altered"] == ["181 in place of 180", "7 in place of 180"]
    assert hits.count(("ran", "shop")) == len(Wrong)
    assert all(hits.count((each.name, "shop")) == 1 for each in source.functions)
    assert {("loaded shapes/a.go", "shop"), ("loaded shapes/b.go", "shop"), ("line20", "shop")} <= {*hits}
