"""Puts the lines that are not proven into a diff."""

from collections.abc import Sequence

from bondsmith.ui.text.diffs import DiffLine, FileDiff
from bondsmith.verbs.unproven import UnprovenView


class Marks:
    """Where a diff shows each of some unproven places. What is said of one follows the last of its lines there."""

    def __init__(self, files: Sequence[FileDiff], places: Sequence[UnprovenView]) -> None:
        shown = {file.path: [line.new for line in file.lines if line.new] for file in files}
        self._places = places
        self._covered: set[tuple[str, int | None]] = set()
        self._after: dict[tuple[str, int | None], list[UnprovenView]] = {}
        for each in places:
            if lines := [line for line in shown.get(each["file"], ()) if each["line"] <= line <= each["last_line"]]:
                self._covered.update((each["file"], line) for line in lines)
                self._after.setdefault((each["file"], lines[-1]), []).append(each)

    def covers(self, file: FileDiff, line: DiffLine) -> bool:
        return (file.path, line.new) in self._covered

    def after(self, file: FileDiff, line: DiffLine) -> list[UnprovenView]:
        return self._after.get((file.path, line.new), [])

    def anchor(self, place: UnprovenView) -> str:
        """Empty for a place that the diff does not show."""
        is_shown = any(place in each for each in self._after.values())
        return f"unproven-{self._places.index(place) + 1}" if is_shown else ""
