"""What the source of Rust tests shows: whom a change to them reaches, and which tests a file gives."""

import pytest

from bondsmith.runners.languages.rust.parts import parts_for
from bondsmith.runners.languages.rust.targets import Targets
from tests.runners.running import runner, tree

MANIFEST = '[package]\nname = "shop"\nedition = "2021"\n[dev-dependencies]\ncolored = "2"\nserde_json = "1"\n'
CART, TAX = "src/cart.rs", "src/tax.rs"
NEW = "#[test]\nfn new() {}\n"


def module(*more, code=""):
    return f"pub fn total() {{}}\n{code}\n#[cfg(test)]\nmod tests {{\n#[test]\nfn old() {{}}\n{''.join(more)}\n}}\n"


FILES = {
    "Cargo.toml": MANIFEST,
    "src/lib.rs": "pub mod cart;\npub mod tax;\n",
    CART: module(),
    TAX: module(),
    "tests/one.rs": "mod common;\n#[test]\nfn one() {}\n",
    "tests/two.rs": "#[test]\nfn two() {}\n",
    "tests/common/mod.rs": "const RATE: u8 = 1;\npub fn rate() -> u8 { RATE }\n",
    "tests/all/main.rs": "mod a;\nmod b;\n",
    "tests/all/a.rs": "#[test]\nfn a() {}\n",
    "tests/all/b.rs": "#[test]\nfn b() {}\n",
}
ALONE, LIBRARY = {CART}, {CART, TAX}


def reach(changes, before=None, run=None):
    cargo, old = runner("cargo", run), FILES | (before or {})
    old, new = tree(old), tree({name: text for name, text in (old | changes).items() if text})
    users = [cargo.users_of(path, old, new) for path in changes]
    if None in users:
        return None
    own = {path for each in users for path in each}
    return own, {*own, *cargo.neighbours(own, old, new)}


@pytest.mark.parametrize(
    "after",
    [
        module(NEW),
        module("use serde_json::json;\nfn helper(_: impl Copy) {}\n"),
        module("struct Fake;\nimpl Default for Fake { fn default() -> Self { Fake } }\n"),
        module("macro_rules! same { () => {} }\n"),
        module(code=NEW),
        module(NEW, code='static NAMES: LazyLock<Vec<&\'static str>> = LazyLock::new(|| vec!["a"]);'),
        f"/// ```\n/// assert!(true);\n/// ```\n{module()}",
        None,
    ],
)
def test_a_change_inside_a_test_module_reaches_only_its_file(after):
    assert reach({CART: after}) == (ALONE, ALONE)


@pytest.mark.parametrize(
    "after",
    [
        module("impl crate::Cart { fn total(&self) {} }"),
        module("#[test]\nfn new() { impl PartialEq for crate::Cart {} }"),
        module("macro_rules! equal { () => { impl Eq for crate::Cart {} } }"),
        module("#[macro_export]\nmacro_rules! same { () => {} }"),
        module("#[ctor::ctor]\nfn first() {}"),
        module("#[no_mangle]\nfn getenv() {}"),
        module("#[global_allocator]\nstatic ALL: Fake = Fake;"),
        module("pub fn helper() {}"),
        module(code="#[cfg(test)]\nuse crate::fake::total;"),
        module(code="#[cfg(test)]\nmod std { pub mod env { pub fn var() {} } }"),
        module(code="pub struct Cart;\nimpl Cart { #[cfg(test)]\nfn len(&self) {} }"),
        module(code="use crate::tax::*;\npub fn pay() { check() }\n#[test]\nfn check() {}"),
        module(NEW).replace("mod tests", "#[macro_use]\nmod tests"),
    ],
)
def test_other_test_code_is_given_to_the_whole_target(after):
    assert reach({CART: after}) == (LIBRARY, LIBRARY)


@pytest.mark.parametrize(
    "after",
    [
        module(NEW, code="static mut RATE: u8 = 1;"),
        module(NEW, code="static RATE: AtomicU8 = AtomicU8::new(1);"),
        module(NEW, code="thread_local!(static RATE: Cell<u8> = Cell::new(1));"),
        module('#[test]\nfn new() { std::env::set_var("A", "1") }'),
        module("use colored::control::*;\n#[test]\nfn new() { unset_override() }"),
    ],
)
def test_where_there_is_state_the_target_is_a_neighbour_unless_each_test_is_a_process(after):
    assert reach({CART: after}) == (ALONE, LIBRARY)
    assert reach({CART: after}, run="cargo nextest run && make more") == (ALONE, LIBRARY)
    assert reach({CART: after}, run="cargo nextest run && cargo test --doc") == (ALONE, ALONE)


def test_the_state_of_a_package_that_it_depends_on_counts():
    other = {"db/Cargo.toml": '[package]\nname = "db"\n', "db/src/lib.rs": "static ALL: Mutex<u8> = Mutex::new(0);"}
    assert reach({CART: module(NEW)}, other) == (ALONE, ALONE)
    assert reach({CART: module(NEW)}, other | {"Cargo.toml": MANIFEST + 'db.path = "db"\n'}) == (ALONE, LIBRARY)


@pytest.mark.parametrize(
    "changes, own",
    [
        ({"tests/two.rs": "pub fn help() {}\n" + NEW}, ["two"]),
        ({"tests/three.rs": NEW}, ["three"]),
        ({"tests/common/mod.rs": FILES["tests/common/mod.rs"].replace("1", "2")}, ["common/mod", "one"]),
        ({"tests/all/a.rs": NEW}, ["all/a"]),
        ({"tests/all/main.rs": "mod a;\nmod b;\nmod c;\n", "tests/all/c.rs": NEW}, ["all/main", "all/c"]),
        ({"tests/all/main.rs": "mod a;\n"}, ["all/main", "all/b"]),
        ({"tests/all/main.rs": "mod a;\nmod b;\nfn helper() {}\n"}, ["all/main", "all/a", "all/b"]),
        ({"tests/all/a.rs": "pub(crate) fn helper() {}\n"}, ["all/a", "all/b"]),
    ],
)
def test_integration_tests_reach_what_is_built_with_them(changes, own):
    assert reach(changes) == ({f"tests/{each}.rs" for each in own},) * 2


def test_what_a_module_below_hands_on_reaches_the_whole_target():
    kit = {"tests/all/a.rs": "const RATE: u8 = 1;\npub mod kit;\n", "tests/all/a/kit.rs": "pub fn rate() {}\n"}
    assert "tests/all/b.rs" in reach({"tests/all/a.rs": kit["tests/all/a.rs"].replace("1", "2")}, kit)[0]


def test_a_macro_that_moves_above_a_module_is_given_to_it():
    macro, modules = "macro_rules! assert { () => {} }\n", FILES["tests/all/main.rs"]
    assert "tests/all/a.rs" in reach({"tests/all/main.rs": macro + modules}, {"tests/all/main.rs": modules + macro})[0]


def test_a_file_of_no_known_target_is_left_out_only_if_nothing_could_declare_it():
    files = FILES | {"src/new.rs": module()}
    assert parts_for(["src/new.rs"], Targets(tree(files))) == []
    assert parts_for(["src/new.rs"], Targets(tree(files | {"src/lib.rs": "cfg_if! { mod new; }"}))) is None
    assert parts_for(["src/new.rs"], Targets(tree(files | {"Cargo.toml": ""}))) is None


def test_a_snapshot_is_given_to_the_module_that_it_is_named_after():
    snapshot, asserts = {"src/snapshots/shop__cart__tests__old.snap": "1"}, "fn it() { insta::assert_snapshot!(1) }"
    assert reach(snapshot, {CART: module(asserts)})[0] == {CART, "src/lib.rs"}
    assert reach(snapshot, {CART: module(f"pub {asserts}")}) is None
    assert reach(snapshot, {TAX: module("fn it() { settings.set_prepend_module_to_snapshot(false) }")}) is None


@pytest.mark.parametrize(
    "changes, before",
    [
        ({"tests/data/a.txt": "1"}, {}),
        ({"tests/ui/a.rs": "fn main() {}"}, {}),
        ({"Cargo.toml": MANIFEST + "[lib]\ntest = false\n"}, {}),
        ({"tests/app/tests/a.rs": NEW}, {"tests/app/Cargo.toml": '[package]\nname = "app"\n'}),
        ({"tests/two.rs": NEW}, {"tests/one.rs": 'include!("two.rs");'}),
        ({"src/test_kit.rs": NEW}, {"src/lib.rs": "pub mod test_kit;", "src/test_kit.rs": "pub fn a() {}"}),
        ({CART: module('#[test]\nfn new() { std::fs::write("target/rate", "1"); }')}, {}),
    ],
)
def test_anything_else_may_reach_any_test(changes, before):
    assert reach(changes, before) is None


ONE_EACH = "macro_rules! t { ($name:ident: $a:expr) => { #[test] fn $name() { assert!($a) } }; }\nt!(first: true);\n"
EXAMPLE = "/// ```\n/// assert!(true);\n/// ```\npub fn shown() {}"


@pytest.mark.parametrize(
    "source, more",
    [
        (module(), []),
        (module("#[tokio::test]\n#[should_panic]\nasync fn later() {}"), ["tests::later"]),
        (module("#[rstest]\n#[case(1)]\n#[case(2)]\nfn rows(#[case] n: u8) {}"), ["tests::rows"]),
        (module(ONE_EACH), ["tests::first"]),
        (module(code=EXAMPLE), ["doctest::shown"]),
        (module(code="macro_rules! each { ($t:ty) => { impl A for $t {} } }\neach!(u8);"), []),
        (module("crate::for_each_rate!(check);"), None),
        (module(ONE_EACH.replace("} };", "} crate::more!{} };")), None),
        (module("#[apply(rates)]\nfn rows(n: u8) {}"), None),
        (module('#[rstest]\nfn rows(#[files("src/*.rs")] path: PathBuf) {}'), None),
        (module('#[rstest]\n#[cfg_attr(feature = "a", case(1))]\nfn rows(#[case] n: u8) {}'), None),
        (module(code="macro_rules! each { ($t:ident) => { #[test] fn $t() {} fn b() {} } }\neach!(a);"), None),
        (module(code="cfg_if! { if #[cfg(unix)] { mod unix; } }"), None),
        (module(code='#[doc = include_str!("../README.md")]\npub struct Readme;'), None),
        (module(code="/**\n```\nassert!(true);\n```\n*/\npub fn shown() {}"), None),
        (module(code="/// So:\n///\n///     assert!(true);\npub fn shown() {}"), None),
    ],
)
def test_the_tests_of_a_file_are_known_unless_a_macro_or_the_code_has_a_say(source, more):
    wanted = None if more is None else {"tests::old", *more}
    assert runner("cargo").fixed_tests(CART, tree(FILES | {CART: source})) == wanted


def test_they_are_not_known_with_a_harness_of_its_own_or_in_two_targets():
    own_harness = {"Cargo.toml": MANIFEST + '[[test]]\nname = "two"\nharness = false\n'}
    assert runner("cargo").fixed_tests("tests/two.rs", tree(FILES | own_harness)) is None
    assert runner("cargo").fixed_tests(CART, tree(FILES | {"src/main.rs": "mod cart;"})) is None
    assert runner("cargo").fixed_tests("tests/common/mod.rs", tree(FILES)) == set()


@pytest.mark.parametrize(
    "settings, found",
    [
        ('edition = "2021"', "a b"),
        ('edition = "2021"\n[[test]]\nname = "c"\npath = "tests/a.rs"', "b c"),
        ('edition = "2021"\nautotests = false\n[[test]]\nname = "b"', "b"),
        ('[[test]]\nname = "a"', "a"),
    ],
)
def test_targets_are_found_as_cargo_finds_them(settings, found):
    files = dict.fromkeys(["tests/a.rs", "tests/b/main.rs", "tests/c/mod.rs"], "")
    targets = Targets(tree(files | {"Cargo.toml": f'[package]\nname = "shop"\n{settings}\n'}))
    assert sorted(each.name for each in targets.all) == found.split()
