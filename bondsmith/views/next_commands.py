"""The commands that a user can run next: for each thing that needs the user, and for the Feature as a whole."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bondsmith.base.events import Cause
from bondsmith.base.files import small_text
from bondsmith.base.names import RUN_MARK, SECRET_PREFIX
from bondsmith.home.summary import OpenStep, RepoSummary, Summary
from bondsmith.views.needs_you import NeedsYou, command, of_task, task_command
from bondsmith.views.status import FeatureStatus, step_of, summary_of
from bondsmith.views.steps import StepView

if TYPE_CHECKING:
    from bondsmith.driver.state import State

MAX_SET_ASIDE = 5
_LABELS: dict[Cause | None, str] = {"terminal": "In a terminal", "earlier_feature": "See what that one needs"}


class NextCommand(NamedTuple):
    label: str
    command: str


def next_command(state: "State") -> str | None:
    """The command that the user most likely wants now."""
    return summary_of(state)["next"]


def next_commands(status: FeatureStatus, here: Path | None = None) -> Iterator[NextCommand]:
    """Those for the whole Feature. `here` is the checkout in which they will be run, if that is known."""
    if status["state"] == "running":
        yield NextCommand("Watch in a terminal", command("attach", status["name"]))
    elif status["next"] and all(need["next"] != status["next"] for need in status["needs_you"]):
        yield NextCommand("Start the next Phase" if status["state"] == "ready" else "For all of them", status["next"])
    for each in status["set_aside"][:MAX_SET_ASIDE]:
        yield NextCommand("To put back files that were set aside", each["restore"])
    if status["state"] == "done" and status["takes_tasks"] and RUN_MARK not in status["name"]:
        yield NextCommand("To ask for more, put your goal after", f"{command('add', status['name'])} --goal")
    yield from branch_commands(status, here)


def steering_commands(view: Summary, task: str | None) -> list[NextCommand]:
    """Those for a Task that is under way. One that takes the user's text lacks it, and so does nothing as it is.

    Those that act name even a Task that runs alone, since others may begin before the command is run.
    """
    return [
        NextCommand("Watch in a terminal", task_command("attach", view, task)),
        NextCommand("To tell its Worker something, put that after", of_task("tell", view["name"], task)),
        NextCommand("To stop it", of_task("stop", view["name"], task)),
    ]


def commands_for(status: FeatureStatus, need: NeedsYou) -> Iterator[NextCommand]:
    """Those for one thing that needs the user. Its own comes first."""
    if need["next"]:
        yield NextCommand(_label(need), need["next"])
    lane = next((each for each in status["open"] if each["task"] == need["task"]), None)
    if (step := step_of(status["steps"], need)) and lane:
        if need["state"] == "held":
            yield from _past_a_hold(status, step, lane)
        elif need["cause"] == "terminal" and lane["writes"]:
            yield from _by_hand(status, lane)


def _label(need: NeedsYou) -> str:
    if need["cause"] == "decision" and need["decisions"]:
        return "Answer it"
    return _LABELS.get(need["cause"]) or ("Try again" if need["state"] == "held" else "Go on")


def branch_commands(view: Summary, here: Path | None = None) -> list[NextCommand]:
    changed = (repo for repo in view["repos"] if repo["head"] != repo["base"] and RUN_MARK not in repo["branch"])
    return [_get_branch(repo, here) for repo in changed] if view["state"] == "done" else []


def _get_branch(repo: RepoSummary, here: Path | None) -> NextCommand:
    """The command works from any folder. Git will not fetch to a checked-out branch."""
    checkout, store, branch = Path(repo["origin"]), repo["git"], repo["branch"]
    if not (checkout.is_absolute() and (checkout / ".git").exists()):
        return NextCommand(f"Get the branch, in a clone of {repo['name']}", repo["fetch"])
    tree = _checked_out_in(checkout, branch)
    get = shlex.join(["git", "pull", "--no-rebase", "--no-edit", store, branch]) if tree else repo["fetch"]
    move = "" if (tree or checkout) == here else f"cd {shlex.quote(str(tree or checkout))} && "
    return NextCommand(f"Get the branch, in {repo['name']}", move + get)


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


def _past_a_hold(status: FeatureStatus, step: StepView, lane: OpenStep) -> Iterator[NextCommand]:
    name, verdicts = status["name"], step["conditions"]
    if tests := [test for verdict in verdicts for test in verdict.get("allow", ())]:
        when = "If it is no real secret" if tests[0].startswith(SECRET_PREFIX) else "If these changes are meant"
        yield NextCommand(when, command("allow", name, *dict.fromkeys(tests)))
    if step["cause"] == "setup" or any(verdict.get("fault") == "environment" for verdict in verdicts):
        if status["state"] == "running":
            yield NextCommand("To change the config, first", command("stop", name))
        configs = ", ".join(dict.fromkeys(repo["config"] for repo in status["repos"]))
        yield NextCommand(f"After a change to the config ({configs})", f"{command('resume', name)} --reload")
    elif verdicts:
        yield from _by_hand(status, lane)


def _by_hand(status: FeatureStatus, lane: OpenStep) -> Iterator[NextCommand]:
    if lane["writes"]:
        folder = shlex.quote(lane["documents"])
        make = "" if Path(lane["documents"]).is_dir() else f"mkdir -p {folder} && "
        yield NextCommand(f"To write {', '.join(lane['writes'])} yourself", f"{make}cd {folder}")
    if not lane["read_only"]:
        yield NextCommand(
            "To fix it by hand, commit in", command("path", status["name"], *filter(None, [lane["task"]]))
        )
    yield NextCommand("To have that judged", f"{task_command('resume', status, lane['task'])} --no-worker")


def answer_commands(name: str, question: str) -> list[NextCommand]:
    return [NextCommand(answer.title(), command("decide", name, question, answer)) for answer in ("accept", "reject")]
