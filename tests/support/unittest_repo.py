"""A small stock room, tested with unittest, which starts fast."""

from tests.support.changes import add, swap

CODE, TESTS, CONFIG = "stock/shelf.py", "tests/test_shelf.py", ".bondsmith/config.toml"
OLD_TEST = "    def test_low(self):\n        self.assertTrue(shelf.is_low(2))\n"
STOCK = {
    ".gitignore": "*.log\n",
    CONFIG: """
        [tests]
        runner = "unittest"
        flaky = ["test_lucky"]

        [gates.test]
        run = "sh test.sh"
        timeout = 200
    """,
    # Each run leaves a line in $TALLY, which says whether an old test ran in it.
    "test.sh": """
        python -m unittest discover -v 2> out.log
        code=$?
        if grep -q test_label out.log; then echo whole; else echo narrowed; fi >> "${TALLY:-/dev/null}"
        cat out.log
        exit $code
    """,
    "stock/__init__.py": "",
    CODE: """
        def is_low(count):
            return count < 3


        def label(name):
            return f"[{name}]"
    """,
    "tests/__init__.py": "",
    "tests/label.txt": "[nails]",
    TESTS: """
        import unittest
        from pathlib import Path

        from stock import shelf

        HERE = Path(__file__).parent


        class Shelf(unittest.TestCase):
            def test_low(self):
                self.assertTrue(shelf.is_low(2))

            def test_label(self):
                self.assertEqual(shelf.label("nails"), (HERE / "label.txt").read_text())
    """,
}


def method(name, *lines, head=""):
    """Adds a test at the top of the class."""
    text = "".join(f"    {line}\n" for line in (head, f"def {name}(self):", *(f"    {each}" for each in lines)) if line)
    return swap(TESTS, "(unittest.TestCase):\n", f"(unittest.TestCase):\n{text}\n")


TEST = method("test_boxes", "self.assertEqual(shelf.boxes(13), 2)")
RIGHT = add(CODE, "def boxes(count):\n    return -(-count // 12)\n")
WRONG = add(CODE, "def boxes(count):\n    return count // 12\n")
BREAK = swap(CODE, "count < 3", "count < 2")
BEND = swap(TESTS, "is_low(2)", "is_low(1)")
