"""The commands that lead on from where a Feature stands."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from bondsmith.cli.text import plain
from bondsmith.store.views import View

_NEXT = {
    "held": "Try again",
    "waiting": "Answer it",
    "interrupted": "Go on",
    "ready": "Start the next Phase",
    "running": "Watch in a terminal",
}


class Way(NamedTuple):
    label: str
    command: str


def ways_on(status: View) -> Iterator[Way]:
    if status["next"]:
        yield Way(_NEXT[status["state"]], status["next"])
    if status["state"] == "done":
        changed = (repo for repo in status["repos"] if repo["head"] != repo["base"])
        yield from (Way(f"Get the branch, in {repo['name']}", repo["fetch"]) for repo in changed)
    if held := [step for step in status["steps"] if step["state"] == "held"]:
        yield from _out_of_a_hold(status, held)


def _out_of_a_hold(status: View, held: list[View]) -> Iterator[Way]:
    name, first, verdicts = status["name"], held[0], [verdict for step in held for verdict in step["conditions"]]
    if tests := [test for verdict in verdicts for test in verdict.get("allow", ())]:
        yield Way("If the changes to tests are meant", _command("allow", name, *dict.fromkeys(tests)))
    if "[setup]" in first["reason"] or any(verdict.get("fault") == "environment" for verdict in verdicts):
        configs = ", ".join(dict.fromkeys(repo["config"] for repo in status["repos"]))
        yield Way(f"After a change to the config ({configs})", f"{_command('resume', name)} --reload")
    elif first["conditions"] and (
        lane := next((each for each in status["open"] if each["task"] == first["task"]), None)
    ):
        if lane["writes"]:
            yield Way(f"To write {', '.join(lane['writes'])} yourself", f"cd {shlex.quote(lane['documents'])}")
        if not lane["read_only"]:
            yield Way("To mend it by hand, commit in", _command("path", name, *filter(None, [first["task"]])))
        yield Way("To have that judged", f"{_command('resume', name)} --no-worker")


def answers(name: str, question: str) -> list[Way]:
    return [Way(answer.title(), _command("decide", name, question, answer)) for answer in ("accept", "reject")]


def _command(verb: str, name: str, *words: str) -> str:
    guard = ["--"] if any(word.startswith("-") for word in words) else []
    return " ".join(["bondsmith", verb, name, *guard, *(shlex.quote(plain(word)) for word in words)])
