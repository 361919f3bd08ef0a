"""Derives a Session record from the Session log, while the log is being written."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, assert_never

from bondsmith.base import atomic
from bondsmith.base.text import storable
from bondsmith.config.routes import Price
from bondsmith.home.sessions import ACTIONS, RECORD, SessionRecord, Tokens
from bondsmith.workers.log import SessionLog
from bondsmith.workers.port import Began, Ended, Finished, Model, Reader, Report, Said, Trouble, Used

MAX_SAID = 20_000
MAX_TARGET = 2000
MAX_DOING = 200
MAX_OPEN_ACTIONS = 10_000
_DOING = {"read": "reading", "edit": "editing", "command": "running", "other": "using"}


class SessionRecorder:
    """Keeps only totals in memory: the log and the actions go to disk as they come."""

    def __init__(
        self, log: SessionLog, record: SessionRecord, reader: Reader, cwd: str, prices: Mapping[str, Price]
    ) -> None:
        self.log, self._reader, self._cwd, self._prices = log, reader, cwd, prices
        self._actions = (log.folder / ACTIONS).open("w")
        self._open: dict[str, list[int]] = {}
        self._record, self._used = record, Used()
        self._model, self._said, self._doing = record.model, "", ""
        self.actions = 0
        self.trouble: Trouble | None = None
        self.retries = 0  # by the harness itself, since its last action
        self.finished = False

    @property
    def record(self) -> SessionRecord:
        used = self._used
        tokens = Tokens(used.input, used.output, used.cache_read, used.cache_write)
        estimate = _estimated_cost(tokens, (self._model, self._record.asked_model), self._prices)
        return replace(
            self._record,
            model=self._model,
            tokens=tokens,
            cost_usd=estimate if used.usd is None else round(used.usd, 8),
            cost_source="harness" if used.usd is not None else None if estimate is None else "prices",
            said=self._said or None,
            doing=" ".join(self._doing[:MAX_DOING].split()),
            unread_lines=self._reader.unread_lines + self.log.overlong_lines,
        )

    def output(self, chunk: bytes) -> None:
        if lines := self.log.output(chunk):
            self._take(lambda: self._reader.lines(lines))

    def error(self, chunk: bytes) -> None:
        self.log.error(chunk)

    def drain(self) -> None:
        """Reads what is left once the process has ended."""
        lines = self.log.drain()
        self._take(lambda: self._reader.lines(lines))
        self._take(lambda: self._reader.close(self.log.errors))

    def save(self, **changes: Any) -> None:
        self._record = replace(self._record, **changes)
        self._actions.flush()
        save_record(self.log.folder, self.record)

    def close(self, **ending: Any) -> None:
        self._doing = ""
        try:
            self.save(**ending)
        finally:
            self.log.close()
            self._actions.close()

    def _take(self, read: Callable[[], Iterable[Report]]) -> None:
        reports: list[Report] = []
        try:
            reports.extend(read())
        except Exception:  # a Launcher's mistake must not cost the session
            self._reader.unread_lines += 1
        for report in reports:
            self._note(report)

    def _note(self, report: Report) -> None:
        match report:
            case Model(name):
                self._model = storable(name[:MAX_DOING]) or self._model
            case Used():
                self._used = report
            case Said(text):
                self._said = storable(text.strip()[-MAX_SAID:]) or self._said
                self._doing = self._said.rpartition("\n")[2]
            case Began():
                self._begin(report)
            case Ended(id, ok):
                self._actions.writelines(_line(of=number, ok=ok) for number in self._open.pop(id, ()))
            case Trouble(kind, message):
                self.trouble, self.finished = replace(report, message=storable(message[:MAX_TARGET])), False
                self.retries += report.retrying
                self._doing = f"retrying after: {kind.replace('_', ' ')}" if report.retrying else ""
            case Finished():
                self.trouble, self.retries, self.finished = None, 0, True
            case _:
                assert_never(report)

    def _begin(self, action: Began) -> None:
        target = storable(action.target[:MAX_TARGET])
        if action.kind in ("read", "edit"):
            target = os.path.normpath(target).removeprefix(f"{self._cwd}/")
        if len(self._open) >= MAX_OPEN_ACTIONS:
            del self._open[next(iter(self._open))]
        self._open.setdefault(action.id, []).append(self.actions)
        self._actions.write(_line(kind=action.kind, target=target))
        self._doing = f"{_DOING[action.kind]} {target}"
        self.actions, self.trouble, self.retries, self.finished = self.actions + 1, None, 0, False


def save_record(folder: Path, record: SessionRecord) -> None:
    atomic.replace(folder / RECORD, json.dumps(asdict(record)))


def _line(**entry: object) -> str:
    return json.dumps(entry) + "\n"


def _estimated_cost(tokens: Tokens, models: Iterable[str | None], prices: Mapping[str, Price]) -> float | None:
    """Prices tokens by the first name in the table, with or without its `provider/`. None is unknown."""
    names = (spelling for model in models if model for spelling in (model, model.partition("/")[2]))
    price = next((prices[name] for name in names if name in prices), None)
    if price is None or tokens.total is None:
        return None
    rates = {kind: price.input if rate is None else rate for kind, rate in price}
    return float(round(sum((count or 0) * rates[kind] for kind, count in vars(tokens).items()) / 1e6, 8))
