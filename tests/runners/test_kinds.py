"""The kind of a change, worked out from its diff: what needs no red, and what only looks as if it did not."""
# ruff: noqa: E501

import pytest

from bondsmith.facts.kinds import Harmless
from bondsmith.runners.kinds.change import Diff, kind_of
from bondsmith.runners.paths import matches
from bondsmith.runners.tree import Tree

TEST_PATHS = ("tests/", "test/", "*.test.*", "*_test.go")
PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "shop/__init__.py": "",
    "shop/cart.py": "def total(xs):\n    return sum(xs)\n",
}


def kind(before, after, *, renames=None, modes=(), links=()):
    """`after` has the files that change, with None for one that is deleted. A renamed file keeps its content."""
    old = PROJECT | before
    new = old | {new: old[path] for path, new in (renames or {}).items()} | dict.fromkeys(renames or ()) | after
    new = {path: content for path, content in new.items() if content is not None}
    changed = sorted(path for path in old | new if old.get(path) != new.get(path) or path in modes)
    trees = (Tree(files, lambda path, files=files: files[path].encode(), links.__contains__) for files in (old, new))
    return kind_of(Diff(*trees, changed, renames or {}, modes, lambda path: matches(TEST_PATHS, path)))


def found(change):
    return change.behaviour or {each.name for kinds in change.harmless.values() for each in kinds}


PLACES = {
    "PROSE": """README.md CHANGES.rst LICENSE LICENSE-MIT COPYING.txt AUTHORS NEWS docs/index.txt DESIGN.md
        changelog.d/12.bugfix .changeset/red-dogs.md shop/README.md packages/a/CHANGELOG.md adr/0001-use-git.md""",
    "CI": ".github/workflows/ci.yml .github/scripts/label.js .gitlab-ci.yml .circleci/config.yml codecov.yml zizmor.yml",
    "MANIFESTS": "setup.cfg requirements-dev.txt requirements/docs.in package.json crates/a/Cargo.toml MANIFEST.in",
    "LOCKS": "uv.lock pnpm-lock.yaml go.sum",
    "SETTINGS": """.gitignore .editorconfig .pre-commit-config.yaml ruff.toml eslint.config.mjs .golangci.yml tox.ini
        Makefile noxfile.py tsconfig.build.json rollup.config.js release.sh mkdocs.yml docker-compose.yml
        .devcontainer.json Dockerfile.dev docker/test.Dockerfile prek.toml""",
    "TYPES": "shop/cart.pyi shop/py.typed index.d.ts",
    "UNSHIPPED": """docs/conf.py docs/img/logo.png examples/basic.py benches/sum.rs fuzz/fuzz_targets/a.rs
        scripts/release.py .vscode/settings.json src/parse.bench.ts index.test-d.ts bench.js example.py""",
    "TESTS": "tests/test_cart.py tests/data/cart.json",
}


@pytest.mark.parametrize("place, path", [(place, path) for place, paths in PLACES.items() for path in paths.split()])
def test_a_file_that_is_no_part_of_the_product_needs_no_red(place, path):
    for before, after in (({}, "b"), ({path: "a"}, "b"), ({path: "a"}, None)):
        assert found(kind(before, {path: after})) == {place}


@pytest.mark.parametrize(
    "path",
    """shop/help.md shop/prompts/README.md shop/docs/page.md shop/examples/a.py shop/requirements.txt words.txt
    prompts/review.md templates/app/README.md templates/app/package.json src/scripts/run.js prices.csv Dockerfile .env
    next.config.js build.rs history.py bin/shop rules.unknown logo.png .cargo/config.toml shop/VERSION
    config/deny.json config/environments.yml data/requirements.txt vendor/a/a.txt routes/book/a.json
    pages/docs/a.css SKILL.md system_prompt.md emails/welcome.md news/feed.json .claude-plugin/plugin.json""".split(),  # noqa: SIM905
)
def test_any_other_file_needs_one(path):
    assert list(kind({path: "a"}, {path: "b"}).behaviour) == [path]


USES = [
    ("README.md", "shop/a.py", 'HELP = (Path(__file__).parents[1] / "README.md").read_text()', True),
    ("docs/a/b.md", "shop/a.py", 'PAGES = Path(__file__).parents[1] / "docs"', True),
    ("docs/b.md", "shop/a.py", 'def page(name):\n    return open(f"docs/{name}.md")', True),
    ("docs/b.md", "shop/a.py", 'PAGE = open(ROOT / "docs" / "a.md")', False),
    ("docs/b.md", "shop/a.py", 'import os.path\nURLS = {"docs": "https://example.com/docs/b.md"}', False),
    ("README.md", "shop/a.py", 'def f(p):\n    """See "README.md"."""\n    return open(p)', False),
    ("README.md", "setup.py", 'setup(long_description=open("README.md").read())', False),
    ("examples/basic.py", "shop/a.py", "from examples import basic", True),
    ("examples/basic.py", "shop/a.py", "from examples.basic import *", True),
    ("examples/basic.py", "tests/test_a.py", "from examples import basic", False),
    ("tests/helpers.py", "shop/a.py", "from tests.helpers import fake", True),
    ("scripts/run.py", "pyproject.toml", '[project.scripts]\nshop = "scripts.run:main"', True),
    ("scripts/run.js", "package.json", '{"bin": {"shop": "./scripts/run.js"}}', True),
    ("scripts/run.js", "package.json", '{"scripts": {"release": "node scripts/run.js"}}', False),
    ("scripts/run", "setup.cfg", "[options]\nscripts =\n  scripts/run\n", True),
    ("tools/cli.py", "setup.cfg", "[options.entry_points]\nconsole_scripts =\n  shop = tools.cli:main\n", True),
    ("scripts/start.sh", "Dockerfile", "COPY scripts/start.sh /", True),
    ("scripts/start.sh", "Dockerfile", "# Built by scripts/start.sh\nCOPY . .", False),
    ("scripts/start.sh", "Dockerfile.dev", "COPY scripts/start.sh /", False),
    ("README.md", "Dockerfile", "COPY README.md /", False),
    ("scripts/work.py", "Procfile", "worker: python -m scripts.work", True),
    (".github/a/index.js", "action.yml", "runs:\n  main: .github/a/index.js", True),
    ("scripts/main.js", "index.html", '<script src="scripts/main.js"></script>', True),
    ("tools/search.py", "shop/a.py", 'def tool(name):\n    return import_module(f"tools.{name}")', True),
    ("docs/help.md", "src/a.ts", 'import help from "../docs/help.md?raw"', True),
    ("docs/help.md", "a.go", "package a\n\n//go:embed all:docs\nvar docs embed.FS\n", True),
    ("README.md", "src/lib.rs", 'const HELP: &str = include_str!("../README.md");', True),
    ("README.md", "src/lib.rs", '#![doc = include_str!("../README.md")]', False),
    ("src/guide.md", "src/lib.rs", '#[doc = include_str!("guide.md")]\npub mod guide {}', False),
    ("src/guide.md", "src/lib.rs", 'const HELP: &str = include_str!("guide.md");', True),
]


@pytest.mark.parametrize("path, user, source, is_used", USES)
def test_a_file_that_shipped_code_uses_is_shipped(path, user, source, is_used):
    assert kind({user: source, path: "a = 1\n"}, {path: "a = 2\n"}).needs_red == is_used


def test_a_use_is_followed_through_files_that_do_not_ship_and_through_links():
    files = {"shop/a.py": "import examples.b", "examples/b.py": "from . import c", "examples/c.py": "x = 1"}
    assert found(kind(files, {"examples/c.py": "x = 2"})) == {"examples/c.py": "shop/a.py uses it"}
    assert found(kind(files, {"examples/c.py": "x = 1  # one"})) == {"COMMENTS"}
    assert kind({"shop/help": "../docs", "docs/a.md": "a"}, {"docs/a.md": "b"}, links=["shop/help"]).needs_red


def test_a_folder_of_tools_ships_where_it_is_a_package_or_all_the_code():
    assert kind({"tools/__init__.py": ""}, {"tools/a.py": "x = 1"}).needs_red
    assert kind({"docs/models.py": ""}, {"docs/views.py": "x = 1"}).needs_red
    assert kind({"website/views.py": ""}, {"website/auth.py": "x = 1"}).needs_red
    for manifest, ships in (("[package]", True), ("[package]\npublish = false", False)):
        assert kind({"crates/perf/Cargo.toml": manifest}, {"crates/perf/src/lib.rs": "fn f() {}"}).needs_red == ships
    assert kind({}, {"tools/a/a.go": "package a\nvar X = 1\n"}).needs_red
    assert kind({}, {"scripts/a.py": "x = 1", "shop/__init__.py": None, "shop/cart.py": None}).behaviour["scripts/a.py"]


@pytest.mark.parametrize(
    "end, ships", [('CMD ["pytest"]', False), ('CMD ["shop"]', True), ("CMD npm test\nFROM b\nCMD shop", True)]
)
def test_a_dockerfile_that_only_starts_the_tests_does_not_ship(end, ships):
    assert kind({"Dockerfile": f"FROM a:1\n{end}"}, {"Dockerfile": f"FROM a:2\n{end}"}).needs_red == ships


def test_vendored_go_code_changes_with_its_manifest():
    bump = {"go.mod": "module a", "vendor/modules.txt": "b v2", "vendor/b/b.go": "package b\nvar X = 2\n"}
    assert found(kind({}, bump)) == {"MANIFESTS", "LOCKS"}
    assert kind(bump, {"vendor/b/b.go": "package b\nvar X = 3\n"}).needs_red


T = "import typing as t\n"
DATA = "from dataclasses import dataclass\n@dataclass\nclass A:\n    "
MODEL = "from pydantic import BaseModel\nclass B(BaseModel): pass\nclass A(B):\n    "
GO = "package a\n"
# A file, its two forms, and what has changed: a Harmless, or else the names in the hold.
EDITS = [
    ("a.py", "def f():\n    pass", 'def f():\n    """Does nothing."""', "DOCSTRINGS"),
    ("a.py", "x = {'a':(1),'b':f(2,)};y = 'a' 'b'", 'x = {\n  "a": 1, "b": f(2),\n}\ny = "ab"\n', "LAYOUT"),
    ("a.py", "class A(object):\n  def f(s): return (1, 0XF)", "class A:\n  def f(s):\n    return 1, 0xf", "LAYOUT"),
    ("a.py", "x = f'{a!r:>3} b'", 'x = f"{a!r:>3} b"', "LAYOUT"),
    ("a.py", "x = f'{a=}'", "x = f'{a = }'", "x"),
    ("a.py", "x = 'a' f'{b}\\'' f'c', f'd'", "x = f\"a{b}'c\", 'd'", "LAYOUT"),
    ("a.py", "x = f'{a}' '{b}'", "x = f'{a}{b}'", "x"),
    ("a.py", "x = f'{a}{{b}}'", "x = f'{a}' '{{b}}'", "x"),
    ("a.py", "x = rf'{a}\\n'", "x = f'{a}\\n'", "x"),
    ("a.py", "x = rb'\\n'", "x = b'\\n'", "x"),
    ("a.py", "match a:\n  case b,: 1", "match a:\n  case b: 1", "top-level code"),
    ("a.py", "x = (1)", "x = (1,)", "x"),
    ("a.py", "x = a[1]", "x = a[1,]", "x"),
    ("a.py", "x = (a + b) * c", "x = a + b * c", "x"),
    ("a.py", "x = 'a b'", "x = 'a  b'", "x"),
    ("a.py", "x = b'a'", "x = 'a'", "x"),
    ("a.py", "x = ['a', 'b']", "x = ['a' 'b']", "x"),
    ("a.py", "def f():\n  if a:\n    b()\n  c()", "def f():\n  if a:\n    b()\n    c()", "f"),
    ("a.py", "def f():\n  b()\n  c()", "def f():\n  b()\n    c()", "it cannot be parsed"),
    ("a.py", "def f(): pass", "def f(: pass", "it cannot be parsed"),
    ("a.py", "def f(): pass", "async def f(): pass", "f"),
    ("a.py", "def f(a, b): pass", "def f(a, *, b): pass", "f"),
    ("a.py", "class A:\n  def f(s): 1\n  def g(s): 2", "class A:\n  def f(s): 1\n  def g(s): 3", "A.g"),
    ("a.py", "class A:\n  def f(s): 1\n  def g(s): 2", "class A:\n  def g(s): 2\n  def f(s): 1", "LAYOUT"),
    ("a.py", "def f(): 1\ndef g(): 2", "def g(): 2\ndef f(): 1", "MOVES"),
    ("a.py", "def f(): 1\ndef f(): 2", "def f(): 2\ndef f(): 1", "f"),
    ("a.py", "def f(): 1\nx = f()\ndef f(): 2", "def f(): 1\ndef f(): 2\nx = f()", "the order of its top-level code"),
    ("a.py", "def f(): 1\nif __name__ == '__main__': f()", "if __name__ == '__main__': f()\ndef f(): 1", "f"),
    ("a.py", "def f(): 1", "def f(): 1\nfrom json import loads as f", "f"),
    ("a.py", "a = next(n)\nb = next(n)", "b = next(n)\na = next(n)", "the order of its top-level code"),
    ("a.py", "#!/usr/bin/python2\n", "#!/usr/bin/python3\n", "top-level code"),
    ("a.py", "x = 'é'", "# coding: latin-1\nx = 'é'", "top-level code"),
    ("a.py", "# coding: utf-8\nx = 'é'", "x = 'é'", "COMMENTS"),
    ("a.py", '"Usage: a"\ndocopt(__doc__)', '"Usage: a -v"\ndocopt(__doc__)', "top-level code"),
    ("a.py", '@mcp.tool()\ndef f():\n  "Adds."', '@mcp.tool()\ndef f():\n  "Deletes."', "f"),
    ("a.py", '@click.command()\ndef f():\n  "Adds."', '@click.command()\ndef f():\n  "Adds up."', "DOCSTRINGS"),
    ("a.py", 'class A:\n  "a"\n  def f(self): docopt(self.__doc__)', 'class A:\n  "a -v"\n  def f(self): docopt(self.__doc__)', "A"),
    ("a.py", "def f(): 1", "try: from typing import Self\nexcept ImportError: from typing_extensions import Self\ndef f() -> Self: 1", "TYPES"),
    ("a.py", "def f(a, *b, c=1):\n  d = a", "def f(a: int, *b: str, c: int = 1) -> None:\n  d: int = a", "TYPES"),
    ("a.py", "def f(a): return a", T + "V = t.TypeVar('V')\ndef f(a: V): return t.cast(V, a)", "TYPES"),
    ("a.py", "def f(a): 1", T + "if t.TYPE_CHECKING:\n  from b import B\n@t.overload\ndef f(a): ...\ndef f(a): 1", "TYPES"),
    ("a.py", "class A:\n  x = 1", T + "class P(t.Protocol): ...\nclass A(t.Generic[V]):\n  x: P = 1\n  y: int", "TYPES"),
    ("a.py", T + "from b import B\nx = B()", T + "if t.TYPE_CHECKING:\n  from b import B\nx = B()", "x"),
    ("a.py", "TYPE_CHECKING = 1\nif TYPE_CHECKING: a()", "TYPE_CHECKING = 1\nif TYPE_CHECKING: b()", "top-level code"),
    ("a.py", "from b import cast\nx = cast(int, 1)", "from b import cast\nx = cast(str, 1)", "x"),
    ("a.py", "N = int | str\nx = isinstance(1, N)", "N = bytes | str\nx = isinstance(1, N)", "N"),
    ("a.py", DATA + "x = 1", DATA + "x: int = 1", "A"),
    ("a.py", DATA + "x: list = 1", DATA + "x: list[int] = 1", "TYPES"),
    ("a.py", T + DATA + "x: int = 1", T + DATA + "x: t.ClassVar[int] = 1", "A"),
    ("a.py", DATA + "x: int\nB = fields(A)", DATA + "x: str\nB = fields(A)", "A"),
    ("a.py", T + DATA + "x: t.Optional[t.List[int]]", DATA + "x: list[int] | None", "TYPES"),
    ("a.py", MODEL + "x: int", MODEL + "x: str", "A"),
    ("a.py", MODEL + "def f(s, a: int): 1", MODEL + "def f(s, a: str): 1", "TYPES"),
    ("a.py", T + "class A(t.NamedTuple):\n  x: int", T + "class A(t.NamedTuple):\n  x: int\n  y: int", "A"),
    ("a.py", "@show.register\ndef _(a: int): 1", "@show.register\ndef _(a: str): 1", "_"),
    ("a.py", "import fastapi\ndef f(a: int): 1", "import fastapi\ndef f(a: str): 1", "f"),
    ("a.py", "import b, os\nfrom c import e, d\nb.f(d)", "import b\nfrom c import d\nb.f(d)", "IMPORTS"),
    ("a.py", "import os.path\nos.path.join()", "from os.path import join\njoin()", "IMPORTS"),
    ("a.py", "from b import f\ndef g(): f()", "from c import f\ndef g(): f()", "g, the import of f"),
    ("a.py", "", "import plugins", "the import of plugins"),
    ("a.py", "from b import receiver  # noqa: F401", "", "the import of receiver"),
    ("a.py", "patch()\nimport b\nb.f()", "import b\npatch()\nb.f()", "the import of b"),
    ("a.py", "if a: patch()\nimport b\nb.f()", "import b\nif a: patch()\nb.f()", "the import of b"),
    ("a.py", "import patch\nimport b\nb.f()", "import b\nimport patch\nb.f()", "the import of patch"),
    ("a.py", "import urllib.parse\nurllib.parse.quote()", "import urllib\nurllib.parse.quote()", "the import of urllib.parse"),
    ("a.py", "import os.path\nos.path.join()", "import os\nos.path.join()", "IMPORTS"),
    ("a.py", "from b import *\nfrom c import *", "from c import *\nfrom b import *", "its `import *` lines"),
    ("a.py", "from b import *", "from c import *", "its `import *` lines"),
    ("shop/api.py", "from .cart import total as total", "", "the export of total"),
    ("shop/__init__.py", "__version__ = '1.0'", "", "__version__"),
    ("shop/version.py", "MAJOR = 1\nMINOR = 2", "MAJOR = 2\nMINOR = 0", "VERSION"),
    ("shop/wire.py", "MAJOR = 1", "MAJOR = 2", "MAJOR"),
    ("shop/setup.py", "DEBUG = True", "DEBUG = False", "DEBUG"),
    ("shop/__init__.py", "from .cart import total", "", "the export of total"),
    ("shop/__init__.py", "__version__ = '1.0'", "__version__ = '1.1.dev0'", "VERSION"),
    ("shop/version.py", "VERSION = (1, 0, 0)", "VERSION = (1, 1, 0)", "VERSION"),
    ("shop/__init__.py", "API_VERSION = '1.0'", "API_VERSION = '1.1'", "API_VERSION"),
    ("shop/wire.py", "VERSION = '1.0'", "VERSION = '1.1'", "VERSION "),
    ("shop/__init__.py", "__version__ = '1.0'", "__version__ = run()", "__version__"),
    ("setup.py", "setup(version='1', install_requires=[])", "setup(version='2', install_requires=['a'])", "MANIFESTS"),
    ("setup.py", "setup(version='1', ext_modules=e)", "setup(version='2', ext_modules=e)", "MANIFESTS"),
    ("setup.py", "setup(ext_modules=[Extension('a')])", "setup(ext_modules=[])", "top-level code"),
    ("setup.py", "setup()", "os.system('make')\nsetup()", "top-level code"),
    ("a.js", "function f(a) { return a }", "/** @param {number} a */\nfunction f(a) { return a }", "COMMENTS"),
    ("a.js", "const a = x => ({'b': 'c', d: d})\nif (a) b()", 'const a = (x) => ({ b: "c", d, });\nif (a) { b(); }', "LAYOUT"),
    ("a.jsx", "const a = <p>b <i/></p>", "const a = (\n  <p>\n    b{' '}\n    <i />\n  </p>\n)", "LAYOUT"),
    ("a.jsx", "const a = <p>b <i/></p>", "const a = <p>b\n<i/></p>", "a"),
    ("a.jsx", "/** @jsx h */", "/** @jsx m */", "top-level code"),
    ("a.js", "function f() { return a }", "function f() { return\na }", "f"),
    ("a.js", "const a = [1, 2]", "const a = [1, , 2]", "a"),
    ("a.js", "const a = b?.c.d", "const a = (b?.c).d", "a"),
    ("a.js", "const a = `b ${c}`", "const a = `b  ${c}`", "a"),
    ("a.js", "const a = /b c/", "const a = /b  c/", "a"),
    ("a.js", "for (;a;) b()", "for (a;;) b()", "top-level code"),
    ("a.js", "if (a) b()", "if (a); b()", "top-level code"),
    ("a.js", "exports.f = function () { a }", "'use strict'\nexports.f = function () { b }", "exports.f, top-level code"),
    ("a.js", "import b from 'b'\nimport {d, c} from 'c'\nb(c, d)", "import {c, d} from 'c'\nimport b from 'b'\nb(c, d)", "IMPORTS"),
    ("a.js", "import 'b'\nimport 'c'", "import 'c'\nimport 'b'", "top-level code"),
    ("a.js", "'use client'\nimport b from 'b'\nb()", "import b from 'b'\n'use client'\nb()", "top-level code"),
    ("a.js", "const c = require('c')\nconst { b } = require('b')\nb(c)", "const { b } = require('b')\nconst c = require('c')\nb(c)", "IMPORTS"),
    ("a.js", "setUp()\nconst b = require('b')\nb()", "const b = require('b')\nsetUp()\nb()", "the import of b"),
    ("a.js", "const { b } = require('b')\nb()", "import { b } from 'b'\nb()", "the way it is loaded"),
    ("a.js", "function f() {}\nfunction g() {}\nmodule.exports = { f, g }", "function f() {}\nfunction g() {}\nmodule.exports = { f }", "the export of g"),
    ("a.js", "function f() {}", "export function f() {}", "the export of f"),
    ("a.ts", "export function f(a, b = 1) { return a.c }", "export function f<T>(a?: T, b: N = 1): T { return (a! as C).c }", "TYPES"),
    ("a.ts", "export {}", "import type {B} from './b'\nimport {C} from 'c'\nexport interface A { b: B }\nexport type D = C", "TYPES"),
    ("a.ts", "class A { b = 1; f() {} }", "abstract class A<T> implements I { private readonly b: N = 1; abstract g(): void; public f(): void {} }", "TYPES"),
    ("a.ts", "class A { constructor(b: B) {} }", "class A { constructor(private b: B) {} }", "A.constructor"),
    ("a.ts", "@Service() class A { constructor(b: B) {} }", "@Service() class A { constructor(b: C) {} }", "A"),
    ("a.js", "// @flow\nfunction f(a: A) {}", "// @flow\nfunction f(a: B) {}", "TYPES"),
    ("a.ts", "enum A { B, C }", "enum A { C, B }", "A"),
    ("a.ts", "import {B} from 'b'\nnew B()", "import type {B} from 'b'\nnew B()", "top-level code"),
    ("src/version.ts", "export const VERSION = '1.0.0'", "export const VERSION = '1.1.0'", "VERSION"),
    ("a.go", GO + "func F() {}", "// Package a is.\n" + GO + "//go:generate b\n// F does.\nfunc F() {}", "COMMENTS"),
    ("a.go", GO + "func F(a interface{}) { b(0644, (c)) }", GO + "func F(a any) {\n\tb(0o644,\n\t\tc,\n\t)\n}\n", "LAYOUT"),
    ("a.go", GO + "func F() {}", "//go:build linux\n\n" + GO + "func F() {}", "F"),
    ("a.go", GO + "//go:embed a\nvar A string\n", GO + "//go:embed b\nvar A string\n", "A"),
    ("a.go", GO + '// #define N 1\nimport "C"\n', GO + '// #define N 2\nimport "C"\n', "top-level code"),
    ("a.go", GO + 'type A struct{ B int `json:"b"` }\n', GO + 'type A struct{ B int `json:"c"` }\n', "A"),
    ("a.go", GO + "func (a *A) F(b int32) {}", GO + "func (a *A) F(b int64) {}", "A.F"),
    ("a.go", GO + 'import "math/rand"\nvar A = rand.Read\n', GO + 'import "crypto/rand"\nvar A = rand.Read\n', "A, the import of rand"),
    ("a.go", GO, "package b\n", "the name of its package"),
    ("a.go", GO, GO + 'import _ "image/png"\n', "top-level code"),
    ("protocol.go", GO + 'const Version = "1.0.0"\n', GO + 'const Version = "2.0.0"\n', "Version"),
    ("version.go", GO + 'const Version = "1.0.0"\n', GO + 'const Version = "1.1.0"\n', "VERSION"),
    ("src/lib.rs", "pub fn f() {}", "//! A crate.\n/// Does.\npub fn f() {}", "COMMENTS"),
    ("src/lib.rs", "fn f() {}", "#![forbid(unsafe_code)]\n#[allow(clippy::all)]\n#[must_use]\nfn f() {}", "LINT"),
    ("src/lib.rs", "fn f() {}", "fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn a() {} }", "TESTS"),
    ("src/lib.rs", "fn f<'a>(a: &'a B<'a>) {}", "fn f(a: &B<'_>) {}", "TYPES"),
    ("src/lib.rs", "fn f() { match a { B => { c!(d, e,) } } }", "fn f() { match a { B => c!(d, e), } }", "LAYOUT"),
    ("src/lib.rs", "use b::C;\nuse b::D;\nfn f(c: C, d: D) {}", "use b::{D, C};\nfn f(c: C, d: D) {}", "IMPORTS"),
    ("src/lib.rs", "fn f() { [0; 3] }", "fn f() { [0, 3] }", "f"),
    ("src/lib.rs", "fn f() { vec![0; 3] }", "fn f() { vec![0, 3] }", "f"),
    ("src/lib.rs", "fn f() { g() }", "fn f() { g(); }", "f"),
    ("src/lib.rs", "fn f() { let a: u8 = g(); }", "fn f() { let a: u16 = g(); }", "f"),
    ("src/lib.rs", "struct A;", "#[derive(Clone)]\nstruct A;", "A"),
    ("src/lib.rs", "fn f() {}", '#[cfg_attr(unix, allow(dead_code), no_mangle)]\nfn f() {}', "f"),
    ("src/lib.rs", "impl A { fn f() {} }", "impl A { pub fn f() {} }", "A::f"),
    ("src/lib.rs", "use displaydoc::Display;\n/// a\nstruct E;", "use displaydoc::Display;\n/// b\nstruct E;", "E"),
    ("src/lib.rs", "#[derive(Parser)]\nstruct A {\n/// a\nb: B }", "#[derive(Parser)]\nstruct A {\n/// c\nb: B }", "COMMENTS"),
    ("src/lib.rs", "fn f() { (a.b)() }", "fn f() { a.b() }", "f"),
    ("src/lib.rs", "type A = (B,);", "type A = (B);", "A"),
    ("a.c", "int f(){return 1;}\n", "/* One. */\nint f()\n{\n  return 1; // one\n}\n", "COMMENTS"),
    ("a.c", "#define N 1\n", "#define N 2\n", "its code changed"),
    ("a.c", "#define F(a) a\n", "#define F (a) a\n", "its code changed"),
    ("a.c", "#if 0\nint a;\n#else\nint b;\n#endif\n", "#if 1\nint a;\n#else\nint b;\n#endif\n", "its code changed"),
    ("a.c", 'char *a = "b /* c */";\n', 'char *a = "b ";\n', "its code changed"),
    ("a.c", "int a = b - -c;\n", "int a = b --c;\n", "its code changed"),
    ("a.c", "// a\nint b;\n", "// a \\\nint b;\n", "its code changed"),
    ("run.sh", "#!/bin/sh\necho a\n", "#!/bin/sh\n# Says a.\necho a # here\n", "COMMENTS"),
    ("run.sh", "cat <<E\n# a\nE\n", "cat <<E\n# b\nE\n", "its code changed"),
    ("run.sh", "echo a b\n", "echo a\nb\n", "its code changed"),
    ("a.rb", "def f\n  1\nend\n", "# One.\ndef f\n  1 # one\nend\n", "COMMENTS"),
    ("a.rb", "a = 'b'\n", "# frozen_string_literal: true\na = 'b'\n", "its code changed"),
    ("shop/a.yml", "a: 1\n", "# One.\na: 1\n", "COMMENTS"),
    ("shop/a.yml", "a: 1\n", "a: '1'\n", "a file that may ship"),
    ("shop/a.json", '{"a": 1}', '{"a": true}', "a file that may ship"),
]  # fmt: skip


@pytest.mark.parametrize("path, before, after, what", EDITS)
def test_source_is_compared_by_what_it_does(path, before, after, what):
    expected = {what} if what in Harmless.__members__ else {path: what.strip()}
    assert found(kind({path: before}, {path: after})) == expected


def test_a_constant_is_the_version_only_if_the_manifest_agrees():
    def files(manifest, constant):
        return {"package.json": f'{{"version": "{manifest}"}}', "src/a.js": f"const VERSION = '{constant}'"}

    assert found(kind(files("1.0.0", "1.0.0"), files("1.1.0", "1.1.0"))) == {"MANIFESTS", "VERSION"}
    assert found(kind(files("3.0.0", "1.0.0"), files("3.0.0", "1.1.0"))) == {"src/a.js": "VERSION"}


def test_annotations_act_where_another_file_makes_them():
    base = {"shop/base.py": "import pydantic\nclass Model(pydantic.BaseModel): pass\nclass Plain: pass"}
    for parent, acts in (("Model", True), ("Plain", False)):
        source = f"from .base import {parent}\nclass A({parent}):\n    x: %s"
        assert kind(base | {"shop/a.py": source % "int"}, {"shop/a.py": source % "str"}).needs_red == acts
    for use, acts in (("def f(a): return isinstance(a, N)", True), ("def f(a: N): return a", False)):
        files = {"shop/a.py": "N = int | str", "shop/b.py": f"from .a import N\n{use}"}
        assert kind(files, {"shop/a.py": "N = int | bytes"}).needs_red == acts


MODULE = {"go.mod": "module x.io/m\n"}
TOTAL = PROJECT["shop/cart.py"]
# The files before, those that git sees renamed, the edits, and an edit more with which it is no pure move.
MOVES = {
    "a Python module": (
        {"shop/pay.py": "from . import cart\ndef pay(): return cart.total([])"},
        {"shop/cart.py": "shop/sums.py"},
        {"shop/pay.py": "from shop.sums import total\ndef pay(): return total([])"},
        {"shop/sums.py": TOTAL.replace("sum", "max")},
    ),
    "a Python module, with an importer left behind": (
        {"shop/pay.py": "from .cart import total\nx = total([])"},
        {"shop/cart.py": "shop/sums.py"},
        {"shop/pay.py": "from .sums import total\nx = total([])"},
        {"shop/pay.py": "from .cart import total\nx = total([])"},
    ),
    "a package into src": (
        {"shop/prices.csv": "1", "shop/cart.py": "HERE = __file__"},
        {f"shop/{name}": f"src/shop/{name}" for name in ("__init__.py", "cart.py", "prices.csv")},
        {},
        {"src/shop/prices.csv": "2"},
    ),
    "a Python function": (
        {"shop/a.py": "from math import floor\ndef f(x): return floor(x)\ndef g(): return f(1)"},
        {},
        {"shop/a.py": "from .b import f\ndef g(): return f(1)", "shop/b.py": "import math\ndef f(x): return math.floor(x)"},
        {"shop/b.py": "from numpy import floor\ndef f(x): return floor(x)"},
    ),
    "a function that registers itself": (
        {"shop/a.py": "from web import route\n@route\ndef f(): 1\ndef g(): 2"},
        {},
        {"shop/a.py": "from . import b\ndef g(): 2", "shop/b.py": "from web import route\n@route\ndef f(): 1"},
        {"shop/a.py": "def g(): 2"},
    ),
    "a TypeScript module": (
        {"src/index.ts": "export * from './a.js'\nexport { f as g } from './a'", "src/a.ts": "export function f() {}"},
        {"src/a.ts": "src/b/index.ts"},
        {"src/index.ts": "export * from './b/index.js'\nexport { f as g } from './b'"},
        {"src/index.ts": "export { f as g } from './b'"},
    ),
    "a JavaScript function": (
        {"src/a.js": "const N = 1\nfunction f() { return N }\nexport const g = () => f()"},
        {},
        {"src/a.js": "import { f } from './b'\nexport const g = () => f()", "src/b.js": "const N = 1\nexport function f() { return N }"},
        {"src/b.js": "const N = 2\nexport function f() { return N }"},
    ),
    "a CommonJS function": (
        {"src/a.js": "function f() {}\nfunction g() { f() }\nmodule.exports = { g }"},
        {},
        {"src/a.js": "const { f } = require('./b')\nfunction g() { f() }\nmodule.exports = { g }", "src/b.js": "function f() {}\nmodule.exports = { f }"},
        {"src/b.js": "function f() {}"},
    ),
    "a CommonJS function whose export stands above it": (
        {"src/a.js": "const { f } = require('./b')\nfunction g() { f() }", "src/b.js": "module.exports = { f, h }\nfunction f() {}\nfunction h() {}"},
        {},
        {"src/a.js": "function g() { f() }\nfunction f() {}", "src/b.js": "module.exports = { h }\nfunction h() {}"},
        {"src/a.js": "function g() { f() }\nfunction f() { h() }"},
    ),
    "a function of a module that is required whole": (
        {"src/a.js": "function f() {}\nfunction g() {}\nmodule.exports = { f, g }", "src/c.js": "require('./a').f()"},
        {},
        {"src/a.js": "const { f } = require('./b')\nfunction g() {}\nmodule.exports = { f, g }", "src/b.js": "function f() {}\nmodule.exports = { f }"},
        {"src/a.js": "function g() {}\nmodule.exports = { g }"},
    ),
    "an entry point": (
        {"pyproject.toml": '[project.scripts]\nshop = "shop.a:main"', "shop/a.py": "def main(): 1\ndef g(): 2"},
        {},
        {"pyproject.toml": '[project.scripts]\nshop = "shop.b:main"', "shop/a.py": "def g(): 2", "shop/b.py": "def main(): 1"},
        {"pyproject.toml": '[project.scripts]\nshop = "shop.a:main"'},
    ),
    "a module that an entry point names": (
        {"pyproject.toml": '[project.scripts]\nshop = "shop.cart:total"', "tests/test_a.py": "import shop.cart"},
        {"shop/cart.py": "shop/sums.py"},
        {"pyproject.toml": '[project.scripts]\nshop = "shop.sums:total"'},
        {"pyproject.toml": '[project.scripts]\nshop = "shop.cart:total"'},
    ),
    "a module into a package": (
        {"pyproject.toml": '[project.scripts]\nshop = "shop.cart:total"', "tests/test_a.py": "import shop.cart"},
        {"shop/cart.py": "shop/cart/__init__.py"},
        {},
        {"shop/cart/__init__.py": TOTAL.replace("sum", "max")},
    ),
    "a function that a setting names": (
        {"shop/settings.py": "MIDDLEWARE = ['shop.a.auth']", "shop/a.py": "def auth(): 1\ndef g(): auth()"},
        {},
        {"shop/a.py": "from .b import auth\ndef g(): auth()", "shop/b.py": "def auth(): 1"},
        {"shop/a.py": "from . import b\ndef g(): b.auth()"},
    ),
    "a function that an index passes on": (
        {"src/index.js": "export * from './a'\nexport * from './b'", "src/a.js": "export function f() {}", "src/b.js": ""},
        {},
        {"src/a.js": "", "src/b.js": "export function f() {}"},
        {"src/b.js": "", "src/c.js": "export function f() {}"},
    ),
    "a function that reads a global": (
        {"shop/a.py": "n = 0\ndef f(): return n\ndef g():\n  global n\n  n = 1\ndef h(): 1"},
        {},
        {"shop/a.py": "n = 0\ndef f(): return n\ndef g():\n  global n\n  n = 1", "shop/b.py": "def h(): 1"},
        {"shop/a.py": "n = 0\ndef g():\n  global n\n  n = 1", "shop/b.py": "from .a import n\ndef f(): return n\ndef h(): 1"},
    ),
    "JavaScript into TypeScript": (
        {"src/a.js": "export class A extends B { c = 1; f(d = 2, { e }) {} }"},
        {"src/a.js": "src/a.ts"},
        {"src/a.ts": "export class A extends B<C> { c: N = 1; f(d: N = 2, { e }: E): void {} }"},
        {"src/a.ts": "export class A extends B<C> { c: N = 2; f(d: N = 2, { e }: E): void {} }"},
    ),
    "a Go function": (
        {"a.go": GO + 'import "fmt"\nfunc F() { fmt.Print() }\nfunc G() { F() }'},
        {},
        {"a.go": GO + "func G() { F() }", "b.go": GO + 'import "fmt"\nfunc F() { fmt.Print() }'},
        {"b.go": None, "b_windows.go": GO + 'import "fmt"\nfunc F() { fmt.Print() }'},
    ),
    "a Go package": (
        MODULE | {"b/b.go": "package b\nfunc F() { g() }", "a.go": GO + 'import "x.io/m/b"\nvar A = b.F\n'},
        {"b/b.go": "internal/c/b.go"},
        {"internal/c/b.go": "package c\nfunc F() { g() }", "a.go": GO + 'import "x.io/m/internal/c"\nvar A = c.F\n'},
        {"a.go": GO + 'import c "y.io/c"\nvar A = c.F\n'},
    ),
    "a Rust module": (
        {"src/lib.rs": "mod a;\npub use a::F;\nfn g() { m!(crate::a::f()) }", "src/a.rs": "pub struct F;\npub fn f() {}"},
        {"src/a.rs": "src/b/mod.rs"},
        {"src/lib.rs": "mod b;\npub use crate::b::F;\nfn g() { m!(b::f()) }"},
        {"src/lib.rs": "mod b;\nuse crate::b::F;\nfn g() { m!(b::f()) }"},
    ),
    "a Rust function": (
        {"src/lib.rs": "fn f() {}\npub fn g() { f() }"},
        {},
        {"src/lib.rs": "mod a;\nuse a::f;\npub fn g() { f() }", "src/a.rs": "pub(crate) fn f() {}"},
        {"src/a.rs": "pub(crate) fn f() { panic!() }"},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MOVES)
def test_a_move_needs_no_red_while_every_name_means_what_it_did(name):
    before, renames, after, spoiled = MOVES[name]
    assert "MOVES" in found(kind(before, after, renames=renames))
    assert kind(before, after | spoiled, renames=renames).needs_red


@pytest.mark.parametrize(
    "old, new",
    [
        ("shop/off/a.py", "shop/plugins/a.py"),
        ("shop/a.py", "examples/a.py"),
        ("examples/a.py", "shop/a.py"),
        ("pages/a/index.js", "pages/b/a/index.js"),
        ("shop/a.html", "shop/b.html"),
    ],
)
def test_a_move_needs_a_red_where_the_place_itself_may_matter(old, new):
    assert kind({old: "x = 1"}, {}, renames={old: new}).needs_red


def test_an_import_is_not_unused_while_another_file_takes_it_from_there():
    files = {"shop/compat.py": "from json import loads", "shop/a.py": "from .compat import loads\ndef f(): loads()"}
    assert list(kind(files, {"shop/compat.py": ""}).behaviour) == ["shop/a.py"]


def test_an_import_is_not_unused_while_it_alone_loads_a_module_that_acts():
    files = {"shop/signals.py": "@receiver\ndef saved(): 1", "shop/apps.py": "from .signals import saved"}
    assert found(kind(files, {"shop/apps.py": ""})) == {
        "shop/apps.py": "it no longer imports shop/signals.py, and nothing else does"
    }
    assert not kind(files | {"shop/a.py": "from . import signals"}, {"shop/apps.py": ""}).needs_red


@pytest.mark.parametrize(
    "other, clashes",
    [
        ("from .b import f\ndef g(): f()", False),
        ("def f(): 2", True),
        ("__all__ = ['g']\ndef f(): 2\ndef g(): f()", False),
        ("try: from fast import f\nexcept ImportError: pass", True),
    ],
)
def test_wildcard_imports_may_be_sorted_unless_two_give_one_name(other, clashes):
    files = {"shop/a.py": "from .c import *\nfrom .b import *", "shop/b.py": "def f(): 1", "shop/c.py": other}
    assert kind(files, {"shop/a.py": "from .b import *\nfrom .c import *"}).needs_red == clashes


def test_a_file_that_asks_where_it_is_cannot_leave_its_folder():
    before = {"shop/cart.py": "HERE = __file__", "tests/test_a.py": "import shop.cart"}
    assert found(kind(before, {}, renames={"shop/cart.py": "shop/a/cart.py"})) == {"shop/a/cart.py": "HERE"}


def test_a_mode_a_link_and_an_empty_change_need_a_red():
    assert found(kind({}, {}, modes=["shop/cart.py"])) == {"shop/cart.py": "its mode changed"}
    assert found(kind({"shop/a.py": "b"}, {"shop/a.py": "(b)"}, links=["shop/a.py"])) == {"shop/a.py": "a link"}
    assert kind({}, {}).needs_red


def test_a_submodule_needs_a_red():
    trees = (Tree({"vendor/a"}, lambda path: None) for _ in range(2))
    assert found(kind_of(Diff(*trees, ["vendor/a"], {}, (), lambda path: False))) == {"vendor/a": "a submodule"}
