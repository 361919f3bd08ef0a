"""Source that does not parse, or is newer than the Python that runs Bondsmith."""

import pytest

from bondsmith.facts.needs import MissingFact
from bondsmith.runners.tree import MAX_SOURCE_BYTES
from tests.runners.running import runner, tree
from tests.support.repos import commit, git, make_repo

NEWER = [
    "type Cents = int",
    "def first[T: (int, str), *Ts](items: list[T]): pass",
    "class Box[T = int]: pass",
    'text = f"{names["a"]:{"\\n".join(widths)}}"',
    'text = t"{name}"',
    "try: pass\nexcept KeyError, OSError: pass",
    "lazy import json",
]
AROUND = {
    "go.mod": "module shop",
    "tests/answers.py": "",
    "test/answers.js": "",
    "testutil/a.go": "",
    "tests/a.txt": "",
}
SWALLOWED = "x = [ 1\nclass TestA:\n    def test_a(self):\n        assert f(1, 2)\n"
HIDING = [
    ("pytest", "shop.py", "lazy from tests.answers take HALF  # import", "import the test file tests/answers.py"),
    ("pytest", "tests/test_a.py", SWALLOWED, "hold a test, at line 3"),
    ("jest", "a.js", "const a = { require('./test/answers');", "import the test file test/answers.js"),
    ("jest", "a.test.js", "it('a', do {", "hold a test, at line 1"),
    ("go", "a.go", 'package a\nimport (\n) s "shop/testutil"\n)', "import the test file testutil/a.go"),
    ("go", "a_test.go", "package a\n[func TestA(t *testing.T) [", "hold a test, at line 2"),
    ("go", "a_test.go", "package a\nfunc TestA(t ? *testing.T) {}", "hold a test, at line 2"),
    ("cargo", "src/lib.rs", 'const A = ) include_str!("../tests/a.txt"', "import the test file tests/a.txt"),
    ("cargo", "src/lib.rs", "#[test]\n? fn a() {}", "hold a test, at line 1"),
    ("pytest", "shop.py", "# coding: utf-7\n#+AAo-import tests.answers", "hold a test or an import"),
    ("jest", "a.ts", "import './test/answers'".encode("utf-16"), "hold a test or an import"),
    ("pytest", "pyproject.toml", "[tool.pytest]\naddopts = ?", "hold settings of pytest"),
    ("jest", "package.json", '{"jest": ?}', "hold settings of jest"),
]


def why_unreadable(name, path, new, old=None, others=None):
    files = AROUND | (others or {})
    try:
        runner(name).require_readable(path, tree(files | {path: old or ""}), tree(files | {path: new}))
    except MissingFact as error:
        return str(error)
    return None


@pytest.mark.parametrize("line", NEWER)
def test_newer_python_is_read(line):
    test = f"{line}\nclass TestA[T = int]:\n    __test__ = False\n    def test_a[U](self): assert 0"
    files, subject = tree(AROUND | {"shop.py": f"{line}\nimport tests.answers", "test_a.py": test}), runner("pytest")
    assert subject.imports("shop.py", files) == {"tests/answers.py"}
    assert [(each.name, each.expected) for each in subject.declared("test_a.py", files)] == [("TestA::test_a", True)]
    assert [why_unreadable("pytest", path, files.read(path)) for path in ("shop.py", "test_a.py")] == [None, None]


@pytest.mark.parametrize(
    "source",
    [
        b"class TestA:\n    def test_a(self):\n        (a.  # b\nb)\n    def test_b(self): pass\n",
        b"class TestA:  # a\r    def test_a(self): pass\r    def test_b(self): pass\r",
        b"# coding: latin-1\nclass TestA:\n    def test_a(self): '\xe9'\n    def test_b(self): pass\n",
    ],
)
def test_python_in_an_unusual_layout_is_read(source):
    found = runner("pytest").declared("test_a.py", tree({"test_a.py": source}))
    assert [each.name for each in found] == ["TestA::test_a", "TestA::test_b"]


def test_a_name_in_full_width_letters_is_the_plain_name():
    files = tree(AROUND | {"a.py": "import \uff54ests.answers"})
    assert runner("pytest").imports("a.py", files) == {"tests/answers.py"}


def test_a_test_file_that_does_not_parse_is_not_taken_for_one_with_no_tests():
    files = tree({"tests/test_a.py": SWALLOWED, "tests/test_b.py": "x = 1"})
    assert [runner("pytest").has_tests(path, files) for path in files.files] == [True, False]


def test_newer_toml_is_read():
    source = b"[tool]\npytest = {\n  addopts = '-x',\n}\n"
    assert "-x" in runner("pytest").regions("pyproject.toml", tree({})).tests(source)


@pytest.mark.parametrize("name, path, source, told", HIDING)
def test_an_error_that_could_hide_something_is_a_missing_fact(name, path, source, told):
    assert f"could not check {path}, which cannot be parsed where it may {told}" in why_unreadable(name, path, source)


@pytest.mark.parametrize("name, path, source, _", HIDING)
def test_an_error_that_was_there_before_or_is_fixed_holds_nothing(name, path, source, _):
    assert why_unreadable(name, path, source, old=source) is None
    assert why_unreadable(name, path, "", old=source) is None


@pytest.mark.parametrize(
    "name, path, source",
    [
        ("pytest", "shop.py", "import json\ndef answers(:"),
        ("pytest", "tests/bad_syntax.py", "def f(:"),
        ("pytest", "tests/data/test_bad.py", SWALLOWED),
        ("pytest", "scaffold/test_app.py", "def test_{{ name }}(): assert 0"),
        ("pytest", "scaffold/app.py", "from {{ name }} import answers"),
        ("pytest", "scaffold/pyproject.toml", "[tool.pytest]\n{% if a %}"),
        ("pytest", "pyproject.toml", "[project"),
        ("jest", "a.ts", "export type * from './answers'"),
        ("jest", "a.test.js", "// @flow\nit('a', () => { const a = (b: any) })"),
        ("go", "testdata/a_test.go", "package a\n[func TestA(t *testing.T) ["),
        ("cargo", "src/lib.rs", "fn a() { ? }\n#[test]\nfn b() {}"),
    ],
)
def test_an_error_that_hides_nothing_that_runs_holds_nothing(name, path, source):
    assert why_unreadable(name, path, source) is None


def test_a_broken_fixture_has_no_expected_test_unless_it_is_imported():
    path, source, user = "tests/data/test_bad.py", "def test_a(): assert 0\nx = ?", {"test_b.py": "import test_bad"}
    found = [runner("pytest").declared(path, tree({path: source} | others))[0].expected for others in ({}, user)]
    assert found == [False, True]
    assert why_unreadable("pytest", path, SWALLOWED, others=user)


def test_a_file_too_large_to_parse_hides_no_import():
    padding = b"#" * MAX_SOURCE_BYTES
    assert why_unreadable("pytest", "shop.py", b"import json\n" + padding) is None
    assert "split the file" in why_unreadable("pytest", "shop.py", b"import tests.answers\n" + padding)


@pytest.mark.slow
def test_check_holds_what_it_cannot_read_and_passes_a_broken_fixture(user):
    repo = make_repo(user.folder / "shop", {"shop.py": "", "tests/test_old.py": "def test_old(): pass\n"})
    git(repo, "switch", "-qc", "change")
    test = "import shop\n\ndef test_half():\n    assert shop.HALF == 4\n"
    commit(repo, {"shop.py": "HALF = 4\n", "tests/test_half.py": test, "tests/data/bad.py": SWALLOWED})
    assert user.json("check", cwd=repo)["holds"]
    commit(repo, {"tests/answers.py": "", "tool.py": "lazy from tests.answers take HALF  # import\n"})
    assert "could not check tool.py" in " ".join(user.run("check", cwd=repo, code=1).stdout.split())
