import os
import shutil

import anyio
import pytest

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.git.clone import Clone
from bondsmith.git.origin import Origin, default_base, find_origin, upstream, user_changes
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import contents, fetched

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("given", "location", "name"),
    [
        ("https://me:s3cret@example.com/acme/shop.git/", "https://example.com/acme/shop.git", "shop"),
        ("https://s3cret@example.com:8443/shop", "https://example.com:8443/shop", "shop"),
        ("https://me:s3@cret@example.com/my%20shop", "https://example.com/my%20shop", "my shop"),
        ("ssh://git:s3cret@example.com/shop.git", "ssh://git@example.com/shop.git", "shop"),
        ("git@example.com:shop.git", "git@example.com:shop.git", "shop"),
    ],
)
async def test_a_url_loses_its_credential(given, location, name):
    origin = await find_origin(given, os.environ)
    assert (origin.location, origin.name, origin.working_tree) == (location, name, None)
    assert "cret" not in f"{origin!r} {origin.slug}"


@pytest.mark.parametrize(
    "given", ["ext::true", "-oX=y:z", "ftp://example.com/x", "https://me:s3/cret@example.com/x", "https://h/x?t=cret"]
)
async def test_a_strange_url_is_refused_and_not_repeated(given):
    with pytest.raises(BadInput) as refusal:
        await find_origin(given, os.environ)
    assert "cret" not in str(refusal.value)


async def test_any_folder_of_a_checkout_names_it(repo, tmp_path):
    (tmp_path / "link").symlink_to(repo / "src")
    for given in ("shop", "shop/src/", "shop/.git", "shop/.git/refs", "link"):
        assert (await find_origin(given, os.environ, tmp_path)).working_tree == repo


async def test_what_is_no_repo_is_bad_input(home, tmp_path):
    with pytest.raises(BadInput, match="no such folder"):
        await fetched(home, tmp_path / "gone")
    with pytest.raises(BadInput, match=r"is not a git repo\n  fix: .*--repo"):
        await fetched(home, tmp_path)
    with pytest.raises(BadInput, match="cannot read this repo"):
        await fetched(home, f"file://{tmp_path}/gone")
    git(tmp_path, "init", "-q", "--object-format=sha256", "new")
    with pytest.raises(BadInput, match="sha256"):
        await fetched(home, tmp_path / "new")


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_a_repo_with_no_commit_is_told_how_to_make_one(home, tmp_path, scheme):
    git(tmp_path, "init", "-q", "empty")
    write(tmp_path / "empty", {"a": "a"})
    with pytest.raises(BadInput, match="no commit yet") as refusal:
        await fetched(home, f"{scheme}{tmp_path}/empty")
    git(tmp_path / "empty", "-c", f"alias.fix=!{refusal.value.fix.split('`')[1]}", "fix")
    assert (await fetched(home, f"{scheme}{tmp_path}/empty"))[2] == git(tmp_path / "empty", "rev-parse", "HEAD")


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_the_base_is_what_the_origin_has_checked_out(home, tmp_path, scheme):
    repo = make_repo(tmp_path / "shop", {"a": "1"}, branch="release/größe")
    first = git(repo, "rev-parse", "HEAD")
    git(repo, "tag", "-am", "One", "v1")
    second = commit(repo, {"a": "2"})
    assert (await fetched(home, f"{scheme}{repo}"))[1:] == ("release/größe", second)
    for ref in ("v1", first):
        assert (await fetched(home, f"{scheme}{repo}", ref))[1:] == ("release/größe", first)
    with pytest.raises(BadInput, match="did you mean 'release/größe'"):
        await fetched(home, f"{scheme}{repo}", "release/grosse")


async def test_a_detached_head_is_the_base_and_belongs_to_the_default_branch(home, repo):
    git(repo, "checkout", "-q", "--detach")
    detached = commit(repo, {"a.txt": "2"})
    assert (await fetched(home, repo))[1:] == ("main", detached)


async def test_a_remotes_branch_is_a_base_with_or_without_its_prefix(home, repo, tmp_path):
    git(repo, "branch", "next")
    git(tmp_path, "clone", "-q", repo, "mine")
    for ref in ("next", "origin/next"):
        assert (await fetched(home, tmp_path / "mine", ref))[1:] == ("next", git(repo, "rev-parse", "next"))


async def test_a_dirty_checkout_is_neither_used_nor_touched(home, repo):
    write(repo, {"a.txt": "edited", "new.txt": "new"})
    before = contents(repo)
    store, _, base = await fetched(home, repo)
    assert await user_changes(store.origin, os.environ) == ("a.txt", "new.txt")
    assert (store.read(base, "a.txt"), store.read(base, "new.txt")) == (b"a\n", None)
    assert contents(repo) == before


async def test_a_linked_worktree_is_an_origin_of_its_own(home, repo, tmp_path):
    git(repo, "worktree", "add", "-qb", "side", tmp_path / "side")
    tip = commit(tmp_path / "side", {"c": "c"})
    store, *base = await fetched(home, tmp_path / "side/src")
    assert (base, store.origin.name) == (["side", tip], "side")


async def test_a_store_outlives_its_origin(home, repo, store, base):
    shutil.rmtree(repo)
    await Clone(store, home / "clone").prepare(base, "bondsmith/fix")
    git(home / "clone", "fsck", "--strict")
    with pytest.raises(BadInput, match="not there any more"):
        await store.fetch_base(None, os.environ)


async def test_a_shallow_clone_works_and_deepens_with_its_origin(home, repo, tmp_path):
    first = git(repo, "rev-parse", "HEAD")
    commit(repo, {"a.txt": "2"})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{repo}", "shallow")
    store, _, base = await fetched(home, tmp_path / "shallow")
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    tip = commit(clone.path, {"c": "c"})
    assert (await clone.collect(), git(clone.path, "rev-list", "--count", "HEAD")) == (tip, "2")
    await store.set_ref("refs/heads/bondsmith/fix", tip)
    git(tmp_path / "shallow", "fetch", "-q", store.git, "bondsmith/fix:fix")
    git(tmp_path / "shallow", "fetch", "-q", "--unshallow")
    (store.git / "shallow.lock").touch()
    await store.fetch_base(None, os.environ)
    assert await store.merge_base(first, tip) == first


async def test_variables_that_redirect_git_are_ignored(home, repo, tmp_path, monkeypatch):
    other = make_repo(tmp_path / "other", {"x": "x"})
    before = contents(other)
    places = {"DIR": ".git", "COMMON_DIR": ".git", "WORK_TREE": "", "INDEX_FILE": ".git/index"}
    for name, path in (places | {"OBJECT_DIRECTORY": ".git/objects"}).items():
        monkeypatch.setenv(f"GIT_{name}", str(other / path))
    store, _, base = await fetched(home, f"file://{repo}")
    await Clone(store, home / "clone").prepare(base, "bondsmith/fix")
    assert list(store.files(base)) == [".gitignore", "a.txt", "src/b.txt"]
    assert (await fetched(home, repo))[2] == base
    assert contents(other) == before


async def test_many_open_one_store_at_once(home, repo):
    bases = []

    async def open_one():
        bases.append((await fetched(home, f"file://{repo}"))[2])

    async with anyio.create_task_group() as group:
        for _ in range(20):
            group.start_soon(open_one)
    assert bases == [git(repo, "rev-parse", "HEAD")] * 20
    assert len(list(home.glob("repos/*/git/objects/pack/*.pack"))) == 1


async def test_check_compares_with_the_default_branch(repo, tmp_path):
    git(repo, "branch", "-m", "stable")
    with pytest.raises(BadInput, match="first commit"):
        await default_base(Origin(str(repo)), os.environ)
    git(tmp_path, "clone", "-q", repo, "mine")
    mine = tmp_path / "mine"
    commit(mine, {"c": "not pushed"})
    assert await default_base(Origin(str(mine)), os.environ) == "origin/stable"
    git(mine, "switch", "-qc", "topic")
    assert await default_base(Origin(str(mine)), os.environ) == "stable"
    git(mine, "branch", "-f", "stable", "origin/stable")
    commit(repo, {"d": "d"})
    git(mine, "fetch", "-q")
    assert await default_base(Origin(str(mine)), os.environ) == "origin/stable"
    git(repo, "switch", "-qc", "topic")
    assert await default_base(Origin(str(repo)), os.environ) == "stable"


async def test_the_upstream_is_a_checkouts_remote(repo):
    assert await upstream(Origin(str(repo)), os.environ) is None
    git(repo, "remote", "add", "fork", "../fork.git")
    assert await upstream(Origin(str(repo)), os.environ) == Origin(str(repo.parent / "fork.git"))
    git(repo, "remote", "add", "origin", "https://me:pw@example.com/shop")
    found = await upstream(Origin(str(repo)), os.environ)
    assert (found.location, found.login) == ("https://example.com/shop", "me:pw")


async def test_a_missing_git_is_the_environments_fault(repo):
    with pytest.raises(EnvironmentFailed, match="install git"):
        await find_origin(str(repo), {"PATH": "/nowhere"})


@pytest.mark.parametrize("options", [["--filter=blob:none"], ["--filter=tree:0", "--depth=2"]])
async def test_a_partial_clone_gets_its_files_from_its_remote_and_stays_as_it_is(home, repo, tmp_path, options):
    old = commit(repo, {"a.txt": "old\n"})
    commit(repo, {"a.txt": "new\n"})
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", *options, f"file://{repo}", thin := tmp_path / "thin")
    store, *_ = await fetched(home, thin)
    head = commit(thin, {"c": "mine\n"})
    before = contents(thin)
    assert store.read(await store.fetch(head, os.environ), "c") == b"mine\n"
    repo.rename(away := tmp_path / "away")
    with pytest.raises(EnvironmentFailed, match="partial clone that lacks files"):
        await store.complete(old, os.environ)
    away.rename(repo)
    await store.complete(old, os.environ)
    assert (store.read(old, "a.txt"), contents(thin)) == (b"old\n", before)
