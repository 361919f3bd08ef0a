import os
import random

import anyio
import psutil
import pytest

from bondsmith.git import objects, trees
from bondsmith.git import store as stores
from bondsmith.git.objects import Unreadable
from bondsmith.git.origin import Origin
from bondsmith.git.store import ChangedPath, Conflict, PushRejected
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import fetched, sign_with_ssh

pytestmark = pytest.mark.anyio
ODD_NAMES = ["a b", "-rf", "new\nline", "tab\t", 'q"uote', "*", ":(top)x", "日本語/é", os.fsdecode(b"latin\xe9")]


async def committed(store, repo, files):
    return await store.fetch(commit(repo, files), os.environ)


async def test_odd_names_are_read_compared_and_diffed(store, repo, base):
    tip = await committed(store, repo, {name: os.fsencode(name) for name in ODD_NAMES})
    assert store.changed_paths(base, tip) == tuple(sorted(ODD_NAMES))
    assert set(await store.changes(base, tip)) == {ChangedPath(None, name) for name in ODD_NAMES}
    for name in ODD_NAMES:
        assert store.read(tip, name) == os.fsencode(name)
        assert (await store.diff(base, tip, [name])).count("diff --git") == 1


async def test_only_a_file_is_read(store, base):
    assert [store.read(base, path) for path in ("src", "a.txt/x", "../a.txt", "", "gone")] == [None] * 5
    assert store.read(store.tree(base), "./src/b.txt") == b"b\n"


async def test_changes_know_renames(store, repo, base):
    tip = await committed(store, repo, {"a.txt": None, "c.txt": "a\n", "src/b.txt": "2", ".gitignore": None})
    expected = {ChangedPath("a.txt", "c.txt"), ChangedPath("src/b.txt", "src/b.txt"), ChangedPath(".gitignore", None)}
    assert set(await store.changes(base, tip)) == expected


async def test_composed_trees_are_those_that_git_makes(store, repo):
    """The names are chosen so that folders and files take each other's places, and sort differently."""
    rng, names = random.Random(5), ["a", "a.b", "a-", "a0", "b"]
    previous = await committed(store, repo, {})
    for _ in range(25):
        git(repo, "rm", "-rq", "--ignore-unmatch", ".")
        paths = {"/".join(rng.choices(names, k=rng.randint(1, 3))) for _ in range(rng.randint(0, 8))}
        files = {p: rng.choice([b"1", b"2"]) for p in paths if not any(o.startswith(f"{p}/") for o in paths)}
        composed = await store.compose(previous, dict.fromkeys(store.files(previous)) | files)
        tip = await committed(store, repo, files)
        assert composed == git(repo, "rev-parse", "HEAD^{tree}")
        differing = git(repo, "diff", "--no-renames", "--name-only", previous, tip).split()
        assert store.changed_paths(previous, tip) == tuple(sorted(differing))
        previous = tip
    git(store.git, "fsck", "--strict")


async def test_composing_keeps_modes(store, repo, base):
    (repo / "a.txt").chmod(0o755)
    (repo / "link").symlink_to("a.txt")
    tip = await committed(store, repo, {})
    assert await store.compose(base, store.files(tip)) == store.tree(tip)
    edited = store.files(await store.compose(tip, {"a.txt": b"new", "link": b"text"}))
    assert (edited["a.txt"].mode, edited["link"].mode) == (trees.EXECUTABLE, trees.FILE)


async def test_ancestry_near_and_far(store, repo, base):
    line = [base]
    for number in range(25):
        line.append(await store.commit(store.tree(base), [line[-1]], str(number), os.environ))
    side = await committed(store, repo, {"side": ""})
    pairs = [(base, base), (base, line[2]), (base, line[-1]), (line[2], base), (side, line[2]), (side, line[-1])]
    assert [await store.is_ancestor(*pair) for pair in pairs] == [True] * 3 + [False] * 3
    assert await store.merge_base(side, line[-1]) == base


def add_commit(store, base, extra_header):
    """Writes a commit with no parent, and one more line in its header."""
    who = "A <a@example.com> 1 +0000"
    text = f"tree {store.tree(base)}\nauthor {who}\ncommitter {who}\n{extra_header}\n\nOdd\n"
    return store.objects.add("commit", text.encode())


async def test_a_parent_line_that_git_ignores_makes_no_ancestor(store, base):
    forged = add_commit(store, base, f"parent {base}")
    assert git(store.git, "log", "--format=%H", forged) == forged
    assert not await store.is_ancestor(base, forged)


async def test_a_commit_in_an_unknown_encoding_is_read(store, base):
    assert store.read(add_commit(store, base, "encoding no-such-encoding"), "a.txt") == b"a\n"


async def test_a_malformed_tree_is_unreadable_and_not_empty(store):
    plain, *odd = (b"100644 %s\0%s" % (name, bytes(20)) for name in (b"a", b".git", b"..", b"GIT~1", b"a/b", b""))
    for data in (b"100644 cut short", plain + b"x", b"x" + plain, *(plain + each for each in odd)):
        with pytest.raises(Unreadable, match="malformed"):
            store.files(store.objects.add("tree", data))


async def fork(store, repo, ours, theirs):
    git(repo, "branch", "theirs")
    one = await committed(store, repo, ours)
    git(repo, "switch", "-q", "theirs")
    return one, await committed(store, repo, theirs)


async def test_a_merge_is_by_the_user_and_is_found_again(store, repo):
    git(repo, "config", "user.name", 'Zoë "Z" Dev')
    git(repo, "config", "user.email", "zoe@example.com")
    ours, theirs = await fork(store, repo, {"x": "x"}, {"y": "y"})
    merged = await store.merge(ours, theirs, "Join", os.environ)
    assert git(store.git, "log", "-1", "--format=%an|%ce|%s|%P", merged).split("|") == (
        ['Zoë "Z" Dev', "zoe@example.com", "Join", f"{ours} {theirs}"]
    )
    assert {"x", "y"} < store.files(merged).keys()
    assert await store.merge(merged, theirs, "", {}) == await store.merge(ours, merged, "", {}) == merged


async def test_a_merge_is_signed_if_the_users_commits_are(store, repo, tmp_path):
    sign_with_ssh(repo, tmp_path)
    merged = await store.merge(*await fork(store, repo, {"x": "x"}, {"y": "y"}), "Join", os.environ)
    assert "BEGIN SSH SIGNATURE" in git(store.git, "cat-file", "commit", merged)


async def test_a_conflict_names_its_files(store, repo):
    sides = await fork(store, repo, {"a.txt": "1\n", "src/b.txt": None}, {"a.txt": "2\n", "src/b.txt": "2\n"})
    conflict = await store.merge(*sides, "Join", os.environ)
    assert isinstance(conflict, Conflict)
    assert conflict.files == ("a.txt", "src/b.txt")
    assert [line.partition(":")[0] for line in conflict.text.splitlines()] == (
        ["CONFLICT (content)", "CONFLICT (modify/delete)"]
    )


async def test_refs_are_gits_own_and_ignore_stale_locks(store, repo, base):
    names = ["refs/heads/bondsmith/a", "refs/bondsmith/a/tasks/t1", "refs/heads/bondsmith/ab"]
    for name in names:
        await store.set_ref(name, base)
    git(store.git, "pack-refs", "--all")
    write(store.git, {f"{names[0]}.lock": base, f"{names[1]}.lock": base, "packed-refs.lock": ""})
    tip = await committed(store, repo, {"x": "x"})
    await store.set_ref(names[0], tip)
    assert git(repo, "ls-remote", store.git, names[0]).split()[0] == store.get_ref(names[0]) == tip
    assert store.refs("refs/bondsmith/a") == {names[1]: base}
    await store.delete_refs("refs/heads/bondsmith/a", "refs/bondsmith/a")
    assert git(store.git, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/bondsmith") == names[2]
    with pytest.raises(Unreadable):
        await store.set_ref(names[0], "1" * 40)


async def test_a_push_can_be_repeated_and_overwrites_only_what_it_names(store, repo, base, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    remote, tip = Origin(str(tmp_path / "remote.git")), await committed(store, repo, {"x": "x"})
    write(tmp_path, {"hooks/pre-push": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (tmp_path / "hooks/pre-push").chmod(0o755)
    write(tmp_path, {"gitconfig": f"[core]\nhooksPath = {tmp_path}/hooks\n"})
    env = os.environ | {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    for _ in range(2):
        await store.push(remote, tip, "bondsmith/fix", env)
    for replacing in (None, base):
        with pytest.raises(PushRejected):
            await store.push(remote, base, "bondsmith/fix", env, replacing)
    await store.push(remote, base, "bondsmith/fix", env, replacing=tip)
    assert git(remote.location, "rev-parse", "bondsmith/fix") == base
    assert not (tmp_path / "ran").exists()


async def test_limits_are_kept_and_reading_goes_on(store, repo, base, monkeypatch):
    tip = await committed(store, repo, {"big": "x\n" * 200_000})
    monkeypatch.setattr(stores, "MAX_DIFF_BYTES", 1000)
    assert len(await store.diff(base, tip)) < 1100
    assert "cut off" in await store.diff(base, tip)
    monkeypatch.setattr(objects, "MAX_OBJECT_BYTES", 1000)
    with pytest.raises(Unreadable, match="larger than the limit"):
        store.read(tip, "big")
    assert store.read(tip, "a.txt") == b"a\n"
    monkeypatch.setattr(trees, "MAX_ENTRIES", 3)
    trees.files.cache_clear()
    with pytest.raises(Unreadable, match="more than 3 files"):
        store.files(tip)


def readers():
    return [
        child for child in psutil.Process().children() if child.status() != "zombie" and "cat-file" in child.cmdline()
    ]


async def test_readers_are_few_and_come_back_when_ended(home, tmp_path):
    for number in range(objects.MAX_READERS + 4):
        store, _, base = await fetched(home, make_repo(tmp_path / str(number), {"n": str(number)}))
    assert len(readers()) == objects.MAX_READERS
    mine = next(reader for reader in readers() if reader.environ()["GIT_DIR"] == str(store.git))
    mine.kill()
    mine.wait()
    assert store.read(base, "n") == str(number).encode()


async def test_threads_share_a_reader(store, repo):
    tip = await committed(store, repo, {str(number): str(number) * 5000 for number in range(8)})
    found = {}

    def read(name):
        found[name] = {store.read(tip, name) for _ in range(50)}

    async with anyio.create_task_group() as group:
        for number in range(8):
            group.start_soon(anyio.to_thread.run_sync, read, str(number))
    assert found == {str(number): {str(number).encode() * 5000} for number in range(8)}
