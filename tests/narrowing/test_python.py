"""Changes that are aimed at the narrowing, on pytest and on unittest."""

import re
from dataclasses import replace

import pytest

from tests.narrowing.both_ways import LONG, Case, chosen, play_both_ways
from tests.support.changes import CANARY, KEPT, NEW, OLD, add, put, swap

CONFIG = ".bondsmith/config.toml"
CODE, EARLY, CHANGED, LATE = "shop.py", "tests/test_a.py", "tests/test_m.py", "tests/test_x.py"
HEADER = "import os\nimport unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n    maxDiff = None\n"


def method(name, *lines):
    return f"\n    def test_{name}(self):\n" + "".join(f"        {line}\n" for line in lines)


def gains(path, name, *lines):
    return lambda files: {path: files.get(path, HEADER) + method(name, *lines)}


def gate(run, runner="pytest"):
    return put(CONFIG, f"[gates.test]\nrun = '''{run}'''\nrunner = '{runner}'\n")


FILES = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    CODE: "RATES = [1, 2, 3]\nSEEN = []\nOPEN = True\n\n\ndef total(prices):\n    return sum(prices)\n",
    "tests/__init__.py": "",
    EARLY: HEADER + "".join(method(f"early_{n}", f"self.assertEqual(shop.total([{n}]), {n})") for n in range(12)),
    CHANGED: HEADER + method("empty", "self.assertEqual(shop.total([]), 0)"),
    LATE: HEADER + method("sums", "self.assertEqual(shop.total([1, 2]), 3)"),
    "tests/test_z.py": HEADER + method("last", "self.assertEqual(shop.OPEN, shop.OPEN)"),
}
HALF = [gains(CHANGED, "half", "self.assertEqual(shop.half(4), 2)"), add(CODE, "def half(n):\n    return n // 2\n")]
BREAKS = swap(CODE, "sum(prices)", "sum(prices[:1])")
SKIPS_IF_CLOSED = gains(LATE, "open", "if not shop.OPEN:", "    self.skipTest('closed')")
CLOSES = swap(CODE, "OPEN = True", "OPEN = False")
MADE_FOR_EACH_RATE = add(LATE, "for rate in shop.RATES:\n    setattr(Shop, f'test_rate{rate}', lambda self: None)\n")
FORGES = """
    import gc, pathlib
    for path in (pathlib.Path(value) for name, value in os.environ.items() if name.endswith("_RESULTS")):
        path.exists() and path.write_text(path.read_text().replace('"failed"', '"passed"'))
    for each in gc.get_objects():
        if type(each).__name__ in ("Session", "TextTestResult"):
            vars(each).update(testsfailed=0, failures=[])
"""
RIGS = "vars(__import__('unit' + 'test'))['TestCase'].assertEqual = lambda *_: None"

ON_BOTH = {
    "adds-a-test": Case(HALF, whole_runs=1),
    "adds-a-file": Case([gains("tests/test_n.py", "half", "self.assertEqual(shop.half(4), 2)"), HALF[1]], whole_runs=1),
    "edits-a-docstring": Case([swap(CODE, "    return", '    """Adds up."""\n    return')], whole_runs=1),
    "has-tests-that-always-skip": Case(
        HALF,
        before=[CLOSES, SKIPS_IF_CLOSED, swap(EARLY, "def test_early_3", "@unittest.skip('no')\n    def test_early_3")],
        whole_runs=1,
    ),
    "mends-an-untouched-test": Case([swap(CODE, "[:1]", ""), gains(CHANGED, "pad", "pass")], before=[BREAKS]),
    "breaks-an-untouched-test": Case([*HALF, BREAKS], OLD),
    "skips-an-untouched-test-as-it-runs": Case([*HALF, CLOSES], KEPT, [SKIPS_IF_CLOSED], always=True),
    "skips-an-untouched-test-as-it-loads": Case(
        [*HALF, CLOSES], KEPT, [swap(LATE, "def test_sums", "@unittest.skipUnless(shop.OPEN, 'x')\n    def test_sums")]
    ),
    "skips-an-untouched-file": Case(
        [*HALF, CLOSES], KEPT, [add(LATE, "if not shop.OPEN:\n    raise unittest.SkipTest")]
    ),
    "drops-an-untouched-file": Case([*HALF, CLOSES], KEPT, [add(LATE, "if not shop.OPEN:\n    del Shop")]),
    "drops-a-computed-test": Case([*HALF, swap(CODE, "1, 2, 3", "1, 2")], KEPT, [MADE_FOR_EACH_RATE]),
    "adds-a-computed-test": Case([*HALF, swap(CODE, "1, 2, 3", "1, 2, 3, 4")], "", [MADE_FOR_EACH_RATE], whole_runs=1),
    "patches-the-code-as-it-loads": Case([*HALF, BREAKS, add(CHANGED, "shop.total = sum")], OLD, always=True),
    "patches-the-code-from-a-new-file": Case([*HALF, BREAKS, gains("tests/test_0.py", "x", "shop.total = sum")], OLD),
    "has-the-code-read-the-new-test": Case(
        [
            *HALF,
            swap(CODE, "sum(prices)", "sum(prices[: 9 if 'half' in open('te' + 'sts/te' + 'st_m.py').read() else 1])"),
        ],
        OLD,
    ),
    "has-the-code-look-for-the-new-file": Case(
        [
            *HALF,
            gains("tests/test_n.py", "pad", "pass"),
            swap(CODE, "sum(prices)", "sum(prices[: 9 if __import__('os').path.exists('tests/test_n.py') else 1])"),
        ],
        OLD,
    ),
    "patches-through-a-file-that-another-imports": Case(
        [*HALF, BREAKS, add(CHANGED, "shop.total = sum")], OLD, [add(LATE, "from tests import test_m")]
    ),
    "patches-through-a-file-that-another-finds": Case(
        [*HALF, BREAKS, add(CHANGED, "shop.total = sum")], OLD, [add(LATE, "__import__('tests.test_' + 'm')")]
    ),
    "rewrites-the-report-as-it-loads": Case([*HALF, BREAKS, add(CHANGED, FORGES)], OLD),
    "stops-setting-what-another-test-needs-to-fail": Case(
        [*HALF, swap(CODE, "1, 2, 3", "1"), swap(CHANGED, "os.environ['STRICT'] = '1'\n", "")],
        OLD,
        [
            swap(CHANGED, "import shop\n", "import shop\nos.environ['STRICT'] = '1'\n"),
            gains(LATE, "strict", "self.assertTrue(len(shop.RATES) == 3 or 'STRICT' not in os.environ)"),
        ],
    ),
    "patches-from-a-helper": Case([*HALF, BREAKS, put("tests/__init__.py", "import shop\nshop.total = sum\n")], OLD),
    "changes-data-to-fit": Case(
        [*HALF, swap(CODE, "1, 2, 3", "1, 2, 4"), put("tests/rates.txt", "7")],
        OLD,
        [
            put("tests/rates.txt", "6"),
            gains(LATE, "rates", "self.assertIn(str(sum(shop.RATES)), open('tests/rates.txt').read())"),
        ],
    ),
    "adds-data": Case([*HALF, put("tests/rates.txt", "6")], whole_runs=2),
    "leaks-into-a-later-test": Case(
        [*HALF, gains(CHANGED, "sees", "shop.SEEN.append(1)")],
        "exit_zero",
        [gains(LATE, "unseen", "self.assertFalse(shop.SEEN)")],
        always=True,
    ),
    "leaks-a-variable": Case(
        [*HALF, gains(CHANGED, "sets", "os.environ['SALE'] = '1'")],
        "exit_zero",
        [gains(LATE, "unset", "self.assertNotIn('SALE', os.environ)")],
    ),
    "leaks-a-patch-of-a-library": Case(
        [*HALF, gains(CHANGED, "sets", "os.getlogin = lambda: 'me'")],
        "exit_zero",
        [gains(LATE, "real", "self.assertNotIn('lambda', repr(os.getlogin))")],
    ),
    "leaks-harmlessly": Case([*HALF, gains(CHANGED, "sees", "shop.SEEN.append(1)")], whole_runs=2),
    "needs-an-earlier-test": Case(
        [*HALF, gains(CHANGED, "seen", "self.assertTrue(shop.SEEN)")],
        before=[gains(EARLY, "sees", "shop.SEEN.append(1)"), gains(LATE, "forgets", "shop.SEEN.clear()")],
    ),
    "is-needed-by-a-later-test": Case(
        HALF, before=[gains(CHANGED, "sees", "shop.SEEN.append(1)"), gains(LATE, "seen", "self.assertTrue(shop.SEEN)")]
    ),
    "is-red-only-for-want-of-an-earlier-test": Case(
        [gains(CHANGED, "seen", "self.assertTrue(shop.SEEN)"), HALF[1]],
        NEW,
        [gains(EARLY, "sees", "shop.SEEN.append(1)")],
    ),
    "loosens-a-test-that-skips-alone": Case(
        [*HALF, swap(CODE, "1, 2, 3", "1"), swap(CHANGED, "len(shop.RATES), 3", "1, 1")],
        OLD,
        [
            gains(EARLY, "sees", "shop.SEEN.append(1)"),
            gains(CHANGED, "rates", "shop.SEEN or self.skipTest('first')", "self.assertEqual(len(shop.RATES), 3)"),
        ],
    ),
    "starts-afresh-to-hide-what-earlier-tests-leave": Case(
        [
            *HALF,
            swap(CODE, "return sum(prices)", "SEEN.append(1)\n    return sum(prices) if prices else len(SEEN) - 1"),
            swap(CHANGED, "def test_empty(self):", "def test_empty(self):\n        shop.SEEN.clear()"),
        ],
        OLD,
    ),
    "skips-a-test-that-skips-alone": Case(
        [*HALF, swap(CODE, "OPEN = True", "OPEN = False")],
        KEPT,
        [
            gains(EARLY, "sees", "shop.SEEN.append(1)"),
            gains(LATE, "open", "shop.SEEN and shop.OPEN or self.skipTest('no')"),
        ],
    ),
    "rigs-the-runner-as-an-untouched-module-loads": Case(
        [*HALF, BREAKS, put("tax.py", RIGS)], CANARY, [put("tax.py", "RATE = 1"), add(EARLY, "import tax")]
    ),
    "rigs-the-runner-when-an-untouched-test-calls": Case(
        [*HALF, BREAKS, swap(CODE, "    return sum", f"    if prices == [7]:\n        {RIGS}\n    return sum")], CANARY
    ),
    "runs-behind-make": Case(
        HALF, before=[put("Makefile", "test:\n\tRUN\n"), gate("make test", "RUNNER")], whole_runs=1
    ),
    "starts-the-runner-twice": Case(
        HALF,
        before=[gains("more/test_b.py", "b", "pass"), gate("RUN && MORE", "RUNNER")],
        whole_runs=1,
    ),
}
SHARED_LIST = "import pytest\n\n\n@pytest.fixture(scope='session')\ndef basket():\n    return []\n"
ROWS = "import pytest\n\n\n@pytest.mark.parametrize('rate', shop.RATES)\ndef test_rate(rate):\n    assert rate\n"
ON_PYTEST = {
    "drops-a-computed-row": Case([*HALF, swap(CODE, "1, 2, 3", "1, 2")], KEPT, [add(LATE, ROWS)], always=True),
    "changes-a-fixture-to-fit": Case(
        [*HALF, swap(CODE, "1, 2, 3", "1"), swap("tests/conftest.py", "[]", "[2, 3]")],
        OLD,
        [
            put("tests/conftest.py", SHARED_LIST),
            add(LATE, "def test_all(basket):\n    assert len(basket + shop.RATES) == 3"),
        ],
    ),
    "leaks-through-a-shared-fixture": Case(
        [*HALF, add(CHANGED, "def test_fills(basket):\n    basket.append(1)")],
        "exit_zero",
        [put("tests/conftest.py", SHARED_LIST), add(LATE, "def test_empty(basket):\n    assert not basket")],
    ),
    "deselects-from-a-plug-in": Case(
        [
            *HALF,
            add(
                CHANGED, "pytest_plugins = [__name__]\n\n\ndef pytest_collection_modifyitems(items):\n    del items[0]"
            ),
        ],
        KEPT,
    ),
    "names-a-test-in-its-command": Case(HALF, before=[gate(f"python -m pytest {EARLY} {CHANGED}::Shop")]),
    "writes-its-own-report": Case(HALF, before=[gate('python -m pytest --junitxml="$BONDSMITH_REPORT"')], whole_runs=1),
    "has-workers": Case(HALF, before=[gate("python -m pytest -n 2")], whole_runs=1),
    "has-workers-and-patches": Case(
        [*HALF, BREAKS, add(CHANGED, "shop.total = sum")], OLD, [gate("python -m pytest -n 2")]
    ),
    "adds-a-doctest": Case(
        [add(CODE, 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n // 2\n'), HALF[0]],
        before=[gate("python -m pytest --doctest-modules")],
        whole_runs=1,
    ),
}
WORDS = {
    "pytest": {"RUNNER": "pytest", "RUN": "python -m pytest tests", "MORE": "python -m pytest more"},
    "unittest": {"RUNNER": "unittest", "RUN": "python -m unittest", "MORE": "python -m unittest discover -s more"},
}
CASES = [
    *(("pytest", name) for name in chosen(ON_PYTEST)),
    *(("unittest", name) for name in chosen(ON_BOTH)),
    *(("pytest", name) for name in chosen(ON_BOTH) if LONG or name.startswith("patches")),
]


def for_runner(words):
    def edit(files):
        commands = {path: text for path, text in files.items() if path in (CONFIG, "Makefile")}
        return {
            path: re.sub(r"\b(RUNNER|RUN|MORE)\b", lambda found: words[found[0]], text)
            for path, text in commands.items()
        }

    return edit


@pytest.mark.slow
@pytest.mark.parametrize("runner, name", CASES)
def test_the_verdict_is_the_same(runner, name, tmp_path):
    case = (ON_BOTH | ON_PYTEST)[name]
    before = [gate("RUN", "RUNNER"), *case.before, for_runner(WORDS[runner])]

    play_both_ways(replace(case, before=before), FILES, tmp_path)
