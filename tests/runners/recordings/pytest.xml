<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="3" failures="1" skipped="1" tests="11" time="1.424" timestamp="2026-12-25T14:45:00.607306+00:00" hostname="host"><testcase classname="" name="tests.test_absent" time="0.000"><error message="collection failure">ImportError while importing test module '/repo/tests/test_absent.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/python/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_absent.py:1: in &lt;module&gt;
    from shop.cart import nothing
E   ImportError: cannot import name 'nothing' from 'shop.cart' (/repo/shop/cart.py)</error><error message="collection failure">ImportError while importing test module '/repo/tests/test_absent.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/python/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_absent.py:1: in &lt;module&gt;
    from shop.cart import nothing
E   ImportError: cannot import name 'nothing' from 'shop.cart' (/repo/shop/cart.py)</error></testcase><testcase classname="shop.cart" name="shop.cart.total" time="0.001" /><testcase classname="tests.v1.0.test_cart" name="test_wrong" time="0.001"><failure message="assert 1 == 2&#10; +  where 1 = total([1])">def test_wrong():
&gt;       assert total([1]) == 2
E       assert 1 == 2
E        +  where 1 = total([1])

tests/v1.0/test_cart.py:7: AssertionError</failure></testcase><testcase classname="tests.v1.0.test_cart" name="test_rows[a::b]" time="0.001" /><testcase classname="tests.v1.0.test_cart" name="test_rows[c[0]]" time="0.001" /><testcase classname="tests.v1.0.test_cart" name="test_rows[/repo/tests/v1.0/test_cart.py]" time="0.001" /><testcase classname="tests.v1.0.test_cart" name="test_teardown_fails" time="0.001"><error message="failed on teardown with &quot;OSError&quot;">@pytest.fixture
    def test_connection():
        yield
&gt;       raise OSError
E       OSError

tests/v1.0/test_cart.py:18: OSError</error></testcase><testcase classname="tests.v1.0.test_cart" name="test_not_yet" time="0.001"><skipped type="pytest.xfail" message="" /></testcase><testcase classname="tests.v1.0.test_cart.TestList" name="test_empty" time="0.001" /><testcase classname="tests.v1.0.test_cart.TestList.TestInner" name="test_größe" time="0.001" /></testsuite></testsuites>