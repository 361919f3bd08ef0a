"""A reviewer's report, and the Findings of all the reports of one Task."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import chain, count
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from bondsmith.base.errors import BadInput
from bondsmith.base.frozen import Frozen
from bondsmith.base.userfiles import Mistake, Mistakes, parse_json, validate

REPORTS = "review*.json"
MAX_FINDINGS = 1000
MAX_ID_LENGTH = 100
MAX_TEXT_LENGTH = 20_000


def _folded(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


def _checked_id(text: str) -> str:
    if not 0 < len(text) <= MAX_ID_LENGTH or not text.isprintable():
        raise ValueError(f"an id is 1 to {MAX_ID_LENGTH} printable characters, such as f1")
    return text


AnyCase = BeforeValidator(_folded)
Id = Annotated[str, AfterValidator(_checked_id)]
Type = Literal["bug", "security", "performance", "design", "style", "test", "docs"]
Severity = Literal["low", "medium", "high", "critical"]


class WorkerWritten(Frozen):
    """JSON that a Worker writes. An unknown key is ignored: it decides nothing, and is not worth a new attempt."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)


class Finding(WorkerWritten):
    id: Id
    type: Annotated[Type, AnyCase]
    severity: Annotated[Severity, AnyCase]
    file: str | None = Field(default=None, max_length=4096)
    line: int | None = Field(default=None, ge=0)
    problem: str = Field(pattern=r"\S", max_length=MAX_TEXT_LENGTH)
    fix: str | None = Field(default=None, max_length=MAX_TEXT_LENGTH)

    @property
    def kind(self) -> str:
        return f"{self.severity} {self.type}"

    @property
    def headline(self) -> str:
        place = f" in {self.file}{f':{self.line}' if self.line else ''}" if self.file else ""
        return f"{self.kind}{place}: {' '.join(self.problem.split())}"

    def __str__(self) -> str:
        return f"{self.id}: {self.headline}" + (f"\n  fix: {self.fix}" if self.fix else "")


class ReviewReport(WorkerWritten):
    findings: tuple[Finding, ...] = Field(max_length=MAX_FINDINGS)


def refuse_duplicate_ids(ids: Sequence[str], source: object, what: str) -> None:
    if duplicates := [each for each, uses in Counter(ids).items() if uses > 1]:
        fix = f"give each {what} its own id"
        raise Mistakes([Mistake(str(source), "", f"the id {each!r} is used twice", fix) for each in duplicates])


def parse_report(text: str, source: object) -> tuple[Finding, ...]:
    findings = validate(ReviewReport, parse_json(text, source), source).findings
    refuse_duplicate_ids([finding.id for finding in findings], source, "Finding")
    return findings


def reports_among(documents: Mapping[str, str]) -> dict[str, str]:
    return {name: documents[name] for name in sorted(documents) if fnmatchcase(name, REPORTS)}


def read_findings(documents: Mapping[str, str]) -> tuple[Finding, ...]:
    """Every Finding in the reports among these documents, each under an id of its own."""
    reports = reports_among(documents) | rename_clashes(documents)
    return tuple(finding for name, text in reports.items() for finding in parse_report(text, name))


def rename_clashes(documents: Mapping[str, str]) -> dict[str, str]:
    """Rewrites the reports that use an id of an earlier one, by order of name, and returns those."""
    reports = {}
    for name, text in reports_among(documents).items():
        with suppress(BadInput):  # it stays as it was written, for a Postcondition to refuse
            reports[name] = parse_report(text, name)
    taken = {finding.id for findings in reports.values() for finding in findings}
    earlier: set[str] = set()
    changed = {}
    for name, findings in reports.items():
        ids = [free_id(finding.id, taken) if finding.id in earlier else finding.id for finding in findings]
        if not earlier.isdisjoint(finding.id for finding in findings):
            changed[name] = _with_ids(documents[name], ids)
        earlier.update(ids)
    return changed


def free_id(wanted: str, taken: set[str]) -> str:
    """Takes the id, with a number after it if it is taken already."""
    numbered = (f"{wanted[: MAX_ID_LENGTH - 10]}-{number}" for number in count(2))
    taken.add(free := next(each for each in chain([wanted], numbered) if each not in taken))
    return free


def _with_ids(text: str, ids: Sequence[str]) -> str:
    report = json.loads(text)
    report["findings"] = [finding | {"id": each} for finding, each in zip(report["findings"], ids, strict=True)]
    return json.dumps(report, indent=2, ensure_ascii=False) + "\n"
