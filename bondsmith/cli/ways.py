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
    if held := [step for step in status["steps"] if step["state"] == "held" and step["conditions"]]:
        yield from _out_of_a_hold(status["name"], held)


def _out_of_a_hold(name: str, held: list[View]) -> Iterator[Way]:
    if tests := [test for step in held for verdict in step["conditions"] for test in verdict.get("allow", ())]:
        yield Way("If the changes to tests are meant", _command("allow", name, *dict.fromkeys(tests)))
    yield Way("Or mend it by hand, in", _command("path", name, *filter(None, [held[0]["task"]])))
    yield Way("and have that judged", f"{_command('resume', name)} --no-worker")


def answers(name: str, question: str) -> list[Way]:
    return [Way(answer.title(), _command("decide", name, question, answer)) for answer in ("accept", "reject")]


def _command(verb: str, name: str, *words: str) -> str:
    guard = ["--"] if any(word.startswith("-") for word in words) else []
    return " ".join(["bondsmith", verb, name, *guard, *(shlex.quote(plain(word)) for word in words)])
