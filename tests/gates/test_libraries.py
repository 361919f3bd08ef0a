"""What a Gate finds of the repos that it uses, in real runs."""

import json
from dataclasses import replace

import pytest

from bondsmith.config.repo import DETECTED, RepoConfig
from bondsmith.facts.scope import Libraries, Repo, Scope
from bondsmith.gates.spec import gate_spec
from bondsmith.gates.used import neighbours_of
from bondsmith.git.store import Store
from bondsmith.runners.selection import Selection
from tests.support.gates import Shop
from tests.support.libraries import CARGO, JAVASCRIPT, PYTHON, install_published_copy
from tests.support.programs import long, program, require_sandbox
from tests.support.repos import commit, make_repo

pytestmark = pytest.mark.anyio


class Consumer(Shop):
    """Its libraries are at their HEADs, and began at their first commits."""

    def __init__(self, folder, files=None, **libraries):
        super().__init__(folder, files)
        self.libraries = {name: make_repo(folder / name, each) for name, each in libraries.items()}
        self.tables, self.forks = {}, {}

    async def ask(self, gate, tree=None, repeat=0, **options):
        caller, heads, stores = self.caller(gate, **options), {"shop": self.head}, {"shop": self.store}
        configs = {"shop": caller.config}
        for name, path in self.libraries.items():
            stores[name] = await Store.open(self.home, str(path))
            heads[name] = await stores[name].fetch("HEAD", self.env)
            configs[name] = RepoConfig.model_validate({"gates": {"test": {"run": "true"}}} | self.tables.get(name, {}))
            self.forks.setdefault(name, heads[name])
        repos = {
            name: Repo(name=name, origin="", base_branch="main", config=config, config_source=DETECTED)
            for name, config in configs.items()
        }
        scope = Scope(repos=repos, commits={}, libraries=Libraries(heads=heads, forks=self.forks))
        caller = replace(caller, neighbours=neighbours_of(scope, stores, "shop"))
        spec = await gate_spec(caller, "test", tree or self.head, Selection(), repeat, self.pool)
        return await self.service.run(spec, caller)


@pytest.mark.parametrize("sandbox", ["auto", pytest.param("landlock", marks=long)])
async def test_a_gate_reads_the_repos_that_it_uses_and_runs_again_when_one_moves(tmp_path, sandbox):
    if sandbox != "auto":
        require_sandbox(sandbox)
    shop = Consumer(tmp_path, lib={"v": "lib 1\n"}, core={"v": "core 1\n"}, other={"v": "other\n"})
    shop.tables["lib"] = {"gates": {"test": {"run": "true", "uses": ["core"]}}}
    gate = {"run": "cat made ../core/v; ! (echo more >> ../lib/v) 2>/dev/null && ! test -e ../other", "uses": ["lib"]}
    setup = {"run": "cp ../lib/v made; echo tampered > ../core/v"}
    async with shop.open(sandbox=sandbox):
        assert await shop.says(gate, setup=setup) == "lib 1\ncore 1"
        commit(shop.libraries["other"], {"v": "moved\n"})
        assert (await shop.ask(gate, setup=setup))[1]
        lib = commit(shop.libraries["lib"], {"v": "lib 2\n"})
        result, cached = await shop.ask(gate, setup=setup)
        assert (result.tail.strip(), cached) == ("lib 2\ncore 1", False)
        assert result.used == {"lib": lib, "core": shop.forks["core"]}
        assert not (await shop.run("test -e ../lib")).passed


async def test_python_never_imports_the_installed_copy(tmp_path):
    shop = Consumer(tmp_path, PYTHON.app, lib=PYTHON.lib)
    install_published_copy(shop.repo)
    code = (
        "import prices, importlib.metadata as m; print(hasattr(prices, 'cost'), m.version('shop-prices')); "
        "import old_prices"
    )
    async with shop.open():
        for python in (".venv/bin/python", ".venv/bin/python -I"):
            tail = (await shop.run(f'{python} -c "{code}"')).tail
            assert "False 2.0" in tail and "No module named 'old_prices'" in tail, tail


async def test_a_module_that_the_library_has_dropped_is_not_found_in_the_user_s_checkout_of_it(tmp_path):
    shop = Consumer(tmp_path, PYTHON.app, lib=PYTHON.lib | {"src/extra.py": ""})
    (elsewhere := tmp_path / "editable").mkdir()
    (elsewhere / "extra.py").touch()
    shop.env["PYTHONPATH"] = str(elsewhere)
    async with shop.open():
        assert "/lib/src/extra.py" in await shop.says("python -c 'import extra; print(extra.__file__)'")
        commit(shop.libraries["lib"], {"src/extra.py": None})
        assert "No module named 'extra'" in (await shop.run("python -c 'import extra'")).tail


async def test_a_gate_that_installs_over_the_link_to_a_library_does_not_pass(tmp_path):
    shop = Consumer(tmp_path, JAVASCRIPT.app, lib=JAVASCRIPT.lib)
    async with shop.open():
        result = await shop.run("rm -r node_modules && mkdir -p node_modules/@shop/unpublished")
        assert (result.ending, result.passed) == ("setup_failed", False)
        assert "replaced the link node_modules/@shop/unpublished" in result.report_problem
        assert "price" in await shop.says("cat node_modules/@shop/unpublished/index.js")


@long
async def test_npm_ci_takes_a_library_that_is_locked_at_a_release_and_has_to_be_built(tmp_path):
    name, gone = "@shop/unpublished", {"version": "1.0.0", "resolved": "https://registry.invalid/lib.tgz"}
    packages = {"": {"name": "app", "dependencies": {name: "^1.0.0"}}, f"node_modules/{name}": gone}
    lock = {"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages})}
    built = {"name": name, "version": "2.0.0", "main": "dist/index.js", "scripts": {"build": "cp -R src dist"}}
    lib = {"package.json": json.dumps(built), "src/index.js": JAVASCRIPT.lib["index.js"]}
    shop, gate = Consumer(tmp_path, JAVASCRIPT.app | lock, lib=lib), "node -p 'require(\".\").total(2)'; git status -s"
    async with shop.open():
        assert (await shop.says(gate, setup={"run": "npm ci --no-audit --no-fund"})).endswith("\n7")


@long
async def test_pnpm_takes_a_library_that_is_locked_at_a_release(tmp_path):
    program("pnpm")
    locked = {".": {"dependencies": {"@shop/unpublished": {"specifier": "^1.0.0", "version": "1.0.0"}}}}
    release = "@shop/unpublished@1.0.0"
    lock = {"lockfileVersion": "9.0", "importers": locked, "snapshots": {release: {}}}
    lock["packages"] = {release: {"resolution": {"integrity": "sha512-AA=="}}}
    shop = Consumer(tmp_path, JAVASCRIPT.app | {"pnpm-lock.yaml": json.dumps(lock)}, lib=JAVASCRIPT.lib)
    gate = "pnpm exec node -p 'require(\".\").total(2)'; git status -s"
    async with shop.open():
        assert (await shop.says(gate, setup={"run": "pnpm install --frozen-lockfile"})).endswith("\n7")


@long
async def test_pip_installs_a_consumer_whose_library_is_not_published(tmp_path):
    lib = PYTHON.lib | {"pyproject.toml": PYTHON.lib["pyproject.toml"] + 'dependencies = ["six"]\n'}
    shop, setup = (
        Consumer(tmp_path, PYTHON.app, lib=lib),
        {"run": "python -m venv .venv && .venv/bin/pip -q install -e ."},
    )
    async with shop.open():
        said = await shop.says(".venv/bin/python -c 'import cart, six; print(cart.total(2))'", setup=setup)
        assert said.splitlines()[-1] == "7"


@long
async def test_cargo_takes_a_library_that_is_not_published_and_leaves_the_lock_file(tmp_path):
    program("cargo")
    app = {path: text for path, text in CARGO.app.items() if not path.startswith("vendor")} | {"vendor/.keep": ""}
    shop = Consumer(tmp_path, app, lib=CARGO.lib)
    async with shop.open():
        assert "1 passed" in await shop.says("cargo test --locked && git diff --exit-code")
