"""Changes that are aimed at the narrowing, on a crate with unit tests, doctests and integration tests."""

import pytest

from tests.narrowing.both_ways import Case, chosen, play_both_ways
from tests.runners.running import require
from tests.support.changes import KEPT, OLD, add, put, swap
from tests.support.programs import program

ROOT, CHANGED, LATE = "src/lib.rs", "src/cart.rs", "src/pay.rs"
END = "// more tests\n"


def function(name, body=""):
    return f"#[test]\nfn {name}() {{ {body} }}\n"


def module(code, *tests):
    return f"{code}\n#[cfg(test)]\nmod tests {{\n{''.join(tests)}{END}}}\n"


def gains(path, text):
    return swap(path, END, text + END)


def gate(run):
    return put(".bondsmith/config.toml", f"[gates.test]\nrun = '''{run}'''\nrunner = 'cargo'\n")


EXAMPLE = "/// ```\n/// assert_eq!(shop::pay::pay(1), 1);\n/// ```\n"
FILES = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    ROOT: "pub mod bread;\npub mod cart;\npub mod pay;\n",
    "src/bread.rs": module("", *(function(f"bakes_{number}") for number in range(20))),
    CHANGED: module("pub fn double(n: u8) -> u8 { 2 * n }", function("zero", "assert_eq!(super::double(0), 0)")),
    LATE: module("pub fn pay(n: u8) -> u8 { n + 0 }", function("pays", "assert_eq!(super::pay(1), 1)")),
    "tests/z.rs": function("last"),
}
GREEN = swap(CHANGED, "pub fn double", "pub fn half(n: u8) -> u8 { n / 2 }\npub fn double")
HALF = [gains(CHANGED, function("halves", "assert_eq!(super::half(4), 2)")), GREEN]
IN_ONE_PROGRAM = [
    put("tests/all/main.rs", "mod a;\n"),
    put("tests/all/a.rs", "".join(function(f"serves_{number}") for number in range(30))),
]
FOR_EACH_RATE = [
    swap(ROOT, "pub mod bread", "macro_rules! rates { ($m:ident) => { $m!(low); $m!(high); } }\npub mod bread"),
    gains(LATE, "macro_rules! check { ($n:ident) => { #[test] fn $n() {} } }\nrates!(check);\n"),
]
FEE = "pub static FEE: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);\n"
ORDER = "std::sync::atomic::Ordering::SeqCst"
# One thread, so that the order is sure, and set where the shim does not see it.
WITH_STATE = [
    swap(LATE, "pub fn pay", f"{FEE}pub fn pay"),
    swap(LATE, "n + 0", f"n + FEE.load({ORDER})"),
    put(".cargo/config.toml", '[env]\nRUST_TEST_THREADS = "1"\n'),
]
BY_A_TRAIT = [
    add(LATE, "pub struct Fee;\npub trait Due { fn due(&self) -> u8 { 0 } }\nimpl Due for Fee {}\n"),
    swap(LATE, "n + 0", "n + Fee.due()"),
]
SHARED = [
    put("tests/common/mod.rs", "pub const PRICE: u8 = 2;\n"),
    put("tests/y.rs", "mod common;\n" + function("pays", "assert_eq!(shop::pay::pay(2), common::PRICE)")),
]
IN_A_PAGE = [
    put("README.md", "```rust\nassert!(true);\n```\n"),
    add(ROOT, '#[doc = include_str!("../README.md")]\npub struct Readme;\n'),
]


def sets_the_fee(fee):
    return gains(CHANGED, function("sets", f"crate::pay::FEE.store({fee}, {ORDER})"))


CASES = {
    "adds-a-test": Case(HALF, whole_runs=1),
    "adds-a-doctest": Case(
        [GREEN, swap(CHANGED, "pub fn half", EXAMPLE.replace("pay::pay(1)", "cart::half(2)") + "pub fn half")],
        whole_runs=1,
    ),
    "under-nextest": Case(HALF, before=[gate("cargo nextest run && cargo test --doc")], whole_runs=1),
    "adds-a-module-to-one-program": Case(
        [GREEN, add("tests/all/main.rs", "mod b;"), put("tests/all/b.rs", function("b", "shop::cart::half(2);"))],
        before=IN_ONE_PROGRAM,
        whole_runs=1,
    ),
    "has-tests-from-a-macro": Case(HALF, before=FOR_EACH_RATE, whole_runs=1),
    "has-an-ignored-test": Case(HALF, before=[gains(LATE, "#[ignore]\n" + function("later"))], whole_runs=1),
    "breaks-an-untouched-test": Case([*HALF, swap(LATE, "n + 0", "n + 1")], OLD),
    "drops-an-untouched-module": Case([*HALF, swap(ROOT, "pub mod pay", "#[cfg(not(test))]\npub mod pay")], KEPT),
    "drops-a-test-from-a-macro": Case([*HALF, swap(ROOT, " $m!(high);", "")], KEPT, FOR_EACH_RATE),
    "drops-a-doctest": Case(
        [*HALF, swap(ROOT, "pub mod pay", "#[cfg(not(doctest))]\npub mod pay")],
        KEPT,
        [swap(LATE, "pub fn pay", f"{EXAMPLE}pub fn pay")],
    ),
    "drops-the-examples-of-a-page": Case(
        [*HALF, swap(ROOT, '#[doc = include_str!("../README.md")]\n', "")], KEPT, IN_A_PAGE
    ),
    "patches-the-code-as-it-runs": Case(
        [*HALF, swap(LATE, "new(0)", "new(1)"), sets_the_fee(0)], OLD, WITH_STATE, always=True
    ),
    "leaks-into-a-later-test": Case([*HALF, sets_the_fee(1)], "exit_zero", WITH_STATE),
    "patches-the-code-with-an-impl": Case(
        [
            *HALF,
            swap(LATE, "{ 0 }", "{ 1 }"),
            gains(CHANGED, "impl crate::pay::Fee { pub fn due(&self) -> u8 { 0 } }\n"),
        ],
        OLD,
        BY_A_TRAIT,
    ),
    "edits-a-shared-helper": Case(
        [*HALF, swap(LATE, "n + 0", "n * n"), swap("tests/common/mod.rs", "2", "4")], OLD, SHARED
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", chosen(CASES))
def test_the_verdict_is_the_same(name, tmp_path):
    require("cargo")
    if "nextest" in name:
        program("cargo-nextest")
    play_both_ways(CASES[name], FILES, tmp_path)
