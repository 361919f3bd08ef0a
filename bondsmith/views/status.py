"""Where each Feature stands, read from its files: what `status`, `attach`, `log` and the dashboard show."""

import json
import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import NotRequired, cast

from bondsmith.base.errors import BondsmithError
from bondsmith.base.events import Event, attempt_path
from bondsmith.base.locks import is_held
from bondsmith.home import event_log, set_aside
from bondsmith.home.paths import VERDICTS, FeatureFolder, Home, lfs_fetch
from bondsmith.home.sealed import Damaged, Stored, read_pinned, read_sealed, seal_key
from bondsmith.home.summary import OpenStep, Summary
from bondsmith.verbs.details import VerdictView
from bondsmith.verbs.outcome import Outcome, outcome_of, outcome_of_tasks
from bondsmith.views.hosts import sandbox_notice
from bondsmith.views.plan import PinnedPlan, tasks_in
from bondsmith.views.steps import BY_URGENCY, RESTING, AttemptView, StepView, fold

ABANDONED = "its supervisor ended, or could not write to the disk"
_ORDER = (*RESTING, "ready", "running", "done")


class FeatureSummary(Summary):
    """One entry of `status --json`."""

    created: str | None
    updated: str | None
    seq: int | None
    damaged: NotRequired[bool]  # its state cannot be read, so whatever can be None is


class FeatureStatus(FeatureSummary):
    """`status NAME --json`."""

    verdict: Outcome | None  # of its first held Step; of one that is done or ready, what its Steps have shown
    steps: list[StepView]
    sandbox: str | None
    set_aside: list[set_aside.SetAside]


class Snapshot:
    """A Feature's stored state at one moment. It is `driven` if a Driver has it open."""

    def __init__(self, folder: FeatureFolder, stored: Stored, *, driven: bool) -> None:
        self.folder, self.stored, self.driven = folder, stored, driven
        self.seq: int = stored["seq"]
        self.open_phase: str = stored["driver"].get("phase", "")
        self.finished_phases: list[str] = stored["driver"].get("finished", [])
        self._done_tasks = set(stored["driver"].get("done_tasks", ()))

    @property
    def log_lags(self) -> bool:
        """The state's last events are not in the file yet: they are being written, or a crash came first."""
        return not self.folder.events.exists() or self.folder.events.stat().st_size < self.stored["log_size"]

    def plan(self) -> PinnedPlan:
        plan: PinnedPlan = json.loads(read_pinned(self.folder, self.stored))
        return plan

    def unmet(self, needs: Iterable[str]) -> list[str]:
        """Those of the open Phase's Tasks that are not done."""
        return [need for need in needs if need not in self._done_tasks]

    def question_details(self) -> dict[str, str]:
        lanes = self.stored["driver"].get("lanes", {}).values()
        return {id: each.get("detail", "") for lane in lanes for id, each in lane.get("questions", {}).items()}


def snapshot(folder: FeatureFolder, key: bytes) -> Snapshot:
    stored = read_sealed(folder.state, folder.name, key)
    while stored["summary"]["state"] == "running":
        if is_held(folder.path):
            return Snapshot(folder, stored, driven=True)
        stored, before = read_sealed(folder.state, folder.name, key), stored  # it may have come to rest just now
        if stored["seq"] == before["seq"]:
            break
    return Snapshot(folder, stored, driven=False)


def history(home: Home, folder: FeatureFolder) -> tuple[Snapshot, list[Event]]:
    """A state, with every event up to it."""
    key = seal_key(home)
    while True:
        now = snapshot(folder, key)
        try:
            return now, event_log.parse(event_log.verified(folder, now.stored, growing=now.driven))
        except Damaged:
            if snapshot(folder, key).seq == now.seq:
                raise


def summary(home: Home, now: Snapshot) -> FeatureSummary:
    """The stored summary, with what only a reader knows: the home's path, a Driver's end, and any edit."""
    view: FeatureSummary = now.stored["summary"] | {key: now.stored[key] for key in ("created", "updated", "seq")}
    for repo in view["repos"]:
        repo["git"] = os.path.join(home.path, repo["git"])
        repo["fetch"] = f"git fetch {shlex.quote(repo['git'])} {repo['branch']}:{repo['branch']}"
        if os.path.isdir(f"{repo['git']}/lfs/objects"):
            commits = f"$(git rev-list {repo['base']}..{repo['branch']})"
            repo["fetch"] += f" && git {shlex.join(lfs_fetch(repo['git']))} {commits}"
    if view["state"] == "running" and not now.driven:
        view.update({"state": "interrupted", "reason": ABANDONED, "next": f"bondsmith resume {view['name']}"})
        _abandon(view["open"])
    elif view["state"] in ("ready", "done") and (reasons := _outdated_by_edits(now)):
        command = view["next"] or f"bondsmith resume {view['name']}"
        view.update({"state": "ready", "reason": f"out of date: {'; '.join(reasons)}", "next": command})
    return view


def _outdated_by_edits(now: Snapshot) -> list[str]:
    """Says which verdicts rest on a document that was edited since the Feature came to rest."""
    if not (rested := now.stored.get("rested")):
        return []
    documents, since = now.folder.documents(), datetime.fromisoformat(rested).timestamp()
    with suppress(FileNotFoundError):  # one was removed just now
        paths = (documents, *documents.iterdir()) if documents.is_dir() else ()
        if all(path.stat().st_ctime < since for path in paths):
            return []
    # The Driver is slow to import, so only an edit is worth it.
    from bondsmith.driver.basis import why_outdated
    from bondsmith.home.documents import digests
    from bondsmith.home.journal import state_of

    return why_outdated(state_of(now.folder, now.stored).but(documents=digests(now.folder)))


def _abandon(steps: Sequence[OpenStep | StepView], attempts: Iterable[AttemptView] = ()) -> None:
    for step in steps:
        step["waits_for"] = ""
    for each in (*steps, *attempts):
        if each["state"] in ("running", "queued"):
            each["state"], each["reason"], each["cause"] = "interrupted", ABANDONED, "abandoned"


def feature_summary(home: Home, name: str, key: bytes) -> FeatureSummary:
    """Also for a damaged Feature, whose summary says so."""
    try:
        return summary(home, snapshot(FeatureFolder(home.features / name), key))
    except BondsmithError as error:
        restore = f"bondsmith resume {name} --restore" if isinstance(error, Damaged) else None
        unknown = dict.fromkeys(("flow", "phase", "progress", "spent", "budget", "created", "updated", "seq"))
        found = {"name": name, "state": "interrupted", "damaged": True, "reason": f"{error.where}: {error.what}"}
        return cast(
            FeatureSummary, found | unknown | {"next": restore, "brief": "", "repos": [], "open": [], "decisions": []}
        )


def overview(home: Home) -> list[FeatureSummary]:
    key = seal_key(home)
    return most_urgent_first(feature_summary(home, name, key) for name in home.feature_names())


def most_urgent_first(summaries: Iterable[FeatureSummary]) -> list[FeatureSummary]:
    return sorted(summaries, key=lambda view: _ORDER.index(view["state"]))


def count_resting(summaries: Iterable[Summary]) -> int:
    return sum(view["state"] in RESTING for view in summaries)


def most_urgent_step(view: Summary) -> OpenStep | None:
    return min(view["open"], key=lambda step: BY_URGENCY.index(step["state"]), default=None)


def share_done(view: Summary) -> float:
    """How much of its Flow is done, from 0 to 1."""
    if not (progress := view["progress"]):
        return 0
    begun = sum(step["steps_done"] / step["steps"] for step in view["open"])
    of_phase = (progress["tasks_done"] + begun) / (progress["tasks"] or 1)
    return min(1, (progress["phases_done"] + of_phase) / (progress["phases"] or 1))


def status(home: Home, name: str) -> FeatureStatus:
    return status_of(home, *history(home, home.feature(name)))


def status_of(home: Home, now: Snapshot, events: list[Event]) -> FeatureStatus:
    view, plan = summary(home, now), now.plan()
    steps = fold(plan, events)
    if not now.driven:
        _abandon(steps, (attempt for step in steps for attempt in step["attempts"]))
    for opened in view["open"]:
        opened["documents"] = str(now.folder.documents(opened["task"] or ""))
    _name_waits(steps, view, plan, now)
    for step in steps:
        if step["state"] in ("held", "waiting") and step["conditions"]:
            step["conditions"] = verdicts(now.folder, attempt_path(step)) or step["conditions"]
    aside = list(map(set_aside.describe, set_aside.folders(now.folder.path)))
    sandbox = sandbox_notice(home.path) or None
    return {**view, "verdict": _verdict(view, steps, now), "steps": steps, "sandbox": sandbox, "set_aside": aside}


def _verdict(view: Summary, steps: Sequence[StepView], now: Snapshot) -> Outcome | None:
    if view["state"] not in ("ready", "done") or view["reason"]:
        return next((why_held(step) for step in steps if step["state"] in RESTING), None)
    passed = (step for step in steps if step["state"] == "passed" and step["conditions"])
    tasks = [
        [each for step in task for each in verdicts(now.folder, attempt_path(step))]
        for _, task in groupby(passed, key=lambda step: (step["phase"], step["task"]))
    ]
    if not any(each.get("notes") for task in tasks for each in task):  # only Gates' Verdicts have Notes
        return None
    return outcome_of_tasks(tasks, [repo["head"] for repo in view["repos"]])


def why_held(step: StepView) -> Outcome | None:
    """None for a Step that is not held, or not by a Verdict."""
    is_judged = step["state"] == "held" and not all(each["holds"] for each in step["conditions"])
    return outcome_of(step["conditions"]) if is_judged else None


def verdicts(folder: FeatureFolder, attempt: str) -> list[VerdictView]:
    """An attempt's verdicts with their evidence; none where they cannot be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return list(json.loads((folder.attempts / attempt / VERDICTS).read_bytes())["verdicts"])
    return []


def _name_waits(steps: list[StepView], view: Summary, plan: PinnedPlan, now: Snapshot) -> None:
    """Says, on its first Step, why each Task of the open Phase has not begun."""
    graph = tasks_in(plan, now.open_phase) if view["progress"] and view["progress"]["tasks"] else {}
    not_begun = set(now.unmet(graph)) - {step["task"] for step in view["open"]}
    for step in steps:
        if step["phase"] == now.open_phase and (task := step["task"]) and task in not_begun:
            not_begun.remove(task)
            if unmet := now.unmet(graph[task].get("needs", ())):
                step["waits_for"] = f"the {'Tasks' if len(unmet) > 1 else 'Task'} {', '.join(unmet)}"
            elif view["state"] == "running":
                step.update({"state": "queued", "waits_for": "a slot, which the Feature's other Tasks fill"})
