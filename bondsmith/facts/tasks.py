"""The Task graph of `tasks.json`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from pydantic import Field

from bondsmith.base.errors import nearest
from bondsmith.base.frozen import Frozen, Name
from bondsmith.base.userfiles import Mistake, Mistakes, parse_json, validate

TASKS = "tasks.json"
MAX_TASKS = 5000
Kind = Literal["behaviour", "refactor"]


class Task(Frozen):
    id: Name
    goal: str = Field(pattern=r"\S")
    title: str = ""
    repo: str = ""
    needs: tuple[str, ...] = ()
    kind: Kind = "behaviour"
    may_change_tests: tuple[str, ...] = ()
    covers: tuple[int | str, ...] = ()  # the spec's acceptance criteria


class TaskGraph(Frozen):
    tasks: tuple[Task, ...] = Field(max_length=MAX_TASKS)


def parse_tasks(text: str, source: object, repos: Sequence[str]) -> tuple[Task, ...]:
    """The Tasks of a sound graph, each with its repo filled in."""
    tasks = validate(TaskGraph, parse_json(text, source), source).tasks
    if len(repos) == 1:
        tasks = tuple(task if task.repo else task.but(repo=repos[0]) for task in tasks)
    if mistakes := list(_mistakes(tasks, str(source), repos)):
        raise Mistakes(mistakes)
    return tasks


def _mistakes(tasks: Sequence[Task], source: str, repos: Sequence[str]) -> Iterator[Mistake]:
    ids = {task.id for task in tasks}
    uses = Counter(task.id.casefold() for task in tasks)  # an id names a folder, and some disks ignore case
    for index, task in enumerate(tasks):
        place = f"tasks[{index}] ({task.id})"
        if uses[task.id.casefold()] > 1:
            yield Mistake(source, place, f"the id {task.id!r} is used twice", "give each Task its own id")
        if task.repo not in repos:
            what = f"the Feature has no repo {task.repo!r}" if task.repo else "names no repo"
            yield Mistake(source, place, what, nearest(task.repo, repos))
        for need in sorted(set(task.needs) - ids):
            yield Mistake(source, place, f"needs the unknown Task {need!r}", nearest(need, ids))
    try:
        TopologicalSorter({task.id: task.needs for task in tasks}).prepare()
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        yield Mistake(source, "needs", f"a cycle: {cycle}", "remove one of those needs")
