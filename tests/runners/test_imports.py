"""What code imports, and how old tests follow a module that was renamed."""

import subprocess
import sys

import pytest

from tests.runners.running import runner, tree
from tests.support.repos import write

GO_MOD = {"go.mod": "module example.com/shop\n"}


@pytest.mark.parametrize(
    "name, path, source, helper",
    [
        ("pytest", "shop/a.py", "def f():\n    from tests import support", "tests/support.py"),
        ("pytest", "shop/a.py", "import support", "tests/support.py"),
        ("pytest", "shop/a.py", "from .tests.support import f", "shop/tests/support.py"),
        ("pytest", "src/shop/a.py", "importlib.import_module('tests.support')", "tests/support/__init__.py"),
        ("pytest", "shop/a.py", "NAME = 'tests.support'\nimport_module(NAME)", "tests/support.py"),
        ("pytest", "shop/a.py", "runpy.run_path(ROOT / 'tests' / 'support.py')", "tests/support.py"),
        ("pytest", "shop/a.py", "exec(open('../tests/support.py').read())", "tests/support.py"),
        ("jest", "src/a.js", "const f = () => require('../test/support')", "test/support/index.js"),
        ("vitest", "src/a.ts", "export * from './support.test.js'", "src/support.test.ts"),
        ("vitest", "src/a.ts", "await import('@/test/support')", "src/test/support.ts"),
        ("go", "a.go", 'package a\nimport s "example.com/shop/testutil"', "testutil/support.go"),
        ("go", "a.go", "package a\n//go:embed testdata/*.txt\nvar s string", "testdata/want.txt"),
        ("cargo", "src/lib.rs", '#[path = "../tests/support.rs"]\nmod support;', "tests/support.rs"),
        ("cargo", "src/lib.rs", 'const A: &str = include_str!("../tests/want.txt");', "tests/want.txt"),
        ("cargo", "src/lib.rs", 'const A: &str = std::include_str!("../tests/want.txt");', "tests/want.txt"),
    ],
)
def test_an_import_of_a_test_file_is_found(name, path, source, helper):
    assert runner(name).imports(path, tree({**GO_MOD, path: source, helper: ""})) == {helper}


@pytest.mark.parametrize(
    "name, path, source, helper",
    [
        ("pytest", "shop/a.py", "import json  # import support\n'import support'", "tests/json.py"),
        ("pytest", "shop/a.py", "print('tests.support', 'tests/support.py')", "tests/support.py"),
        ("pytest", "shop/a.py", "import_module(name)\nSKIP = ['tests']", "tests/__init__.py"),
        ("jest", "src/a.js", "import a from 'test' // require('./test')", "src/test.js"),
        ("cargo", "src/lib.rs", "#[cfg(test)]\nmod tests;", "src/tests.rs"),
    ],
)
def test_what_only_looks_like_one_is_not(name, path, source, helper):
    assert runner(name).imports(path, tree({path: source, helper: ""})) == frozenset()


def follow(name, path, source, renames, common=None, content=""):
    old = tree({**(common or {}), path: source, **dict.fromkeys(renames, content)})
    new = tree({**(common or {}), **dict.fromkeys(renames.values(), content.replace("text", "words"))})
    moved, followed = runner(name).follow(path, renames, old, new)
    return moved, followed.decode()


@pytest.mark.parametrize(
    "renames",
    [
        {"blog/text.py": "blog/words.py"},
        {"blog/text.py": "words.py"},
        {"blog/text.py": "site_/text.py", "blog/__init__.py": "site_/__init__.py"},
    ],
)
def test_an_old_python_test_runs_on_the_renamed_module(renames, tmp_path):
    source = """
        from unittest import mock
        import os, blog.text
        import blog.text as short
        from blog import text
        from blog.text import (slug as größe,
            slug)
        with mock.patch("blog.text.slug", 2):
            print(blog.text.slug, short.slug, text.slug, größe, slug)
    """
    package = {} if "blog/__init__.py" in renames else {"blog/__init__.py": ""}
    _, followed = follow("pytest", "test_a.py", source, renames, package)
    write(tmp_path, {**package, **dict.fromkeys(renames.values(), "slug = 1"), "test_a.py": followed})
    done = subprocess.run([sys.executable, "-S", "test_a.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "2 2 2 1 1\n", done.stderr


def test_a_plugin_that_a_conftest_names_follows():
    source, renames = "pytest_plugins = ('xdist', 'shop.seed', OTHER)", {"shop/seed.py": "shop/stock.py"}
    wanted = "pytest_plugins = ['xdist', 'shop.stock', OTHER]"
    assert follow("pytest", "conftest.py", source, renames) == ("conftest.py", wanted)


def test_a_javascript_import_keeps_its_style():
    source = "import '../src/text.js'; jest.mock('../src/text'); require(`../src/text.ts`); '../src/text'"
    wanted = "import '../lib/words.js'; jest.mock('../lib/words'); require(`../lib/words.ts`); '../src/text'"
    assert follow("jest", "test/a.js", source, {"src/text.ts": "lib/words.ts"}) == ("test/a.js", wanted)


def test_a_go_test_and_its_data_move_with_their_package():
    renames, source = {"text/a.go": "words/a.go"}, 'package text_test\nimport "example.com/shop/text"\n'
    wanted = 'package words_test\nimport text "example.com/shop/words"\n'
    assert follow("go", "text/a_test.go", source, renames, GO_MOD, "package text") == ("words/a_test.go", wanted)
    assert follow("go", "text/testdata/a.go", "a", renames, GO_MOD) == ("words/testdata/a.go", "a")


def test_a_rust_path_follows_and_a_use_keeps_its_name():
    source = "use blog::text;\nuse blog::{text::slug, a};\nfn f() { g!(blog::text::slug(text)); text::slug(); }"
    wanted = (
        "use blog::words as text;\nuse blog::{words::slug, a};\nfn f() { g!(blog::words::slug(text)); text::slug(); }"
    )
    assert follow("cargo", "tests/a.rs", source, {"src/text.rs": "src/words/mod.rs"}) == ("tests/a.rs", wanted)
