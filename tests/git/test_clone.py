import os

import anyio
import pytest

from bondsmith.base.files import remove
from bondsmith.facts.needs import MissingFact
from bondsmith.git.clone import Clone
from tests.support.repos import commit, git, write
from tests.support.stores import contents, fetched, shell

pytestmark = pytest.mark.anyio
BRANCH = "bondsmith/fix"


async def test_a_worker_commits_with_no_identity(clone, store):
    assert shell(clone, "git status --porcelain --branch") == f"## {BRANCH}"
    tip = shell(clone, "git config user.useConfigOnly true; echo 2 >a.txt; git commit -qam Two; git rev-parse HEAD")
    assert await clone.collect() == tip
    remove(clone.path)
    assert store.read(tip, "a.txt") == b"2\n"
    git(store.git, "fsck", "--strict", tip)


async def test_a_clone_has_the_identity_and_ignores_of_the_users_checkout(home, repo, tmp_path):
    git(repo, "config", "user.name", 'Zoë \\ "Z"; #1')
    write(tmp_path, {".config/git/ignore": ".idea/\n"})
    write(repo, {".git/info/exclude": ".env\n"})
    store, _, base = await fetched(home, repo, env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path / ".config")})
    clone = Clone(store, home / "clone")
    await clone.prepare(base, BRANCH)
    write(clone.path, {".env": "", ".idea/x": "", "src/__pycache__/b.pyc": "", "build/x": "", "new": ""})
    assert (await clone.work(base)).untracked == ["new"]
    assert shell(clone, "git status --porcelain; git config user.name") == '?? new\nZoë \\ "Z"; #1'


async def test_a_large_commit_is_collected(clone, store):
    tip = commit(clone.path, {f"many/{number}": str(number) for number in range(150)})
    assert await clone.collect() == tip
    assert store.read(tip, "many/149") == b"149"


async def test_modes_links_and_odd_names_go_both_ways(clone, store, base, home):
    odd = os.fsdecode(b"-new\nline \xe9")
    write(clone.path, {odd: "x"})
    shell(clone, "chmod +x a.txt; ln -s /nowhere link; rm src/b.txt")
    assert await clone.uncommitted(base) == ("a.txt", "src/b.txt")
    assert (await clone.work(base)).untracked == [odd, "link"]
    commit(clone.path, {})
    tip, second = await clone.collect(), Clone(store, home / "second")
    await second.prepare(tip, BRANCH)
    assert os.access(second.path / "a.txt", os.X_OK)
    assert (os.readlink(second.path / "link"), (second.path / odd).read_text()) == ("/nowhere", "x")
    assert await clone.uncommitted(tip) == await second.uncommitted(tip) == ()


async def test_a_push_does_not_reach_the_store(clone, store):
    commit(clone.path, {"x": "x"})
    before = contents(store.git)
    shell(clone, "git push", code=128)
    shell(clone, f'git push "$STORE" HEAD:refs/heads/{BRANCH}', code=1)
    assert contents(store.git) == before


HARMLESS = {
    "another branch": "git switch -qc other",
    "detached": "git switch -q --detach",
    "packed": "git gc -q --prune=now",
    "stale locks": "touch .git/index.lock .git/HEAD.lock .git/config.lock .git/refs/heads/bondsmith/fix.lock",
    "broken config": "echo '[oops' >.git/config",
    "broken index": "echo oops >.git/index",
    "no alternates": "rm .git/objects/info/alternates",
    "another work tree": "git config core.worktree /tmp",
    "skip-worktree": "git update-index --skip-worktree a.txt",
    "assume-unchanged": "git update-index --assume-unchanged a.txt",
    "excludes": "echo '*' >.git/info/exclude",
    "replaced": "git replace HEAD HEAD~1",
    "grafted": "git rev-parse HEAD >.git/info/grafts",
    "shallow": "git rev-parse HEAD >.git/shallow",
    "read-only": "mkdir -p ro/ro .git/ro/ro; chmod 500 ro .git/ro .git",
    "programs": """
        printf '#!/bin/sh\\ntouch "%s/ran"\\n' "$OUTSIDE" >.git/program; chmod +x .git/program; mkdir .git/hooks
        for hook in post-checkout post-index-change reference-transaction; do cp .git/program .git/hooks/$hook; done
        echo '* filter=x diff=x' >.git/info/attributes
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv uploadpack.packObjectsHook
        do git config $key .git/program; done""",
}


@pytest.mark.parametrize("change", HARMLESS)
async def test_a_changed_git_folder_hides_nothing_and_runs_nothing(clone, store, base, change):
    tip = commit(clone.path, {"a.txt": "committed\n"})
    shell(clone, HARMLESS[change])
    write(clone.path, {"a.txt": "different\n", "new": ""})
    assert await clone.collect() == tip
    assert await store.is_ancestor(base, tip)
    assert store.read(tip, "a.txt") == b"committed\n"
    assert (await clone.uncommitted(tip), (await clone.work(tip)).untracked) == (("a.txt",), ["new"])
    await clone.prepare(tip, BRANCH)
    assert shell(clone, "git status --porcelain --branch") == f"## {BRANCH}\n M a.txt\n?? new"
    await clone.prepare(base, BRANCH)
    assert shell(clone, "git commit -q --allow-empty -m Again; git status --porcelain") == ""
    assert not (clone.path.parent / "ran").exists()


OBJECT = "o() { echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }; "
UNREADABLE = {
    "deleted": 'rm -rf "$PWD"',
    "no .git": "rm -rf .git",
    "a .git file": 'mv .git ../moved; echo "gitdir: ../moved" >.git',
    "a .git link": "mv .git ../moved; ln -s ../moved .git",
    "a link for a clone": "cd ..; mv shop moved; ln -s moved shop",
    "a new repo": "rm -rf .git; git init -q",
    "an orphan branch": "git checkout -q --orphan other",
    "a pipe for HEAD": "rm .git/HEAD; mkfifo .git/HEAD",
    "a folder for HEAD": "rm .git/HEAD; mkdir .git/HEAD",
    "a loop of refs": f"echo 'ref: refs/heads/{BRANCH}' >.git/refs/heads/{BRANCH}",
    "a long ref": f"echo 'ref: refs/{'x' * 5000}' >.git/HEAD",
    "HEAD on a tree": "git rev-parse HEAD^{tree} >.git/new; mv .git/new .git/HEAD",
    "HEAD on nothing": f"echo {'1' * 40} >.git/HEAD",
    "no objects": "rm -rf .git/objects",
    "a lost blob": OBJECT + "rm -f $(o HEAD:x)",
    "an empty tree file": OBJECT + "t=$(o HEAD^{tree}); rm -f $t; touch $t",
    "a garbled commit": OBJECT + "c=$(o HEAD); rm -f $c; echo garbled >$c",
    "swapped blobs": OBJECT + "cp -f $(o HEAD:y) $(o HEAD:x)",
    "a pipe for a blob": OBJECT + "x=$(o HEAD:x); rm -f $x; mkfifo $x",
    "a .git in the tree": """tree=$(printf '040000 tree %s\\t.git\\n' $(git rev-parse HEAD:src) | git mktree)
        git update-ref HEAD $(git commit-tree -m Odd $tree)""",
}


@pytest.mark.parametrize("change", UNREADABLE)
async def test_a_broken_clone_is_a_missing_fact_and_is_made_again(clone, base, change):
    commit(clone.path, {"x": "x", "y": "y"})
    shell(clone, UNREADABLE[change])
    with pytest.raises(MissingFact):
        await clone.collect()
    await clone.prepare(base, BRANCH)
    assert (await clone.collect(), await clone.uncommitted(base)) == (base, ())
    assert shell(clone, "git status --porcelain; ls") == "a.txt\nsrc"


async def test_an_edit_that_keeps_size_and_time_is_seen(clone, base):
    shell(clone, "cp -p a.txt ../time; echo z >a.txt; touch -r ../time a.txt")
    assert await clone.uncommitted(base) == ("a.txt",)


async def test_the_drivers_index_is_repaired_after_a_crash(clone, store, base):
    (index,) = store.folder.glob("trees/*/index")
    write(index.parent, {"index": b"torn", "index.lock": ""})
    assert await clone.uncommitted(base) == ()
    write(index.parent, {"index": b"", "index.lock": ""})
    await clone.prepare(base, BRANCH)
    assert shell(clone, "git status --porcelain") == ""


async def test_a_merge_is_left_in_progress_until_it_is_committed(clone, store, repo):
    theirs = await store.fetch(commit(repo, {"a.txt": "theirs\n", "added": "added\n"}), os.environ)
    commit(clone.path, {"a.txt": "ours\n"})
    ours = await clone.collect()
    await clone.prepare(ours, BRANCH, merging=theirs)
    assert shell(clone, "git status --porcelain; git show :2:a.txt :3:a.txt") == "UU a.txt\nA  added\nours\ntheirs"
    assert "<<<<<<<" in (clone.path / "a.txt").read_text()
    assert await clone.uncommitted(ours) == ("a.txt",)
    write(clone.path, {"a.txt": "both\n"})
    await clone.prepare(ours, BRANCH, merging=theirs)
    shell(clone, "git commit -qa --no-edit")
    merged = await clone.collect()
    assert (store.objects.parents(merged), store.read(merged, "a.txt")) == ([ours, theirs], b"both\n")
    await clone.prepare(merged, BRANCH, merging=theirs)
    assert shell(clone, "test ! -e .git/MERGE_HEAD; git status --porcelain; cat added") == "added"


async def test_a_clone_that_several_prepare_at_once_is_whole(clone, base):
    """`bondsmith path` can prepare a clone while the Driver does."""
    for _ in range(10):
        async with anyio.create_task_group() as group:
            for _ in range(4):
                group.start_soon(clone.prepare, base, BRANCH)
        assert shell(clone, "git status --porcelain --branch") == f"## {BRANCH}"
