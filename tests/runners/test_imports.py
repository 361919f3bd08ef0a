"""What code imports, and how old tests follow a module that was renamed."""
# ruff: noqa: E501

import subprocess
import sys

import pytest

from bondsmith.runners.renames import completed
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
    wanted = "pytest_plugins = ('xdist', 'shop.stock', OTHER)"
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


@pytest.mark.parametrize(
    "before, after",
    [
        ("import blog as b\nb.text.slug", "import blog as b\n__import__('importlib').import_module('blog.words').slug"),
        ("from ..text import slug", "from blog.words import slug"),
        ("import_module('.text', package='blog')", "import_module('blog.words', package='blog')"),
        ("patch(target='blog.text.slug')", "patch(target='blog.words.slug')"),
        ("sys.modules['blog.text'], {'blog.text': 1}", "sys.modules['blog.words'], {'blog.words': 1}"),
        ("run([python, '-m', 'blog.text'])", "run([python, '-m', 'blog.words'])"),
        ("AT = 'blog.text.'\nAPP = 'blog.text:app'", "AT = 'blog.words.'\nAPP = 'blog.words:app'"),
        ('"""\n>>> from blog.text import slug\n"""', '"""\n>>> from blog.words import slug\n"""'),
        ("import blog\nblog.text = open('text.txt'), 'text'",) * 2,
    ],
)
def test_python_follows_a_module_in_each_form(before, after):
    package = {"blog/__init__.py": "", "blog/tests/__init__.py": ""}
    assert follow("pytest", "blog/tests/test_a.py", before, {"blog/text.py": "blog/words.py"}, package)[1] == after


def test_python_leaves_a_function_that_is_named_like_its_module_and_a_string_that_the_new_test_keeps():
    source, renames = "from blog import text\nLOGGER = 'blog.text'", {"blog/text.py": "blog/words.py"}
    common = {"blog/__init__.py": "from .text import text", "test_a.py": source}
    old, new = (tree(common | dict.fromkeys(paths, "")) for paths in (renames, renames.values()))
    followed = runner("pytest").follow("test_a.py", renames, old, new)[1].decode()
    assert followed == source


TSCONFIG = '{"compilerOptions": {"paths": {"@blog/*": ["./src/*"], /* more */}}} // end'


@pytest.mark.parametrize(
    "before, after, target",
    [
        ("import type { A } from '@blog/text'", "import type { A } from '../src/words'", "src/words.ts"),
        ("export * from '#text'", "export * from '../src/words'", "src/words.ts"),
        ("vi.mock(import('../src/text.js'))", "vi.mock(import('../src/a/index.js'))", "src/a/index.ts"),
        ("let a: typeof import('../src/text')", "let a: typeof import('../src/words')", "src/words.ts"),
        ("import a = require('../src/text')", "import a = require('../src/words.mjs')", "src/words.mts"),
        ("import a from '../src/text.ts?raw'", "import a from '../src/words.ts?raw'", "src/words.ts"),
        ("proxyquire('../src/text', {})", "proxyquire('../src/words', {})", "src/words.ts"),
        ("new URL('../src/text.ts', import.meta.url)", "new URL('../lib/text.ts', import.meta.url)", "lib/text.ts"),
        ("import '../src/text'", "import '../src/text'", "src/text/index.ts"),
    ],
)
def test_javascript_follows_a_module_in_each_form(before, after, target):
    common = {"tsconfig.json": TSCONFIG, "package.json": '{"imports": {"#text": "./src/text.ts"}}'}
    assert follow("vitest", "test/a.ts", before, {"src/text.ts": target}, common)[1] == after


def test_a_mock_moves_with_its_module():
    followed = follow("jest", "src/__mocks__/text.js", "require('../a')", {"src/text.js": "lib/b.js"}, {"src/a.js": ""})
    assert followed == ("lib/__mocks__/b.js", "require('../../src/a')")


CRATE = {"Cargo.toml": '[package]\nname = "blog"', "src/lib.rs": "", "src/a/mod.rs": ""}


@pytest.mark.parametrize(
    "path, before, after",
    [
        ("tests/a.rs", "use blog::a::text;\nfn f() { text::slug(); }", "use {blog::words as text};\nfn f() { text::slug(); }"),
        ("tests/a.rs", "use blog::{a::{text::{self, *}}, B};", "use {blog::words as text, blog::words::*, blog::B as B};"),
        ("tests/a.rs", "fn f() { g!(blog::a::text::slug(text)); }", "fn f() { g!(blog::words::slug(text)); }"),
        ("tests/a.rs", "use blog::a;\nfn f(b: a::text::B) {}", "use blog::a;\nfn f(b: blog::words::B) {}"),
        ("tests/a.rs", "use blog::a::*;\nfn f() { text::slug() }", "use blog::a::*;\nfn f() { blog::words::slug() }"),
        ("tests/a.rs", '#[path = "../src/a/text.rs"]\nmod text;', '#[path = "../src/words.rs"]\nmod text;'),
        ("tests/a.rs", *("use other::a::text;\nfn f() { other::a::text::slug() }",) * 2),
        ("src/a/b.rs", "mod tests { use super::super::text::slug; }", "mod tests { use {crate::words::slug as slug}; }"),
        ("src/a/b.rs", "/// # use blog::a::text::slug;\nfn f() {}", "/// # use {blog::words::slug as slug};\nfn f() {}"),
    ],
)  # fmt: skip
def test_rust_follows_a_module_in_each_form(path, before, after):
    assert follow("cargo", path, before, {"src/a/text.rs": "src/words.rs"}, CRATE) == (path, after)


def test_a_rust_modules_own_tests_move_with_it():
    source = "use super::*;\nuse super::super::B;"
    followed = follow("cargo", "src/a/text/tests.rs", source, {"src/a/text.rs": "src/words.rs"}, CRATE)
    assert followed == ("src/words/tests.rs", "use super::*;\nuse {crate::a::B as B};")


@pytest.mark.parametrize(
    "name, test, before, after, old, new",
    [
        (
            *("pytest", "test_a.py", "from a import f, g\npatch('a.f')", "from b import f as f; from a import g\npatch('b.f')"),
            *({"a.py": "def f(): 1\ndef g(): 2"}, {"a.py": "def g(): 2", "b.py": "def f(): 1"}),
        ),
        (
            *("pytest", "test_a.py", "from a import f", "from a import f"),
            *({"a.py": "def f(): 1"}, {"a.py": "from b import f", "b.py": "def f(): 1"}),
        ),
        (
            *("pytest", "test_a.py", "from a import f", "from a import f"),
            *({"a/__init__.py": "def f(): 1"}, {"a/__init__.py": "", "a/b.py": "def f(): 1"}),
        ),
        (
            *("pytest", "test_a.py", "from a import f", "from a import f"),
            *({"a.py": "def f(): 1"}, {"a.py": "globals()['f'] = 2", "b.py": "def f(): 1"}),
        ),
        (
            *("jest", "a.test.js", "import a, { f as h } from './a'", "import a from './a'; import { f as h } from './b';"),
            *({"a.js": "export function f() {}"}, {"a.js": "", "b.js": "export function f() {}"}),
        ),
        (
            *("cargo", "tests/a.rs", "use blog::a::f;", "use {blog::b::f as f};"),
            *(CRATE | {"src/a/mod.rs": "pub fn f() {}"}, CRATE | {"src/b.rs": "pub fn f() {}"}),
        ),
        (
            *("cargo", "tests/a.rs", "use blog::f;", "use {my_site::f as f};"),
            *(CRATE, CRATE | {"Cargo.toml": '[package]\nname = "my-site"'}),
        ),
        (
            *("go", "t/a_test.go", 'package t\nimport "example.com/shop/a"\nvar _, _ = a.F, a.G\n'),
            'package t\nimport a "example.com/shop/a"; import a_1 "example.com/shop/b"\nvar _, _ = a_1.F, a.G\n',
            GO_MOD | {"a/a.go": "package a\nfunc F() {}\nfunc G() {}"},
            GO_MOD | {"a/a.go": "package a\nfunc G() {}", "b/b.go": "package b\nfunc F() {}"},
        ),
        (
            *("go", "a_test.go", 'package a_test\nimport "example.com/shop"\n', 'package b_test\nimport a "example.com/shop/v2"\n'),
            *(GO_MOD | {"a.go": "package a"}, {"go.mod": "module example.com/shop/v2", "a.go": "package b"}),
        ),
    ],
)  # fmt: skip
def test_a_definition_or_a_package_is_followed_where_no_file_is_renamed(name, test, before, after, old, new):
    assert runner(name).follow(test, {}, tree(old | {test: before}), tree(new)) == (test, after.encode())


def test_a_go_test_moves_with_the_file_that_it_is_named_for():
    followed = follow(
        "go", "a_test.go", "package shop\n", {"a.go": "text/a.go"}, GO_MOD | {"b.go": "package shop"}, "package shop"
    )
    assert followed[0] == "text/a_test.go"


def test_renames_are_completed_with_the_files_that_git_cannot_pair():
    old = {"a/big.py": "1", "a/small.py": "2", "a/__init__.py": "", "a/c/__init__.py": "", "d.js": "3", "e.py": "4"}
    new = {"b/big.py": "1", "b/small.py": "5", "b/__init__.py": "", "b/c/__init__.py": "", "d.ts": "6", "f.py": "7"}
    seen = {"a/big.py": "b/big.py", "a/__init__.py": "b/c/__init__.py", "a/c/__init__.py": "b/__init__.py"}
    assert completed(seen, [*old, *new], tree(old), tree(new)) == dict(zip(list(old)[:-1], new, strict=False))
