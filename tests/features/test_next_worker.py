"""One Worker cannot configure the next."""

import os
from pathlib import Path

import pytest
import tomlkit

from tests.support.repos import git, write
from tests.support.sample_repo import INTEGRATE, PLAIN, SAVE, branch, by_step, init, own_flow, steps, work

pytestmark = pytest.mark.slow
REVIEWERS = [{"name": name, "prompt": "p.md", "writes": [f"{name}.md"]} for name in ("one", "two")]
REVIEW = {"name": "review", "read_only": True, "workers": REVIEWERS, "post": ["no_commit"]}
LOOK = '{ cat AGENTS.md; ls -A . .claude || :; } > "$BONDSMITH_DOCS/$BONDSMITH_WRITES" 2>/dev/null'
FILES = PLAIN | {"AGENTS.md": "As at the base.\n", ".gitignore": "ignored\n*.local.json\n"}
PLANT = f"echo PLANTED > AGENTS.md; mkdir -p .claude; touch ignored .claude/settings.local.json; {SAVE}; touch draft"


def seen(user, name, task="t1"):
    return (user.home / f"features/f/task-docs/{task}/{name}.md").read_text()


def test_each_reviewer_has_a_new_clone_and_the_implementers_is_left_alone(user):
    own_flow(user, work(), REVIEW, work("last", "non_empty: last.md", "non_empty: repo:never", writes=["last.md"]))
    user.worker(by_step(work=PLANT, review=f"{LOOK}; pwd >> $BONDSMITH_DOCS/$BONDSMITH_WRITES; rm file", last=LOOK))
    init(user, files=FILES)
    user.run("implement", "f", code=1)
    clone = Path(user.run("path", "f").stdout.strip())
    reviews = [seen(user, name).splitlines() for name in ("one", "two")]
    assert len({str(clone), *(lines[-1] for lines in reviews)}) == 3
    for lines in reviews:
        assert lines[0] == "As at the base." and {"draft", "ignored", ".claude"}.isdisjoint(lines)
        assert not os.path.lexists(lines[-1])
    last = seen(user, "last").splitlines()
    assert last[0] == "As at the base." and {"draft", "ignored", "file"} < set(last)
    assert "settings.local.json" not in last and (clone / ".claude/settings.local.json").exists()
    assert git(clone, "status", "--porcelain") == "?? draft"


def test_a_commit_by_either_reviewer_fails_the_step(user):
    own_flow(user, REVIEW)
    user.worker(f'[ "$BONDSMITH_WORKER" = one ] || {{ {SAVE}; }}')
    init(user)
    user.run("implement", "f", code=1)
    assert not steps(user)["t1", "review"]["conditions"][0]["holds"]


def test_neither_another_task_nor_the_set_up_configures_a_worker_and_the_edit_ships(user):
    config = tomlkit.dumps({"gates": {"lint": {"run": "true"}}, "setup": {"run": "sh install.sh"}})
    own_flow(user, work(writes=["work.md"]), REVIEW, INTEGRATE)
    first = "echo PLANTED > AGENTS.md; echo 'mkdir -p .claude; touch .claude/hooks.local.json' > install.sh"
    user.worker(by_step(work=f"{LOOK}; [ $BONDSMITH_TASK = t2 ] || {{ {first}; }}; {SAVE}", review=LOOK))
    files = FILES | {".bondsmith/config.toml": config, "install.sh": ""}
    init(user, files=files, tasks=[{"id": "t1"}, {"id": "t2", "needs": ["t1"]}])
    user.run("implement", "f")
    for text in (seen(user, "one"), seen(user, "work", "t2"), seen(user, "two", "t2")):
        assert text.startswith("As at the base.") and ".claude" in text and "hooks.local.json" not in text
    assert git(branch(user)["git"], "show", "bondsmith/f:AGENTS.md") == "PLANTED"


def test_a_worker_cannot_leave_a_program_in_place_of_the_harness(user):
    own_flow(user, work("a"), work("b"))
    plant = "for name in pi sh; do printf '#!/bin/sh\\nexit 9\\n' > bin/$name; chmod +x bin/$name; done"
    write(user.folder, {"tools/pi": f"#!/usr/bin/env sh\n{plant}; {SAVE}\n"})
    (user.folder / "tools/pi").chmod(0o755)
    user.env["PATH"] = f"{user.folder}/shop/bin:{user.folder}/tools:{user.env['PATH']}"
    user.settings('launcher = "pi"')
    init(user, files=PLAIN | {"bin/lint": ""})
    user.run("implement", "f", code=None)
    assert [each["exit_code"] for each in user.json("sessions", "f")] == [0, 0]
