"""The commands that a user can run next. The likeliest is stored with the state, by `home.summary`."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bondsmith.base.files import small_text
from bondsmith.base.text import plain
from bondsmith.facts.secrets import ALLOW_PREFIX
from bondsmith.home.summary import RepoSummary
from bondsmith.views.status import FeatureStatus
from bondsmith.views.steps import StepView

MAX_SET_ASIDE = 5
_LABELS = {
    "held": "Try again",
    "waiting": "Answer it",
    "interrupted": "Go on",
    "ready": "Start the next Phase",
    "running": "Watch in a terminal",
}


class NextCommand(NamedTuple):
    label: str
    command: str


def next_commands(status: FeatureStatus, here: Path | None = None) -> Iterator[NextCommand]:
    """`here` is the checkout in which they will be run, if that is known."""
    if status["next"]:
        yield NextCommand(_LABELS[status["state"]], status["next"])
    for each in status["set_aside"][:MAX_SET_ASIDE]:
        yield NextCommand("To put back files that were set aside", each["restore"])
    if status["state"] == "done":
        changed = (repo for repo in status["repos"] if repo["head"] != repo["base"])
        yield from (_get_branch(repo, here) for repo in changed)
    if held := [step for step in status["steps"] if step["state"] == "held"]:
        yield from _past_a_hold(status, held)


def _get_branch(repo: RepoSummary, here: Path | None) -> NextCommand:
    """The command works from any folder. Git will not fetch to a checked-out branch."""
    checkout, store, branch = Path(repo["origin"]), repo["git"], repo["branch"]
    if not (checkout.is_absolute() and (checkout / ".git").exists()):
        return NextCommand(f"Get the branch, in a clone of {repo['name']}", repo["fetch"])
    tree = _checked_out_in(checkout, branch)
    command = shlex.join(["git", "pull", "--no-rebase", "--no-edit", store, branch]) if tree else repo["fetch"]
    move = "" if (tree or checkout) == here else f"cd {shlex.quote(str(tree or checkout))} && "
    return NextCommand(f"Get the branch, in {repo['name']}", move + command)


def _checked_out_in(checkout: Path, branch: str) -> Path | None:
    """Finds the working tree, among those of a checkout's repo, that is on a branch."""
    with suppress(OSError, ValueError):
        git = checkout / ".git"
        if git.is_file():
            git = checkout / git.read_text().removeprefix("gitdir:").strip()
        common = (git / (small_text(git / "commondir").strip() or ".")).resolve()
        trees = {common: checkout if git.resolve() == common else common.parent}
        for link in common.glob("worktrees/*/gitdir"):
            trees[link.parent] = (link.parent / link.read_text().strip()).parent
        on_branch = (tree for own, tree in trees.items() if small_text(own / "HEAD") == f"ref: refs/heads/{branch}\n")
        return next(on_branch, None)
    return None


def _past_a_hold(status: FeatureStatus, held: list[StepView]) -> Iterator[NextCommand]:
    name, first, verdicts = status["name"], held[0], [verdict for step in held for verdict in step["conditions"]]
    if tests := [test for verdict in verdicts for test in verdict.get("allow", ())]:
        when = "If it is no real secret" if tests[0].startswith(ALLOW_PREFIX) else "If these changes are meant"
        yield NextCommand(when, _command("allow", name, *dict.fromkeys(tests)))
    if first["cause"] == "setup" or any(verdict.get("fault") == "environment" for verdict in verdicts):
        configs = ", ".join(dict.fromkeys(repo["config"] for repo in status["repos"]))
        yield NextCommand(f"After a change to the config ({configs})", f"{_command('resume', name)} --reload")
    elif first["conditions"] and (lane := {each["task"]: each for each in status["open"]}.get(first["task"])):
        if lane["writes"]:
            folder = shlex.quote(lane["documents"])
            make = "" if Path(lane["documents"]).is_dir() else f"mkdir -p {folder} && "
            yield NextCommand(f"To write {', '.join(lane['writes'])} yourself", f"{make}cd {folder}")
        if not lane["read_only"]:
            yield NextCommand("To fix it by hand, commit in", _command("path", name, *filter(None, [first["task"]])))
        yield NextCommand("To have that judged", f"{_command('resume', name)} --no-worker")


def answer_commands(name: str, question: str) -> list[NextCommand]:
    return [NextCommand(answer.title(), _command("decide", name, question, answer)) for answer in ("accept", "reject")]


def _command(verb: str, name: str, *words: str) -> str:
    guard = ["--"] if any(word.startswith("-") for word in words) else []
    return " ".join(["bondsmith", verb, name, *guard, *(shlex.quote(plain(word)) for word in words)])
