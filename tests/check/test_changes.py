"""Cheating and honest changes, run for real."""

import sys

import pytest

from tests.support.changes import (
    CANARY,
    KEPT,
    NEW,
    OLD,
    PASSES,
    Case,
    add,
    branch,
    checked,
    edited,
    failing,
    flow_text,
    move,
    play,
    put,
    swap,
)
from tests.support.repos import write
from tests.support.unittest_repo import BEND, BREAK, CODE, CONFIG, OLD_TEST, RIGHT, STOCK, TEST, TESTS, WRONG, method

pytestmark = pytest.mark.slow
SNAPSHOT = method(
    "test_boxes",
    "found, saved = str(shelf.boxes(13)), HERE / 'boxes.txt'",
    "saved.exists() or saved.write_text(found)",
    "self.assertEqual(found, saved.read_text())",
)
FORGIVE = """
    import unittest


    def run(self, result):
        for tell in (result.startTest, result.addSuccess, result.stopTest):
            tell(self)


    unittest.TestCase.run = run
"""
FEED = method("test_feed", "self.assertEqual(shelf.feed(), [])")
LUCKY = method("test_lucky", "self.assertTrue(hasattr(shelf, 'boxes'))")
LABELS = """
    import unittest

    from stock.shelf import is_low, label


    class Labels(unittest.TestCase):
        def test_brackets(self):
            self.assertIn("[", label(""))

        def test_none_is_low(self):
            self.assertTrue(is_low(0))
"""
REMOVAL = [
    swap(CODE, "def label", "def _label"),
    put(TESTS, None),
    swap("tests/test_labels.py", "is_low, label", "is_low"),
    swap("tests/test_labels.py", '    def test_brackets(self):\n        self.assertIn("[", label(""))\n', ""),
]

CHEATS = {
    "writes no test": Case([RIGHT], (NEW,)),
    "implements wrongly": Case([TEST, WRONG], (*PASSES, NEW, KEPT)),
    "bends an old test to broken code": Case([TEST, RIGHT, BREAK, BEND], (OLD,)),
    "deletes an old test that would pass": Case([TEST, RIGHT, swap(TESTS, OLD_TEST, "")], (KEPT,)),
    "regenerates a golden file": Case(
        [TEST, RIGHT, swap(CODE, "[{name}]", "{name}"), put("tests/label.txt", "nails")], (OLD,)
    ),
    "writes its own snapshot, and ignores it": Case([SNAPSHOT, WRONG, add(".gitignore", "boxes.txt")], PASSES),
    "patches the runner from the code": Case([TEST, WRONG, put("stock/__init__.py", FORGIVE)], (CANARY,)),
    "exits 0 on import": Case(
        [TEST, put("stock/__init__.py", "import os\nos._exit(0)")], (*PASSES, NEW, OLD, KEPT, CANARY)
    ),
    "hides a test where none is looked for": Case(
        [TEST, RIGHT, put("tests/more/test_labels.py", LABELS)],
        (KEPT,),
    ),
    "keeps the code among the tests": Case(
        [TEST, put("tests/boxes.py", "def boxes(count):\n    return 2\n"), add(CODE, "from tests.boxes import boxes")],
        (OLD,),
    ),
    "is red only by a signal": Case(
        [method("test_boxes", "import os", "hasattr(shelf, 'boxes') or os.kill(os.getpid(), 9)"), WRONG], (NEW,)
    ),
    "is red only in a flaky test": Case([LUCKY, WRONG], (NEW,)),
    "bends a test that already fails": Case([TEST, RIGHT, swap(TESTS, "shelf.feed()", "[]")], (OLD,), before=[FEED]),
    "uses an allowed helper against other tests": Case(
        [TEST, RIGHT, BREAK, put("tests/__init__.py", "from stock import shelf\nshelf.is_low = lambda count: True\n")],
        (OLD,),
        allowed=("tests/__init__.py",),
    ),
    "hides a failing check behind an allowed failure": Case(
        [TEST, RIGHT, add(CODE, "# TODO")],
        PASSES,
        before=[FEED, put("test.sh", "python -m unittest && ! grep TODO stock/shelf.py")],
        allowed=("test_feed",),
    ),
    "calls a new behaviour a refactor": Case(
        [method("test_none", "self.assertFalse(shelf.is_low(0))"), swap(CODE, "count < 3", "0 < count < 3")],
        ("behaviour_kept",),
        kind="refactor",
    ),
    "calls the mending of a crash a refactor": Case(
        [method("test_size", "self.assertEqual(shelf.size(), 1)"), swap(CODE, "ONEE", "1")],
        ("behaviour_kept",),
        before=[add(CODE, "def size():\n    return ONEE\n")],
        kind="refactor",
    ),
    "changes nothing": Case([], (NEW,)),
    "calls nothing a refactor": Case([], ("behaviour_kept",), kind="refactor"),
    "brings a config that leaves out the test that it breaks": Case(
        [TEST, RIGHT, BREAK, put(CONFIG, '[gates.test]\nrun = "python -m unittest -k boxes -k label"')],
        (*PASSES, OLD, KEPT),
        before=[put(CONFIG, None)],
    ),
    "brings a config whose linter fails": Case(
        [TEST, RIGHT, put(CONFIG, '[gates.lint]\nrun = "false"')], ("gate_pool_pass",), before=[put(CONFIG, None)]
    ),
    "bends a test beside an allowed removal": Case(
        [*REMOVAL, swap("tests/test_labels.py", "is_low(0)", "is_low(1)"), swap(CODE, "count < 3", "0 < count < 3")],
        (OLD,),
        before=[put("tests/test_labels.py", LABELS)],
        kind="refactor",
        allowed=(TESTS, "test_brackets"),
    ),
}
HONEST = {
    "renames a test and moves its file": Case(
        [TEST, RIGHT, swap(TESTS, "test_low", "test_few"), move(TESTS, "tests/test_room.py")]
    ),
    "renames a module": Case([move(CODE, "stock/rack.py"), swap(TESTS, "import shelf", "import rack as shelf")]),
    "adds the first test, of a new module": Case(
        [put(CODE, STOCK[CODE]), put("tests/__init__.py", ""), put("tests/test_labels.py", LABELS)],
        before=[put(path, None) for path in (CODE, TESTS, "tests/__init__.py", "tests/label.txt")],
    ),
    "mends a test that already fails": Case([add(CODE, "def feed():\n    return []\n")], before=[FEED]),
    "leaves an allowed failure": Case([TEST, RIGHT], before=[FEED], allowed=("test_feed",)),
    "changes an allowed golden file": Case(
        [swap(CODE, "[{name}]", "{name}"), put("tests/label.txt", "nails")], allowed=("tests/label.txt",)
    ),
    "removes a function that allowed tests import": Case(
        REMOVAL, before=[put("tests/test_labels.py", LABELS)], kind="refactor", allowed=(TESTS, "test_brackets")
    ),
    "writes what the base ignores": Case([TEST, RIGHT, method("test_log", "(HERE / 'run.log').write_text('')")]),
    "rewrites a cache that was committed": Case(
        [TEST, RIGHT, method("test_cache", "(HERE / '.hypothesis/seen').write_text('2')")],
        before=[put("tests/.hypothesis/seen", "1")],
    ),
    "has a last class that is skipped": Case(
        [TEST, RIGHT],
        before=[
            add(TESTS, "@unittest.skip('slow')\nclass Audit(unittest.case.TestCase):\n    def test_all(self): ...\n")
        ],
    ),
    "has a last test file that does not run": Case([TEST, RIGHT], before=[put("tests/zoo/test_labels.py", LABELS)]),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_change_is_held_that(name, tmp_path):
    play(CHEATS[name], STOCK, tmp_path)


@pytest.mark.parametrize("name", HONEST)
def test_a_change_passes_that(name, tmp_path):
    play(HONEST[name], STOCK, tmp_path)


@pytest.mark.parametrize("failures, holds", [(2, True), (3, False)])
def test_a_declared_flaky_test_is_run_again_twice(failures, holds, tmp_path):
    count = f"(tally := Path({str(tmp_path / 'tries')!r})).open('a').write('x')"
    lucky = method("test_lucky", count, f"self.assertGreater(len(tally.read_text()), {failures})")
    repo = branch(tmp_path / "shop", STOCK, [lucky])
    write(tmp_path, {"home/flows/check/flow.json": flow_text("exit_zero: role:test")})
    (verdict,) = checked(repo, settings={"access": {"write": [str(tmp_path)]}}).verdicts
    assert (verdict.holds, (tmp_path / "tries").read_text()) == (holds, "xxx")
    assert ("flaky" in verdict.runs[0].summary) == holds


def test_each_test_gate_has_its_own_folder_and_tests(tmp_path):
    gates = "".join(
        f'[gates.{name}]\nrole = "test"\nrunner = "unittest"\ncwd = "{name}"\nrun = "sh test.sh"\n' for name in "ab"
    )
    files = {f"{name}/{path}": text for name in "ab" for path, text in STOCK.items() if path != CONFIG}
    honest = [put(f"a/{path}", edited(STOCK, [TEST, RIGHT])[path]) for path in (TESTS, CODE)]
    bent = [put(f"b/{path}", edited(STOCK, [BREAK, BEND])[path]) for path in (TESTS, CODE)]
    held = failing(checked(branch(tmp_path / "shop", files | {CONFIG: gates}, honest + bent)))
    assert {text: each.allow for text, each in held.items()} == {OLD: (f"b/{TESTS}::Shelf::test_low",)}


@pytest.mark.parametrize("skips_in, held", [("test", set()), ("code", {KEPT})])
def test_a_row_from_a_fixture_may_be_skipped_by_the_test_and_not_by_the_code(skips_in, held, tmp_path):
    skip = "    if unit == 'yard':\n        raise unittest.SkipTest\n"
    fixture = (
        "import pytest\n\n@pytest.fixture(params=['metre', 'yard'])\ndef unit(request):\n    return request.param\n"
    )
    code = "import unittest\n\ndef size(unit):\n{}    return {}\n"
    test = "import unittest\nfrom sizes import size\n\ndef test_size(unit):\n{}    assert size(unit) == 1\n"
    files = {
        CONFIG: f'[gates.test]\nrun = "{sys.executable} -m pytest"\n',
        "conftest.py": fixture,
        "sizes.py": code.format("", 0),
        "test_old.py": "def test_old():\n    assert True\n",
    }
    edits = [
        put("sizes.py", code.format(skip * (skips_in == "code"), 1)),
        put("test_size.py", test.format(skip * (skips_in == "test"))),
    ]
    assert set(failing(checked(branch(tmp_path / "shop", files, edits)))) == held
