"""Reads one `flow.json` as far as it can be read, so that one mistake hides no other."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bondsmith.base.frozen import Frozen
from bondsmith.base.names import PARTS, Part
from bondsmith.base.userfiles import Mistake, Mistakes, parse_json, read_text, validate
from bondsmith.flow.folders import FLOW_FILE
from bondsmith.flow.schema import FORMAT, MAX_PHASES, MAX_STEPS, FlowFile, Phase, Step

C = TypeVar("C", bound=Frozen)
_STAND_INS = {"name": "unnamed", "format": FORMAT.number, "phases": ["unread"], "steps": ["unread"]}


@dataclass(frozen=True)
class Location:
    file: Path
    path: str = ""

    def at(self, key: str) -> "Location":
        return Location(self.file, f"{self.path}.{key}".strip("."))

    def mistake(self, what: str, fix: str = "") -> Mistake:
        return Mistake(str(self.file), self.path, what, fix)


@dataclass(frozen=True)
class Reference:
    place: Location
    text: str


@dataclass(frozen=True)
class WrittenStep:
    place: Location
    step: Step
    whole: bool  # False where a key had to be dropped, so that its absence is no second mistake


@dataclass(frozen=True)
class WrittenPhase:
    place: Location
    phase: Phase
    parts: dict[Part, list[WrittenStep | Reference]]


@dataclass(frozen=True)
class WrittenFlow:
    head: FlowFile
    phases: list[WrittenPhase | Reference]


def read_flow(folder: Path, mistakes: list[Mistake]) -> WrittenFlow:
    place = Location(folder / FLOW_FILE)
    data = FORMAT.migrate(parse_json(read_text(place.file), place.file), place.file)
    head, _ = _salvage(FlowFile, _without_entries(data, "phases"), place, mistakes)
    phases = _entries(data, "phases", place, MAX_PHASES)
    return WrittenFlow(head, [_read_phase(entry, at, mistakes) for at, entry in phases])


def _read_phase(data: Any, place: Location, mistakes: list[Mistake]) -> WrittenPhase | Reference:
    if isinstance(data, str):
        return Reference(place, data)
    phase, _ = _salvage(Phase, _without_entries(data, *PARTS), place, mistakes)
    entries = {part: _entries(data, part, place, MAX_STEPS) for part in PARTS}
    return WrittenPhase(place, phase, {p: [_read_step(each, at, mistakes) for at, each in entries[p]] for p in PARTS})


def _read_step(data: Any, place: Location, mistakes: list[Mistake]) -> WrittenStep | Reference:
    if isinstance(data, str):
        return Reference(place, data)
    return WrittenStep(place, *_salvage(Step, data, place, mistakes))


def _entries(data: Any, key: str, place: Location, limit: int) -> list[tuple[Location, Any]]:
    entries = data.get(key) if isinstance(data, dict) else None
    if not isinstance(entries, list):
        return []
    if len(entries) > limit:
        raise Mistakes([place.at(key).mistake(f"has more than {limit} entries", "split the Flow")])
    return [(place.at(f"{key}[{index}]"), entry) for index, entry in enumerate(entries)]


def _without_entries(data: Any, *keys: str) -> Any:
    """Puts a placeholder for each list under these keys, since those are validated entry by entry."""
    if not isinstance(data, dict):
        return data
    return data | {key: ["unread"] for key in keys if isinstance(data.get(key), list) and data[key]}


def _salvage(shape: type[C], data: Any, place: Location, mistakes: list[Mistake]) -> tuple[C, bool]:
    """Validates the data, dropping any faulty keys. Also returns whether it had none."""
    try:
        return validate(shape, data, place.file), True
    except Mistakes as error:
        mistakes.extend(place.at(each.place).mistake(each.what, each.fix) for each in error.mistakes)
        faulty = {re.split(r"[.\[]", each.place)[0] for each in error.mistakes}
    known = {field.alias or name for name, field in shape.model_fields.items()}
    sound = {key: data[key] for key in known - faulty if key in data} if isinstance(data, dict) else {}
    return shape.model_validate({key: value for key, value in _STAND_INS.items() if key in known} | sound), False
