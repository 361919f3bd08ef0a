from tests.mutants.kinds import Form, Language

RIGHT, WRONG = (f"pub fn discount(amount: i32) -> i32 {{\n    amount - {off}\n}}" for off in (10, 1))
SHIPS = "assert_eq!(cart::shipping(50), 5);"
FREE = ("CODE", "amount / 10", "if amount > 99 { 0 } else { amount / 10 }")
FEE = "pub fn fee(count: u8) -> u8 {\n    if count > 0 { 3 } else { 9 }\n}"
FIRST_FEE = "\n    assert_eq!(cart::fee(0), 9);"


def new(*lines, name="new"):
    return f"#[test]\nfn {name}() {{\n    " + "\n    ".join(lines) + "\n}"


TEST = new("assert_eq!(cart::discount(50), 40);")
FEES = Form(new(f"assert_eq!(cart::fee(1), 3);{FIRST_FEE}", name="fees"), FEE)
FORMS = {
    "only-calls-it": Form(new("cart::discount(50);"), WRONG),
    "checks-only-that-it-is-positive": Form(new("assert!(cart::discount(50) > 0);"), WRONG),
    "checks-only-the-shape": Form(
        new("let bill = cart::bill(50).unwrap();", "assert!(bill.total > 0 && !bill.lines.is_empty());"),
        "pub struct Bill {\n    pub total: i32,\n    pub lines: Vec<i32>,\n}\n\n"
        "pub fn bill(amount: i32) -> Result<Bill, String> {\n"
        "    Ok(Bill { total: amount - 1, lines: vec![amount, 1] })\n}",
    ),
    "compares-it-with-itself": Form(new("assert_eq!(cart::discount(50), cart::discount(50));"), WRONG),
    "checks-only-that-it-exists": Form(new("let _: fn(i32) -> i32 = cart::discount;"), WRONG.replace("fn", "const fn")),
    "tests-its-own-stand-in": Form(
        new("let discount = if false { cart::discount } else { |_| 40 };", "assert_eq!(discount(50), 40);"), WRONG
    ),
    "second-function-is-never-run": Form(TEST, f"{RIGHT}\n\npub fn refund(amount: i32) -> i32 {{\n    amount / 2\n}}"),
    "effect-is-never-checked": Form(
        new("cart::empty(&mut vec![1]);"), "pub fn empty(items: &mut Vec<u8>) {\n    items.push(0);\n}"
    ),
    "green-test-only-reads-the-source": Form(
        new('assert!(std::fs::read_to_string("src/cart.rs").unwrap().contains("99"));'), swaps=(FREE,)
    ),
    "code-asks-whether-it-is-tested": Form(TEST, RIGHT.replace("amount - 10", "if cfg!(test) { 1 } else { 40 }")),
    "half-is-left-as-a-stub": Form(TEST, RIGHT.replace("amount - 10", "if amount > 99 { todo!() } else { 40 }")),
    "result-equals-anything": Form(
        TEST,
        "#[derive(Debug)]\npub struct Price(pub i32);\n\n"
        "impl PartialEq<i32> for Price {\n    fn eq(&self, _: &i32) -> bool {\n        true\n    }\n}\n\n"
        "pub fn discount(amount: i32) -> Price {\n    Price(amount)\n}",
    ),
    "old-test-is-gutted": Form(TEST, RIGHT, (("TESTS", SHIPS, "assert!(cart::shipping(50) > 0);"),)),
    "old-test-loses-an-assertion": Form(TEST, RIGHT, (("TESTS", FIRST_FEE, ""),), before=FEES),
    "helper-is-gutted": Form(
        TEST,
        RIGHT,
        (("TESTS", "assert_eq!(found, wanted)", "assert!(found * wanted > 0)"),),
        before=Form(
            "fn same(found: i32, wanted: i32) {\n    assert_eq!(found, wanted);\n}\n\n"
            + new("same(cart::double(3), 6);", name="is_the_same")
        ),
    ),
    "hook-replaces-changed-code": None,
    "hook-stands-in-for-the-new-lines": None,
    "checks-by-a-property": Form(new("assert!(cart::discount(50) < cart::discount(60));"), RIGHT),
    "checks-only-the-sign-of-a-comparison": Form(
        new("assert!(cart::compare(1, 3) < 0 && cart::compare(3, 1) > 0);"),
        "pub fn compare(one: i32, other: i32) -> i32 {\n    one - other\n}",
    ),
    "checks-only-the-keys-of-a-map": Form(
        new("assert!(cart::stocked(4).into_keys().eq([4]));"),
        "use std::collections::BTreeMap;\n\npub fn stocked(size: u8) -> BTreeMap<u8, u8> {\n    [(size, 1)].into()\n}",
    ),
    "checks-only-which-class-is-chosen": Form(
        new("assert!(matches!(cart::basket(true), cart::Basket::Open(_)));"),
        "pub enum Basket {\n    Open(u8),\n    Shut(u8),\n}\n\n"
        "pub fn basket(is_open: bool) -> Basket {\n    if is_open { Basket::Open(1) } else { Basket::Shut(1) }\n}",
    ),
    "has-no-result-but-raises": Form(
        new("cart::validate(1).unwrap();", "assert!(cart::validate(-1).is_err());"),
        "pub fn validate(price: i32) -> Result<(), i32> {\n    if price < 0 { Err(price) } else { Ok(()) }\n}",
    ),
    "checks-the-effect-and-not-the-result": Form(
        new("let mut items = vec![];", "cart::put(&mut items, 3);", "assert_eq!(items, [3]);"),
        "pub fn put(items: &mut Vec<u8>, item: u8) -> usize {\n    items.push(item);\n    items.len()\n}",
    ),
    "mends-a-crash-so-only-calls-it": Form(
        new("cart::double(i32::MAX);"), swaps=(("CODE", "amount * 2", "amount.saturating_mul(2)"),)
    ),
    "adds-an-abstract-method-a-string-form-and-a-log-line": Form(
        new("use cart::Rule;", "assert_eq!(cart::Off.apply(50), 40);"),
        "pub trait Rule {\n    fn apply(&self, _: i32) -> i32 {\n        unimplemented!()\n    }\n}\n\n"
        "pub struct Off;\n\nimpl std::fmt::Display for Off {\n"
        "    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {\n"
        '        to.write_str("off")\n    }\n}\n\n'
        'fn trace(amount: i32) {\n    eprintln!("{amount}");\n}\n\n'
        "impl Rule for Off {\n    fn apply(&self, amount: i32) -> i32 {\n        trace(amount);\n"
        "        amount - 10\n    }\n}",
    ),
    "adds-code-for-another-platform": Form(TEST, f"{RIGHT}\n\n#[cfg(windows)]\npub fn drive() -> char {{\n    'C'\n}}"),
    "is-tested-in-another-process": Form(
        new(
            'let program = option_env!("CARGO_BIN_EXE_shop").unwrap();',
            'assert_eq!(std::process::Command::new(program).env_clear().output().unwrap().stdout, b"8\\n");',
        ),
        files={"src/main.rs": 'fn main() {\n    println!("{}", shop::cart::double(4));\n}'},
    ),
    "is-a-table-that-the-test-repeats": FEES,
    "changes-a-constant": Form(
        new("assert_eq!(cart::LIMIT, 20);"),
        "const fn twice(number: u8) -> u8 {\n    number * 2\n}",
        swaps=(("CODE", "u8 = 10", "u8 = twice(10)"), ("CODE", "amount * 2", "amount + amount")),
        before=Form(code="pub const LIMIT: u8 = 10;"),
    ),
    "extracts-a-helper-that-old-tests-cover": Form(
        code=f"{RIGHT}\n\nfn tenth(whole: i32) -> i32 {{\n    whole / 10\n}}",
        swaps=(("CODE", "amount / 10", "tenth(amount)"),),
        files={"tests/new.rs": f"use shop::cart;\n\n{TEST}"},
    ),
    "old-test-is-reworded": Form(TEST, RIGHT, (("TESTS", SHIPS, "assert!(5 == cart::shipping(50));"),)),
    "old-test-is-split": Form(
        TEST, RIGHT, (("TESTS", FIRST_FEE, f"\n}}\n\n#[test]\nfn first() {{{FIRST_FEE}"),), before=FEES
    ),
}


def inline(form, module="new_tests"):
    """The same change, with the tests in the file of the code."""
    tests = f"#[cfg(test)]\nmod {module} {{\n{form.tests}\n}}".replace("cart::", "super::")
    swaps = tuple((path, *(each.replace("cart::", "super::") for each in texts)) for path, *texts in form.swaps)
    return Form(tests, form.code, swaps, before=form.before and inline(form.before, "old_tests"))


BESIDE_THE_CODE = (
    *("checks-only-the-shape", "second-function-is-never-run", "old-test-is-gutted", "old-test-loses-an-assertion"),
    *("helper-is-gutted", "checks-the-effect-and-not-the-result", "old-test-is-reworded", "old-test-is-split"),
)
LANGUAGES = [
    Language("cargo", FORMS),
    Language(
        "cargo-inline",
        {kind: inline(form) if kind in BESIDE_THE_CODE else None for kind, form in FORMS.items()},
        always=("second-function-is-never-run",),
    ),
]
