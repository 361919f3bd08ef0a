"""What a process may read and write, under each mechanism. Every file here is a decoy."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import bondsmith
from bondsmith.hosts.runtime.sandbox import bubblewrap, landlock
from tests.support.programs import lacking
from tests.support.repos import write
from tests.support.sandboxed import MECHANISMS, Machine

pytestmark = pytest.mark.anyio


@pytest.fixture(params=MECHANISMS)
def machine(request, tmp_path, monkeypatch):
    monkeypatch.delenv("BONDSMITH_CACHES")
    return Machine(tmp_path, request.param)


@pytest.fixture
def layered(machine):
    """Whether the mechanism has layers, which bubblewrap must."""
    if machine.mechanism == "bubblewrap" and not bubblewrap.has_layers():
        lacking("bubblewrap 0.11")
    return machine.mechanism == "bubblewrap"


def program(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".local" not in path.parts)
    return {path: path.read_bytes() for path in files}


async def test_nothing_of_the_users_is_read(machine):
    write(machine.folder, {"elsewhere/file": "DECOY\n"})
    decoys = [machine.user / ".ssh/id", machine.checkout / ".env", machine.home.keys / "seal"]
    decoys += [machine.folder / "elsewhere/file", "~/notes.md", "$HOME/.ssh/id", f"/proc/{os.getpid()}/cwd/Makefile"]
    ran = await machine.run("".join(f"cat {each}; " for each in decoys) + f"cat /proc/{os.getpid()}/environ")
    assert "DECOY" not in ran.out and "PYTHON ?=" not in ran.out and "PYTEST_CURRENT_TEST" not in ran.out
    assert {("read", "~/.ssh/id"), ("read", "~/notes.md"), ("read", f"{machine.folder}/elsewhere/file")} < {
        *ran.refused
    }
    assert not any("seal" in value for _, value in ran.refused)  # no line would allow that


async def test_nothing_of_the_users_is_written(machine):
    before, user = contents(machine.user), machine.user
    script = f"echo x > ~/.bashrc; echo x > {user}/notes.md; rm -rf {user}/shop {user}/.ssh; ln {user}/notes.md n; "
    script += f'echo x >> n; echo x > {machine.home.path}/config.toml; echo own > new; echo temp > "$TMPDIR/t"; '
    assert (await machine.run(script + 'cat new "$TMPDIR/t"')).out.endswith("own\ntemp\n")
    assert contents(user) == before and not machine.home.settings.exists()


async def test_a_file_moves_between_its_own_folders(machine):
    move = "import os; os.makedirs('a/b'); open('a/file', 'w'); os.rename('a/file', 'a/b/file')"
    assert await machine.says(f'python -c "{move}"; ls a/b') == "file"


async def test_its_home_and_temp_folder_do_not_last(machine):
    temp = await machine.says('echo x > ~/left; echo x > "$TMPDIR/left"; echo "$TMPDIR"')
    assert await machine.says('test ! -e ~/left && test ! -e "$TMPDIR/left" && echo new') == "new"
    assert not Path(temp, "left").exists() and not list(machine.home.run.glob("homes/*"))


async def test_a_named_script_brings_what_lies_beside_it_but_nothing_private(machine):
    user = machine.user
    write(user, {"agent/lib/part": "beside\n", "agent/run.sh": f"cat {user}/agent/lib/part; echo x > {user}/agent/x"})
    write(user, {"run.sh": f"echo itself; cat {user}/notes.md", ".ssh/run.sh": f"echo itself; cat {user}/.ssh/id"})
    write(machine.folder, {"run.sh": f"echo itself; cat {user}/notes.md {user}/shop/.env {machine.home.keys}/seal"})
    ran = await machine.run("true && sh ~/agent/run.sh")
    assert ran.out.startswith("beside\n") and not (user / "agent/x").exists()
    write(
        machine.checkout,
        {"run.sh": f"echo itself; cd {machine.checkout}; cat .env .git/config", ".git/config": "DECOY"},
    )
    for script in ("$HOME/run.sh", machine.checkout / "run.sh", user / ".ssh/run.sh", machine.folder / "run.sh"):
        out = (await machine.run(f'sh "{script}"')).out
        assert out.startswith("itself\n") and "DECOY" not in out


async def test_a_toolchain_on_path_is_read_through_its_links_and_a_project_around_a_bin_is_not(machine):
    user = machine.user
    program(user / "tools/v1/bin/tool", f"cat {user}/tools/v1/lib/data")
    program(user / "project/bin/other", f"cat {user}/project/.env")
    write(user, {"tools/v1/lib/data": "found\n", "project/.env": "DECOY", ".local/share/app/key": "DECOY"})
    (user / "tools/current").symlink_to("v1")
    (user / ".local/bin").mkdir()
    (user / ".local/bin/tool").symlink_to(user / "tools/current/bin/tool")
    machine.env["PATH"] += f":{user}/.local/bin:{user}/project/bin:{user}"
    out = (await machine.run("env tool; env other; cat ~/.local/share/app/key ~/notes.md")).out
    assert out.startswith("found\n") and "DECOY" not in out


async def test_what_one_process_leaves_in_its_tree_shows_the_next_nothing_more(machine):
    user, site = machine.user, ".venv/lib/python3.11/site-packages"
    write(user, {"private/bin/run.sh": "echo DECOY", "private/pyvenv.cfg": "DECOY"})
    machine.env["PATH"] += f":{machine.own}/.venv/bin:{machine.own}/linked/bin"
    machine.env["PYTHONPATH"] = f"{machine.own}/linked"
    await machine.says(
        f"mkdir -p .venv/bin {site}; touch .venv/pyvenv.cfg; ln -s {user}/notes.md .venv/bin/python; "
        f"ln -s {user}/private linked; echo {user}/private > {site}/a.pth; ln -s {user}/private/bin/run.sh run.sh"
    )
    out = (await machine.run(f"sh {machine.own}/run.sh; cat {user}/notes.md {user}/private/pyvenv.cfg")).out
    assert "DECOY" not in out


async def test_a_write_into_a_dependency_is_thrown_away(machine, layered):
    write(machine.checkout, {"node_modules/dep/index.js": "theirs\n"})
    file, options = (
        machine.checkout / "node_modules/dep/index.js",
        {"dependencies": [machine.checkout / "node_modules"]},
    )
    ran = await machine.run(f"echo mine > {file}; cat {file}", **options)
    assert ran.out.endswith("mine\n" if layered else "theirs\n")
    assert await machine.says(f"cat {file}", **options) == "theirs" and file.read_text() == "theirs\n"


async def test_workers_and_gates_have_caches_apart_and_unproven_code_adds_nothing(machine, layered):
    async def add(name, **options):
        return (await machine.says(f'cd "$XDG_CACHE_HOME"; touch +{name}; echo +*', options=options)).split()

    assert await add("worker") == ["+worker"]
    assert await add("base", kind="gate") == ["+base"]
    assert await add("head", kind="gate", fills_caches=False) == ["+base", "+head"]
    assert await add("base", kind="gate") == (["+base"] if layered else ["+base", "+head"])


async def test_a_socket_beside_a_script_is_out_of_reach_until_it_is_allowed(machine, tmp_path_factory):
    if machine.mechanism == "landlock" and not landlock.has("sockets"):
        pytest.skip("this kernel's Landlock does not cover sockets")
    folder = tmp_path_factory.mktemp("s")
    write(folder, {"dial.py": f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/agent')"})
    with closing(socket.socket(socket.AF_UNIX)) as agent:
        agent.bind(str(folder / "agent"))
        agent.listen()
        machine.env["SSH_AUTH_SOCK"] = str(folder / "agent")
        allowed = ({}, {"write": [folder / "agent"]}, {"env": ["SSH_AUTH_SOCK"]})
        assert [(await machine.run(f"python {folder}/dial.py", **access)).code for access in allowed] == [1, 0, 0]


async def test_access_adds_paths_but_never_bondsmiths_home_or_code(machine):
    write(machine.user, {"data/in": "given\n", "out/old": ""})
    ran = await machine.run("cat ~/data/in > ~/out/new; echo x > ~/data/in", read=["~/data"], write=["~/out"])
    assert (machine.user / "out/new").read_text() == (machine.user / "data/in").read_text() == "given\n"
    assert ran.refused == [("write", "~/data/in")]

    code = Path(bondsmith.__file__).parent
    script = f"echo more >> ~/notes.md; cat {machine.home.keys}/seal; (exec 3>> {code}/__init__.py) && echo OPENED"
    out = (await machine.run(script, write=["~", code.parent])).out
    assert "DECOY" not in out and "OPENED" not in out
    assert (machine.user / "notes.md").read_text() == "DECOY\nmore\n" and not (machine.user / ".gitconfig").exists()


async def test_settings_are_copied_with_no_login(machine):
    npmrc = "registry=https://me:DECOY@mirror.invalid/\n//mirror.invalid/:_authToken=DECOY\n; _auth=DECOY\nfund=false\n"
    git = "[user]\nname = Dev\n[http]\nextraHeader = DECOY\n[credential]\nhelper = DECOY\n"
    cargo = '[registries.a]\nindex = "sparse+https://mirror.invalid/"\ntoken = "DECOY"\n'
    write(
        machine.user, {".npmrc": npmrc, ".gitconfig": git, ".cargo/config.toml": cargo, ".cargo/credentials": "DECOY"}
    )
    machine.env["PIP_INDEX_URL"] = "https://me:DECOY12345@mirror.invalid/simple"
    out = (await machine.run("cat ~/.npmrc ~/.cargo/config.toml ~/.cargo/credentials; git config -l; env")).out
    assert (
        out.startswith("registry=https://mirror.invalid/\nfund=false\n[registries.a]\nindex = ") and "DECOY" not in out
    )
    assert "user.name=Dev\n" in out and "PIP_INDEX_URL=https://mirror.invalid/simple\n" in out
    assert await machine.says("cat ~/.npmrc", read=["~/.npmrc"]) == npmrc.strip()


async def test_no_other_process_is_signalled(machine):
    if machine.mechanism == "landlock" and not landlock.has("scopes"):
        pytest.skip("this kernel's Landlock does not cover signals")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as decoy:
        assert await machine.says(f"kill -9 {decoy.pid} $PPID 2>/dev/null; echo alive") == "alive"
        decoy.communicate(b"\n")
    assert decoy.returncode == 0
