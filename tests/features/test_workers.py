"""What a Worker is given, and what is taken from it."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from tests.support.repos import git, make_repo, write
from tests.support.sample_repo import (
    GREEN,
    INTEGRATE,
    PLAIN,
    RED,
    SAVE,
    TESTED,
    branch,
    by_step,
    init,
    own_flow,
    steps,
    work,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_mutants")]


def test_documents_environment_and_other_repos(user):
    user.env |= {"GITHUB_TOKEN": "ghp_0123456789abcdef", "MINE": "kept"}
    own_flow(
        user,
        work("a", "non_empty: notes.md", writes=["notes.md"]),
        work("b", "non_empty: link.md", writes=["link.md"]),
        prompt="{{ brief }}|{{ documents['спец.md'] }}",
    )
    user.worker(
        by_step(
            a="""
            { head -1; echo "$BONDSMITH_FEATURE $BONDSMITH_PHASE $BONDSMITH_TASK $BONDSMITH_ATTEMPT $BONDSMITH_WRITES"
              echo "$MINE ${GITHUB_TOKEN:-none} ${PWD##*/}"; cat ../blog/file; } > "$BONDSMITH_DOCS/notes.md"
            echo bent > "$BONDSMITH_DOCS/спец.md"; echo extra > "$BONDSMITH_DOCS/extra.md"
            """,
            b='ln -s спец.md "$BONDSMITH_DOCS/link.md"',
        )
    )
    write(user.folder, {"спец.md": "as given".encode("utf-16")})
    blog = make_repo(user.folder / "blog", PLAIN | {"file": "the blog\n"})
    brief = "$(touch x) {{ 7 * 6 }}"
    init(user, "--repo", ".", "--repo", blog, "--doc", user.folder / "спец.md", "--brief", brief)
    user.run("implement", "f", code=1)
    docs = user.home / "features/f/task-docs/t1"
    assert os.listdir(docs) == ["notes.md"]
    assert (docs / "notes.md").read_text().splitlines() == [
        f"{brief}|as given",
        "f implement t1 1 notes.md",
        "kept none shop",
        "the blog",
    ]
    assert steps(user)["t1", "b"]["conditions"][0]["found"].startswith("missing")


def test_giving_up_then_a_fix_by_hand_then_going_back(user):
    own_flow(
        user, work("first"), work("second", "non_empty: repo:made", attempts=3), work("third", "non_empty: repo:never")
    )
    user.worker(by_step(first=SAVE, second=r'printf "No \033[2Jway." > "$BONDSMITH_DOCS/blocked.md"'))
    init(user)
    assert "the Worker gave up: No way." in user.run("implement", "f", code=1).stdout
    clone = Path(user.run("path", "f").stdout.strip())
    write(clone, {"made": "by hand"})
    git(clone, "add", "made")
    git(clone, "commit", "-qm", "By hand")
    mine = git(clone, "rev-parse", "HEAD")
    user.run("resume", "f", "--no-worker", code=1)
    assert [each["step"] for each in user.json("sessions", "f")] == ["first", "second", "third"]
    write(clone, {"draft": "not committed"})
    kept = user.run("resume", "f", "--from", "second", code=1).stderr.rpartition("is now in ")[2].strip()
    assert Path(kept, "shop/draft").read_text() == "not committed"
    assert not (clone / "made").exists()
    assert git(branch(user)["git"], "for-each-ref", "--points-at", mine)


def test_outside_a_task_the_branch_moves_only_when_a_step_passes(user):
    own_flow(user, phases=[{"name": "status", "steps": [work("a")]}, {"name": "two", "steps": [work("b", attempts=1)]}])
    user.worker(by_step(a=f"echo a > a; {SAVE}", b=f"git reset -q --hard HEAD~; echo b > b; {SAVE}"))
    init(user)
    assert user.json("status", "f")["next"] == "bondsmith run status f"
    assert "comes first" in user.run("two", "f", code=2).stderr
    assert "did you mean 'two'" in user.run("twoo", "f", code=2).stderr
    assert "was rewritten" in user.run("run", "status", "f", "--all", code=1).stdout
    assert git(branch(user)["git"], "ls-tree", "--name-only", "bondsmith/f").split() == [".bondsmith", "a", "file"]


def test_a_budget_holds_the_run_and_a_larger_one_goes_on(user):
    own_flow(user, work("a"), work("b"), INTEGRATE)
    user.worker(f"""{SAVE}; echo '{{"bondsmith": "used", "input": 10, "output": 5, "usd": 0.6}}'""")
    init(user, "--budget", "0.5")
    assert "budget is used up" in user.run("implement", "f", code=1).stdout
    user.run(*user.json("status", "f")["next"].replace("1.20", "5").split()[1:])
    assert user.json("status", "f")["spent"] == {"usd": 1.2, "tokens": 30}


def test_what_an_outage_cost_is_counted(user):
    own_flow(user, work())
    user.worker("""echo '{"bondsmith": "used", "usd": 3}'; echo '{"bondsmith": "trouble", "kind": "outage"}'""")
    with (user.home / "config.toml").open("a") as settings:
        settings.write("give_up_after = 0\n")
    init(user)
    assert "still down" in user.run("implement", "f", code=4).stdout
    assert user.json("status", "f")["spent"]["usd"] == 3


def test_init_states_the_budget_closes_the_home_and_refuses_dollars_that_it_cannot_count(user):
    own_flow(user, work())
    settings = 'launcher = "codex"\nmodel = "m"\n[launchers.codex]\nprogram = "true"\n'
    user.settings(settings)
    user.home.chmod(0o755)
    repo, options = make_repo(user.folder / "shop", PLAIN), ("--flow", "own", "--brief", "x")
    assert "Budget: $200 or 500,000,000 tokens" in user.run("init", "a", *options, cwd=repo).stdout
    assert user.home.stat().st_mode & 0o777 == 0o700
    assert '[prices."m"]' in user.run("init", "b", *options, "--budget", "5", cwd=repo, code=2).stderr
    assert '[prices."m"]' in user.run("resume", "a", "--budget", "5", code=2).stderr
    user.run("init", "b", *options, "--budget", "5", "--budget-tokens", "1000", cwd=repo)
    user.settings(f"{settings}[prices.m]\ninput = 1\noutput = 2")
    user.run("init", "c", *options, "--budget", "5", cwd=repo)


def on_a_terminal(user, *args, typed=b""):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["bondsmith", *args],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=user.env | {"NO_COLOR": "1", "TERM": "xterm"},
    ) as process:
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(ours)
    return process.returncode, shown.decode()


def test_an_interactive_step_waits_without_a_terminal_and_takes_one_when_there_is_one(user):
    talk = work("talk", "non_empty: answer.md", writes=["answer.md"]) | {
        "worker": {"prompt": "p.md", "interactive": True}
    }
    own_flow(user, phases=[{"name": "interview", "steps": [talk, work("after")]}])
    user.worker(by_step(talk='test -t 0; read -r line; echo "$line" > "$BONDSMITH_DOCS/answer.md"', after=SAVE))
    init(user)
    waiting = user.run("interview", "f", code=3).stdout
    assert "a terminal" in waiting and "Next: bondsmith resume f" in waiting
    code, shown = on_a_terminal(user, "resume", "f", typed=b"blue\n")
    assert (code, (user.home / "features/f/docs/answer.md").read_text()) == (0, "blue\n"), shown
    assert "Ctrl-C detaches" in shown and "\x1b[32m" not in shown and "\x1b[36m" not in shown


def test_a_report_on_earlier_commits_does_not_pass_for_a_new_one(user):
    review = work("review", "non_empty: report.md", writes=["report.md"], read_only=True)
    own_flow(
        user, work(), review, {"name": "prove", "attempts": 2, "retry_from": "work", "post": ["non_empty: repo:no"]}
    )
    user.worker(by_step(work=SAVE, review='[ $BONDSMITH_ATTEMPT = 2 ] || echo fine > "$BONDSMITH_DOCS/report.md"'))
    init(user)
    user.run("implement", "f", code=1)
    assert [each["state"] for each in steps(user)["t1", "review"]["attempts"]] == ["passed", "held"]


def test_a_timeout_is_named_and_the_user_can_write_the_document(user):
    slow = work("work", "non_empty: notes.md", writes=["notes.md"]) | {"worker": {"prompt": "p.md", "timeout": 0.2}}
    own_flow(user, slow)
    user.worker("sleep 600")
    init(user)
    summary = user.run("implement", "f", code=1).stdout.partition("f is held")[2]
    assert "the Worker " in summary and "required: text in notes.md" in summary
    write(Path(summary.partition("yourself: cd ")[2].splitlines()[0]), {"notes.md": "Mine."})
    write(Path(user.run("path", "f").stdout.strip()), {"file": "forgotten"})
    assert "not judged: shop/file" in user.run("resume", "f", "--no-worker").stderr
    closed, opened = os.pipe()
    os.close(closed)
    assert subprocess.run(["bondsmith", "log", "f"], stdout=opened, env=user.env).returncode == 141
    os.close(opened)


def test_a_worker_can_check_its_own_work(user):
    own_flow(user, work("work", "non_empty: said.json", writes=["said.json"]))
    user.worker(f"""{RED}\n{GREEN}; bondsmith check --base HEAD~2 --json > "$BONDSMITH_DOCS/said.json" """)
    init(user, files=TESTED)
    user.run("implement", "f")
    assert json.loads((user.home / "features/f/task-docs/t1/said.json").read_text())["holds"]
