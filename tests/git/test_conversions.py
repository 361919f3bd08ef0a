"""Line ends, attributes, Git LFS and other filters, between the user's repo, the store and a Worker's clone."""

import hashlib
import os
import subprocess
from contextlib import nullcontext

import pytest

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.facts.needs import MissingFact
from bondsmith.features.unsaved import unsaved_commits
from bondsmith.git import filters, lfs
from bondsmith.git.clone import Clone
from bondsmith.git.command import GitFailed
from bondsmith.git.conversions import lfs_path
from bondsmith.git.origin import Origin
from tests.support.programs import program
from tests.support.repos import commit, git, write
from tests.support.stores import contents, fetched, shell, use_lfs

pytestmark = pytest.mark.anyio


async def clone_of(home, repo):
    store, _, base = await fetched(home, repo)
    await (clone := Clone(store, home / "clone")).prepare(base, "bondsmith/fix")
    return clone, base


def stored(git_folder, content):
    return (git_folder / lfs_path(hashlib.sha256(content).hexdigest())).exists()


@pytest.mark.parametrize(("checked_out_so", "expected"), [(True, b"a\r\n"), (False, b"a\n")])
async def test_a_clone_has_the_line_ends_of_the_users_checkout_and_commits_lf(home, repo, checked_out_so, expected):
    git(repo, "config", "core.autocrlf", "true")
    if checked_out_so:
        write(repo, {"a.txt": None, "src/b.txt": None})
        git(repo, "checkout", "--", ".")
    clone, _ = await clone_of(home, repo)
    assert (clone.path / "a.txt").read_bytes() == expected
    shell(clone, r"printf 'a\r\nmore\r\n' >a.txt; git commit -qam More")
    head = await clone.collect()
    assert (clone.store.read(head, "a.txt"), await clone.uncommitted(head)) == (b"a\nmore\n", ())


async def test_the_users_own_attributes_count_and_so_do_a_trees_in_a_merge(home, repo, tmp_path):
    write(tmp_path, {"attributes": "*.txt eol=crlf\n", "shop/.git/info/attributes": "b.txt eol=lf\n"})
    git(repo, "config", "core.attributesFile", tmp_path / "attributes")
    commit(repo, {".gitattributes": "log merge=union\n", "log": "0\n"})
    clone, base = await clone_of(home, repo)
    assert [(clone.path / name).read_bytes() for name in ("a.txt", "src/b.txt")] == [b"a\r\n", b"b\n"]
    assert shell(clone, "touch a.txt; git status --porcelain") == ""
    store = clone.store
    sides = [await store.commit(await store.compose(base, {"log": b"0\n%d\n" % n}), [base], "m", {}) for n in (1, 2)]
    assert store.read(await store.merge_trees(*sides), "log") == b"0\n1\n2\n"


async def test_lfs_content_goes_from_the_user_to_a_worker_and_on_to_the_remote(home, repo, tmp_path):
    use_lfs(repo, {"old.bin": b"old"})
    before = contents(repo)
    clone, base = await clone_of(home, repo)
    work = "cat old.bin; echo first >new.bin; git add -A; git commit -qm 1; echo second >new.bin"
    elsewhere = f"git config -f .lfsconfig lfs.url file://{tmp_path}/elsewhere.git"
    assert shell(clone, f"{work}; {elsewhere}; git add -A; git commit -qm 2") == "old"
    assert shell(clone, "rm old.bin; git checkout -q old.bin; cat old.bin") == "old"
    head, store = await clone.collect(), clone.store
    assert store.read(head, "new.bin").startswith(b"version https://") and await clone.uncommitted(head) == ()
    await store.set_ref("refs/heads/bondsmith/fix", head)
    git(tmp_path, "init", "-q", "--bare", remote := tmp_path / "remote.git")
    await lfs.push(store.objects, store.origin, Origin(str(remote)), head, base, os.environ)
    assert all(stored(remote, each) for each in (b"old", b"first\n", b"second\n")) and contents(repo) == before

    git(repo, "fetch", "-q", store.git, "bondsmith/fix:fix")
    (unsaved,) = await unsaved_commits(store, "fix", base, os.environ)
    subprocess.run(unsaved.command, shell=True, check=True)
    assert stored(repo / ".git", b"first\n") and not await unsaved_commits(store, "fix", base, os.environ)

    shell(
        clone,
        "echo third >new.bin; git commit -qam 3; for each in .git/lfs/objects/*/*/*; do rm $each; echo x >$each; done",
    )
    with pytest.raises(GitFailed, match=r"new\.bin is a Git LFS pointer whose content was never committed"):
        await lfs.push(store.objects, store.origin, Origin(str(remote)), await clone.collect(), base, os.environ)


async def test_lfs_content_that_the_user_lacks_is_downloaded_unless_they_chose_to_go_without(home, repo, tmp_path):
    old = use_lfs(repo, {"a.bin": b"old", "huge.bin": b"huge"})
    commit(repo, {"a.bin": b"new"})
    git(tmp_path, "clone", "-q", "--config=lfs.fetchexclude=huge.bin", repo, mine := tmp_path / "mine")
    git(mine, "lfs", "install", "--local", "--skip-repo")
    git(mine, "lfs", "pull")
    store, *_ = await fetched(home, mine)
    repo.rename(away := tmp_path / "away")
    with pytest.raises(EnvironmentFailed, match=r"Git LFS content of a\.bin"):
        await store.complete(old, os.environ)
    away.rename(repo)
    without = store.conversion_stamp(old)
    await store.complete(old, os.environ)
    assert [stored(store.git, each) for each in (b"old", b"new", b"huge")] == [True, True, False]
    assert store.conversion_stamp(old) != without


@pytest.mark.parametrize(
    ("work", "refused"),
    [
        ("echo 2 >a.txt; git mv private/live private/moved", ""),
        ("echo clear >private/new", "private/new"),
        ("echo more >>private/live", "private/live"),
        ("git rm -q .gitattributes; echo clear >private/new", "private/new"),
        ("echo clear >private/new; git add -A; git commit -qm 1; git rm -q private/new", "private/new"),
    ],
)
async def test_no_commit_is_taken_that_writes_a_file_under_git_crypt(home, repo, work, refused):
    program("git-crypt")
    git(repo, "crypt", "init")
    commit(repo, {".gitattributes": "private/** filter=git-crypt\n", "private/live": "made-up secret\n"})
    clone, base = await clone_of(home, repo)
    key = (repo / ".git/git-crypt/keys/default").read_bytes()
    assert not any(b"made-up secret" in each or key in each for each in contents(home).values())
    shell(clone, f"{work}; git add -A; git commit -qm Work")
    taking = filters.refuse_unfiltered(clone.store, await clone.collect(), [base])
    refusal = pytest.raises(MissingFact, match=f"writes {refused} without the filter git-crypt")
    with refusal if refused else nullcontext():
        await taking
