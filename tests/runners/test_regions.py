"""Files that hold both code and tests. In each sample, CODE and TEST stand for a version of one or the other."""

import pytest

from tests.runners.running import encoded, runner, tree

RUST = """
    /// ```
    /// assert_eq!(shop::total(), "TEST");
    /// ```
    pub fn total() -> &'static str { "CODE" }

    impl Cart {
        #[cfg(test)]
        fn sample() { "TEST"; }
    }

    #[cfg(all(test, unix))]
    mod tests {
        #[test]
        fn adds() { "TEST"; }
    }
"""
SAMPLES = [
    ("pytest", "pyproject.toml", "[tool.pytest.ini_options]\naddopts = 'TEST'\n[project]\nversion = 'CODE'\n"),
    ("pytest", "setup.cfg", "[tool:pytest]\nmarkers =\n    TEST\n    100%\n[metadata]\nversion = CODE\n"),
    ("pytest", "api/tox.ini", "[pytest]\naddopts = TEST\n[testenv]\ndeps = CODE\n"),
    ("pytest", "shop.py", 'def total():\n    """\n    >>> total()\n    TEST\n    """\n    return "CODE"\n'),
    ("jest", "package.json", '{"jest": {"bail": "TEST"}, "scripts": {"test:unit": "TEST", "build": "CODE"}}'),
    ("vitest", "vite.config.ts", "export default defineConfig({ base: 'CODE', test: { root: 'TEST' } })"),
    ("vitest", "shop.ts", "export const a = 'CODE';\nif (import.meta.vitest) { it('TEST', () => {}) }\n"),
    ("cargo", "Cargo.toml", "[package]\nversion = 'CODE'\n[[test]]\nname = 'TEST'\n"),
    ("cargo", "src/lib.rs", RUST),
]


def version(sample, code, tests):
    return encoded(sample.replace("CODE", f"code_{code}").replace("TEST", f"test_{tests}"))


def regions_of(name, path, sample):
    return runner(name, "pytest --doctest-modules" if name == "pytest" else None).regions(path, tree({path: sample}))


@pytest.mark.parametrize("name, path, sample", SAMPLES)
def test_a_blend_has_the_code_of_one_and_the_tests_of_the_other(name, path, sample):
    blended = regions_of(name, path, sample).blend(version(sample, "old", "old"), version(sample, "new", "new"))
    assert (blended.count(b"code_old"), blended.count(b"test_new")) == (1, sample.count("TEST"))
    assert b"code_new" not in blended
    assert b"test_old" not in blended


@pytest.mark.parametrize("name, path, sample", SAMPLES)
def test_an_edit_of_the_code_is_no_edit_of_the_tests(name, path, sample):
    regions, old, new = regions_of(name, path, sample), version(sample, "old", "old"), version(sample, "new", "old")
    assert regions.tests(old) == regions.tests(new) != regions.tests(version(sample, "old", "new"))
    assert regions.blend(new, old) == new


@pytest.mark.parametrize("name, path, sample", SAMPLES)
def test_a_file_that_one_side_lacks_gives_no_tests_or_no_code(name, path, sample):
    regions, source = regions_of(name, path, sample), version(sample, "new", "new")
    assert b"test_new" in regions.blend(None, source)
    assert b"test_new" not in regions.blend(source, None)
    assert b"code_new" in regions.blend(source, None)


def test_docstrings_are_only_docs_unless_the_gate_runs_them():
    files = {"shop.py": '""">>> 1\n1\n"""', "test_a.py": "import doctest"}
    assert runner("pytest").regions("shop.py", tree(files)) is None
    assert runner("pytest").regions("shop.py", tree(files | {"pytest.ini": "[pytest]\naddopts = --doctest-modules"}))
    assert runner("unittest").regions("shop.py", tree(files)) is None
    assert runner("unittest").regions("shop.py", tree(files | {"test_a.py": "import shop\nDocTestSuite(shop)"}))


@pytest.mark.parametrize(
    "options", ['"--doctest-glob=*.md"', "\"--doctest-glob '*.md'\"", '["--doctest-glob", "*.md"]']
)
def test_the_examples_of_a_page_are_tests_where_the_gate_runs_them(options):
    files = tree({"pyproject.toml": f"[tool.pytest.ini_options]\naddopts = {options}"})
    regions, page = runner("pytest").regions("docs/use.md", files), b"Use:\n\n>>> total()\n1\n"
    reworded, changed = page.replace(b"Use", b"Try"), page.replace(b"1", b"2")
    assert (regions.blend(reworded, page), regions.blend(changed, page), regions.blend(None, page)) == (
        reworded,
        page,
        page,
    )
    assert not regions.tests(regions.blend(page, None))
    assert runner("pytest").regions("docs/use.rst", files) is None


def test_a_rust_doctest_is_the_same_once_its_fence_is_closed():
    unclosed = b"/// ```\n/// assert!(true);\npub fn f() {}\n"
    regions = regions_of("cargo", "src/lib.rs", RUST)
    assert regions.tests(unclosed) == regions.tests(unclosed.replace(b"pub", b"/// ```\npub")) != ""


def test_a_rust_doctest_keeps_its_name_on_code_without_its_function():
    subject, new = runner("cargo"), version(RUST, "new", "new")
    blended = regions_of("cargo", "src/lib.rs", RUST).blend(b"", new)
    names = [test.name for test in subject.declared("src/lib.rs", tree({"src/lib.rs": blended}))]
    assert names == ["tests::adds", "doctest::total"]
