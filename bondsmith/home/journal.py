"""Stores and loads a Feature's state, events and evidence.

The state is written first and carries its events, so that a crash leaves no gap in the log.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.events import Event
from bondsmith.base.files import stamp
from bondsmith.base.frozen import Frozen
from bondsmith.base.names import branch_of
from bondsmith.driver.effects import Judgement
from bondsmith.driver.plan import Plan
from bondsmith.driver.state import State
from bondsmith.facts.scope import Scope
from bondsmith.home import event_log
from bondsmith.home.migrations import STATE_FORMAT
from bondsmith.home.paths import VERDICTS, FeatureFolder, Home
from bondsmith.home.sealed import (
    Damaged,
    Stored,
    digest,
    home_key,
    read_pinned,
    read_sealed,
    read_unmigrated,
    seal_key,
    sealed,
)
from bondsmith.home.summary import summary
from bondsmith.verbs.verdict import Verdict


class Evidence(Frozen):
    """An attempt's `verdicts.json`."""

    format: int = 1
    scope: Scope
    verdicts: tuple[Verdict, ...]
    problem: str = ""  # what went wrong with the work itself
    not_reached: tuple[str, ...] = ()  # the Postconditions that an early failure left unjudged


def load_state(home: Home, folder: FeatureFolder) -> State:
    return state_of(folder, read_sealed(folder.state, folder.name, seal_key(home)))


def state_of(folder: FeatureFolder, stored: Stored) -> State:
    return State.model_validate(stored["driver"] | {"plan": Plan.model_validate_json(read_pinned(folder, stored))})


def load_evidence(attempt: Path) -> Evidence | None:
    try:
        return Evidence.model_validate_json((attempt / VERDICTS).read_bytes())
    except (OSError, ValueError):
        return None


class Journal:
    """The only writer of one Feature's state and log. After a failed `save`, make a new one and `load`."""

    def __init__(self, home: Home, folder: FeatureFolder) -> None:
        self._folder, self._key = folder, home_key(home, "seal")
        self._stored: Stored = {"seq": 0, "log_size": 0, "created": _now()}
        self._log = hashlib.sha256()
        self._plan: Plan | None = None
        self._stamps: dict[Path, object] = {}

    def load(self) -> State:
        """Reads the state, and completes a log that a crash tore. A state of an older format is backed up first."""
        folder = self._folder
        self._stored = read_unmigrated(folder.state, folder.name, self._key)
        found = self._stored["format"]
        STATE_FORMAT.migrate(self._stored, folder.state)
        state, log = state_of(folder, self._stored), event_log.verified(folder, self._stored)
        for copy in (folder, folder.spare):
            _put(copy.events, log)
        if found != STATE_FORMAT.number:
            _put(folder.state.with_name(f"state.format-{found}.json"), folder.state.read_bytes())
            _put(folder.state, sealed(self._stored, self._key))
        _put(folder.spare.state, sealed(self._stored, self._key))
        self._log, self._plan = hashlib.sha256(log), state.plan
        self._stamp()
        return state

    def save(self, state: State, happened: Sequence[Event], judgements: Sequence[Judgement] = ()) -> None:
        before, now = self._stored, _now()
        for each in judgements:
            evidence = Evidence(
                scope=each.scope, verdicts=each.verdicts, problem=each.problem, not_reached=each.not_reached
            )
            atomic.replace(self._folder.attempts / each.attempt / VERDICTS, evidence.model_dump_json(), durable=True)
        numbered = [{"seq": seq, "time": now, **event} for seq, event in enumerate(happened, before["seq"] + 1)]
        self._log.update(lines := event_log.lines(numbered))
        self._stored = {
            "format": STATE_FORMAT.number,
            "name": state.name,
            "created": before["created"],
            "updated": now,
            "rested": now if any(each["type"] == "feature_rested" for each in happened) else before.get("rested"),
            "summary": summary(state),
            "plan": before["plan"] if state.plan is self._plan else self._pin(state.plan),
            "driver": state.model_dump(mode="json", exclude_defaults=True),
            "seq": before["seq"] + len(numbered),
            "events": numbered,
            "log_size": before["log_size"] + len(lines),
            "log_digest": self._log.hexdigest(),
        }
        text = sealed(self._stored, self._key)
        for copy, durable in ((self._folder, True), (self._folder.spare, False)):
            atomic.replace(copy.state, text, durable=durable)
            atomic.append(copy.events, lines, durable=durable)
        self._stamp()

    def _pin(self, plan: Plan) -> str:
        self._plan, data = plan, plan.model_dump_json(exclude_defaults=True).encode()
        for copy in (self._folder, self._folder.spare):
            atomic.replace(copy.pinned(digest(data)), data, durable=True)
        return digest(data)

    def _stamp(self) -> None:
        files = (self._folder.state, self._folder.events, self._folder.pinned(self._stored["plan"]))
        self._stamps = {path: stamp(path) for path in files}

    def looks_edited(self) -> bool:
        return any(stamp(path) != before for path, before in self._stamps.items())

    def undo_edits(self) -> list[str]:
        """Puts back the files that someone else has changed since they were written, and names them."""
        if not self.looks_edited():
            return []
        edited = _put_back(self._folder, self._stored, self._key)
        self._stamp()
        return edited

    def restore(self) -> list[str]:
        """Puts back the edited files of a Feature at rest. What was there is kept beside it, as NAME.edited."""
        for copy in (self._folder, self._folder.spare):
            with suppress(Damaged):
                return _put_back(self._folder, read_unmigrated(copy.state, self._folder.name, self._key), self._key)
        raise _past_restoring(self._folder)


def _put_back(folder: FeatureFolder, stored: Stored, key: bytes) -> list[str]:
    log = plan = None
    for copy in (folder, folder.spare):
        log = log or event_log.completed(event_log.content(copy.events), stored)
        with suppress(Damaged):
            plan = plan or read_pinned(copy, stored)
    if not log or not plan:
        raise _past_restoring(folder)
    truth = {folder.state: sealed(stored, key), folder.events: log, folder.pinned(stored["plan"]): plan}
    edited = [path for path, data in truth.items() if event_log.content(path) != data]
    for path in edited:
        atomic.replace(path.with_name(f"{path.name}.edited"), event_log.content(path))
        atomic.replace(path, truth[path], durable=True)
    return [str(path.relative_to(folder.path)) for path in edited]


def _past_restoring(folder: FeatureFolder) -> EnvironmentFailed:
    fix = f"fetch {branch_of(folder.name)} from the home's repos/*/git, then: bondsmith rm --force {folder.name}"
    return EnvironmentFailed("cannot be restored: the Driver's own copy is damaged too", where=folder.path, fix=fix)


def _put(path: Path, data: bytes) -> None:
    if event_log.content(path) != data:
        atomic.replace(path, data, durable=True)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
