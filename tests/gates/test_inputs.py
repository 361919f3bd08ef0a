"""A stored result answers only while all that its Gate can read is as it was."""

import os
import socket
import sys
import time
from dataclasses import replace

import pytest

from bondsmith.gates import fingerprint
from bondsmith.gates.inputs import InputWatch
from bondsmith.gates.setup import Command
from bondsmith.gates.user_deps.links import UserDeps
from tests.support.gates import Shop
from tests.support.programs import require_sandbox
from tests.support.repos import write

pytestmark = pytest.mark.anyio
SITE = "lib/python3/site-packages"
INPUTS = {
    "a package in the checkout's venv": f"shop/.venv/{SITE}/dep/inner/deep.py",
    "a package in the active venv": f"active/{SITE}/dep/inner/deep.py",
    "an editable install": "editable/dep/deep.py",
    "node_modules": "shop/node_modules/dep/lib/deep.js",
    "a linked package": "linked/lib/deep.js",
    "PYTHONPATH": "path/dep/deep.py",
    "a Gate's own search path": "own/dep/deep.py",
    "a script that it names": "scripts/gate.sh",
    "a file beside that script": "scripts/parts/common.sh",
    "access read": "data/inner/rows.csv",
    "a program on PATH": "tool/bin/tool",
    "a toolchain's library": "tool/lib/libtool.so",
    "a version manager's choice": "user/.pyenv/version",
    "a version manager's program": "user/.nvm/versions/node/v1/bin/node",
    "a package installed for the user": f"user/.local/{SITE}/dep.py",
}


def with_inputs(folder):
    shop = Shop(folder, {".gitignore": ".venv/\nnode_modules/\n", "src/calc.py": ""})
    write(folder, dict.fromkeys(INPUTS.values(), "# 1\n") | {"shop/.venv/pyvenv.cfg": "", "active/pyvenv.cfg": ""})
    write(folder, {f"active/{SITE}/dep.pth": f"{folder}/editable\n{shop.repo}/src\n", "active/bin/x": ""})
    (shop.repo / "node_modules/linked").symlink_to(folder / "linked")
    path = f"{folder}/active/bin:{folder}/tool/bin:/usr/bin:/bin"
    shop.env |= {"PATH": path, "PYTHONPATH": f"{folder}/path", "HOME": f"{folder}/user"}
    shop.gate = {"run": f"sh {folder}/scripts/gate.sh", "env": {"NODE_PATH": f"{folder}/own"}}
    return shop


@pytest.fixture(autouse=True)
def confined():
    require_sandbox("bubblewrap")


async def test_an_edit_to_any_input_makes_a_pass_run_again_even_if_it_keeps_the_size_and_time(tmp_path):
    async with with_inputs(tmp_path).open(tally=False, access={"read": [f"{tmp_path}/data"]}) as shop:
        assert (await shop.run(shop.gate)).passed
        for name, path in INPUTS.items():
            assert await shop.is_reused(shop.gate), f"before {name}"
            before = (tmp_path / path).stat()
            (tmp_path / path).write_text("# 2\n")
            os.utime(tmp_path / path, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert not await shop.is_reused(shop.gate), name


async def test_running_tests_and_editing_the_users_own_code_leave_a_pass_good(tmp_path):
    async with with_inputs(tmp_path).open(tally=False) as shop:
        await shop.run(shop.gate)
        caches = [
            f"shop/.venv/{SITE}/__pycache__/dep.pyc",
            "shop/node_modules/.vite/x",
            "editable/.pytest_cache/x",
        ]
        write(tmp_path, dict.fromkeys([*caches, "shop/src/calc.py"], "new"))
        assert await shop.is_reused(shop.gate)


async def test_repos_share_a_fingerprint_only_if_their_gates_are_shown_the_same(tmp_path):
    async with Shop(tmp_path, name="repos/one").open() as shop:
        shop.env["PATH"] = "/usr/bin:/bin"
        watch, caller = InputWatch(shop.home.path), shop.caller()
        one, two = (UserDeps((tmp_path / "repos" / name,)) for name in ("one", "two"))
        assert await watch.current(caller, one) is await watch.current(caller, two)
        assert await watch.current(caller, one) != await watch.current(caller, replace(two, paths=("node_modules",)))


async def test_the_users_checkout_does_not_count_even_inside_a_folder_that_does(tmp_path):
    async with Shop(tmp_path, name="repos/shop").open(tally=False, access={"read": [f"{tmp_path}/repos"]}) as shop:
        await shop.run("true")
        (shop.repo / "a.txt").write_text("two\n")
        assert await shop.is_reused("true")


@pytest.mark.parametrize(
    "settings",
    [{"sandbox": "off"}, {"tally": True}, {"access": {"ports": [5432]}}, {"access": {"hosts": ["example.com"]}}],
)
async def test_a_result_whose_inputs_cannot_be_known_serves_only_its_own_command(tmp_path, settings):
    async with Shop(tmp_path).open(**{"tally": False, **settings}) as shop:
        assert [(await shop.ask("true"))[1] for _ in range(2)] == [False, True]
        assert not await shop.is_reused("true")


async def test_so_does_one_with_too_many_files_to_follow(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "MAX_FILES", 10)
    async with Shop(tmp_path).open(tally=False) as shop:
        assert [(await shop.ask("true"))[1] for _ in range(2)] == [False, True]
        assert not await shop.is_reused("true")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
async def test_on_an_open_network_only_a_run_that_connects_to_something_is_made_again(tmp_path, sandbox):
    require_sandbox(sandbox)
    with socket.create_server(("127.0.0.1", 0)) as server:
        async with Shop(tmp_path).open(tally=False, in_features=False, sandbox=sandbox) as shop:
            python = f'{sys.executable} -ISc "import socket; %s"'
            for code, reused in [
                ("socket.socket(socket.AF_UNIX).connect_ex('absent')", True),
                (f"socket.create_connection({server.getsockname()})", False),
            ]:
                assert (await shop.run(python % code)).passed
                assert await shop.is_reused(python % code) == reused


async def test_fresh_runs_the_gate_and_the_set_up_once_more(tmp_path):
    async with Shop(tmp_path).open(tally=False) as shop:
        setup, fresh = {"run": "od -N8 -x /dev/urandom > made"}, Command(fresh=True)
        first = await shop.run("cat made", setup=setup)
        answers = [await shop.ask("cat made", setup=setup, command=fresh) for _ in range(2)]
        assert [cached for _, cached in answers] == [False, True] and answers[0][0].tail != first.tail


async def test_a_pass_no_longer_answers_once_the_same_run_has_failed(tmp_path):
    async with Shop(tmp_path).open(tally=False) as shop:
        gate = {"run": 'test "$BONDSMITH_SLOT" = 0'}
        assert (await shop.run(gate)).passed
        async with shop.pool.lease("gate", owner="other"):
            assert not (await shop.run(gate, command=Command(fresh=True), rerun="a")).passed
        assert not await shop.is_reused(gate, rerun="b")


async def test_the_set_up_runs_again_when_a_script_outside_the_tree_changes(tmp_path):
    async with Shop(tmp_path).open(tally=False) as shop:
        for word in ("one", "two"):
            write(tmp_path, {"scripts/install.sh": f"echo {word} > made"})
            setup = {"run": f"sh {tmp_path}/scripts/install.sh"}
            assert await shop.says("cat made", setup=setup, command=Command()) == word


def test_a_file_that_changes_while_the_fingerprint_is_taken_makes_it_like_no_other(tmp_path):
    taken = fingerprint.Fingerprint(())
    began, file = time.time_ns(), tmp_path / "dep.py"
    while file.write_text("x") and file.stat().st_ctime_ns < began:
        pass  # until the file system's coarse clock has moved on
    taken.add_all([str(tmp_path)])
    assert taken.digest() != taken.digest()
