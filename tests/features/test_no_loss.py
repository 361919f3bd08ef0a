"""Each command that resets or removes keeps the work or refuses, and the commands that it prints work."""

import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from bondsmith.home.paths import Home
from tests.support.repos import commit, git, make_repo, write
from tests.support.sample_repo import INTEGRATE, PLAIN, SAVE, branch, by_step, init, own_flow, work
from tests.support.stores import contents
from tests.ui.client import dashboard_of

pytestmark = pytest.mark.slow
COMMAND = re.compile(r"\b((?:tar|git) -[Cc].*)$", re.MULTILINE)


def run_printed(user, text):
    commands = COMMAND.findall(text)
    assert commands
    for command in commands:
        subprocess.run(command, shell=True, cwd=user.folder, check=True, capture_output=True)


@pytest.fixture
def user(user):
    """Has a home whose path a printed command must quote."""
    user.home = user.folder / "my  hö'me"
    user.env["BONDSMITH_HOME"] = str(user.home)
    return user


def test_reading_changes_nothing_and_rm_refuses_with_commands_that_keep_the_work(user):
    own_flow(user, work("work", "committed", writes=["notes.md"]), INTEGRATE, prompt="{{ brief }}")
    user.worker(f'echo made >made; {SAVE}; echo said >"$BONDSMITH_DOCS/notes.md"')
    repo = init(user)
    user.run("implement", "f")
    user.run("proof", "f", "-o", "proof.json")  # the home's signing key is made at its first use
    user.run("supervisor", "stop")
    clone = user.home / "features/f/clones/t1/shop"
    write(clone, {"file": "edited", "new": "new"})

    before = contents(user.home)
    for command in ("status", "log", "sessions", "cost"):
        user.run(command, "f")
    user.run("proof", "f", "-o", "proof.json")
    with dashboard_of(Home(user.home)) as dashboard:
        for page in ("/", "/features/f", "/features/f/documents", "/features/f/steps/implement/t1/work?view=diff"):
            dashboard.get(page)
    assert {user.run("path", "f", *task).stdout for task in ((), ("t1",))} == {f"{clone}\n"}
    assert contents(user.home) == before

    git(clone, "switch", "-qc", "side")
    side = commit(clone, {})
    write(user.home, {"features/f/task-docs/t1/notes.md": "mine", clone / "draft": "", clone.parent / "beside": ""})
    refusal = user.run("rm", "f", code=2).stderr
    assert all(part in refusal for part in ("(draft)", "notes.md: a document", "beside the clones", side))
    run_printed(user, refusal)
    user.run("rm", "--force", "f")
    assert git(repo, "for-each-ref", "--points-at", side) and git(repo, "show", "bondsmith/f:made") == "made"
    with tarfile.open(user.folder / "f-unsaved.tar.gz") as saved:
        assert {"clones/t1/shop/draft", "clones/t1/beside", "task-docs/t1/notes.md"} <= set(saved.getnames())


def test_an_honest_run_with_a_set_up_is_freed_and_removed_with_no_force(user):
    setup = '[setup]\nrun = "mkdir -p vendor; date >vendor/lib; echo 1 >version.txt"\ncopy = [".env"]\n'
    config = {".bondsmith/config.toml": PLAIN[".bondsmith/config.toml"] + setup, ".gitignore": "vendor\n.env\n"}
    own_flow(user, work(), work("review", "non_empty: review.md", writes=["review.md"], read_only=True), INTEGRATE)
    caches = "mkdir -p __pycache__ .pytest_cache; touch __pycache__/a.pyc .pytest_cache/v .coverage"
    review = f'{caches}; echo fine >"$BONDSMITH_DOCS/review.md"'
    user.worker(by_step(work=f"{caches}; echo more >>file; git commit -qam More", review=review))
    write(repo := init(user, files=PLAIN | config), {".env": "PORT=1"})
    assert "set aside" not in user.run("implement", "f").stdout
    write(repo, {".env": "PORT=2"})
    assert not re.search("kept|set aside", user.run("gc").stdout)
    assert not list(user.home.glob("features/f/clones/*/shop"))
    git(repo, "fetch", branch(user)["git"], "bondsmith/f:f")
    user.run("rm", "f")


def test_the_next_phase_says_where_work_went_and_a_workers_hook_is_gone(user):
    phases = [{"name": name, "steps": [work(name, "non_empty: spec.md", writes=["spec.md"])]} for name in "ab"]
    own_flow(user, phases=phases)
    hook = "mkdir -p .git/hooks; printf '#!/bin/sh\\nexit 1\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/*"
    user.worker(f'echo $BONDSMITH_STEP >"$BONDSMITH_DOCS/spec.md"; {hook}')
    config = {".bondsmith/config.toml": PLAIN[".bondsmith/config.toml"] + '[setup]\ncopy = [".env"]\n'}
    write(repo := init(user, files=PLAIN | config | {".gitignore": ".env\n"}), {".env": "PORT=1"})
    user.run("a", "f")
    clone, spec = Path(user.run("path", "f").stdout.removesuffix("\n")), user.home / "features/f/docs/spec.md"
    mine = commit(clone, {"committed": ""})
    write(clone, drafts := {"file": "edited", "new/-é *": "new", ".env": "PORT=2"})
    spec.write_text("mine")

    said = user.run("b", "f").stdout
    assert not (clone / "new").exists() and spec.read_text() == "b\n"
    assert len(user.json("status", "f")["set_aside"]) == 3
    run_printed(user, said.partition("f is done")[0])
    assert {name: (clone / name).read_text() for name in drafts} == drafts and spec.read_text() == "mine"
    assert git(repo, "rev-parse", f"bondsmith/f-{mine[:10]}") == mine
    assert "files that were set aside" in user.run("rm", "f", code=2).stderr


def test_what_a_reviewer_leaves_is_set_aside_and_a_commit_in_a_submodule_is_named(user):
    own_flow(user, work(), work("review", "no_commit", read_only=True), INTEGRATE)
    inner = f"cd lib; echo fixed >l; {SAVE}; cd ..; {SAVE}"
    user.worker(by_step(work=inner, review="echo shows it >repro.py; echo 1 >stashed; git stash push -qu stashed"))
    repo, lib = make_repo(user.folder / "shop", PLAIN), make_repo(user.folder / "lib", {"l": ""})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
    commit(repo, {})
    init(user)
    run_printed(user, user.run("implement", "f").stdout)
    assert (user.home / "features/f/clones/t1/shop/repro.py").read_text() == "shows it\n"
    assert "+fixed" in git(repo / "lib", "log", "-p", "--branches") and "stashed" in git(repo, "log", "--all", "--stat")


def test_a_hidden_file_that_a_later_worker_writes_over_is_set_aside(user):
    own_flow(user, work("first"), work("second"))
    user.worker("echo $BONDSMITH_STEP >CLAUDE.local.md; git commit -qm Work --allow-empty")
    init(user)
    user.run("implement", "f")
    (aside,) = user.json("status", "f")["set_aside"]
    assert contents(Path(aside["folder"])) == {"shop/CLAUDE.local.md": b"first\n"}


def test_reload_keeps_an_edited_document_and_the_work_of_a_dropped_task(user):
    own_flow(user, work("work", "non_empty: repo:never"))
    user.worker("echo draft >draft")
    init(user, tasks=[{"id": "old"}])
    user.run("implement", "f", code=1)
    copy, source = user.home / "features/f/docs/tasks.json", user.folder / "tasks.json"
    copy.write_text(mine := copy.read_text() + "\n")
    source.write_text(json.dumps({"tasks": [{"id": "new", "goal": "Do it."}]}))
    os.utime(source, (0, 0))
    assert f"touch {source} && bondsmith resume f --reload" in user.run("resume", "f", "--reload", code=1).stderr

    source.touch()
    said = user.run("resume", "f", "--reload", code=1).stderr
    assert Path(said.partition("is now in ")[2].splitlines()[0], "docs/tasks.json").read_text() == mine
    assert Path(said.partition("stays in ")[2].splitlines()[0], "draft").exists()
    assert "no Step at rest" in user.run("resume", "f", "--from", "absent", code=2).stderr
    assert (user.home / "features/f/clones/new/shop/draft").exists()
