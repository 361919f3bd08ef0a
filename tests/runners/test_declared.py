"""Which tests the source declares, and which of them a report must have."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bondsmith.facts.results import TestResult as Result
from tests.runners.running import encoded, runner, tree
from tests.runners.samples import SAMPLES

PATHS = {"pytest": "test_a.py", "unittest": "test_a.py", "jest": "a.test.tsx", "node": "a.test.js"}
PATHS |= {"go": "a_test.go", "cargo": "src/lib.rs"}
RUNNERS = {name: runner(name) for name in SAMPLES}
GO = 'package a\nimport "testing"\n'


def declared(name, source, path=None, others=None):
    path = path or PATHS[name]
    return RUNNERS[name].declared(path, tree({path: source, "go.mod": "module a", **(others or {})}))


def expected(*given, **options):
    return [test.name for test in declared(*given, **options) if test.expected]


@pytest.mark.parametrize(
    "name, source, names",
    [
        ("pytest", "if False:\n def test_a(): pass", ["test_a"]),
        ("pytest", "def test_a(): assert 0\ndef test_a(): pass", ["test_a (shadowed)", "test_a"]),
        ("pytest", "def test_a():\n def test_b(): assert 0", ["test_a", "test_a::test_b"]),
        ("pytest", "class Later:\n def test_a(self): assert 0", ["Later::test_a"]),
        ("pytest", "class TestA:\n __test__ = False\n def test_a(self): assert 0", ["TestA::test_a"]),
        ("unittest", "def test_a(): assert 0", ["test_a"]),
        ("jest", "function never() { it('a', () => {}) }", ["a"]),
        ("jest", "describe.skip('a', () => { (ok ? it : it.skip)('b', () => {}) })", ["a::b"]),
        ("node", "const { it: check } = require('node:test'); if (0) check('a' + `b`, () => {})", ["ab"]),
        ("go", f"//go:build never\n\n{GO}func TestA(t *testing.T) {{}}", ["TestA"]),
        ("go", GO + "func Testa(t *testing.T) {}", ["Testa"]),
        ("cargo", "#[cfg(any())]\nmod a { #[tokio::test] async fn b() {} }", ["a::b"]),
    ],
)
def test_a_hidden_test_is_expected(name, source, names):
    assert expected(name, source) == names


@pytest.mark.parametrize(
    "name, source",
    [
        ("pytest", "@pytest.fixture(scope='session')\ndef test_client(): assert 1"),
        ("pytest", "class FakeDb:\n def test_connection(self): return True"),
        ("pytest", "@click.command()\ndef test_cli(): pass"),
        ("pytest", "def make():\n def test_func(): assert 0\n return test_func"),
        ("unittest", "def test_suite(): return load()"),
        ("jest", "/a/.test('a'); pattern.test('a'); test.beforeEach(() => {}); const s = \"it('a')\" // it('a')"),
        ("jest", "function test(given, wanted) {}\ntest('a', 'b')"),
        ("jest", "import { test } from '@playwright/test'; test('a', () => <a/>)"),
        ("go", GO + "func TestMain(m *testing.M) {}\nfunc testA(t *testing.T) {}\nvar _ = testA"),
        ("cargo", "/// ```text\n/// a\n/// ```\n// #[test]\nfn a() {}"),
    ],
)
def test_what_only_looks_like_a_test_is_not_expected(name, source):
    assert expected(name, source) == []


def test_a_shared_suite_and_a_sample_are_not_expected():
    suite, user = "class Contract:\n def test_a(self): assert 0", {"test_b.py": "from test_a import Contract"}
    assert expected("pytest", suite, others=user) == []
    assert expected("pytest", "def test_a(): assert 0", "tests/fixtures/project/test_a.py") == []
    assert expected("jest", "export const suite = () => { it('a', () => {}) }", "test/shared.js") == []


def test_a_test_in_a_file_that_nothing_collects_or_imports_is_expected():
    source, path = "def test_a(): assert 0", "tests/discount.py"
    assert expected("pytest", source, path, {"tests/test_b.py": "cart.discount()"}) == ["test_a"]
    assert expected("pytest", source, path, {"tests/test_b.py": "from discount import *"}) == []


def test_another_gates_test_is_not_expected():
    files = tree(dict.fromkeys(("a.test.js", "web/a.test.js"), "it('a', () => {})"))
    subject = runner("jest", more="[gates.web]\nrole = 'test'\nrun = 'vitest'\ncwd = 'web'")
    assert [subject.declared(path, files)[0].expected for path in files.files] == [True, False]


@pytest.mark.parametrize(
    "name, one, same, other",
    [
        (
            "pytest",
            "def test_a():\n f('x')",
            '@mark\ndef test_b():\n  "Why."\n  f( "x", )  # so',
            "def test_a():\n f('y')",
        ),
        (
            "pytest",
            "def test_a():\n if a:\n  f('xy', f'{z}')\n g()",
            'def test_a():\n  if (a):\n    f("x" "y",\n f"{z}")\n  g()',
            "def test_a():\n if a:\n  f('xy', f'{z}')\n  g()",
        ),
        (
            "jest",
            "it('a', () => { f('x'); })",
            'test("b", function () {\n // so\n f("x",)\n})',
            "it('a', () => { f('x ') })",
        ),
        (
            "go",
            GO + 'func TestA(t *testing.T) { f("x") }',
            GO + 'func TestB(t *testing.T) {\n// so\nf("x")\n}',
            GO + 'func TestA(t *testing.T) { f("y") }',
        ),
        (
            "cargo",
            "#[test] fn a() { f!(1); }",
            "mod m { #[test] fn b() {\n// so\nf!( 1, );\n} }",
            "#[test] fn a() { f!(2); }",
        ),
    ],
)
def test_a_body_is_the_same_under_another_name_and_layout(name, one, same, other):
    first, second, third = (declared(name, source)[0].body for source in (one, same, other))
    assert first == second != third


@pytest.mark.parametrize(
    "source, rows",
    [
        ("ROWS = [1, 2]\n@mark.parametrize('n', ROWS)\ndef test_a(n): 1", 2),
        ("ROWS: list = [1, 2]\n@mark.parametrize('n', argvalues=ROWS)\ndef test_a(n): 1", 2),
        ("ROWS = [1, 2]\nif slow: ROWS = [1]\n@mark.parametrize('n', ROWS)\ndef test_a(n): 1", None),
        ("@mark.parametrize('n', [1, 2])\nclass TestA:\n @mark.parametrize('m', (1, 2))\n def test_a(self): 1", 4),
    ],
)
def test_the_rows_of_a_named_table_and_of_a_class_are_counted(source, rows):
    assert [test.rows for test in declared("pytest", source)] == [rows]


@pytest.mark.parametrize(
    "config",
    [
        {"pytest.ini": "[pytest]\npython_functions = should_ *_works  # helper\naddopts = -q"},
        {"tox.ini": "[pytest]\r\npython_functions =\r\n    should_*\r\n    *_works\r\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\npython_functions = [\n  "should_*",\n  "*_works",\n]'},
    ],
)
def test_a_function_is_a_test_where_the_config_names_it_so(config):
    source = "def should_add(): 1\ndef it_works(): 1\ndef helper(): 1\ndef test_a(): 1"
    assert [test.name for test in declared("pytest", source, others=config)] == ["should_add", "it_works", "test_a"]


def test_the_rows_of_a_literal_table_are_counted():
    stacked = "@mark.parametrize('a', [1, 2])\n@mark.parametrize('b', (1, 2, 3))\n@mark.parametrize('c', MORE)\n"
    assert [test.rows for test in declared("pytest", f"{stacked}def test_a(): 1\ndef test_b(): 1")] == [6, None]
    assert [test.rows for test in declared("jest", "it.each([1, [2], ...more])('a', f); it.each(x)('b', f)")] == [
        2,
        None,
    ]


@pytest.mark.parametrize(
    "saved", [lambda text: text.replace("\n", "\r\n").encode(), lambda text: text.encode("utf-8-sig")]
)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_canary_is_declared_in_a_file_with_crlf_or_a_bom(name, saved):
    _, file, test = next(line for line in SAMPLES[name].expected if line.startswith("failed")).split(" ", 2)
    files, subject = SAMPLES[name].files | {file: saved(encoded(SAMPLES[name].files[file]).decode())}, RUNNERS[name]
    canary = subject.canary(Result(file=file, name=test, outcome="passed"), "7f3a", tree(files))
    before, after = ({*subject.declared(file, tree(each))} for each in (files, files | {file: canary.content}))
    assert before < after
    assert all("7f3a" in each.name for each in after - before)


def test_another_runners_canary_comes_from_the_config():
    like, files = Result(file="t/a.rb", name="a", outcome="passed"), tree({"t/a.rb": "old"})
    appended = runner("junit", "x", 'canary.text = "it({name}) {}"').canary(like, "7f3a", files)
    apart = runner("junit", "x", 'canary = { text = "it {name}", file = "t/{name}.rb" }').canary(like, "7f3a", files)
    assert (appended.file, appended.content) == ("t/a.rb", b"old\n\nit(7f3a) {}")
    assert (apart.file, apart.content) == ("t/7f3a.rb", b"it 7f3a")
    assert runner("junit", "x").canary(like, "7f3a", files) is None


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=40)
@given(data=st.data())
def test_damaged_source_is_read_without_an_error_and_blends_with_itself(name, data):
    path = data.draw(st.sampled_from(sorted(SAMPLES[name].files)))
    source = encoded(SAMPLES[name].files[path])
    start = data.draw(st.integers(0, len(source)))
    noise = st.binary(max_size=8) | st.sampled_from([b"(" * 2000, b"}", b'"', b"`", b"\\", b"/*", b"\n "])
    damaged = source[:start] + data.draw(noise) + source[start + data.draw(st.integers(0, 30)) :]
    subject, files = runner(name, SAMPLES[name].run), tree(SAMPLES[name].files | {path: damaged})
    for test in subject.declared(path, files):
        canary = subject.canary(Result(file=path, name=test.name, outcome="passed"), "7f3a", files)
        assert canary is None or b"7f3a" in canary.content
    assert subject.imports(path, files) <= set(files.files)
    assert subject.follow(path, {}, files, files) == (path, damaged)
    if regions := subject.regions(path, files):
        assert regions.blend(damaged, damaged) == damaged
        assert isinstance(regions.blend(damaged, source), bytes)


def test_threads_that_share_runners_and_trees_read_what_one_thread_does():
    def read(job):
        name, path, files = job
        return RUNNERS[name].declared(path, files), RUNNERS[name].imports(path, files)

    def jobs(newlines):
        """Each number of newlines gives sources that no cache has seen."""
        for name, sample in SAMPLES.items():
            files = tree({path: encoded(text) + b"\n" * newlines for path, text in sample.files.items()})
            yield from ((name, path, files) for path in sample.files for _ in range(4))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = [list(pool.map(read, jobs(newlines))) for newlines in range(2, 7)]
    finally:
        sys.setswitchinterval(interval)
    assert found == [list(map(read, jobs(1)))] * 5


def test_a_python_body_differs_by_the_format_of_an_f_string():
    first, second = (declared("pytest", f"def test_a(): assert f'{{x:.{digits}f}}'")[0].body for digits in "23")
    assert first != second
