"""The prompt variables that come from reviews and from the Knowledge base."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from bondsmith.evidence.sources import Sources
from bondsmith.insight.knowledge import Entry, read_entries, select
from bondsmith.insight.reviews import triage_in
from bondsmith.review.findings import Finding
from bondsmith.review.rules import write_rules
from bondsmith.review.triage import Triage
from bondsmith.review.units import Unit


@dataclass(frozen=True)
class Variables:
    values: dict[str, str]  # one with nothing to say is empty
    knowledge: tuple[str, ...]  # the ids of the entries that went in


async def review_variables(wanted: Collection[str], sources: Sources, *, role: str, read_only: bool) -> Variables:
    """Those of `knowledge`, `findings`, `accepted` and `triage_rules` that are wanted."""
    entries = _entries(sources, role, read_only) if "knowledge" in wanted else []
    values = {"knowledge": "\n\n".join(entry.text for entry in entries)} if "knowledge" in wanted else {}
    if names := [name for name in _FROM_TRIAGE if name in wanted]:
        triage = triage_in(sources.documents, sources.scope) if sources.documents else Triage({}, sources.scope)
        values |= {name: _FROM_TRIAGE[name](triage) for name in names}
    return Variables(values, tuple(entry.id for entry in entries))


def _entries(sources: Sources, role: str, read_only: bool) -> list[Entry]:
    entries, scope = read_entries(sources.home), sources.scope
    by_file = any(entry.fit.files for entry in entries)
    files = [file for repo in scope.commits for file in _files(sources, repo, read_only)] if by_file else []
    return select(entries, [scope.repos[repo] for repo in scope.commits], role, files)


def _files(sources: Sources, repo: str, read_only: bool) -> list[str]:
    """What the Task changed or names. A Worker that is yet to edit, in a Task that names no file, may touch any."""
    store, commits, task = sources.stores[repo], sources.scope.commits[repo], sources.scope.task
    changed = list(store.changed_paths(commits.base, commits.head))
    if read_only and changed:
        return changed
    files = list(store.files(commits.head))
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", f"{task.title} {task.goal}" if task else "")}
    named = [file for file in files if file in words or file.rpartition("/")[2] in words]
    return [*changed, *named, *(word for word in words if "/" in word)] if named else files


def _finding(finding: Finding) -> dict[str, object]:
    return finding.model_dump(exclude_none=True)


def _accepted(unit: Unit) -> dict[str, object]:
    said = {"user_says": unit.decision.reason} if unit.decision and unit.decision.reason else {}
    return {"findings": [_finding(finding) for finding in unit.findings], **said}


def _json(items: list[dict[str, object]]) -> str:
    return json.dumps(items, indent=2, ensure_ascii=False) if items else ""


_FROM_TRIAGE: dict[str, Callable[[Triage], str]] = {
    "findings": lambda triage: _json([_finding(finding) for finding in triage.findings]),
    "accepted": lambda triage: _json([_accepted(unit) for unit in triage.accepted]),
    "triage_rules": lambda triage: write_rules(triage.rules),
}
