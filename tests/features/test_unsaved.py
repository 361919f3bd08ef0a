import os
import shutil
import subprocess

import pytest

from bondsmith.features.unsaved import unsaved_commits
from bondsmith.git.clone import Clone
from bondsmith.git.origin import Origin
from bondsmith.home import set_aside
from bondsmith.home.paths import DocumentFolder, FeatureFolder
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import contents, fetched

pytestmark = pytest.mark.anyio
BRANCH = "refs/heads/bondsmith/fix"


async def land(clone):
    commit(clone.path, {"x": "x"}, "Add x")
    await clone.store.set_ref(BRANCH, await clone.collect())


async def unsaved(clone, base):
    return [each.what for each in await unsaved_commits(clone.store, "fix", base, os.environ)]


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_a_branch_is_saved_once_the_origin_has_it(home, repo, scheme):
    store, _, base = await fetched(home, f"{scheme}{repo}")
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix")
    assert await unsaved(clone, base) == []
    await land(clone)
    lost = [f"shop: {BRANCH}: 1 commit ({store.get_ref(BRANCH)[:10]} Add x)"]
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


async def test_the_command_works_where_an_earlier_form_of_the_branch_is_checked_out(clone, store, repo, base):
    git(repo, "switch", "-qc", "bondsmith/fix")
    await land(clone)
    (lost,) = await unsaved_commits(store, "fix", base, os.environ)
    subprocess.run(lost.command, shell=True, check=True)
    assert await unsaved(clone, base) == []


async def test_a_pushed_branch_is_saved_but_a_commit_by_hand_is_not(clone, store, base, tmp_path):
    await land(clone)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    await store.push(Origin(str(tmp_path / "remote.git")), store.get_ref(BRANCH), "bondsmith/fix", os.environ)
    assert await unsaved(clone, base) == []
    by_hand = commit(clone.path, {"y": "y"}, "By hand")
    await clone.prepare(base, "bondsmith/fix")
    assert await unsaved(clone, base) == [f"shop: refs/bondsmith/fix/kept/{by_hand}: 1 commit ({by_hand[:10]} By hand)"]


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_a_submodules_commit_is_unsaved_until_its_own_repo_has_it(home, repo, tmp_path, scheme):
    lib = make_repo(tmp_path / "lib", {"l": ""})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
    commit(repo, {})
    store, _, base = await fetched(home, f"{scheme}{repo}")
    await (clone := Clone(store, home / "clone")).prepare(base, "bondsmith/fix")
    inner = commit(clone.path / "lib", {"l": "fixed"}, "Inner")
    await land(clone)
    git(repo, "fetch", "-q", "--no-recurse-submodules", store.git, f"{BRANCH}:{BRANCH}")

    (lost,) = await unsaved_commits(store, "fix", base, os.environ)
    assert lost.what == f"shop: the submodule lib, at {inner[:10]}: 1 commit ({inner[:10]} Inner)"
    subprocess.run(lost.command, shell=True, cwd=lib, check=True)
    assert git(lib if scheme else repo / "lib", "show", f"bondsmith/fix-{inner[:10]}:l") == "fixed"
    assert await unsaved(clone, base) == []


async def test_a_clone_that_cannot_be_read_may_hold_work_and_one_that_is_gone_holds_none(clone, base):
    shutil.rmtree(clone.path / ".git")
    assert "deleted or replaced" in (await clone.work(base)).problems[0]
    shutil.rmtree(clone.path)
    assert not (await clone.work(base)).problems


def test_only_a_document_that_was_edited_by_hand_is_set_aside(tmp_path):
    (feature := FeatureFolder(tmp_path)).begin_documents()
    documents, spec = DocumentFolder(feature), tmp_path / "docs/spec.md"
    assert [documents.write("spec.md", text) for text in ("first", "second")] == [None, None]
    spec.write_text("mine")
    assert documents.write("spec.md", "mine") is None and feature.is_by_hand(spec)
    assert contents(documents.write("spec.md", "third")) == {"docs/spec.md": b"mine"}
    spec.write_text("mine again")
    restore = set_aside.describe(documents.remove("spec.md"))["restore"]
    spec.write_text("written since")
    subprocess.run(restore, shell=True, check=True)
    assert "written since" in {each.read_text() for each in spec.parent.iterdir()}
    assert spec.read_text() == "mine again" and len(set_aside.folders(tmp_path)) == 2


def test_a_feature_from_before_the_record_tells_by_its_workers_copies(tmp_path):
    for time, name, text in ((1, "attempts/p/_/spec/1/docs/worker", "draft"), (2, "docs", "draft")):
        write(tmp_path / name, {"spec.md": text})
        os.utime(tmp_path / name / "spec.md", (time, time))
    spec = tmp_path / "docs/spec.md"
    assert not FeatureFolder(tmp_path).is_by_hand(spec)
    spec.write_text("mine")
    os.utime(spec, (3, 3))
    write(tmp_path, {"attempts/p/_/plan/1/docs/worker/spec.md": "mine"})
    assert FeatureFolder(tmp_path).is_by_hand(spec)
