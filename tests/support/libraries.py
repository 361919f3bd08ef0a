"""A library and a consumer in each ecosystem, and a scripted Worker that changes both.

The library renames `price` to `cost`, which breaks the consumer. Each consumer's pin excludes the library's version.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass

from tests.support.repos import make_repo, write
from tests.support.runs import make_tasks

# It commits the files of its Step, if it has any. After `green`, the Gate's command in its prompt must pass.
WORKER = """
    prompt=$(cat)
    case $BONDSMITH_STEP in
        review) for name in $BONDSMITH_WRITES; do echo '{"findings": []}' > "$BONDSMITH_DOCS/$name"; done; exit ;;
    esac
    [ -d "PLAY/$BONDSMITH_TASK/$BONDSMITH_STEP" ] || exit 0
    cp -R "PLAY/$BONDSMITH_TASK/$BONDSMITH_STEP/." .
    if [ "$BONDSMITH_STEP" = green ]; then
        command=$(printf '%s\\n' "$prompt" | sed -n '/^# test$/{n;p;}')
        [ -n "$command" ] && sh -c "$command" || exit 1
    fi
    git add -A && git commit -qm "$BONDSMITH_STEP"
"""
RENAME = {"id": "rename", "repo": "lib", "may_change_tests": ["*test*"]}
ADAPT = {"id": "adapt", "repo": "app", "needs": ["rename"]}


@dataclass(frozen=True)
class Pair:
    lib: dict
    app: dict
    lib_code: str  # these are paths
    lib_test: str
    app_code: str
    old: str = "price"
    new: str = "cost"

    def renamed(self, files, path):
        return {path: re.sub(rf"\b{self.old}\b", self.new, files[path])}

    def make(self, user, settings=""):
        """Makes the repos and the Worker. The library's name is not its package's."""
        play = user.folder / "play"
        write(play / "rename/red", self.renamed(self.lib, self.lib_test))
        write(play / "rename/green", self.renamed(self.lib, self.lib_code))
        write(play / "adapt/green", self.renamed(self.app, self.app_code))
        user.worker(WORKER.replace("PLAY", str(play)), settings)
        return make_repo(user.folder / "lib", self.lib), make_repo(user.folder / "app", self.app)


def init(user, flow, *tasks):
    """The consumer is named first, so that no order comes from that."""
    graph = make_tasks(user.folder, tasks)
    return user.run("init", "f", "--flow", flow, "--repo", "app", "--repo", "lib", "--doc", graph)


def install_published_copy(app):
    """Gives the consumer a virtual environment with a release of the library: both names, and one more module."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", app / ".venv"], check=True)
    (site,) = app.glob(".venv/lib/*/site-packages")
    files = {"prices/__init__.py": "def price(count):\n    return 3 * count\n\n\ncost = price\n", "old_prices.py": ""}
    record = "".join(f"{name},,\n" for name in files)
    info = {"METADATA": "Name: Shop.Prices\nVersion: 1.0\n", "RECORD": record}
    write(site, files | {f"shop_prices-1.0.dist-info/{name}": text for name, text in info.items()})


def _unittest(module, check):
    return f"import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n{check}"


PYTHON = Pair(
    {
        "pyproject.toml": '[project]\nname = "Shop.Prices"\nversion = "2.0"\n',
        "src/prices/__init__.py": "def price(count):\n    return 3 * count\n",
        "tests/__init__.py": "",
        "tests/test_lib.py": _unittest("prices as lib", "        self.assertEqual(lib.price(2), 6)\n"),
    },
    {
        "pyproject.toml": '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["shop-prices<2"]\n',
        ".gitignore": ".venv\n",
        "cart.py": "from prices import price\n\n\ndef total(count):\n    return price(count) + 1\n",
        "tests/__init__.py": "",
        "tests/test_cart.py": _unittest("cart", "        self.assertEqual(cart.total(2), 7)\n"),
    },
    "src/prices/__init__.py",
    "tests/test_lib.py",
    "cart.py",
)


def _package(name, version, **more):
    return json.dumps({"name": name, "version": version, "scripts": {"test": "node --test"}, **more})


def _node_test(check):
    imports = "const assert = require('node:assert');\nconst { test } = require('node:test');\n"
    return f"{imports}test('it', () => {check});\n"


JAVASCRIPT = Pair(
    {
        "package.json": _package("@shop/unpublished", "2.0.0"),
        "index.js": "exports.price = (count) => 3 * count;\n",
        "test/lib.test.js": _node_test("assert.equal(require('..').price(2), 6)"),
    },
    {
        "package.json": _package("app", "1.0.0", dependencies={"@shop/unpublished": "^1.0.0"}),
        ".gitignore": "node_modules\n",
        "index.js": "const lib = require('@shop/unpublished');\nexports.total = (count) => lib.price(count) + 1;\n",
        "test/cart.test.js": _node_test("assert.equal(require('..').total(2), 7)"),
    },
    "index.js",
    "test/lib.test.js",
    "index.js",
)


def _go_test(package, call, result):
    body = f"\tif {call} != {result} {{\n\t\tt.Fail()\n\t}}\n"
    return f'package {package}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{\n{body}}}\n'


GO = Pair(
    {
        "go.mod": "module example.com/shop/lib\n\ngo 1.21\n",
        "lib.go": "package lib\n\nfunc Price(count int) int { return 3 * count }\n",
        "lib_test.go": _go_test("lib", "Price(2)", 6),
    },
    {
        "go.mod": "module example.com/shop/app\n\ngo 1.21\n\nrequire example.com/shop/lib v1.4.0\n",
        "app.go": 'package app\n\nimport "example.com/shop/lib"\n\nfunc Total(n int) int { return lib.Price(n) + 1 }\n',
        "app_test.go": _go_test("app", "Total(2)", 7),
    },
    "lib.go",
    "lib_test.go",
    "app.go",
    "Price",
    "Cost",
)

# The consumer's registry is a folder, with a release of the library that has both names.
_RELEASE = "pub fn price(count: u32) -> u32 { 3 * count }\npub use price as cost;\n"
CARGO = Pair(
    {
        "Cargo.toml": '[package]\nname = "shop-lib"\nversion = "2.0.0"\nedition = "2021"\n',
        ".gitignore": "target\nCargo.lock\n",
        "src/lib.rs": "pub fn price(count: u32) -> u32 {\n    3 * count\n}\n",
        "tests/it.rs": "#[test]\nfn it() {\n    assert_eq!(shop_lib::price(2), 6);\n}\n",
    },
    {
        "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nshop-lib = "1"\n',
        "Cargo.lock": 'version = 4\n\n[[package]]\nname = "app"\nversion = "1.0.0"\ndependencies = ["shop-lib"]\n\n'
        '[[package]]\nname = "shop-lib"\nversion = "1.2.0"\n'
        'source = "registry+https://github.com/rust-lang/crates.io-index"\n',
        ".gitignore": "target\n",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "vendor"\n',
        "vendor/shop-lib/Cargo.toml": '[package]\nname = "shop-lib"\nversion = "1.2.0"\nedition = "2021"\n',
        "vendor/shop-lib/.cargo-checksum.json": '{"files": {}}',
        "vendor/shop-lib/src/lib.rs": _RELEASE,
        "src/lib.rs": "pub fn total(count: u32) -> u32 {\n    shop_lib::price(count) + 1\n}\n",
        "tests/it.rs": "#[test]\nfn it() {\n    assert_eq!(app::total(2), 7);\n}\n",
    },
    "src/lib.rs",
    "tests/it.rs",
    "src/lib.rs",
)
