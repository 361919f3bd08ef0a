"""Parts the Tasks of some repos into those that an edit is measured on, and those that its author may see.

The latest to finish are held out. A Task is seen only if all of it had happened before the first of those finished, so
none of its clones, failures or words can have come from a held-out solution.
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.errors import BondsmithError
from bondsmith.features.context import Caller
from bondsmith.features.pin import flow_places, with_inputs_of
from bondsmith.features.replay.candidate import Setups
from bondsmith.features.replay.options import Candidate
from bondsmith.features.replay.originals import CannotReplay, Original, read_originals
from bondsmith.flow.loading import load_with_folders
from bondsmith.flow.resolved import Flow
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.views.amounts import seconds_of
from bondsmith.views.plan import tasks_in
from bondsmith.views.status import history, summaries
from bondsmith.views.why.patterns import TaskId

MAX_HELD_OUT = 30


@dataclass(frozen=True)
class Replayable:
    original: Original
    flow: Flow  # as the next Feature would get it
    folders: dict[str, Path]  # of its prompts, by the first part of their keys

    @property
    def id(self) -> TaskId:
        return TaskId(self.original.feature, self.original.phase, self.original.start.task.id)


@dataclass(frozen=True)
class Parted:
    replayable: int
    held_out: list[Replayable]
    seen: set[TaskId]
    cutoff: float


def held_out_of(replayable: int) -> int:
    """Two in three: a pattern shows in a few Tasks, and it takes more to tell a gain."""
    return min(round(replayable * 2 / 3), MAX_HELD_OUT)


def part_tasks(home: Home, caller: Caller, origins: Collection[str], scratch: Path) -> Parted:
    """It blocks."""
    last: dict[TaskId, float] = {}
    finished: dict[TaskId, float] = {}
    for view in summaries(home):
        if not view.get("damaged") and any(repo["origin"] in origins for repo in view["repos"]):
            _note_times(home, view["name"], origins, last, finished)
    found: list[Replayable] = []
    for name in dict.fromkeys(task.feature for task in sorted(finished, key=finished.__getitem__, reverse=True)):
        found += (each for each in _replayable(home, caller, name, scratch) if each.id in finished)
        if held_out_of(len(found)) == MAX_HELD_OUT:
            break
    found.sort(key=lambda each: finished[each.id], reverse=True)
    held_out = found[: held_out_of(len(found))]
    cutoff = min((finished[each.id] for each in held_out), default=0)
    return Parted(len(found), held_out, {task for task, time in last.items() if time < cutoff}, cutoff)


def _note_times(
    home: Home, name: str, origins: Collection[str], last: dict[TaskId, float], finished: dict[TaskId, float]
) -> None:
    try:
        now, events = history(home, home.feature(name))
        plan = now.plan()
    except BondsmithError:
        return
    repos = {repo for repo, each in plan["repos"].items() if each["origin"] in origins}
    for event in events:
        task = TaskId(name, str(event.get("phase")), str(event.get("task") or ""))
        if task.task and (task in last or tasks_in(plan, task.phase).get(task.task, {}).get("repo") in repos):
            last[task] = seconds_of(event["time"])
            if event["type"] == "task_finished":
                finished.setdefault(task, last[task])


def _replayable(home: Home, caller: Caller, name: str, scratch: Path) -> list[Replayable]:
    """Leaves out a Feature whose Flow no longer loads, or has other Gates by now."""
    found = []
    try:
        if not (originals := [each for each in read_originals(home, [name], scratch) if isinstance(each, Original)]):
            return []
        plan, forks = originals[-1].plan, originals[-1].start.forks
        commits = {Store.of(home, repo.origin): forks[repo.name] for repo in plan.repos.values()}
        flow, folders = load_with_folders(plan.flow_source, flow_places(home, commits, scratch / "repos" / name))
        flow = with_inputs_of(plan, flow, name)
    except BondsmithError:
        return []
    setups = Setups(home, caller, Candidate(amend=lambda original: original.plan.but(flow=flow)), scratch)
    for original in originals:
        try:
            setups.plan(original)
        except CannotReplay:
            continue
        found += [Replayable(original, flow, folders)] if flow.gates == original.plan.flow.gates else []
    return found
