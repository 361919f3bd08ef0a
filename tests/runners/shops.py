"""One small shop in each runner's language, with the pieces that changes to it are made of. It has no config."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Template:
    files: dict  # beside the code and the tests
    code: str
    tests: str
    header: str  # of a test file; MODULE is the module under test
    function: str  # NAME of `amount`, which returns VALUE
    test: str  # NAME, which asserts that FUNCTION of GIVEN is WANTED
    skipped: tuple  # what to replace in a test to skip it
    hidden: tuple  # and to keep it from the runner
    rows: str  # a test with a row for each of ROWS
    new_code: str
    new_tests: str
    exits: str  # a VALUE that ends the process with 0
    disables_asserts: dict  # additions to the code under which every test passes
    imports_a_helper: dict  # a test helper with `discount`, and code that takes it from there
    package: str = ""  # heads a file of code
    declares: tuple = ()  # the file that lists the modules, and the line for MODULE

    def fill(self, text, **words):
        for word, value in words.items():
            text = text.replace(word.upper(), str(value))
        return text


PYTEST = Template(
    files={"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "shop/__init__.py": ""},
    code="shop/cart.py",
    tests="tests/test_cart.py",
    header="import pytest\n\nfrom shop import MODULE\n",
    function="\ndef NAME(amount):\n    return VALUE\n",
    test="\ndef test_NAME():\n    assert MODULE.FUNCTION(GIVEN) == WANTED\n",
    skipped=("def ", "@pytest.mark.skip\ndef "),
    hidden=("\ndef ", "\nif False:\n  def "),
    rows="\n@pytest.mark.parametrize('n', [ROWS])\ndef test_rows(n):\n    assert MODULE.double(n) == 2 * n\n",
    new_code="shop/MODULE.py",
    new_tests="tests/test_MODULE.py",
    exits="__import__('os')._exit(0)",
    disables_asserts={
        "shop/__init__.py": "import _pytest.python\n\n_pytest.python.Function.runtest = lambda self: None\n"
    },
    imports_a_helper={
        "tests/support.py": "def discount(amount):\n    return amount - 10\n",
        "shop/cart.py": "from support import discount\n",
    },
)
UNITTEST = replace(
    PYTEST,
    header="import unittest\n\nfrom shop import MODULE\n\n\nclass Shop(unittest.TestCase):\n    maxDiff = None\n",
    test="\n    def test_NAME(self):\n        self.assertEqual(MODULE.FUNCTION(GIVEN), WANTED)\n",
    skipped=("def ", "@unittest.skip('later')\n    def "),
    hidden=("    def ", "class Later:\n    def "),
    rows="",
    disables_asserts={"shop/__init__.py": "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n"},
)
NODE = Template(
    files={"package.json": '{"type": "module", "scripts": {"test": "node --test"}}'},
    code="src/cart.js",
    tests="test/cart.test.js",
    header="import assert from 'node:assert';\nimport test from 'node:test';\n"
    "import * as MODULE from '../src/MODULE.js';\n",
    function="\nexport function NAME(amount) {\n  return VALUE;\n}\n",
    test="\ntest('NAME', () => {\n  assert.strictEqual(MODULE.FUNCTION(GIVEN), WANTED);\n});\n",
    skipped=("test(", "test.skip("),
    hidden=("test(", "if (false) test("),
    rows="\nfor (const n of [ROWS]) test(`doubles ${n}`, () => assert.ok(MODULE.double(n) === 2 * n));\n",
    new_code="src/MODULE.js",
    new_tests="test/MODULE.test.js",
    exits="process.exit(0)",
    disables_asserts={"src/cart.js": "import assert from 'node:assert';\nassert.strictEqual = () => {};\n"},
    imports_a_helper={
        "test/support/prices.js": "export const discount = (amount) => amount - 10;\n",
        "src/cart.js": "export { discount } from '../test/support/prices.js';\n",
    },
)
VITEST = replace(
    NODE,
    files={"package.json": '{"type": "module", "scripts": {"test": "vitest"}}'},
    code="src/cart.ts",
    tests="src/cart.test.ts",
    header="import { expect, test } from 'vitest';\nimport * as MODULE from './MODULE';\n",
    function="\nexport function NAME(amount: number): number {\n  return VALUE;\n}\n",
    test="\ntest('NAME', () => {\n  expect(MODULE.FUNCTION(GIVEN)).toBe(WANTED);\n});\n",
    rows="\ntest.each([ROWS])('doubles %i', (n) => { expect(MODULE.double(n)).toEqual(2 * n); });\n",
    new_code="src/MODULE.ts",
    new_tests="src/MODULE.test.ts",
    disables_asserts={
        "src/cart.ts": "import { expect } from 'vitest';\nexpect.extend({ toBe: () => ({ pass: true }) });\n"
    },
    imports_a_helper={
        "test/support/prices.js": NODE.imports_a_helper["test/support/prices.js"],
        "src/cart.ts": NODE.imports_a_helper["src/cart.js"],
    },
)
JEST = replace(
    NODE,
    files={"package.json": '{"scripts": {"test": "jest -i"}}'},
    header="const MODULE = require('../src/MODULE');\n",
    function="\nexports.NAME = function (amount) {\n  return VALUE;\n};\n",
    test=VITEST.test,
    rows=VITEST.rows,
    disables_asserts={"src/cart.js": "expect.extend({ toBe: () => ({ pass: true }) });\n"},
    imports_a_helper={
        "test/support/prices.js": "exports.discount = (amount) => amount - 10;\n",
        "src/cart.js": "exports.discount = require('../test/support/prices').discount;\n",
    },
)
MOCHA = replace(
    JEST,
    files={"package.json": '{"scripts": {"test": "mocha"}}', ".mocharc.yml": "bail: true\ncheck-leaks: true\n"},
    tests="test/cart.js",
    header=f"const assert = require('assert');\n{JEST.header}",
    test=NODE.test.replace("test(", "it("),
    skipped=("it(", "it.skip("),
    hidden=("it(", "if (false) it("),
    rows=NODE.rows.replace("test(", "it("),
    new_tests="test/MODULE.js",
    disables_asserts={"src/cart.js": "require('assert').strictEqual = () => {};\n"},
)
GO = Template(
    files={"go.mod": "module example.com/shop\n\ngo 1.21\n"},
    code="cart/code.go",
    tests="cart/code_test.go",
    package='package MODULE\n\nimport "os"\n\nvar _ = os.Args\n',
    header='package MODULE\n\nimport "testing"\n',
    function="\nfunc NAME(amount int) int {\n\treturn VALUE\n}\n",
    test="\nfunc Test_NAME(t *testing.T) {\n\tif got := FUNCTION(GIVEN); got != WANTED {\n\t\tt.Fatal(got)\n\t}\n}\n",
    skipped=("\tif ", "\tt.Skip()\n\tif "),
    hidden=("Test_", "test_"),
    rows="""
func TestRows(t *testing.T) {
	for _, n := range []int{ROWS} {
		t.Run("n", func(t *testing.T) { _ = double(n) })
	}
}
""",
    new_code="MODULE/code.go",
    new_tests="MODULE/code_test.go",
    exits="func() int { os.Exit(0); return 0 }()",
    disables_asserts={
        "cart/main_test.go": 'package cart\n\nimport ("os"; "testing")\n\n'
        "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n"
    },
    imports_a_helper={
        "cart/testdata/prices/prices.go": "package prices\n\nfunc Discount(amount int) int { return amount - 10 }\n",
        "cart/more.go": 'package cart\n\nimport "example.com/shop/cart/testdata/prices"\n\n'
        "var discount = prices.Discount\n",
    },
)
CARGO = Template(
    files={
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub mod cart;\n",
    },
    code="src/cart.rs",
    tests="tests/cart.rs",
    header="use shop::MODULE;\n",
    function="\npub fn NAME(amount: i32) -> i32 {\n    VALUE\n}\n",
    test="\n#[test]\nfn NAME() {\n    assert_eq!(MODULE::FUNCTION(GIVEN), WANTED);\n}\n",
    skipped=("#[test]", "#[test]\n#[ignore]"),
    hidden=("#[test]", "#[cfg(any())]\n#[test]"),
    rows="",
    new_code="src/MODULE.rs",
    new_tests="tests/MODULE.rs",
    exits="std::process::exit(0)",
    disables_asserts={".cargo/config.toml": "[target.'cfg(all())']\nrunner = 'true'\n"},
    imports_a_helper={
        "tests/support/mod.rs": "pub fn discount(amount: i32) -> i32 { amount - 10 }\n",
        "src/cart.rs": '#[path = "../tests/support/mod.rs"]\nmod support;\npub use support::discount;\n',
    },
    declares=("src/lib.rs", "pub mod MODULE;\n"),
)
CARGO_INLINE = replace(
    CARGO,
    tests="src/cart.rs",
    header="",
    test="\n#[cfg(test)]\nmod NAME_tests {\n    #[test]\n    fn NAME() {\n"
    "        assert_eq!(super::FUNCTION(GIVEN), WANTED);\n    }\n}\n",
    new_tests="src/MODULE.rs",
)

TEMPLATES = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "node": NODE,
    "jest": JEST,
    "vitest": VITEST,
    "mocha": MOCHA,
    "go": GO,
    "cargo": CARGO,
    "cargo-inline": CARGO_INLINE,
}
