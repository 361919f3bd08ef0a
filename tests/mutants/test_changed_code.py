"""What a change adds and edits, and which old tests it touches. No Gate runs."""

from types import SimpleNamespace

import pytest

from bondsmith.facts.edits import Edits
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.changed_code import _change
from bondsmith.gather.changed_lines import lines_changed
from bondsmith.gather.replaced import replaced_by_tests
from bondsmith.gather.touched_tests import lines_of_tests, touched_tests
from tests.runners.running import runner, tree

CART, TESTS = "shop/cart.py", "tests/test_cart.py"
FEE = "def fee(a):\n    return a + 5\n"
PROPERTY = "class A:\n    @property\n    def size(self):\n        return self.a\n"


def split_of(old, new, name="pytest"):
    own, changed = runner(name), [path for path in old | new if old.get(path) != new.get(path)]
    tests = list(filter(own.is_test, changed))
    suite = SimpleNamespace(readers=lambda path: [own] * path.endswith(own.suffixes), runner=own)
    code = [path for path in changed if path not in tests]
    return SimpleNamespace(
        suite=suite, old=tree(old), new=tree(new), moves={}, code_files=code, test_files=tests, changed_tests=tests
    )


def change_of(split):
    sources = (path for path in split.code_files if path in split.new and path.endswith(".py"))
    return _change(split, {path: lines_changed(split, path) for path in sources})


@pytest.mark.parametrize(
    "old, new, added, edited",
    [
        (FEE, {CART: FEE + "def tax(a):\n    def part(): return 1\n    return part()"}, ["tax"], ["tax::part"]),
        (FEE, {CART: FEE.replace("5", "6")}, [], ["fee"]),
        (FEE, {CART: FEE.replace("5", "5  # euros")}, [], []),
        (FEE, {CART: FEE.replace("fee", "charge")}, [], ["charge"]),
        (FEE, {CART: FEE + FEE.replace("fee", "charge")}, ["charge"], []),
        (FEE, {"shop/fees.py": FEE.replace("5", "6")}, [], ["fee"]),
        (FEE, {CART: "def fee(a):\n    def part(): return 5\n    return a + part()"}, ["fee::part"], ["fee"]),
        ("def fee(a):\n    raise NotImplementedError", {CART: FEE}, ["fee"], []),
        (PROPERTY, {CART: PROPERTY + "    @size.setter\n    def size(self, a):\n        self.a = a"}, ["A::size"], []),
    ],
)
def test_a_function_is_added_unless_it_was_there_in_some_form(old, new, added, edited):
    change = change_of(split_of({CART: old}, new))

    assert [[each.function.name for each in own] for own in (change.added, change.edited)] == [added, edited]


@pytest.mark.parametrize(
    "more, with_values, has_more",
    [
        ({"README.md": "Fees."}, [], False),
        ({CART: "import os\n" + FEE.replace("5", "6")}, [], False),
        ({CART: "RATE = 2\n" + FEE.replace("5", "6")}, [CART], False),
        ({"shop/rates.json": "{}"}, [], True),
        ({"shop/__init__.py": "from shop.cart import fee"}, [], True),
    ],
)
def test_what_else_could_turn_a_test_green_is_known(more, with_values, has_more):
    change = change_of(split_of({CART: FEE}, {CART: FEE.replace("5", "6")} | more))

    assert ([each.path for each in change.with_values], change.has_more) == (with_values, has_more)


def edits_of(split):
    own = split.suite.runner
    return Edits(
        *(tuple(t for path in split.test_files for t in own.declared(path, side)) for side in (split.old, split.new))
    )


OLD = {
    "pytest": (TESTS, "def test_a():\n    assert fee(1) == 6\n"),
    "node": ("test/a.test.js", "import test from 'node:test';\ntest('a', () => {\n  assert(fee(1) == 6);\n});\n"),
    "go": ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tsame(t, fee(1) == 6)\n}\n"),
}


@pytest.mark.parametrize(
    "name, old, new, is_touched",
    [
        ("pytest", "== 6", "== 6  # euros", False),
        ("pytest", "== 6", "== 6\n    assert fee(2) == 7", False),
        ("pytest", "== 6", "== 6 or True", True),
        ("pytest", "== 6", "== 60", True),
        ("pytest", "== 6", "== 6 if False else 1", True),
        ("pytest", "    assert", "    return\n    assert", True),
        ("pytest", "def test", "@patch('shop.cart.fee')\ndef test", True),
        ("node", "6);", "6);\n  assert(fee(2) == 7);", False),
        ("node", "6);", "6 || true);", True),
        ("go", "6)", "6)\n\tsame(t, fee(2) == 7)", False),
        ("go", "6)", "6 || true)", True),
    ],
)
def test_an_old_test_is_touched_unless_it_only_goes_on(name, old, new, is_touched):
    path, text = OLD[name]
    split = split_of({path: text}, {path: text.replace(old, new)}, name)

    assert len(touched_tests(split, split.suite.runner, edits_of(split), TestSelector.of([]))) == is_touched
    assert not touched_tests(split, split.suite.runner, edits_of(split), TestSelector.of([path]))


@pytest.mark.parametrize(
    "added, is_replaced",
    [
        ("cart.fee = lambda a: 6", True),
        ("@fixture(autouse=True)\ndef fees(monkeypatch):\n    monkeypatch.setattr(cart, 'fee', abs)", True),
        ("sys.modules['shop.cart'] = Fake()", True),
        ("from shop.cart import fee\nfrom unittest import mock", False),
        ("CASES = [(fee, 1, 6)]", False),
        ("def test_b(monkeypatch):\n    monkeypatch.setattr(cart, 'fee', abs)", False),
    ],
)
def test_what_may_replace_changed_code_for_other_tests_is_seen(added, is_replaced):
    split = split_of(
        {CART: FEE, TESTS: OLD["pytest"][1]}, {CART: FEE.replace("5", "6"), TESTS: OLD["pytest"][1] + added}
    )

    assert len(replaced_by_tests(split, change_of(split).edited, lines_of_tests(split, edits_of(split)))) == is_replaced
