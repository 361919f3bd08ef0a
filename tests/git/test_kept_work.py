"""A clone's work is found, and is kept when the clone is reset. Nothing outside the clone is touched."""

import os
import subprocess
from pathlib import Path

import pytest

from bondsmith.facts.needs import MissingFact
from bondsmith.git.clone import Clone, CloneWork
from bondsmith.git.history import origin_refs
from bondsmith.git.keeper import Keeper
from bondsmith.runners.registry import caches
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import contents, fetched, shell

pytestmark = pytest.mark.anyio
BRANCH = "bondsmith/fix"
SIDE = "echo MINE >side; git add side; git -c user.name=a -c user.email=a@b commit -qm Side"
CONFLICT = """git switch -qc side; echo 1 >a.txt; git commit -qam One; git switch -q bondsmith/fix
    echo 2 >a.txt; git commit -qam Two"""


@pytest.fixture
def repo(tmp_path):
    shop = make_repo(tmp_path / "shop", {"a.txt": "a\n", "src/b.txt": "b\n", ".gitignore": "build/\n*.log\n.env\n"})
    lib = make_repo(tmp_path / "lib", {"l": ""})
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
    commit(shop, {})
    write(shop, {".env": "the user's own"})
    return shop


@pytest.fixture
def keeper(home):
    return Keeper(home / "aside", BRANCH, caches())


def holds_mine(folder, store, prefix=f"refs/{BRANCH}"):
    """Whether MINE is in a file, or in a commit of a nested repo or of the store's refs."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    repos = [("--git-dir", path, "log", "-m", "--all") for path in folder.rglob(".git*") if (path / "objects").is_dir()]
    logs = [*repos, ("--git-dir", store.git, "log", "-m", f"--glob={prefix}")]
    shown = (subprocess.run(["git", *map(str, log), "-p"], capture_output=True).stdout for log in logs)
    return any(b"MINE" in path.read_bytes() for path in files) or any(b"MINE" in text for text in shown)


WORK = {
    "an edit": "echo MINE >a.txt",
    "a new file": "mkdir -p new/deep; echo MINE >new/deep/file",
    "odd names": r"""echo MINE >"$(printf -- '-a\nb \351*')"; echo MINE >'"quoted"'""",
    "a file in a folder that is only named like a cache": "mkdir coverage; echo MINE >coverage/plan.md",
    "a staged edit that was undone": "echo MINE >a.txt; git add a.txt; echo a >a.txt",
    "a staged file that was deleted": "echo MINE >new; git add new; rm new",
    "an ignored file": "echo MINE >notes.log",
    "an edit of a copied file": "echo MINE >.env",
    "a file that only a new rule ignores": "echo notes >>.gitignore; git commit -qam Ignore; echo MINE >notes",
    "a file that ignores itself": "mkdir own; echo '*' >own/.gitignore; echo MINE >own/notes",
    "an ignored file in a tracked one's place": """git rm -q a.txt; echo a.txt >>.gitignore; git commit -qam Drop
        echo MINE >a.txt""",
    "an ignored file in a folder's place": "rm -r src; echo src >>.gitignore; git commit -qam Drop; echo MINE >src",
    "a folder in a file's place": "rm a.txt; mkdir a.txt; echo MINE >a.txt/x.log",
    "a read-only folder": "mkdir ro; echo MINE >ro/file; chmod 500 ro",
    "a stash": "echo MINE >a.txt; git stash -q; echo other >a.txt; git stash -q",
    "a stash of a new file": "echo MINE >new; git stash -qu",
    "a side branch": f"git switch -qc side; {SIDE}; git switch -q -",
    "a tag": f"{SIDE}; git tag -am Tag v1; git reset -q --hard HEAD~",
    "a detached HEAD": f"git switch -q --detach; {SIDE}",
    "a detached HEAD that was left": f"git switch -q --detach; {SIDE}; git switch -q {BRANCH} 2>/dev/null",
    "a linked worktree": f"git worktree add -q --detach ../linked; cd ../linked; {SIDE}; rm -r ../linked",
    "a merge": f"{CONFLICT}; git merge side >/dev/null || echo MINE >a.txt",
    "a rebase": f"{CONFLICT}; echo MINE >src/b.txt; git rebase --autostash side >/dev/null 2>&1 || true",
    "a nested repo": f"git init -q inner; cd inner; {SIDE}; rm side",
    "a nested repo that was added": f"""git init -q inner; (cd inner
        {SIDE}; rm side); git add inner 2>/dev/null; git commit -qm Inner""",
    "a repo in a tracked folder": f"cd src; git init -q; {SIDE}; rm side",
    "an edit in a submodule": "echo MINE >lib/l",
    "a new file in a submodule": "echo MINE >lib/new",
    "a commit in a submodule": f"cd lib; {SIDE}",
    "a stash in a submodule": "cd lib; echo MINE >l; git stash -q",
    "a commit of a damaged .git": f"{SIDE}; rm side; echo oops >.git/index",
    "a file beside no .git": "rm -rf .git; echo MINE >a.txt",
}


@pytest.mark.parametrize("how", ["reset", "again"])
@pytest.mark.parametrize("kind", WORK)
async def test_work_is_found_and_a_new_attempt_keeps_it(clone, store, base, home, keeper, kind, how):
    shell(clone, WORK[kind])
    assert await clone.work(base, caches()) != CloneWork()
    await clone.prepare(base, BRANCH, fresh=how == "reset", keeper=keeper)
    assert holds_mine(keeper.folder, store) or holds_mine(clone.path, store)
    if how == "reset":
        assert shell(clone, "git status --porcelain; cat a.txt src/b.txt") == "a\nb"


async def test_what_can_be_made_again_is_no_work(clone, base, keeper):
    made = ("src/__pycache__/b.pyc", ".pytest_cache/v", ".coverage", "node_modules/x/index.js", "build/x.o")
    write(clone.path, dict.fromkeys((*made, "env/pyvenv.cfg", "env/bin/python", "out/CACHEDIR.TAG", "out/x"), ""))
    write(clone.path, {".env": "the user's own", "generated.py": "", "src/b.txt": "by the set-up"})
    clone.note_made(["generated.py", "src/b.txt"])
    shell(clone, "git commit -q --allow-empty -m Typo; git commit -q --amend --allow-empty -m Right")
    tip = await clone.collect()
    assert await clone.work(tip, caches()) == CloneWork()
    await clone.prepare(tip, BRANCH, fresh=True, keeper=keeper)
    assert (keeper.files, keeper.commits, keeper.folder.exists()) == ([], [], False)
    assert shell(clone, "git status --porcelain; ls") == "a.txt\nbuild\nlib\nsrc"

    write(clone.path, {"generated.py": "edited since"})
    assert (await clone.work(tip, caches())).untracked == ["generated.py"]


async def test_a_merge_that_the_driver_began_is_no_work_until_it_is_touched(clone, store, repo, keeper):
    theirs = await store.fetch(commit(repo, {"a.txt": "theirs\n", "added": "added\n"}), os.environ)
    commit(clone.path, {"a.txt": "ours\n"})
    await clone.prepare(ours := await clone.collect(), BRANCH, merging=theirs)
    assert await clone.work(ours) == CloneWork()
    write(clone.path, {"a.txt": "both\n"})
    await clone.prepare(ours, BRANCH, keeper=keeper)
    assert contents(keeper.folder) == {"shop/a.txt": b"both\n"}


async def test_a_submodule_that_a_worker_added_outlives_the_clones_git_folder(clone, store, tmp_path, keeper):
    extra = make_repo(tmp_path / "extra", {"e": ""})
    shell(clone, f"git -c protocol.file.allow=always submodule add -q {extra} extra; git commit -qm Add")
    git(clone.path / "extra", "switch", "-qc", "side")
    commit(clone.path / "extra", {"side": "MINE"})
    git(clone.path / "extra", "switch", "-q", "main")
    await clone.prepare(await clone.collect(), BRANCH, keeper=keeper)
    assert shell(clone, "git status --porcelain") == "" and holds_mine(clone.path, store)


LINKS = {
    "a file": 'ln -sf "$PRIVATE/secret" a.txt',
    "a new name": 'ln -s "$PRIVATE" new',
    "a tracked folder": 'rm -r src; ln -s "$PRIVATE" src',
    "an ignored folder": 'rm -r src; ln -s "$PRIVATE" src; echo src >>.gitignore',
    "a submodule": 'rm -rf lib; ln -s "$PRIVATE" lib',
    "a submodule's .git": 'rm -rf lib/.git; ln -s "$PRIVATE/.git" lib/.git; pin',
    "a submodule's gitdir": 'rm -rf lib/.git; echo "gitdir: $PRIVATE/.git" >lib/.git; pin',
    "a submodule's commondir": 'echo "$PRIVATE/.git" >lib/.git/commondir; pin',
    "the clone": 'cd ..; rm -rf shop; ln -s "$PRIVATE" shop',
    ".git": 'rm -rf .git; ln -s "$PRIVATE/.git" .git',
    "the objects": 'rm -rf .git/objects; ln -s "$PRIVATE/.git/objects" .git/objects; echo $TIP >.git/HEAD',
    "folders of objects": 'ln -s "$PRIVATE"/.git/objects/?? .git/objects; echo $TIP >.git/HEAD',
    "alternates": 'echo "$PRIVATE/.git/objects" >>.git/objects/info/alternates; echo $TIP >.git/HEAD',
    "a ref": 'ln -s "$PRIVATE/.git/refs/heads/main" .git/refs/heads/side',
    "the index": 'ln -sf "$PRIVATE/.git/index" .git/index',
    "modules": 'ln -s "$PRIVATE" .git/modules',
}


@pytest.mark.parametrize("link", LINKS)
async def test_nothing_is_read_moved_or_deleted_through_a_link(clone, store, base, tmp_path, keeper, link):
    private = make_repo(tmp_path / "private", {"secret": "MINE", "b.txt": "MINE"})
    write(private, {"draft": "MINE"})
    before, tip = contents(private), git(private, "rev-parse", "HEAD")
    pin = """pin() { tree=$({ git ls-tree HEAD | grep -v lib$; printf "160000 commit $TIP\\tlib\\n"; } | git mktree)
        git update-ref HEAD $(git commit-tree -m Pin -p HEAD $tree); }"""
    shell(clone, f"PRIVATE={private} TIP={tip}; {pin}; {LINKS[link]}")
    try:
        found = await clone.uncommitted(await clone.collect())
    except MissingFact:
        found = ()
    work = await clone.work(base)
    await clone.prepare(base, BRANCH, fresh=True, keeper=keeper)
    assert not any("draft" in name for name in (*found, *work.files))
    assert contents(private) == before and not store.has(tip)
    regular = (Path(top, name) for top, _, names in os.walk(keeper.folder) for name in names)
    assert all(b"MINE" not in path.read_bytes() for path in regular if not path.is_symlink())
    assert shell(clone, "git status --porcelain; cat a.txt src/b.txt") == "a\nb"


async def test_the_files_behind_a_link_are_gone_whatever_is_there(clone, base):
    shell(clone, "mv src ../outside; ln -s ../outside src")
    assert await clone.uncommitted(base) == ("src/b.txt",)


async def test_no_program_of_a_submodule_or_a_nested_repo_is_run(clone, base, keeper):
    shell(
        clone,
        """git init -q inner; (cd inner; touch f; git add f; git -c user.name=a -c user.email=a@b commit -qm F)
        git add inner 2>/dev/null; git commit -qm Inner
        for repo in . lib inner; do
            echo '* filter=x diff=x' >$repo/.gitattributes; echo edited >>$repo/$(git -C $repo ls-files | tail -1)x
            for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv
            do git -C $repo config $key "touch '$OUTSIDE/ran'; cat"; done
        done; echo 1 >lib/l; echo 1 >inner/f""",
    )
    await clone.uncommitted(await clone.collect())
    assert (await clone.work(base)).edited == ["inner/f", "lib/l"]
    await clone.prepare(base, BRANCH, keeper=keeper)
    assert not (clone.path.parent / "ran").exists()


PLANTED = {
    "settings": "plant .",
    "an include": "plant .; mv .git/config .git/more; git config include.path more",
    "a submodule's": "plant lib",
    "a nested repo's": "nest; plant inner",
    "a git folder by another name": "nest; plant inner; mv inner/.git build; echo 'gitdir: ../build' >inner/.git",
    "a git folder elsewhere": "nest; plant inner; mv inner/.git ../away; ln -s ../../away inner/.git",
    "a common folder": "plant .; cp -r .git build; echo ../build >.git/commondir",
}


@pytest.mark.parametrize("kind", PLANTED)
async def test_the_user_can_commit_where_a_worker_left_programs(clone, kind):
    functions = """
        nest() { git init -q inner; git -C inner -c user.name=a -c user.email=a@b commit -qm F --allow-empty; }
        plant() { git -C $1 remote add mine https://example.invalid/x; mkdir -p $1/.git/hooks
            printf '#!/bin/sh\\ntouch "%s/ran"\\n' "$OUTSIDE" >$1/.git/hooks/pre-commit; chmod +x $1/.git/hooks/*
            git -C $1 config core.fsmonitor "touch '$OUTSIDE/ran'; false"; }
    """
    shell(clone, functions + PLANTED[kind])
    (ran := clone.path.parent / "ran").unlink(missing_ok=True)
    await clone.reset_config()
    shell(clone, "echo 2 >a.txt; git add -A 2>/dev/null; git status; git commit -qm Mine")
    assert not ran.exists()
    assert shell(clone, "git remote") == ("mine" if kind in ("settings", "a common folder") else "")


async def test_a_repo_given_by_url_has_the_same_protection(home, repo, keeper):
    store, _, base = await fetched(home, f"file://{repo}")
    await (clone := Clone(store, home / "clone")).prepare(base, BRANCH)
    write(clone.path, {".env": "the user's own"})
    assert (await clone.work(base)).ignored == [".env"]


async def test_the_tags_and_branches_that_a_clone_is_given_are_nobodys_work(home, repo, store, base):
    git(repo, "tag", "v1")
    later = commit(repo, {"a.txt": "later\n"})
    git(repo, "tag", "-am", "Two", "v2")
    await store.fetch(later, os.environ)
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "bondsmith/fix", shown=origin_refs(store.git).shown("main", base))
    assert shell(clone, "git describe --tags origin/main; git describe v2").split() == ["v1", "v2"]
    assert not (await clone.work(base)).commits
    own = shell(clone, "git switch -q main; git commit -q --allow-empty -m Own; git rev-parse HEAD; git switch -q -")
    assert [each.commit for each in (await clone.work(base)).commits] == [own]
