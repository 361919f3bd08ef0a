"""What a process does to the parts that confine it, or leaves for them, harms no later one. All are decoys."""

import os
import socket
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest

from bondsmith.gates.user_deps.links import UserDeps
from bondsmith.hosts.runtime import harness_files
from bondsmith.hosts.runtime.sandbox import landlock
from tests.support.repos import write
from tests.support.runs import until
from tests.support.sandboxed import MECHANISMS, Machine

pytestmark = pytest.mark.anyio


@pytest.fixture(params=MECHANISMS)
def machine(request, tmp_path, monkeypatch):
    monkeypatch.delenv("BONDSMITH_CACHES")
    return Machine(tmp_path, request.param)


@pytest.mark.parametrize("after", [(), ("true",)])
async def test_its_monitor_is_out_of_reach(machine, after):
    script = "for each in mem fd/1; do (exec 3> /proc/$PPID/$each) 2> /dev/null && echo $each; done; echo tried"
    assert await machine.says(script, options={"after": after, "kind": "gate"}) == "tried"


async def test_its_folders_are_removed_however_deep_or_closed(machine):
    nest = "import os\nfor _ in range(1100): os.mkdir('d'); os.chdir('d')\nos.chmod('..', 0)"
    temp = await machine.says(f'cd && python -c "{nest}" && cd "$TMPDIR" && mkdir -p a/b && chmod 500 a && pwd')
    assert not list(machine.home.run.glob("homes/*")) and not Path(temp, "a/b").exists()


async def test_a_sockets_name_hides_no_file_that_took_its_place(machine):
    write(machine.folder, {"tools/data": "found\n", "tools/run.sh": f"cat {machine.folder}/tools/data"})
    with tempfile.TemporaryDirectory() as short, closing(socket.socket(socket.AF_UNIX)) as of_another_job:
        of_another_job.bind(f"{short}/s")
        os.unlink(f"{short}/s")
        os.symlink(machine.folder / "tools/data", f"{short}/s")
        assert await machine.says(f"sh {machine.folder}/tools/run.sh") == "found"


async def test_an_abstract_socket_is_out_of_reach_on_an_open_network(machine):
    if not landlock.has("scopes"):
        pytest.skip("this kernel's Landlock does not cover abstract sockets")
    name = f"decoy-{os.urandom(6).hex()}"
    with closing(socket.socket(socket.AF_UNIX)) as decoy:
        decoy.bind(f"\0{name}")
        decoy.listen()
        dial = f"import socket; socket.socket(socket.AF_UNIX).connect(chr(0) + '{name}')"
        assert "PermissionError" in (await machine.run(f'python -c "{dial}"', in_feature=False)).out


@pytest.mark.parametrize("link, target, home", [("me", "user", "me"), ("all users", ".", "all users/user")])
async def test_home_may_lie_behind_a_link(machine, link, target, home):
    (machine.folder / link).symlink_to(target)
    machine.env["HOME"] = str(machine.folder / home)
    write(machine.user, {".npmrc": "fund=false\n"})
    assert await machine.says("cd && echo > new && cat .npmrc && ! cat notes.md 2> /dev/null") == "fund=false"


async def test_it_can_signal_what_its_before_started(machine):
    before = ("/bin/sh", "-c", "sleep 600 & echo $! > pid")
    assert await machine.says("kill $(cat pid) && echo ended", options={"before": before}) == "ended"


async def test_a_script_named_from_its_tree_brings_nothing_of_the_folder_that_bondsmith_runs_in(machine, monkeypatch):
    for tree in (machine.checkout, machine.own):
        write(tree, {"test.sh": f"echo ran; cat {machine.checkout}/.env"})
        (tree / "test.sh").chmod(0o755)
    monkeypatch.chdir(machine.checkout)
    out = (await machine.run("./test.sh")).out
    assert out.startswith("ran\n") and "DECOY" not in out


async def test_a_variable_that_leads_into_its_tree_brings_nothing_that_the_tree_names(machine):
    user, own = machine.user, machine.own
    write(user, {"private/file": "DECOY"})
    write(own, {"npmrc": f"cafile={user}/notes.md\n", "cargo/a": ""})
    (own / "cargo/registry").symlink_to(user / ".ssh")
    (own / "wheels").symlink_to(user / "private")
    env = {"NPM_CONFIG_USERCONFIG": f"{own}/npmrc", "CARGO_HOME": f"{own}/cargo", "PIP_FIND_LINKS": f"{own}/wheels"}
    out = (await machine.run(f"echo ran; cat {user}/notes.md cargo/registry/id wheels/file", options={"env": env})).out
    assert out.startswith("ran\n") and "DECOY" not in out


async def test_a_silent_proxy_of_the_users_keeps_no_thread_after_the_job(machine):
    port = "int(os.environ['https_proxy'].split(':')[-1])"
    ask = f"socket.create_connection(('127.0.0.1', {port})).send(b'CONNECT a.invalid:443 HTTP/1.1\\r\\n\\r\\n')"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        machine.env["https_proxy"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        await machine.says(f'python -c "import os, socket; {ask}"', hosts=["a.invalid"])
        until(lambda: not any("_serve" in each.name for each in threading.enumerate()))


def test_a_link_to_itself_on_the_way_to_a_hooks_script_is_hidden(tmp_path):
    (tmp_path / "scripts").symlink_to("scripts")
    assert list(harness_files.survey(tmp_path, ["scripts/hook.sh"])) == ["scripts"]


def test_links_in_the_place_of_a_kept_folder_lead_no_write_out_of_the_clone(tmp_path):
    write(tmp_path, {"user/bin/bondsmith": "DECOY", "venv/pyvenv.cfg": "", "clone/a": ""})
    clone, deps = tmp_path / "clone", UserDeps(active=tmp_path / "venv")
    (clone / ".git").symlink_to(tmp_path / "user/bin")
    deps.link(clone, kept := clone / ".git/bondsmith")
    (kept / "venv").rename(kept / "old")
    (kept / "venv").symlink_to(tmp_path / "user/new")
    deps.link(clone, kept)
    assert (tmp_path / "user/bin/bondsmith").read_text() == "DECOY" and os.listdir(tmp_path / "user") == ["bin"]
    assert (kept / "venv/pyvenv.cfg").exists()


def test_odd_files_in_a_trees_virtual_environment_are_passed_over(tmp_path):
    site = "kept/venv/lib/python3.11/site-packages"
    odd = {"a.pth": f"/\0\n{tmp_path}/loop", "b.pth/c": "", "bondsmith.from": "n" * 5000}
    write(tmp_path, {"kept/venv/pyvenv.cfg": "", **{f"{site}/{name}": text for name, text in odd.items()}})
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / site / "pipe.pth")
    env = UserDeps(active=tmp_path / "venv").environment({}, tmp_path, tmp_path / "kept")
    assert env == {"PYTHONPATH": f"{tmp_path}/kept/python"}
