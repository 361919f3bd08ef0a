"""Which changes are of remarks alone, and which tests could see them."""

import pytest

from bondsmith.runners.remarks import files_that_could_see
from tests.runners.running import runner, tree

TEST = "tests/test_a.py"
CODE = 'def total(prices):\n    """Adds."""\n    return sum(prices)  # all\n'
PYTHON = {"shop.py": CODE, TEST: "import shop\n\ndef test_a():\n    assert shop.total([]) == 0\n", "README.md": "Shop"}
JAVASCRIPT = {"a.js": "// one\nexports.a = () => {\n  return 1;\n};\n", "a.test.js": "test('a', () => {});"}
GO = {"go.mod": "module a\n", "a.go": "package a\n\n// one\nvar A = 1\n"}
RUST = {"Cargo.toml": '[package]\nname = "a"\n', "src/lib.rs": "/// one\npub fn a() {}\n"}
DOCSTRING = ("shop.py", "Adds.", "Adds up.")


def seeing(name, files, edit, run=None):
    path, old, new = edit
    assert old in files[path]
    after = files | {path: files[path].replace(old, new)}
    found = files_that_could_see(runner(name, run, files=files), [path], tree(files), tree(after))
    return found if found is None else found - {path}


@pytest.mark.parametrize(
    "name, files, edit",
    [
        ("pytest", PYTHON, DOCSTRING),
        ("pytest", PYTHON, ("shop.py", '    """Adds."""\n', "")),
        ("pytest", PYTHON, ("shop.py", "# all", "# every one")),
        ("pytest", PYTHON, ("shop.py", "def ", '"""A shop."""\n\ndef ')),
        ("pytest", PYTHON, ("README.md", "Shop", "A shop")),
        ("pytest", PYTHON | {"setup.py": "setup(long_description=open('README.md').read())"}, DOCSTRING),
        ("jest", JAVASCRIPT, ("a.js", "// one", "/** Gives one. */")),
        ("go", GO, ("a.go", "// one", "// A is one.")),
        ("cargo", RUST, ("src/lib.rs", "one", "Does nothing.")),
    ],
)
def test_no_test_can_see_it(name, files, edit):
    assert seeing(name, files, edit) == set()


@pytest.mark.parametrize(
    "line", ["shop.total.__doc__", "Path('.').rglob('*')", "subprocess.run('ruff')", "help(shop)", "use(shop.total)"]
)
def test_a_test_that_might_read_it_is_run_again(line):
    reader = {"tests/test_b.py": f"def test_b():\n    {line}\n", "tests/test_c.py": "from test_b import *\n"}
    assert seeing("pytest", PYTHON | reader, DOCSTRING) == set(reader)


@pytest.mark.parametrize(
    "name, files, edit",
    [
        ("pytest", PYTHON, ("shop.py", "sum", "max")),
        ("pytest", PYTHON, ("shop.py", "# all", "# pragma: no cover")),
        ("pytest", PYTHON, ("shop.py", '"""Adds."""', 'f"""{print()}"""')),
        ("pytest", PYTHON, ("shop.py", "Adds.", ">>> 1")),
        ("pytest", PYTHON, ("shop.py", "    return", "return")),
        ("pytest", PYTHON, (TEST, "def ", "# a\ndef ")),
        ("pytest", PYTHON | {"shop.py": f"@command\n{CODE}"}, DOCSTRING),
        ("pytest", PYTHON | {"shop.py": 'class Price(Model):\n    """Adds."""\n'}, DOCSTRING),
        ("pytest", PYTHON | {"cli.py": "import shop\nFire(shop.total)\n"}, DOCSTRING),
        ("pytest", PYTHON | {"cli.py": "print(anything.__doc__)\n"}, DOCSTRING),
        ("pytest", PYTHON | {"tests/conftest.py": "SOURCE = open(name).read()\n"}, DOCSTRING),
        ("pytest", PYTHON | {"cli.py": "show('README.md')\n"}, ("README.md", "Shop", "A shop")),
        ("pytest", PYTHON | {"prices.json": "1"}, ("prices.json", "1", "2")),
        ("jest", JAVASCRIPT, ("a.js", "return 1", "return // a\n1")),
        ("jest", JAVASCRIPT, ("a.js", "// one", "/** @jsx h */")),
        ("go", GO, ("a.go", "// one", "//go:embed a")),
        ("cargo", RUST | {"src/lib.rs": "#[derive(Parser)]\n/// one\nstruct A;\n"}, ("src/lib.rs", "one", "two")),
        ("cargo", RUST | {"src/lib.rs": "/// ```\n/// one();\n/// ```\npub fn a() {}\n"}, ("src/lib.rs", "one", "two")),
    ],
)
def test_in_any_doubt_all_tests_run(name, files, edit):
    assert seeing(name, files, edit) is None
