"""Rust source with probes, and its mutants."""

import os
import subprocess
from pathlib import Path

import pytest

from bondsmith.facts.mutants import Wrong
from bondsmith.runners.mutants.port import Probes
from bondsmith.runners.mutants.rust import RustSource
from bondsmith.runners.syntax import text
from bondsmith.runners.tree import Tree
from tests.support.programs import program

MANIFEST = '[package]\nname = "my-shop"\nedition = "2021"\n[features]\ndefault = ["std"]\nstd = []\nextra = []\n'
SHAPES = Path(__file__).with_name("shapes.rs").read_text()


def tree_of(files):
    files = {"Cargo.toml": MANIFEST, **files}
    return Tree(files, lambda path: files[path].encode())


def source_of(code, path="src/lib.rs", others=None):
    return RustSource(path, tree_of({**(others or {}), path: code}))


def test_each_function_has_a_name_of_its_own_and_tests_are_none():
    source = source_of("""
        use std::fmt;
        const FEE: u8 = 5;
        mod a { impl<'a, T> Set<'a, T> { fn add(&self) { fn check() {} } } }
        impl From<u8> for Id { fn from(n: u8) -> Id { Id(n) } }
        impl<'a> convert::From<&'a str> for Id { fn from(n: &str) -> Id { Id(1) } }
        trait Rule { fn apply(&self); fn name(&self) -> u8 { 1 } }
        #[cfg(unix)] fn open() {}
        #[cfg(windows)] fn open() {}
        macro_rules! make { () => { fn unseen() {} } }
        #[test] fn a_test() { fn inner() {} }
        #[cfg(test)] mod tests { const N: u8 = 1; fn helper() {} macro_rules! same { () => {} } }
        mod more { #![cfg(test)] fn helper() {} }""")
    assert [each.name for each in source.functions] == [
        *("a::Set::add", "a::Set::add::check", "<Id as From<u8>>::from", "<Id as From<&str>>::from", "Rule::name"),
        *("open", "open (2)"),
    ]
    assert [each.name for each in source.helpers()] == ["tests::helper", "tests::same"]
    assert source.functions[1].outer is source.functions[0]
    assert [text(each).split()[0] for each in source.values()] == ["const", "fn", "macro_rules!"]


@pytest.mark.parametrize(
    ("code", "has_result", "exempt"),
    [
        ("fn f() -> io::Result<usize> { g() }", True, None),
        ("fn f() -> io::Result<()> { g() }", False, None),
        ("type Done = Result<(), E>; fn f() -> Done { g() }", False, None),
        ("struct Result<T>(T); fn f() -> Result<()> { g() }", True, None),
        ("fn f() -> ! { g() }", False, None),
        ("impl B { fn f(&mut self) -> &mut Self { self.n += 1; self } }", False, None),
        ("struct B; impl B { fn f(self) -> Result<B, E> { if g() { return Err(E); } Ok(self) } }", False, None),
        ("impl B { fn f(self) -> Self { if g() { return B::new(); } self } }", True, None),
        ("impl W for B { fn flush(&mut self) -> io::Result<()> { Ok(()) } }", False, "abstract"),
        ("trait R { fn f(&self) -> u8 { unimplemented!() } }", True, "abstract"),
        ("impl R for B { fn f(&self) -> u8 { unimplemented!() } }", True, None),
        ("impl fmt::Display for B { fn fmt(&self, f: &mut F) -> fmt::Result { g() } }", False, "string_form"),
        ("impl Error for B { fn description(&self) -> &str { g() } }", True, "string_form"),
        ("impl B { fn fmt(&self) -> String { g() } }", True, None),
        ('fn f() { if g() { log::debug!("a"); } else { eprintln!("b") } }', False, "logging"),
        ('fn f() { debug!("a"); g(); }', False, None),
        ('fn f() { println!("a"); }', False, None),
        ("#[cfg(windows)] fn f() { g() }", False, "optional"),
        ("#[cfg(not(unix))] impl B { fn f() { g() } }", False, "optional"),
        ('#[cfg(all(unix, feature = "extra"))] fn f() { g() }', False, "optional"),
        ('mod a { #![cfg(not(feature = "std"))] fn f() { g() } }', False, "optional"),
        ('#[cfg(feature = "std")] fn f() { g() }', False, None),
        ('#[cfg(any(target_os = "linux", target_os = "macos", other))] fn f() { g() }', False, None),
        ("#[cfg(not(windows))] #[cfg(not(test))] #[cfg(all())] fn f() { g() }", False, None),
    ],
)
def test_results_and_exemptions(code, has_result, exempt):
    (function,) = source_of(code).functions
    assert (function.has_result, function.exempt) == (has_result, exempt)


@pytest.mark.parametrize(
    ("path", "root", "exempt"),
    [
        ("src/a/b.rs", "mod a;", [None]),
        ("src/a/b.rs", "#[cfg(windows)] mod a;", ["optional"]),
        ("src/a/b.rs", "#[cfg(test)] mod a;", []),
        ("src/c.rs", "cfg_if! { if #[cfg(windows)] { mod c; } }", ["optional"]),
        ("src/forgotten.rs", "", [None]),
        ("examples/demo.rs", "", ["optional"]),
    ],
)
def test_a_file_is_judged_by_how_it_is_built(path, root, exempt):
    source = source_of("fn f() { g() }", path, {"src/lib.rs": root, "src/a.rs": "mod b;"})
    assert [each.exempt for each in source.functions] == exempt


@pytest.mark.parametrize(
    ("user", "takes_probes"),
    [
        ("fn g() { assert_eq!(Id::new(), 1); } static M: Mutex<u8> = Mutex::new(1);", [True, True]),
        ("static ID: Id = Id::new();", [False, False]),
        ("type Key = Id; thread_local!(static ID: Key = const { Key::new() });", [False, False]),
        ("fn g() { [0; first()]; }", [True, False]),
        ("const fn g() { first(); }", [True, False]),
        ("/// ```\n/// const N: usize = first();\n/// ```\nfn g() {}", [True, False]),
    ],
)
def test_a_const_fn_takes_probes_unless_the_compiler_may_run_it(user, takes_probes):
    code = "impl Id { const fn new() -> Id { Id(first()) } } const fn first() -> usize { 1 }"
    assert [each.takes_probes for each in source_of(code, others={"src/b.rs": user}).functions] == takes_probes


def test_a_build_script_takes_no_probes():
    assert not source_of("fn main() { g() }", "build.rs").functions[0].takes_probes


@pytest.mark.parametrize(
    ("kinds", "code", "altered"),
    [
        ("pub struct A { pub n: u8, m: u8 }", "use crate::kinds::A;", ["n"]),
        ("pub struct B { pub(super) n: u8 }", "use kinds::B as A;", ["n"]),
        ("pub use self::b::*; mod b { pub struct A(pub u8); }", "use kinds::*;", ["0"]),
        ("pub struct A { pub n: u8 }", "use other::A; use kinds::*;", []),
        ("pub use crate::*;", "use kinds::*;", []),
        ("#[repr(packed)] pub struct A { pub n: u8 }", "use kinds::A;", []),
        ("#[changes_it] #[derive(Debug)] pub struct A { pub n: u8 }", "use kinds::A;", []),
        ("#[cfg(a)] pub struct A { pub n: u8 } #[cfg(not(a))] pub struct A;", "use kinds::A;", []),
    ],
)
def test_only_fields_that_are_sure_to_be_in_reach_are_altered(kinds, code, altered):
    source = source_of(f"mod kinds; {code} fn f() -> A {{ g() }}", others={"src/kinds.rs": kinds})
    line = source.mutant(source.functions, Wrong.SHIFTED).decode().splitlines()[0]
    assert [each[0] for each in line.split("&mut _v.")[1:]] == altered


@pytest.mark.parametrize(
    "code",
    [
        "struct S<T> { all: Vec<T> } impl<T> S<T> { fn empty() -> Self { S { all: Vec::new() } } }",
        "fn f() -> Option<Unknown> { None }",
        "impl Hash for S { fn hash<H>(&self, state: &mut H) { self.0.hash(state) } }",
        "#![forbid(unused_qualifications)] fn f() -> u8 { 1 }",
    ],
)
def test_no_mutant_does_nothing_where_that_may_be_right_or_may_not_compile(code):
    source = source_of(code)
    assert source.mutant(source.functions, Wrong.NOTHING) is None
    assert source.mutant(source.functions, Wrong.CRASH)


@pytest.mark.parametrize(
    ("detail", "files"),
    [
        ("my_shop-0123456789abcdef cart::tests::adds", {"src/cart.rs"}),
        ("my_shop-0123456789abcdef worker", {"src/lib.rs", "src/cart.rs"}),
        ("api-0123456789abcdef pays", {"tests/api.rs"}),
        ("rust_out main", {"src/lib.rs"}),
        ("my-shop main", None),
    ],
)
def test_a_probe_tells_which_tests_ran_it(detail, files):
    library = "//! ```\n//! a();\n//! ```\nmod cart;"
    tree = tree_of({"src/lib.rs": library, "src/cart.rs": "fn adds() {}", "tests/api.rs": "fn pays() {}"})
    assert RustSource.test_files(detail, ".", tree) == files


TRUE = """[End] 'e' 5
-2.0 255 bc [Hidden(1)]
Ok((4, "4")) Err("bad") Err("big")
None Some(End) {"a": [7, 1]}
Cart { total: 180, words: [Number(-3), End], extra: false }
[0, 2, 4] 2 Ready(Some(2)) [1] 141
"""
WRONG = {
    Wrong.SHIFTED: """[Number(7)] 'e' 6
-3.5 254 bcx [Hidden(2)]
Ok((5, "4x")) Err("bad") Err("big")
None Some(Number(7)) {"a": [8, 2]}
Cart { total: 181, words: [Number(-4), Number(7)], extra: true }
[1, 3, 5] 3 Ready(Some(3)) [1] 141
""",
    Wrong.CONSTANT: """[Number(7), Number(7)] 'e' 7
7.0 7 wrong [Hidden(7), Hidden(7)]
Ok((7, "wrong")) Err("bad") Err("big")
Some(End) Some(Number(7)) {"a": [8], "wrong": [7]}
Cart { total: 7, words: [End], extra: true }
[7, 7] 7 Ready(Some(7)) [1] 141
""",
    Wrong.NOTHING: """[End] 'e' 1
7.0 7 wrong [Hidden(7)]
Ok((7, "wrong")) Ok((7, "wrong")) Ok(())
Some(End) Some(End) {"wrong": [7]}
Cart { total: 180, words: [Number(-3), End], extra: false }
[] 7 Ready(Some(7)) [] 141
""",
    Wrong.STAND_IN: """[End] 'e' 5
7.0 7 wrong [Hidden(7)]
Ok((7, "wrong")) Err("bad") Err("big")
Some(End) Some(End) {"wrong": [7]}
Cart { total: 180, words: [Number(-3), End], extra: false }
[] 7 Ready(Some(7)) [1] 141
""",
    Wrong.CRASH: "",
}


def run(content, folder, edition="2021"):
    """Returns what the program prints, and the words that it says with their details."""
    (folder / "main.rs").write_bytes(content)
    built = subprocess.run([program("rustc"), "--edition", edition, "main.rs"], cwd=folder, capture_output=True)
    assert not built.returncode, built.stderr.decode()
    environment = {**os.environ, "BONDSMITH_HITS": str(folder / "hits")}
    ran = subprocess.run([folder / "main"], env=environment, capture_output=True, text=True)
    return ran.stdout, [tuple(line.split("\t")) for line in (folder / "hits").read_text().splitlines()]


@pytest.mark.slow
def test_probes_say_each_word_once_and_change_nothing(tmp_path):
    source = source_of(SHAPES, "src/main.rs")
    statements = [each for function in source.functions for each in source.statements(function)]
    probes = Probes([(each.name, each) for each in source.functions], [(f"at{id(each)}", each) for each in statements])
    printed, said = run(source.probed(probes), tmp_path, "2024")
    assert printed == TRUE
    assert len(said) == len(set(said))
    assert {each.name for each in source.functions} - dict(said).keys() == {"limit"}
    assert [text(each) for each in statements if f"at{id(each)}" not in dict(said)] == ["text", "Ok(())"]
    assert set(dict(said).values()) == {"main main"}


@pytest.mark.slow
@pytest.mark.parametrize("wrong", WRONG if os.environ.get("BONDSMITH_LONG") else [Wrong.CONSTANT, Wrong.NOTHING])
def test_mutants_compile_and_give_plausible_results(wrong, tmp_path):
    source = source_of(SHAPES, "src/main.rs")
    functions = [each for each in source.functions if each.name not in ("main", "wait")]
    printed, said = run(source.mutant(functions, wrong), tmp_path, "2018")
    assert printed == WRONG[wrong]
    assert [word for word, _ in said] == ["ran", "altered"][: 1 + (wrong in (Wrong.SHIFTED, Wrong.CONSTANT))]
