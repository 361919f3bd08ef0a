"""What `status`, `attach`, `log` and the dashboard show. Files only, and the standard library only."""

import json
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bondsmith.base.errors import BondsmithError
from bondsmith.base.locks import is_held
from bondsmith.home import event_log
from bondsmith.home.event_log import Event
from bondsmith.home.paths import VERDICTS, FeatureFolder, Home
from bondsmith.home.sealed import Damaged, Stored, read_pinned, read_sealed, seal_key
from bondsmith.views import steps
from bondsmith.views.hosts import sandbox_notice

View = dict[str, Any]
ORDER = ("held", "waiting", "interrupted", "ready", "running", "done")  # what needs the user comes first
ABANDONED = "its supervisor ended, or could not write to the disk"


@dataclass(frozen=True)
class Snapshot:
    folder: FeatureFolder
    stored: Stored
    driven: bool  # a Driver has it open

    @property
    def log_lags(self) -> bool:
        """The state's last events are not in the file yet: they are being written, or a crash came first."""
        return not self.folder.events.exists() or self.folder.events.stat().st_size < self.stored["log_size"]

    def plan(self) -> dict[str, Any]:
        """The pinned Flow, repos and Task graphs, less the keys that have their default."""
        plan: dict[str, Any] = json.loads(read_pinned(self.folder, self.stored))
        return plan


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
            return now, event_log.parse(event_log.true_log(folder, now.stored, growing=now.driven))
        except Damaged:
            if snapshot(folder, key).stored["seq"] == now.stored["seq"]:
                raise


def summary(home: Home, now: Snapshot) -> View:
    stored = now.stored
    view: View = stored["summary"] | {"created": stored["created"], "updated": stored["updated"], "seq": stored["seq"]}
    for repo in view["repos"]:
        repo["git"] = os.path.join(home.path, repo["git"])
        repo["fetch"] = f"git fetch {shlex.quote(repo['git'])} {repo['branch']}:{repo['branch']}"
    if view["state"] == "running" and not now.driven:
        view |= {"state": "interrupted", "reason": ABANDONED, "next": f"bondsmith resume {view['name']}"}
        _abandon(view["open"])
    return view


def _abandon(rows: list[View]) -> None:
    for row in rows:
        if row["state"] in ("running", "queued"):
            row.update(state="interrupted", reason=ABANDONED, waits_for="")


def feature_summary(home: Home, name: str, key: bytes) -> View:
    """A damaged Feature gives a summary too, which says so."""
    folder = FeatureFolder(home.features / name)
    try:
        return summary(home, snapshot(folder, key))
    except BondsmithError as error:
        cure = f"bondsmith resume {name} --restore" if isinstance(error, Damaged) else None
        unknown = dict.fromkeys(("flow", "phase", "progress", "spent", "budget", "created", "updated", "seq"))
        found = {"name": name, "state": "interrupted", "damaged": True, "reason": f"{error.where}: {error.what}"}
        return found | unknown | {"next": cure, "brief": "", "repos": [], "open": [], "decisions": []}


def overview(home: Home) -> list[View]:
    key = seal_key(home)
    return sorted((feature_summary(home, name, key) for name in home.feature_names()), key=_urgency)


def _urgency(view: View) -> int:
    return ORDER.index(view["state"])


def status(home: Home, name: str) -> View:
    """`status NAME --json`."""
    return status_of(home, *history(home, home.feature(name)))


def status_of(home: Home, now: Snapshot, happened: list[Event]) -> View:
    view, plan = summary(home, now), now.plan()
    rows = steps.fold(plan, happened)
    if not now.driven:
        _abandon([*rows, *(attempt for row in rows for attempt in row["attempts"])])
    for lane in view["open"]:
        lane["documents"] = str(now.folder.documents(lane["task"] or ""))
    _name_waits(rows, view, plan, set(now.stored["driver"].get("done_tasks", ())))
    for row in rows:
        if row["state"] in ("held", "waiting") and row["conditions"]:
            row["conditions"] = verdicts(now.folder, steps.attempt_path(row)) or row["conditions"]
    return view | {"steps": rows, "sandbox": sandbox_notice(home.path) or None}


def verdicts(folder: FeatureFolder, attempt: str) -> list[View]:
    """An attempt's verdicts with their evidence; none where they cannot be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return list(json.loads((folder.attempts / attempt / VERDICTS).read_bytes())["verdicts"])
    return []


def _name_waits(rows: list[View], view: View, plan: dict[str, Any], done: set[str]) -> None:
    """Says why each Task of the open Phase has not begun."""
    graph = plan.get("graphs", {}).get(view["phase"], {}) if view["progress"]["tasks"] else {}
    seen = done | {lane["task"] for lane in view["open"]}
    for row in rows:
        if row["phase"] == view["phase"] and row["task"] in graph and row["task"] not in seen:
            seen.add(row["task"])
            if lacking := [need for need in graph[row["task"]].get("needs", ()) if need not in done]:
                row["waits_for"] = f"the Task{'s' * (len(lacking) > 1)} {', '.join(lacking)}"
            elif view["state"] == "running":
                row.update(state="queued", waits_for="a slot, which the Feature's other Tasks fill")
