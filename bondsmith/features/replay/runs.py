"""Makes a run, which is a Feature of one Task, and judges it once it has ended."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import remove
from bondsmith.config.budget import Budget
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import PassedWith, State
from bondsmith.features.context import Caller, stores_of
from bondsmith.features.create import write_feature
from bondsmith.features.replay.later_work import places_of_later_work
from bondsmith.features.replay.yardstick import Judging
from bondsmith.features.task_start import TaskStart
from bondsmith.git.past import copy_past
from bondsmith.git.store import Store
from bondsmith.home.journal import state_of
from bondsmith.home.kept_files import kept
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.replays import Calibration, ReplayedTask, ReplayFolder, Result, Run
from bondsmith.hosts.runtime.sandbox.replays import CACHES, HIDDEN
from bondsmith.views.status import history
from bondsmith.views.task_course import course_of, why_it_rests


async def make_ready(home: Home, replay: ReplayFolder, run: Run, budget: Budget, caller: Caller) -> None:
    """Makes the run unless it is there, and notes what its sandbox is to hide as things are now."""
    folder, stores = FeatureFolder(home.features / run["name"]), replay.stores(run["name"])
    start = await in_thread(lambda: TaskStart.model_validate_json(kept(replay.kept, run["setup"])))
    plan = await in_thread(lambda: Plan.model_validate_json(kept(replay.kept, start.plan)))
    atomic.replace(stores / HIDDEN, json.dumps(await places_of_later_work(plan.repos.values(), caller.env)))
    if folder.path.exists():
        return
    paths = {}
    for name, repo in plan.repos.items():
        source = Store.of(home, repo.origin)
        store = await copy_past(source, start.heads[name], repo.base_branch, stores / source.folder.name)
        paths[name] = str(store.git.relative_to(home.path))
    own = start.task.repo
    used = start.libraries.before.get(own)
    state = State(
        name=folder.name,
        made=datetime.now(UTC).isoformat(timespec="milliseconds"),
        plan=plan.but(stores=paths),
        bases=start.forks,
        heads=start.heads,
        records=start.records,
        passed_with={own: PassedWith(head=start.heads[own], config="", used=used)} if used else {},
        notes=start.notes,
        allowed=start.allowed,
        budget=budget,
        step_budget=caller.settings.step_budget,
    )

    def write() -> None:
        for id, lesson in start.lessons.items():
            atomic.replace(file := replay.lessons(folder.name) / f"{id}.md", kept(replay.kept, lesson.digest))
            os.utime(file, (lesson.written, lesson.written))
        write_feature(home, folder, state, {name: kept(replay.kept, each) for name, each in start.documents.items()})

    await in_thread(write, abandon=False)


def has_ended(home: Home, task: ReplayedTask, run: str) -> bool:
    """Whether it has finished, or would need a person. It blocks."""
    return bool(course_of(history(home, home.feature(run))[1], task["phase"], task["task"]).ending)


async def judge(judging: Judging, task: ReplayedTask, run: str, calibration: Calibration) -> Result:
    """For a run that has ended. Raises `EnvironmentFailed` if it could not be checked."""
    home = judging.services.home
    now, events = await in_thread(history, home, home.feature(run))
    course, records = course_of(events, task["phase"], task["task"]), await in_thread(lambda: now.sessions)
    state, end, repo = await in_thread(state_of, now.folder, now.stored), course.end, judging.yardstick.repo
    assert end
    stores = stores_of(home, state)
    if end["type"] == "step_held":
        failure = why_it_rests(end)
    else:
        head = end["heads"][repo] if end["type"] == "task_finished" else state.lanes[task["task"]].heads[repo]
        failure = await judging.why_failed(stores, head, calibration)
    if failure:
        excuse = await judging.why_not_its_fault(stores)
        return course.result("could_not_check" if excuse else "failed", excuse or failure, records)
    return course.result("passed", why_it_rests(end) if end["type"] == "step_waiting" else "", records)


def free(home: Home, replay: ReplayFolder, run: str) -> None:
    for path in bulk_of(home, replay, run):
        remove(path, ignore_errors=True)


def bulk_of(home: Home, replay: ReplayFolder, run: str) -> list[Path]:
    """Lists a run's clones, stores and caches, which go once it is judged. Its records, diffs and Gates' logs stay."""
    parts = (
        path for pattern in ("*/git", "*/trees", "*/checkouts", CACHES) for path in replay.stores(run).glob(pattern)
    )
    return [FeatureFolder(home.features / run).clones, *parts]
