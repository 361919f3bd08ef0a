"""A decoy login, shared between its user and Workers."""

import fcntl
import json
import os
import shutil
from contextlib import closing

import pytest

from bondsmith.hosts.runtime.sandbox import logins
from bondsmith.hosts.runtime.sandbox.logins import SharedLogin
from tests.support.repos import write
from tests.support.runs import until

OLD = {"type": "oauth", "access": "a0", "refresh": "r0", "expires": 1}
NEW = {"type": "oauth", "access": "a1", "refresh": "r1", "expires": 2}
OTHER = {"other": {"key": "decoy-key"}}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(logins, "EVERY", 0.005)
    monkeypatch.setattr(logins, "WRITE_SECONDS", 0.2)


@pytest.fixture
def users(tmp_path):
    write(tmp_path, {"user/auth.json": json.dumps({"own": OLD} | OTHER)})
    return tmp_path / "user/auth.json"


def share(users, lock="auth.json.lock/"):
    renewed = [f"own/{field}" for field in ("access", "refresh", "expires")]
    login = {"file": str(users), "entries": ["own"], "renewed": renewed, "lock": lock}
    return SharedLogin(users.parent.parent / "home", login)


def read(file):
    return json.loads(file.read_text() or "{}")


def in_place(file, content):
    file.write_text(json.dumps(content))


def by_rename(file, content):
    in_place(draft := file.with_name("draft"), content)
    draft.rename(file)


@pytest.mark.parametrize("rewrite", [in_place, by_rename])
def test_tokens_go_both_ways_while_workers_run_and_no_copy_stays(users, tmp_path, rewrite):
    with closing(share(users)) as first:
        copy = first.folder / "auth.json"
        with closing(share(users)) as second:
            assert (second.folder, read(copy)) == (first.folder, {"own": OLD})
            rewrite(copy, {"own": NEW})
            until(lambda: read(users) == {"own": NEW} | OTHER)
        rewrite(users, {"own": NEW | {"refresh": "r2"}})
        until(lambda: read(copy)["own"]["refresh"] == "r2")
        rewrite(copy, {"own": NEW | {"refresh": "r3"}})
    assert (read(users)["own"]["refresh"], users.stat().st_mode & 0o077) == ("r3", 0)
    assert not [file for file in (tmp_path / "home").rglob("*") if file.is_file() and file.stat().st_size]


DAMAGE = {
    "deleted": lambda copy: copy.unlink(),
    "made a folder": lambda copy: (copy.unlink(), (copy / "inner").mkdir(parents=True)),
    "closed": lambda copy: (copy.unlink(), copy.parent.chmod(0o500)),
    "emptied": lambda copy: copy.write_text(""),
    "logged out": lambda copy: in_place(copy, {}),
    "blanked": lambda copy: in_place(copy, {"own": NEW | {"refresh": ""}}),
    "of another kind": lambda copy: in_place(copy, {"own": NEW | {"expires": "never"}}),
    "a command": lambda copy: in_place(copy, {"own": OLD | {"type": "api_key", "key": "!true"}, "new": OLD}),
    "a command for a token": lambda copy: in_place(copy, {"own": NEW | {"access": "!true"}}),
    "a pipe": lambda copy: (os.mkfifo(copy.with_name("pipe")), copy.with_name("pipe").rename(copy)),
    "with no folder": lambda copy: shutil.rmtree(copy.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_but_a_renewal_reaches_the_user_or_the_next_worker(users, damage):
    before = users.read_bytes()
    with closing(share(users)) as first:
        DAMAGE[damage](first.folder / "auth.json")
        with closing(share(users)) as second:
            assert read(second.folder / "auth.json") == {"own": OLD}
    assert users.read_bytes() == before


def test_a_link_in_place_of_the_folder_leads_nowhere(users, tmp_path):
    write(tmp_path, {"decoy/auth.json": json.dumps({"own": NEW})})
    with closing(share(users)) as shared, logins._flocked(shared.writable.parent / "lock"):
        shutil.rmtree(shared.folder)
        shared.folder.symlink_to(tmp_path / "decoy")
    assert (read(users)["own"], read(tmp_path / "decoy/auth.json")["own"]) == (OLD, NEW)


@pytest.mark.parametrize(
    ("meanwhile", "after"),
    [
        ({"own": OLD, "added": {}}, {"own": NEW, "added": {}}),
        ({"own": OLD | {"refresh": ""}}, {"own": NEW}),  # its own session met the spent token
        ({"own": OLD | {"refresh": "again"}}, {"own": OLD | {"refresh": "again"}}),
        ({}, {}),
    ],
)
def test_a_renewal_waits_for_the_users_lock_and_never_undoes_their_login_or_logout(users, meanwhile, after):
    (lock := users.with_name("auth.json.lock")).mkdir()
    with closing(share(users)) as shared:
        in_place(shared.folder / "auth.json", {"own": NEW})
    assert read(users)["own"] == OLD
    in_place(users, meanwhile)
    lock.rmdir()
    share(users).close()
    assert read(users) == after


def test_a_lock_may_be_a_file_and_the_users_login_a_link(users, tmp_path):
    real = users.rename(tmp_path / "auth.json")
    users.symlink_to(real)
    with real.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with closing(share(users, "lock")) as shared:
            in_place(shared.folder / "auth.json", {"own": NEW})
        assert read(real)["own"] == OLD
    share(users, "lock").close()
    assert users.is_symlink() and read(real)["own"] == NEW
