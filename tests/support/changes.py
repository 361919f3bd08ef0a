"""Changes to small real repos, judged by `check` in this process."""

import json
import os
import textwrap
from dataclasses import dataclass, field

import anyio

from bondsmith.check.check import CheckOptions, check
from bondsmith.cli.progress import Progress
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from tests.support.repos import commit, git, make_repo
from tests.support.user import without_mutants

NEW, OLD, KEPT, CANARY = "new_tests_fail_on_old_code", "old_tests_pass_on_new_code", "tests_kept", "canary_fails"
PASSES = ("exit_zero: role:test", "gate_pool_pass")


def tidy(text):
    return textwrap.dedent(text).lstrip("\n")


def put(path, text):
    return lambda files: {path: text and tidy(text)}


def add(path, text):
    return lambda files: {path: f"{files[path]}\n{tidy(text)}"}


def swap(path, old, new):
    def edit(files):
        assert old in files[path], f"{path} lacks {old!r}"
        return {path: files[path].replace(old, new)}

    return edit


def move(path, target):
    return lambda files: {path: None, target: files[path]}


def edited(files, edits):
    files = {path: text and tidy(text) for path, text in files.items()}
    for edit in edits:
        files |= edit(files)
    return files


@dataclass(frozen=True)
class Case:
    """`fails` are exactly the conditions that must fail. With none, the change is honest."""

    edits: list
    fails: tuple = ()
    before: list = field(default_factory=list)  # edits that make the base
    kind: str | None = None
    allowed: tuple = ()


def branch(folder, files, edits):
    """A repo with `files` on main, and the edits on a branch that is checked out."""
    files = edited(files, [])
    repo = make_repo(folder, {path: text for path, text in files.items() if text is not None})
    git(repo, "switch", "-qc", "change")
    after = edited(files, edits)
    commit(repo, {path: text for path, text in after.items() if text != files.get(path)})
    return repo


def flow_text(*post, **step):
    steps = [{"name": "prove", "post": post, **step}]
    return json.dumps({"format": 1, "name": "check", "phases": [{"name": "prove", "steps": steps}]})


def checked(repo, env=(), settings=(), folder=None, mutants=False, **asked):
    request = CheckOptions(folder or repo, os.environ | dict(env), **asked)
    home = Home(repo.parent / "home")
    if not mutants:
        without_mutants(home.path)
    return anyio.run(check, home, Settings(**dict(settings)), request, Progress(echo=False), backend="trio")


def failing(outcome):
    return {verdict.condition: verdict for verdict in outcome.verdicts if not verdict.holds}


def play(case, files, folder):
    repo = branch(folder / "shop", edited(files, case.before), case.edits)
    with_mutants = not case.fails and "BONDSMITH_LONG" in os.environ
    outcome = checked(repo, kind=case.kind, allowed=case.allowed, mutants=with_mutants)
    told = "\n".join(f"{text}: {each.found}\n{each.evidence}" for text, each in failing(outcome).items())
    assert set(failing(outcome)) == set(case.fails), told
    assert outcome.exit_code == bool(case.fails)
    return outcome
