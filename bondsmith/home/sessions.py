"""Reads Session records, live ones too. Standard library only, since readers import it."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, Literal, TypedDict

from bondsmith.base.formats import Format
from bondsmith.base.locks import is_held
from bondsmith.base.refusals import Refusal
from bondsmith.home.paths import DIFF, FeatureFolder

FORMAT = Format()
RECORD, ACTIONS, LOG, PROMPT = "record.json", "actions.jsonl", "session.log", "prompt.md"
MAX_TARGET = 2000  # a longer one is cut
ActionKind = Literal["read", "edit", "command", "other"]
TroubleKind = Literal["rate_limit", "outage", "bad_key", "refused", "budget", "failed"]
SessionState = Literal["running", "finished", "timeout", "silent", "stopped", "host_lost", "interactive"] | TroubleKind
ActionOutcome = Literal["ok", "failed"] | None  # None: it has not ended
_OUTCOMES: tuple[ActionOutcome, ...] = (None, "ok", "failed")


class SessionAction(TypedDict):
    kind: ActionKind
    target: str
    outcome: ActionOutcome


@dataclass(frozen=True)
class Tokens:
    """None is "not reported". `input` excludes what was read from or written to the cache."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None

    @property
    def total(self) -> int | None:
        known = [count for count in vars(self).values() if count is not None]
        return sum(known) if known else None


@dataclass(frozen=True)
class SessionRecord:
    """A Session record, less its actions, of which there can be very many."""

    phase: str
    task: str | None
    step: str
    attempt: int
    worker: str
    role: str
    launcher: str
    model: str | None
    started: str
    asked_model: str | None = None  # as the route spells it, which may be an alias
    host: str = "local"
    resumed: bool = False  # the harness went on with the Worker's last session; the figures are this one's alone
    state: SessionState = "running"
    exit_code: int | None = None
    problem: str | None = None
    seconds: float | None = None
    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: float | None = None
    cost_source: Literal["harness", "prices"] | None = None
    said: str | None = None  # the Worker's word, and never evidence
    doing: str = ""
    unread_lines: int = 0
    unlisted_actions: int = 0  # those that came after the list was full
    knowledge: tuple[str, ...] = ()
    policy: dict[str, Any] | None = None  # how it was confined
    refused: tuple[Refusal, ...] = ()  # by the sandbox
    format: int = FORMAT.number


_FIELDS = [each.name for each in fields(SessionRecord)]


@dataclass(frozen=True)
class Session:
    folder: Path  # ATTEMPT/sessions/WORKER-N
    record: SessionRecord

    @property
    def log(self) -> Path:
        return self.folder / LOG

    @property
    def prompt(self) -> Path:
        return self.folder / PROMPT

    @property
    def diff(self) -> Path:
        return self.folder.parent.parent / DIFF

    def actions(self) -> Iterator[SessionAction]:
        """Joins the line that begins each action with the later one that ends it."""
        outcomes = bytearray()  # one byte each, since there can be millions
        for entry, _ in self.entries():
            if "kind" in entry:
                outcomes.append(0)
            elif entry["of"] < len(outcomes):
                outcomes[entry["of"]] = _OUTCOMES.index("ok" if entry["ok"] else "failed")
        begun = (entry for entry, _ in self.entries() if "kind" in entry)
        for code, entry in zip(outcomes, begun, strict=False):
            yield {"kind": entry["kind"], "target": entry["target"], "outcome": _OUTCOMES[code]}

    def summary(self) -> dict[str, object]:
        """What `sessions --json` prints, less the actions and the texts of the prompt and the diff."""
        diff = str(self.diff) if self.diff.exists() else None
        return asdict(self.record) | {"log": str(self.log), "prompt_file": str(self.prompt), "diff_file": diff}

    def first_entries(self, most: int) -> tuple[list[dict[str, Any]], bool]:
        """Reads the first lines of its actions at once, which is quicker. Also says whether they are all, and whole."""
        with suppress(OSError, ValueError), (self.folder / ACTIONS).open("rb") as file:
            entries = json.loads(b"[" + b",".join(islice(file, most)) + b"]")
            if all(isinstance(entry, dict) for entry in entries):
                return entries, not file.read(1)
        return [entry for entry, _ in islice(self.entries(), most)], not (self.folder / ACTIONS).exists()

    def entries(self, offset: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
        """Yields the lines of its actions from an offset on, each with the offset of the next."""
        with suppress(FileNotFoundError), (self.folder / ACTIONS).open("rb") as file:
            file.seek(offset)
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                offset += len(line)
                try:
                    entry = json.loads(line)
                except ValueError:  # the line that a kill tore
                    continue
                if entry and isinstance(entry, dict):
                    yield entry, offset


def read_session(folder: Path) -> Session | None:
    """None when it has no readable record. One whose supervisor died reads as stopped, at its last save."""
    try:
        record = _record(folder)
        if record.state == "running" and is_held(folder / LOG):
            record = replace(record, seconds=round(time.time() - datetime.fromisoformat(record.started).timestamp(), 1))
        # It may have ended just now: the last record is saved before the lock is let go.
        elif record.state == "running" and (record := _record(folder)).state == "running":
            record = replace(record, state="stopped", doing="")
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return Session(folder, record)


def sessions_of_attempt(attempt: Path) -> list[Session]:
    return _in_order(_below([f"{attempt}/sessions"]))


def sessions_of(feature: FeatureFolder) -> list[Session]:
    attempts = _below([str(feature.attempts)], depth=4)
    return _in_order(_below([f"{attempt}/sessions" for attempt in attempts]))


def doing_now(attempt: Path) -> str:
    """What an attempt's running Workers are doing, in one line of their text; empty when none says."""
    live = [each.record for each in sessions_of_attempt(attempt) if each.record.doing]
    return live[0].doing if len(live) == 1 else "; ".join(f"{each.worker}: {each.doing}" for each in live)


def _below(folders: list[str], depth: int = 1) -> list[str]:
    """Lists what lies that far below some folders. `Path.glob` would take longer than reading the records."""
    found: list[str] = []
    for folder in folders:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            found += [f"{folder}/{name}" for name in os.listdir(folder)]
    return _below(found, depth - 1) if depth > 1 and found else found


def _in_order(folders: Iterable[str]) -> list[Session]:
    sessions = filter(None, (read_session(Path(folder)) for folder in folders))
    return sorted(sessions, key=lambda each: (each.record.started, each.folder))


def _record(folder: Path) -> SessionRecord:
    with open(path := f"{folder}/{RECORD}", "rb", buffering=0) as file:
        data: dict[str, Any] = FORMAT.migrate(json.loads(file.read()), path)
    known = {name: data[name] for name in _FIELDS if name in data}
    known.update(tokens=Tokens(**data["tokens"]), knowledge=tuple(data["knowledge"]))
    known.update(refused=tuple(map(tuple, data.get("refused", ()))))
    return SessionRecord(**known)
