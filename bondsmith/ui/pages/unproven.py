"""Puts the lines that are not proven into a diff. One Step writes a commit, and another may judge it."""

from collections.abc import Iterator, Sequence

from bondsmith.base.events import attempt_path
from bondsmith.ui.links import step_url
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.text.diffs import DiffLine, FileDiff
from bondsmith.verbs.details import VerdictView
from bondsmith.verbs.outcome import Outcome, outcome_of
from bondsmith.verbs.unproven import UnprovenView
from bondsmith.views import status
from bondsmith.views.steps import StepView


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


def outcome_on_commits_of(feature: FeatureView, step: StepView, attempt: int) -> Outcome:
    """Returns the Outcome of the Verdicts that have unproven lines in an attempt's commits, in any Step of its Task."""
    heads = status.judged_heads(feature.folder, attempt_path(step, attempt))
    verdicts: list[VerdictView] = [
        {**verdict, "unproven": lines}
        for other, number in _attempts(feature, step)
        for verdict in status.verdicts(feature.folder, attempt_path(other, number))
        if (lines := [each for each in verdict.get("unproven", ()) if each.get("commit") in heads])
    ]
    return outcome_of(verdicts)


def diff_url(feature: FeatureView, step: StepView, places: Sequence[UnprovenView]) -> str:
    """Returns the address of the diff that ends at the commit of these places, if an attempt of the Task wrote one."""
    commits = {each["commit"] for each in places}
    for other, number in _attempts(feature, step) if places else ():
        has_diff = (feature.attempt_folder(other, number) / "diff.patch").is_file()
        if has_diff and commits & status.judged_heads(feature.folder, attempt_path(other, number)):
            return step_url(feature.name, other, number, view="diff")
    return ""


def _attempts(feature: FeatureView, step: StepView) -> Iterator[tuple[StepView, int]]:
    lane = feature.lanes[step["phase"], step["task"]]
    return ((other, row["attempt"]) for other in lane.steps for row in other["attempts"])
