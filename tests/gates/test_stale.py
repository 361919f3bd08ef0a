"""Each way in which one tree could answer for another, with the real tools."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from bondsmith.git.clone import Clone
from tests.support.gates import Shop
from tests.support.programs import program
from tests.support.repos import git, write

pytestmark = pytest.mark.anyio
IGNORED = ".venv/\nnode_modules/\nbuild/\n*.egg-info/\n_version.py\n__pycache__/\ntarget/\n"
SETUPTOOLS, HATCH = "setuptools.build_meta", "hatchling.build"
INSTALLS = {  # the backend, the package's folder, more of pyproject.toml, and the installer's options
    "a path": (SETUPTOOLS, "src/calc", "", ["-e"]),
    "an import hook": (SETUPTOOLS, "lib/inner", '[tool.setuptools.package-dir]\ncalc = "lib/inner"', ["-e"]),
    "a tree of links": (SETUPTOOLS, "src/calc", "", ["-C", "editable_mode=strict", "-e"]),
    "a redirector": (HATCH, "src/calc", "[tool.hatch.build]\ndev-mode-exact = true", ["--no-deps", "-e"]),
    "a copy": (HATCH, "src/calc", "", []),
}
IMPORT = "-c 'import calc; calc.main()'"


def module(word):
    return f"def main():\n    print({word!r})\n"


def python_project(folder, kind="a path", venv="shop/.venv"):
    backend, package, extra, options = INSTALLS[kind]
    project = f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\n[project]\nname = "calc"\nversion = "1"\n'
    project += f'[project.scripts]\ncalc = "calc:main"\n{extra}\n'
    shop = Shop(folder, {"pyproject.toml": project, f"{package}/__init__.py": module("user"), ".gitignore": IGNORED})
    shop.venv, shop.package = folder / venv, package
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.venv], check=True)
    shop.site = next(shop.venv.glob("lib/*/site-packages"))
    (shop.site / "0-tools.pth").write_text(sysconfig.get_path("purelib") + "\n")  # the backends, with no download
    (shop.site / "dependency.py").write_text("")
    shop.install = [program("uv"), "pip", "install", "-q", "--offline", "--no-cache", "--no-build-isolation"]
    subprocess.run([*shop.install, "--python", shop.venv, *options, "."], cwd=shop.repo, check=True)
    shop.env |= {"PATH": f"{shop.venv}/bin:{shop.env['PATH']}", "VIRTUAL_ENV": str(shop.venv)}
    return shop


def snapshot(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if "__pycache__" not in file.parts)
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("kind", INSTALLS)
async def test_each_tree_runs_its_own_code_however_the_user_installed_it(tmp_path, kind):
    async with python_project(tmp_path, kind).open() as shop:
        before, main = snapshot(shop.repo), f"{shop.package}/__init__.py"
        ways = ["calc", ".venv/bin/calc", f"python {IMPORT}", f"{shop.venv}/bin/python {IMPORT}"]
        if kind != "a copy":
            ways += [f"python -I {IMPORT}", "env -i .venv/bin/calc", "PYTHONPATH=tests calc"]
        gate = " && ".join(["python -c 'import dependency'", *ways])
        for word in ("one", "two"):
            result = await shop.run(gate, {main: module(word)})
            assert (result.tail.split(), result.touched) == ([word] * len(ways), ())
        added = {main: "from calc.new import main\n", f"{shop.package}/new.py": module("new")}
        assert await shop.says("calc", added) == "new"
        if kind != "a copy":
            assert "No module named 'calc'" in (await shop.run("calc", {main: None})).tail
        assert snapshot(shop.repo) == before


@pytest.mark.slow
async def test_an_environment_outside_the_checkout_serves_gates_workers_and_worktrees(tmp_path):
    async with python_project(tmp_path, venv="my envs/calc").open(sandbox="off") as shop:
        write(shop.repo, {"src/calc/_version.py": "", "src/calc/forgotten.py": ""})
        main = {"src/calc/__init__.py": "import calc._version\n" + module("tree")}
        assert await shop.says(f"calc && python -I {IMPORT}", main) == "tree\ntree"
        assert "forgotten" in (await shop.run("python -c 'import calc.forgotten'")).tail

        before, install = snapshot(shop.venv), {"run": " ".join([*shop.install, "-e", "."])}
        assert await shop.says("calc", main, setup=install) == "tree"
        assert snapshot(shop.venv) == before

        clone = Clone(shop.store, shop.home.path / "clone")
        await clone.prepare(shop.head, "work")
        env = await shop.set_up(
            clone,
        )
        write(clone.path, {"src/calc/__init__.py": module("worker")})
        assert subprocess.run("calc", env=env, capture_output=True, text=True).stdout == "worker\n"
        assert await clone.uncommitted(shop.head) == ("src/calc/__init__.py",)

    git(shop.repo, "worktree", "add", "-q", tmp_path / "branch")
    shop.repo = tmp_path / "branch"
    async with shop.open():
        assert await shop.says("calc", {"src/calc/__init__.py": module("branch")}) == "branch"


async def test_a_worker_finds_the_python_of_a_venv_that_is_not_active(tmp_path):
    async with Shop(tmp_path, {".gitignore": ".venv\n"}).open() as shop:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.repo / ".venv"], check=True)
        await (clone := Clone(shop.store, shop.home.path / "features/f/clones/shop")).prepare(shop.head, "work")
        env = await shop.set_up(clone, gate={"run": "python -m pytest", "runner": "pytest"})
        assert shutil.which("python", path=env["PATH"]) == str(clone.path / ".venv/bin/python")


async def test_a_linked_package_and_a_search_path_lead_into_the_tree(tmp_path):
    async with Shop(tmp_path, {"src/calc/__init__.py": module("user"), "bin/tool": ""}).open() as shop:
        write(tmp_path, {"site/sitecustomize.py": "print('theirs')"})
        (tmp_path / "site/calc").symlink_to(shop.repo / "src/calc")
        shop.env["PATH"] += f":{shop.repo}/bin"
        gate = {"run": f'python {IMPORT}; echo "$PATH"', "env": {"PYTHONPATH": f"$PYTHONPATH:{tmp_path}/site"}}
        said = (await shop.says(gate, {"src/calc/__init__.py": module("tree")})).split("\n")
        assert said[:2] == ["theirs", "tree"] and "/tree/bin:" in said[2]


async def test_installing_a_package_makes_a_pass_run_again(tmp_path):
    async with Shop(tmp_path).open() as shop:
        write(shop.repo, {".venv/pyvenv.cfg": "", ".venv/lib/python3/site-packages/old.py": ""})
        assert [(await shop.ask("true"))[1] for _ in range(2)] == [False, True]
        write(shop.repo, {".venv/lib/python3/site-packages/new.py": ""})
        assert not (await shop.ask("true"))[1]


@pytest.mark.parametrize("prefix", [False, True])
async def test_bytecode_of_the_same_size_and_second_never_answers(tmp_path, prefix):
    async with Shop(tmp_path).open() as shop:
        shop.env.pop("PYTHONDONTWRITEBYTECODE", None)
        shop.env |= {"PYTHONPYCACHEPREFIX": str(tmp_path / "shared")} if prefix else {}
        for word in ("one", "two"):
            assert await shop.says(f"touch -t 202001010000 calc.py; python {IMPORT}", {"calc.py": module(word)}) == word


@pytest.mark.slow
async def test_node_modules_of_the_users_checkout_serve_with_the_trees_own_workspace(tmp_path):
    def package(name, **more):
        return json.dumps({"name": name, "version": "1.0.0", **more})

    files = {
        ".gitignore": IGNORED,
        "package.json": package("root", workspaces=["packages/*"]),
        "packages/calc/package.json": package("@shop/calc", bin={"calc": "index.js"}),
        "packages/calc/index.js": "#!/usr/bin/env node\nconsole.log('user')",
    }
    shop = Shop(tmp_path, files)
    npm = [program("npm"), "install", "--offline", "--no-audit", "--no-package-lock", f"--cache={tmp_path}/npm"]
    subprocess.run(npm, cwd=shop.repo, check=True, capture_output=True)
    write(shop.repo, {"node_modules/dep/index.js": "", "packages/calc/node_modules/inner/index.js": ""})
    async with shop.open():
        before = snapshot(shop.repo)
        gate = """mkdir -p node_modules/.cache; touch node_modules/.cache/x; node -e 'require("@shop/calc")'"""
        for word in ("one", "two"):
            code = {"packages/calc/index.js": f"require('dep'); require('inner'); console.log('{word}')"}
            result = await shop.run(f"{gate} && node node_modules/.bin/calc", code)
            assert (result.tail.split(), result.touched) == ([word, word], ())
        assert snapshot(shop.repo) == before


@pytest.mark.slow
async def test_cargo_never_runs_another_trees_binary(tmp_path):
    program("cargo")
    files = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n', ".gitignore": IGNORED}
    async with Shop(tmp_path, files).open() as shop:
        shop.env["CARGO_TARGET_DIR"] = str(tmp_path / "shared")
        gate = {"run": "cargo test --offline --lib", "runner": "cargo"}
        for value, outcome in [(1, "passed"), (2, "failed")]:
            result = await shop.run(gate, {"src/lib.rs": f"#[test]\nfn one() {{ assert_eq!(1, {value}); }}\n"})
            assert [test.outcome for test in result.tests] == [outcome]
        assert not (tmp_path / "shared").exists()


@pytest.mark.slow
async def test_go_never_replays_a_pass(tmp_path):
    program("go")
    test = 'package calc\nimport ("os/exec"; "testing")\n'
    test += 'func TestScript(t *testing.T) { if exec.Command("sh", "tool.sh").Run() != nil { t.Fail() } }\n'
    async with Shop(tmp_path, {"go.mod": "module calc\ngo 1.20\n", "calc_test.go": test}).open() as shop:
        for script, outcome in [("exit 0", "passed"), ("exit 1", "failed")]:
            result = await shop.run({"run": "go test ./...", "runner": "go"}, {"tool.sh": script})
            assert [test.outcome for test in result.tests] == [outcome]


async def test_inherited_options_drop_no_test(tmp_path):
    async with Shop(tmp_path, {"test_calc.py": "def test_add(): pass\ndef test_sub(): assert 0\n"}).open() as shop:
        shop.env["PYTEST_ADDOPTS"] = "-k add"
        result = await shop.run({"run": "python -m pytest", "runner": "pytest"})
        assert {test.name: test.outcome for test in result.tests} == {"test_add": "passed", "test_sub": "failed"}
        assert result.touched == () and os.path.exists(shop.home.path / result.folder / "output.log")
