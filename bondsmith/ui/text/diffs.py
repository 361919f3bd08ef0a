"""A patch as files, hunks and numbered lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

MAX_BYTES = 2**20
MAX_LINES = 4000
_KINDS = {"+": "added", "-": "removed"}


class DiffLine(NamedTuple):
    kind: str  # hunk, added, removed or kept
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class FileDiff:
    path: str
    note: str
    added: int
    removed: int
    lines: list[DiffLine]


def read_diff(path: Path) -> list[FileDiff] | None:
    """None for a patch that is better shown as a log: one that is very long, or does not parse."""
    if path.stat().st_size > MAX_BYTES:
        return None
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        lines = list(islice(file, MAX_LINES + 1))
    try:
        return None if len(lines) > MAX_LINES else [_file(each) for each in PatchSet(lines)] or None
    except UnidiffParseError:
        return None


def _file(patched: PatchedFile) -> FileDiff:
    notes = {
        "new": patched.is_added_file,
        "deleted": patched.is_removed_file,
        f"renamed from {patched.source_file.removeprefix('a/')}": patched.is_rename,
        "binary": patched.is_binary_file,
    }
    note = ", ".join(note for note, applies in notes.items() if applies)
    return FileDiff(patched.path, note, patched.added, patched.removed, list(_lines(patched)))


def _lines(patched: PatchedFile) -> Iterator[DiffLine]:
    for hunk in patched:
        span = f"-{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length}"
        yield DiffLine("hunk", None, None, f"@@ {span} @@ {hunk.section_header}")
        for line in hunk:
            kind = _KINDS.get(line.line_type, "kept")
            yield DiffLine(kind, line.source_line_no, line.target_line_no, line.value.rstrip("\r\n"))
