import os
import shutil

import pytest

from bondsmith.base.files import remove
from bondsmith.features.unsaved import unsaved_work
from bondsmith.git.clone import Clone
from bondsmith.git.origin import Origin
from tests.support.repos import commit, git, write
from tests.support.stores import fetched

pytestmark = pytest.mark.anyio
BRANCH = "refs/heads/bondsmith/fix"


async def land(clone):
    commit(clone.path, {"x": "x"}, "Add x")
    await clone.store.set_ref(BRANCH, await clone.collect())


async def unsaved(clone, base):
    return await unsaved_work(clone.store, "fix", base, [clone.path], os.environ)


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_a_branch_is_saved_once_the_origin_has_it(home, repo, scheme):
    store, _, base = await fetched(home, f"{scheme}{repo}")
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    assert await unsaved(clone, base) == []
    await land(clone)
    lost = [f"{BRANCH}: 1 commit ({store.get_ref(BRANCH)[:7]} Add x)"]
    git(repo, "fetch", "-q", store.git, BRANCH)
    assert await unsaved(clone, base) == lost
    git(repo, "branch", "mine", "FETCH_HEAD")
    assert await unsaved(clone, base) == []
    shutil.rmtree(repo)
    assert await unsaved(clone, base) == lost


async def test_a_branch_that_the_user_built_on_is_saved(clone, repo, base):
    await land(clone)
    git(repo, "pull", "-q", clone.store.git, BRANCH)
    commit(repo, {"y": "y"})
    assert await unsaved(clone, base) == []


async def test_a_pushed_branch_is_saved_but_hand_work_is_not(clone, store, base, tmp_path):
    await land(clone)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    await store.push(Origin(str(tmp_path / "remote.git")), store.get_ref(BRANCH), "bondsmith/fix", os.environ)
    assert await unsaved(clone, base) == []
    by_hand = commit(clone.path, {"y": "y"}, "By hand")
    write(clone.path, {"z": "z", ".pytest_cache/v": ""})
    assert await unsaved(clone, base) == [
        f"{clone.path}: uncommitted changes (z)",
        f"refs/bondsmith/fix/kept/{by_hand}: 1 commit ({by_hand[:7]} By hand)",
    ]


async def test_a_clone_that_cannot_be_read_may_hold_work_and_one_that_is_gone_holds_none(clone, base):
    shutil.rmtree(clone.path / ".git")
    assert "deleted or replaced" in (await unsaved(clone, base))[0]
    remove(clone.path)
    assert await unsaved(clone, base) == []
