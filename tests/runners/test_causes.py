"""Why a test failed on the old code, from what each runner prints."""

import pytest

from bondsmith.runners.causes import NewNames
from bondsmith.runners.registry import runners

NEW = NewNames(written={"half", "RATE", "map", "strip", "total"}, added={"half", "RATE"}, files={"half.sh"})
CAUGHT = "E   ImportError: no\n\nDuring handling of the above exception, another exception occurred:\n\n"
OUTPUTS = {
    "missing_name": [
        ("pytest", ">       assert shop.half(8) == 4\nE       AttributeError: module 'shop' has no attribute 'half'"),
        ("pytest", "ImportError while importing test module 'a.py'.\nE   ModuleNotFoundError: No module named 'tax'"),
        ("pytest", "E       TypeError: total() got an unexpected keyword argument 'half'"),
        ("pytest", "UNEXPECTED EXCEPTION: NameError(\"name 'half' is not defined\")"),
        ("pytest", "E   FileNotFoundError: [Errno 2] No such file or directory: 'bin/half.sh'"),
        ("unittest", "Traceback:\nAttributeError: <module 'shop'> does not have the attribute 'half'"),
        ("jest", "TypeError: (0 , _cart.half) is not a function"),
        ("jest", "Property `half` does not exist in the provided object"),
        ("jest", "Expected: 5\nReceived: undefined"),
        ("node", "SyntaxError: The requested module './cart.js' does not provide an export named 'half'"),
        ("vitest", "Error: Failed to load url ./tax (resolved id: ./tax)"),
        ("go", "# shop\n./a_test.go:5:9: undefined: half\n./a_test.go:6:4: c.Half undefined (type Cart has no field)"),
        (
            "cargo",
            "error[E0425]: cannot find `half`\nerror[E0282]: type annotations\nerror: could not compile",
        ),
        ("junit", "NoMethodError: undefined method `half' for Shop:Module"),
        ("junit", "NameError: uninitialized constant Shop::RATE"),
    ],
    "other_form": [
        ("pytest", "E       TypeError: total() takes 1 positional argument but 2 were given"),
        ("go", "./a_test.go:5:9: undefined: half\n./a_test.go:6:4: too many arguments in call to total"),
        ("cargo", "error[E0425]: cannot find function `half`\nerror[E0308]: mismatched types"),
    ],
    "behaviour": [
        ("pytest", "E       assert 0 == -1"),
        ("pytest", f"{CAUGHT}E   ValueError: empty"),
        ("pytest", "E       AttributeError: 'NoneType' object has no attribute 'strip'"),
        ("pytest", "E       AttributeError: 'Cart' object has no attribute 'totl'"),
        ("pytest", "E       Failed: DID NOT RAISE <class 'ImportError'>"),
        ("unittest", "Traceback:\nAssertionError: ImportError not raised"),
        ("jest", "Expected: 5\nReceived: 4"),
        ("node", "TypeError: cart.total(...).map is not a function"),
        ("go", "    a_test.go:9: undefined: behaviour"),
        ("cargo", "thread 'a' panicked at src/lib.rs:3:5:\nassertion `left == right` failed"),
        ("junit", "expected:<1> but was:<2>"),
    ],
}


@pytest.mark.parametrize("cause, name, output", [(cause, *each) for cause in OUTPUTS for each in OUTPUTS[cause]])
def test_the_cause_is_read_from_the_output(cause, name, output):
    assert runners()[name].messages.cause(output, "expect ( cart . RATE )", NEW) == cause


def test_an_undefined_value_is_behaviour_where_the_test_uses_no_new_name():
    body = 'expect ( cart . total ( "RATE" ) )'
    assert runners()["jest"].messages.cause("Expected: 5\nReceived: undefined", body, NEW) == "behaviour"
