import shlex

import pytest

from bondsmith.forges.port import Refused
from tests.support.repos import commit, git, make_repo
from tests.support.shipping import Shipping, bare_remote_of
from tests.support.stores import contents, use_lfs

pytestmark = pytest.mark.anyio


@pytest.fixture
async def local(tmp_path):
    """Has changed `notes`, a checkout with no remote."""
    shipping = Shipping(tmp_path)
    await shipping.add(make_repo(tmp_path / "notes", {"a": "1\n"}))
    await shipping.change("notes", {"a": "2\n"})
    return shipping


async def test_a_checkout_is_never_pushed_to(local, tmp_path):
    assert await local.holds("has_remote", "has_forge", "pushed") == [False] * 3
    with pytest.raises(Refused, match="git remote add origin URL"):
        await local.run("ship")
    remote = bare_remote_of(tmp_path / "notes")
    await local.run("ship")
    assert git(remote, "rev-parse", "bondsmith/cart") == local.commits["notes"].head
    assert git(tmp_path / "notes", "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert await local.holds("has_forge", "pushed", "pull_request_open", "merged") == [False, True, True, False]


async def test_lfs_content_is_pushed_with_the_branch(tmp_path):
    remote = bare_remote_of(shop := make_repo(tmp_path / "shop", {"a": ""}))
    await (shipping := Shipping(tmp_path)).add(shop)
    head = await shipping.stores["shop"].fetch(use_lfs(shop, {"a.bin": b"content"}), shipping.env)
    shipping.commits["shop"] = shipping.commits["shop"].but(head=head)
    await shipping.run("ship")
    assert list(contents(remote / "lfs/objects").values()) == [b"content"]


async def test_a_branch_waits_until_the_remote_of_its_submodule_has_the_commit(tmp_path):
    lib, shop = bare_remote_of(make_repo(tmp_path / "lib", {"l": ""})), make_repo(tmp_path / "shop", {"a": ""})
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
    commit(shop, {})
    remote = bare_remote_of(shop)
    await (shipping := Shipping(tmp_path)).add(shop)
    inner = commit(shop / "lib", {"l": "fixed"})
    head = await shipping.stores["shop"].fetch(commit(shop, {}), shipping.env)
    shipping.commits["shop"] = shipping.commits["shop"].but(head=head)

    with pytest.raises(Refused, match=f"the submodule lib is at {inner[:10]}") as refused:
        await shipping.run("ship")
    assert not git(remote, "branch", "--list", "bondsmith/*")
    git(tmp_path, *shlex.split(refused.value.fix.split("`")[1])[1:])
    await shipping.run("ship")
    assert (git(remote, "rev-parse", "bondsmith/cart"), git(lib, "rev-parse", "bondsmith/cart")) == (head, inner)


async def test_a_diagnosis_stays_a_document_and_there_is_no_feedback(local):
    local.documents.write("diagnosis.md", "# It is wrong")
    for action in ("file_issue", "read_issue", "read_feedback"):
        await local.run(action)
    assert local.document("issue.md") == "# It is wrong" and local.said[-1].startswith("nothing new")


async def test_a_pull_request_waits_for_the_plain_branch_that_it_needs(feature, shop, tmp_path):
    remote = bare_remote_of(notes := make_repo(tmp_path / "notes", {"a": "1\n"}))
    await feature.add(remote)
    await feature.change("notes", {"a": "2\n"})
    await feature.change("shop", {"b": "1\n"}, needs=("t2",))
    await feature.run("await_ci")
    with pytest.raises(Refused, match="merge bondsmith/cart into main yourself"):
        await feature.run("merge")
    assert shop.merges == []
    git(notes, "pull", "-q", "--squash", "origin", "bondsmith/cart")
    git(notes, "commit", "-qm", "Squashed")
    git(notes, "push", "-q", "origin", "main")
    await feature.run("merge")
    assert await feature.holds("merged") == [True]
