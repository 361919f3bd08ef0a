"""What learning remembers after a Feature is deleted. One file a record, so that no writer needs a lock."""

from pathlib import Path
from typing import TypeVar

from bondsmith.contract import Contract
from bondsmith.review.digest import digest_of
from bondsmith.review.history import Review, Settled
from bondsmith.store import atomic
from bondsmith.store.home import Home
from bondsmith.userfiles import parse_json, read_text, validate

Record = TypeVar("Record", Review, Settled)
_FOLDERS: dict[type[Contract], str] = {Review: "reviews", Settled: "settled"}


def _folder(home: Home, kind: type[Contract]) -> Path:
    return home.knowledge / _FOLDERS[kind]


def remember(home: Home, record: Review | Settled) -> None:
    name = record.key if isinstance(record, Review) else digest_of(record.marks)
    atomic.replace(_folder(home, type(record)) / f"{name}.json", record.model_dump_json(indent=2), durable=True)


def remembered(home: Home, kind: type[Record]) -> list[Record]:
    paths = sorted(_folder(home, kind).glob("*.json"))
    return [validate(kind, parse_json(read_text(path), path), path) for path in paths]
