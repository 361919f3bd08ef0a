"""Which lines a change adds to the files that ship, and where it takes some away."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import OfChange
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, gathers
from bondsmith.gather.split import Split
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.kinds.program import reader_of


@dataclass(frozen=True)
class Lines:
    """The first line of a file is 1."""

    old_path: str  # which the old commit may lack
    added: frozenset[int]
    removed: frozenset[int]  # of the old file


class ChangedLines(OfChange[Mapping[str, Lines]]):
    """Of each changed file of Python, JavaScript, TypeScript, Go or Rust that is no test file, and that ships."""


@gathers(ChangedLines)
async def changed_lines(need: ChangedLines, sources: Sources) -> dict[str, Lines]:
    return await in_thread(_changed_lines, await split_for(need, sources))


def _changed_lines(split: Split) -> dict[str, Lines]:
    places = Places(split.new)
    paths = (path for path in split.code_files if reader_of(path) and path in split.new and not places.of(path))
    return {path: lines_changed(split, path) for path in paths if not split.new.leads_elsewhere(path)}


def lines_changed(split: Split, path: str) -> Lines:
    """A line that only has other space around it is the same."""
    old_path = next((old for old, new in split.moves.items() if new == path), path)
    old, new = (
        [line.strip() for line in text.split(b"\n")] for text in (split.old.source(old_path), split.new.source(path))
    )
    changes = [each for each in SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    added = frozenset(at + 1 for _, _, _, start, end in changes for at in range(start, end) if new[at])
    removed = frozenset(at + 1 for _, start, end, _, _ in changes for at in range(start, end) if old[at])
    return Lines(old_path, added, removed)
