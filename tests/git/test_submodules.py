import os
import shutil
import threading

import pytest

from bondsmith.features.unsaved import unsaved_commits
from bondsmith.git.clone import Clone
from bondsmith.git.objects import Objects
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import fetched

pytestmark = pytest.mark.anyio


def add(parent, url, path):
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", "-q", url, path)
    commit(parent, {})


@pytest.fixture
def nested(repo, tmp_path):
    """The shop has a library by a relative URL, which has another by its path."""
    add(make_repo(tmp_path / "lib", {"lib.txt": "lib"}), make_repo(tmp_path / "deep", {"deep.txt": "deep"}), "deep")
    add(repo, "../lib", "vendor/my lib")
    return repo


@pytest.mark.parametrize("how", ["checkout", "url", "plain clone"])
async def test_submodules_are_in_the_store_the_gates_tree_and_the_clone(home, nested, tmp_path, how):
    git(tmp_path, "clone", "-q", nested, "elsewhere/shop")
    origin = {"checkout": nested, "url": f"file://{nested}", "plain clone": tmp_path / "elsewhere/shop"}[how]
    store, _, base = await fetched(home, origin)
    assert store.read(store.with_submodules(base), "vendor/my lib/deep/deep.txt") == b"deep"
    clone = Clone(store, home / "clone")
    for fresh in (False, False, True):
        await clone.prepare(base, "bondsmith/fix", fresh=fresh)
        assert (clone.path / "vendor/my lib/deep/deep.txt").read_text() == "deep"
        assert (git(clone.path, "status", "--porcelain"), await clone.uncommitted(base)) == ("", ())


async def test_a_commit_that_only_the_users_submodule_has_is_found(home, nested):
    commit(nested / "vendor/my lib", {"lib.txt": "not pushed"})
    commit(nested, {})
    store, _, base = await fetched(home, nested)
    assert store.read(store.with_submodules(base), "vendor/my lib/lib.txt") == b"not pushed"


async def test_a_workers_change_to_a_submodule_is_seen_and_collected(home, nested):
    store, _, base = await fetched(home, nested)
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    write(clone.path, {"vendor/my lib/lib.txt": "edited"})
    assert await clone.uncommitted(base) == ("vendor/my lib/lib.txt",)
    commit(clone.path / "vendor/my lib", {})
    assert await clone.uncommitted(base) == ("vendor/my lib",)
    commit(clone.path, {})
    tip = await clone.collect()
    assert await clone.uncommitted(tip) == ()
    assert store.read(store.with_submodules(tip), "vendor/my lib/lib.txt") == b"edited"


async def test_a_submodule_that_cannot_be_had_is_named_and_left_empty(home, nested, tmp_path):
    shutil.move(tmp_path / "deep", tmp_path / "away")
    store, _, base = await fetched(home, nested)
    assert store.absent_submodules(base) == ["vendor/my lib/deep"]
    await Clone(store, home / "clone").prepare(base, "bondsmith/fix")
    assert os.listdir(home / "clone/vendor/my lib/deep") == []
    shutil.move(tmp_path / "away", tmp_path / "deep")
    assert store.absent_submodules(await store.fetch("main", os.environ)) == []


async def test_a_link_in_place_of_a_submodules_parent_is_not_followed(home, nested, tmp_path):
    store, _, base = await fetched(home, nested)
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    shutil.move(clone.path / "vendor", tmp_path / "outside")
    (clone.path / "vendor").symlink_to(tmp_path / "outside")
    write(tmp_path, {"outside/my lib/precious": "", store.git / "info/exclude": "vendor"})
    await clone.prepare(base, "bondsmith/fix", fresh=True)
    assert (tmp_path / "outside/my lib/precious").exists()
    assert await clone.uncommitted(base) == ()


async def test_no_object_is_read_and_nothing_is_synced_on_the_event_loop(home, nested, monkeypatch):
    threads = set()

    def recorded(function):
        return lambda *args: threads.add(threading.current_thread()) or function(*args)

    monkeypatch.setattr(Objects, "find", recorded(Objects.find))
    monkeypatch.setattr(os, "fsync", recorded(os.fsync))
    store, _, base = await fetched(home, nested)
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    commit(clone.path, {"a.txt": "new"})
    tip = await clone.collect()
    assert await store.diff(base, await store.compose(tip, {"x": b"x"}))
    await clone.prepare(base, "bondsmith/fix", merging=tip)
    await clone.work(base)
    await clone.prepare(base, "bondsmith/fix")
    assert await unsaved_commits(store, "fix", base, os.environ)
    git(store.git, "pack-refs", "--all")
    await store.delete_refs("refs/fetched")
    assert threads and threading.current_thread() not in threads
