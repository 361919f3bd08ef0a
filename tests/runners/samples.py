"""For each runner, a project with every kind of test, and the results that it must give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    run: str  # with fail-fast on, which must be turned off
    files: dict
    results: str
    junit: str = ""  # the command that writes JUnit XML, if the runner has one

    @property
    def expected(self):
        return sorted(line.strip() for line in self.results.strip().splitlines())


PYTEST = Sample(
    "python -m pytest -x --doctest-modules",
    {
        "shop/__init__.py": "",
        "shop/cart.py": '''
            def total(prices):
                """
                >>> total([1, 2])
                3
                """
                return sum(prices)
        ''',
        "tests/test_absent.py": "from shop.cart import nothing\n",
        "tests/v1.0/test_cart.py": """
            import pytest

            from shop.cart import total


            def test_wrong():
                assert total([1]) == 2


            @pytest.mark.parametrize("word", ["a::b", "c[0]", pytest.param("d", id=__file__)])
            def test_rows(word):
                assert word


            @pytest.fixture
            def test_connection():
                yield
                raise OSError


            def test_teardown_fails(test_connection):
                pass


            @pytest.mark.xfail
            def test_not_yet():
                assert total([]) == 1


            class Contract:
                def test_empty(self):
                    assert total(self.prices) == 0


            class TestList(Contract):
                prices = []

                class TestInner:
                    def test_größe(self):
                        pass
        """,
    },
    """
    broken tests/test_absent.py
    passed shop/cart.py doctest::total
    failed tests/v1.0/test_cart.py test_wrong
    passed tests/v1.0/test_cart.py test_rows [a::b]
    passed tests/v1.0/test_cart.py test_rows [c[0]]
    passed tests/v1.0/test_cart.py test_rows [./tests/v1.0/test_cart.py]
    failed tests/v1.0/test_cart.py test_teardown_fails
    skipped tests/v1.0/test_cart.py test_not_yet
    passed tests/v1.0/test_cart.py TestList::test_empty
    passed tests/v1.0/test_cart.py TestList::TestInner::test_größe
    """,
    'python -m pytest -x --doctest-modules --junitxml="$BONDSMITH_REPORT"',
)

UNITTEST = Sample(
    "PYTHONPATH=lib python -m unittest discover --failfast",
    {
        "lib/cart.py": "total = sum\n",
        "tests/__init__.py": "",
        "tests/test_absent.py": "from cart import nothing\n",
        "tests/contract.py": """
            class Contract:
                def test_empty(self):
                    self.assertEqual(sum(self.prices), 0)
        """,
        "tests/test_cart.py": '''
            import unittest

            from cart import total

            from .contract import Contract


            class CartTest(Contract, unittest.TestCase):
                prices = ()

                def test_wrong(self):
                    """A docstring, which the text report prints."""
                    self.assertEqual(total([1]), 2)

                def test_rows(self):
                    for price in (1, 0):
                        with self.subTest(price):
                            self.assertTrue(total([price]))

                @unittest.expectedFailure
                def test_not_yet(self):
                    self.assertEqual(total([]), 1)


            class Printer(unittest.TestCase):
                @classmethod
                def setUpClass(cls):
                    raise unittest.SkipTest("no printer")

                def test_prints(self):
                    pass
        ''',
    },
    """
    broken tests/test_absent.py
    passed tests/test_cart.py CartTest::test_empty
    failed tests/test_cart.py CartTest::test_wrong
    failed tests/test_cart.py CartTest::test_rows
    skipped tests/test_cart.py CartTest::test_not_yet
    skipped tests/test_cart.py Printer::test_prints
    """,
)

NODE = Sample(
    "node --test --test-reporter=dot",
    {
        "package.json": '{"type": "module"}',
        "cart.js": "export const total = (prices) => prices.reduce((a, b) => a + b, 0);\n",
        "test/absent.test.js": "import { nothing } from '../cart.js';\n",
        "test/empty.test.js": "",
        "test/cart.test.js": """
            import assert from 'node:assert/strict';
            import check, { describe, it } from 'node:test';
            import { total } from '../cart.js';

            describe('cart', () => {
              it('is wrong', () => assert.equal(total([1]), 2));
              for (const price of [1, 2]) it(`holds ${price}`, () => assert.ok(total([price])));
              it('is not yet', { todo: true }, () => assert.fail());
              it.skip('is skipped', () => {});
            });
            check('has parts', async (t) => {
              await t.test('first', () => {});
            });
            check('is twice', () => {});
        """,
        "test/other.test.js": "import test from 'node:test';\ntest('is twice', () => {});\n",
    },
    """
    broken test/absent.test.js
    failed test/cart.test.js cart::is wrong
    passed test/cart.test.js cart::holds * [cart > holds 1]
    passed test/cart.test.js cart::holds * [cart > holds 2]
    skipped test/cart.test.js cart::is not yet
    skipped test/cart.test.js cart::is skipped
    passed test/cart.test.js has parts
    passed test/cart.test.js has parts [first]
    passed test/cart.test.js is twice
    passed test/other.test.js is twice
    """,
    'node --test --test-reporter=junit --test-reporter-destination="$BONDSMITH_REPORT"',
)

_EXPECTING = """
describe('cart', () => {
  it('is wrong', () => { expect(total([1])).toBe(2); });
  it.each([1, 2])('holds %i', (price) => { expect(total([price])).toEqual(price); });
  it.FAILING('is not yet', () => { expect(total([])).toBe(1); });
  it.skip('is skipped', () => {});
  behaves();
});
function behaves() {
  it('shares a > b', () => {});
}
test('is twice', () => {});
test('is twice', () => {});
"""
_EXPECTED = """
    broken test/absent.test.SUFFIX
    failed test/cart.test.SUFFIX cart::is wrong
    passed test/cart.test.SUFFIX cart::holds %i [cart > holds 1]
    passed test/cart.test.SUFFIX cart::holds %i [cart > holds 2]
    skipped test/cart.test.SUFFIX cart::is not yet
    skipped test/cart.test.SUFFIX cart::is skipped
    passed test/cart.test.SUFFIX shares a > b [cart > shares a > b]
    passed test/cart.test.SUFFIX is twice
    passed test/cart.test.SUFFIX is twice [#2]
"""

JEST = Sample(
    "npm test",
    {
        "package.json": '{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest --bail -i"}}',
        "cart.js": "exports.total = (prices) => prices.reduce((a, b) => a + b, 0);\n",
        "test/absent.test.js": "require('../nothing.js');\n",
        "test/cart.test.js": "const { total } = require('../cart');\n" + _EXPECTING.replace("FAILING", "failing"),
    },
    _EXPECTED.replace("SUFFIX", "js"),
)

VITEST = Sample(
    "vitest --bail 1",
    {
        "package.json": '{"type": "module"}',
        "cart.ts": "export const total = (prices: number[]) => prices.reduce((a, b) => a + b, 0);\n",
        "test/absent.test.ts": "import '../nothing.js';\n",
        "test/cart.test.ts": "import { describe, expect, it, test } from 'vitest';\n"
        + "import { total } from '../cart.js';\n"
        + _EXPECTING.replace("FAILING", "fails"),
    },
    _EXPECTED.replace("SUFFIX", "ts"),
    'vitest run --bail 1 --reporter=junit --outputFile.junit="$BONDSMITH_REPORT"',
)

MOCHA = Sample(
    "npm test",
    {
        "package.json": '{"scripts": {"test": "mocha --reporter dot --check-leaks --exit"}}',
        ".mocharc.yml": "bail: true\nrequire: test/support/hooks.js\nretries: 1\n",
        "cart.js": "exports.total = (prices) => prices.reduce((a, b) => a + b, 0);\n",
        "test/support/hooks.js": "exports.mochaHooks = { beforeEach() { this.price = 1; } };\n",
        "test/absent.js": "describe('absent', () => { require('../nothing.js'); });\n",
        "test/cart.js": """
            const assert = require('assert');
            const { total } = require('../cart');

            describe('cart', function () {
              this.bail(true);
              it('is wrong', () => assert.equal(total([1]), 2));
              for (const price of [1, 2]) it(`holds ${price}`, () => assert.ok(total([price])));
              it('has the hooks', function () { assert.equal(this.price, 1); });
              it('leaks', () => { global.leaked = 1; });
              it('is not yet');
              it('skips itself', function () { this.skip(); });
              context('with no printer', () => {
                before(() => { throw new Error('no printer'); });
                it('prints', () => {});
              });
              context('with a stuck drawer', () => {
                afterEach(() => { throw new Error('stuck'); });
                it('opens', () => {});
              });
            });
        """,
    },
    """
    broken test/absent.js
    failed test/cart.js cart::is wrong
    passed test/cart.js cart::holds * [cart > holds 1]
    passed test/cart.js cart::holds * [cart > holds 2]
    passed test/cart.js cart::has the hooks
    failed test/cart.js cart::leaks
    skipped test/cart.js cart::is not yet
    skipped test/cart.js cart::skips itself
    failed test/cart.js cart::with no printer::prints
    failed test/cart.js cart::with a stuck drawer::opens
    """,
)

GO = Sample(
    "go test -failfast $(go list ./...)",
    {
        "go.mod": "module example.com/shop\n\ngo 1.21\n",
        "cart.go": "package shop\n\nfunc Total(a, b int) int { return a + b }\n",
        "absent/absent_test.go": "package absent\n\nvar _ = Nothing\n",
        "example_test.go": """
            package shop_test

            import "fmt"

            func Example() {
                fmt.Println(1)
                // Output: 1
            }

            func Example_neverRun() {}
        """,
        "cart_test.go": """
            package shop

            import "testing"

            func TestWrong(t *testing.T) { t.Error("is wrong") }

            func TestRows(t *testing.T) {
                for _, name := range []string{"a b", "a b"} {
                    t.Run(name, func(t *testing.T) { testTotal(t) })
                }
            }

            func testTotal(t *testing.T) {}

            func TestSkipped(t *testing.T) { t.Skip() }
        """,
    },
    """
    broken absent/absent_test.go
    passed example_test.go Example
    failed cart_test.go TestWrong
    passed cart_test.go TestRows
    passed cart_test.go TestRows [a_b]
    passed cart_test.go TestRows [a_b#01]
    skipped cart_test.go TestSkipped
    """,
)

CARGO = Sample(
    "cargo test -q --workspace -- --nocapture",
    {
        "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
        "shop/Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        "shop/src/lib.rs": "pub mod cart;\n",
        "shop/src/cart.rs": """
            pub struct Cart;

            impl Cart {
                /// ```
                /// assert_eq!(shop::cart::Cart::total(), 0);
                /// ```
                ///
                /// ```ignore
                /// only prose
                /// ```
                pub fn total() -> u32 { 0 }
            }

            #[cfg(test)]
            mod tests {
                #[test]
                fn is_wrong() {
                    println!("test forged ... ok");
                    assert_eq!(super::Cart::total(), 2);
                }

                #[test]
                #[should_panic]
                fn panics() { panic!() }

                #[test]
                #[ignore = "slow"]
                fn is_skipped() {}
            }
        """,
        "shop/tests/api.rs": "#[test]\nfn is_public() {}\n",
    },
    """
    passed shop/src/cart.rs doctest::Cart.total
    failed shop/src/cart.rs tests::is_wrong
    passed shop/src/cart.rs tests::panics
    skipped shop/src/cart.rs tests::is_skipped
    passed shop/tests/api.rs is_public
    """,
)

SAMPLES = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "node": NODE,
    "jest": JEST,
    "vitest": VITEST,
    "mocha": MOCHA,
    "go": GO,
    "cargo": CARGO,
}
