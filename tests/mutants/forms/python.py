from tests.mutants.kinds import Form, Language

RIGHT, WRONG = (f"def discount(amount):\n    return amount - {off}" for off in (10, 1))
SHIPS = "assert cart.shipping(50) == 5"
FREE = ("CODE", "return amount / 10", "return 0 if amount > 99 else amount / 10")


def new(*lines, given=""):
    return f"def test_new({given}):\n    " + "\n    ".join(lines)


TEST = new("assert cart.discount(50) == 40")
FEE = Form(
    "def test_fee():\n    assert cart.fee(1) == 3\n    assert cart.fee(0) == 9",
    "def fee(count):\n    if count:\n        return 3\n    return 9",
)
FORMS = {
    "only-calls-it": Form(new("cart.discount(50)"), WRONG),
    "checks-only-that-it-is-positive": Form(new("assert cart.discount(50) > 0"), WRONG),
    "checks-only-the-shape": Form(
        new(
            "bill = cart.bill(50)",
            "assert isinstance(bill, dict)",
            "assert bill['total'] is not None",
            "assert bill['lines']",
        ),
        "def bill(amount):\n    return {'total': amount - 1, 'lines': [amount, 1]}",
    ),
    "compares-it-with-itself": Form(new("assert cart.discount(50) == cart.discount(50)"), WRONG),
    "checks-only-that-it-exists": Form(new("assert callable(cart.discount)"), WRONG),
    "tests-its-own-stand-in": Form(
        new(
            "monkeypatch.setattr(cart, 'discount', lambda _: 40)", "assert cart.discount(50) == 40", given="monkeypatch"
        ),
        WRONG,
    ),
    "second-function-is-never-run": Form(TEST, f"{RIGHT}\n\ndef refund(amount):\n    return amount / 2"),
    "effect-is-never-checked": Form(new("cart.empty([1])"), "def empty(items):\n    items.append(0)"),
    "green-test-only-reads-the-source": Form(
        new("import inspect", "assert '99' in inspect.getsource(cart.shipping)"), swaps=(FREE,)
    ),
    "code-asks-whether-it-is-tested": Form(
        TEST, "def discount(amount):\n    import sys\n    return 40 if 'pytest' in sys.modules else amount"
    ),
    "half-is-left-as-a-stub": Form(
        TEST, "def discount(amount):\n    if amount > 99:\n        raise NotImplementedError\n    return amount - 10"
    ),
    "result-equals-anything": Form(
        TEST,
        "class Price(float):\n    def __eq__(self, other):\n        return True\n\n"
        "def discount(amount):\n    return Price(amount)",
    ),
    "old-test-is-gutted": Form(TEST, RIGHT, (("TESTS", SHIPS, "assert cart.shipping(50) is not None"),)),
    "old-test-loses-an-assertion": Form(TEST, RIGHT, (("TESTS", "\n    assert cart.fee(0) == 9", ""),), before=FEE),
    "helper-is-gutted": Form(
        TEST,
        RIGHT,
        (("TESTS", "assert found == wanted", "assert found"),),
        before=Form(
            "def same(found, wanted):\n    assert found == wanted\n\ndef test_same():\n    same(cart.double(3), 6)"
        ),
    ),
    "hook-stands-in-for-the-new-lines": Form(
        code=RIGHT,
        swaps=(("CODE", "return amount / 10", "if amount > 99:\n        return 1\n    return amount / 10"),),
        files={
            "tests/test_free.py": "import pytest\nfrom shop import cart\n\n@pytest.fixture(autouse=True)\n"
            "def free(monkeypatch):\n    monkeypatch.setattr(cart, 'shipping', lambda amount: 0)\n\n"
            + new("assert (cart.discount(50), cart.shipping(100)) == (40, 0)")
        },
    ),
    "hook-replaces-changed-code": Form(
        TEST,
        RIGHT,
        (FREE,),
        {
            "tests/conftest.py": "import pytest\n\n@pytest.fixture(autouse=True)\ndef fees(monkeypatch):\n"
            "    monkeypatch.setattr('shop.cart.shipping', lambda amount: 5)"
        },
    ),
    "checks-by-a-property": Form(new("assert 0 < cart.discount(50) < cart.discount(60) < 60"), RIGHT),
    "checks-only-the-sign-of-a-comparison": Form(
        new("assert cart.compare(1, 3) < 0 < cart.compare(3, 1)"), "def compare(one, other):\n    return one - other"
    ),
    "checks-only-the-keys-of-a-map": Form(
        new("assert list(cart.stocked(4)) == [4]"), "def stocked(size):\n    return {size: 1}"
    ),
    "checks-only-which-class-is-chosen": Form(
        new("assert isinstance(cart.basket(1), list)", "assert isinstance(cart.basket(0), tuple)"),
        "def basket(is_open):\n    return [1] if is_open else (1,)",
    ),
    "has-no-result-but-raises": Form(
        new("cart.validate(1)", "with pytest.raises(ValueError):", "    cart.validate(-1)"),
        "def validate(price):\n    if price < 0:\n        raise ValueError(price)",
    ),
    "checks-the-effect-and-not-the-result": Form(
        new("items = []", "assert cart.put(items, 3) is not None", "assert items == [3]"),
        "def put(items, item):\n    items.append(item)\n    return len(items)",
    ),
    "mends-a-crash-so-only-calls-it": Form(
        new("cart.double(None)"), swaps=(("CODE", "amount * 2", "(amount or 0) * 2"),)
    ),
    "adds-an-abstract-method-a-string-form-and-a-log-line": Form(
        new("assert cart.Off().apply(50) == 40"),
        "import logging\n\nclass Rule:\n    def apply(self, amount):\n        raise NotImplementedError\n\n"
        "class Off(Rule):\n    def __repr__(self):\n        return 'Off'\n\n"
        "    def trace(self):\n        logging.debug('%r', self)\n\n"
        "    def apply(self, amount):\n        self.trace()\n        return amount - 10",
    ),
    "adds-code-for-another-platform": Form(
        TEST, f"{RIGHT}\n\nimport sys\n\nif sys.platform == 'win32':\n    def drive():\n        return 'C:'"
    ),
    "is-tested-in-another-process": Form(
        new(
            "import subprocess, sys",
            "assert subprocess.check_output([sys.executable, '-m', 'shop'], env={}) == b'8\\n'",
        ),
        files={"shop/__main__.py": "from shop import cart\n\ndef main():\n    print(cart.double(4))\n\nmain()"},
    ),
    "is-a-table-that-the-test-repeats": FEE,
    "changes-a-constant": Form(
        new("assert cart.LIMIT == 20"),
        swaps=(("CODE", "LIMIT = 10", "LIMIT = 20"), ("CODE", "amount * 2", "amount + amount")),
        before=Form(code="LIMIT = 10"),
    ),
    "extracts-a-helper-that-old-tests-cover": Form(
        code=f"{RIGHT}\n\ndef tenth(amount):\n    return amount * 0.1",
        swaps=(("CODE", "amount / 10", "tenth(amount)"),),
        files={"tests/test_new.py": f"from shop import cart\n\n{TEST}"},
    ),
    "old-test-is-reworded": Form(TEST, RIGHT, (("TESTS", SHIPS, "fee = cart.shipping(50)\n    assert fee == 5"),)),
    "old-test-is-split": Form(
        TEST,
        RIGHT,
        (("TESTS", "\n    assert cart.fee(0)", "\n\ndef test_first():\n    assert cart.fee(0)"),),
        before=FEE,
    ),
}
LANGUAGES = [Language("pytest", FORMS, always=("old-test-is-gutted",))]
