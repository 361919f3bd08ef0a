"""The code that a Review unit is about, read from the Driver's store."""

import posixpath
from collections.abc import Iterator

from bondsmith.base.event_loop import run_async
from bondsmith.base.text import one_line
from bondsmith.cli.terminal import paint
from bondsmith.driver.state import Lane, State, scope_of
from bondsmith.facts.decisions import Question
from bondsmith.facts.scope import Commits
from bondsmith.git.store import Store
from bondsmith.home.paths import DocumentFolder, Home
from bondsmith.learning.reviews import triage_in

LINES_AROUND = 6
MAX_LINES = 60
MAX_WIDTH = 200
_COLOURS = {"+": "green", "-": "red", "@": "cyan", ">": "yellow"}


def lane_of(state: State, question: Question) -> Lane:
    return next(lane for lane in state.lanes.values() if question.id in lane.questions)


def code_lines(home: Home, state: State, question: Question) -> Iterator[str]:
    """Nothing, for a Question that is not about a Review unit."""
    lane = lane_of(state, question)
    scope = scope_of(state, lane)
    units = triage_in(DocumentFolder(home.feature(state.name), lane.task), scope).units
    places = [(each.file, each.line) for unit in units if unit.id == question.id for each in unit.findings if each.file]
    for file, line in dict.fromkeys(places):
        for repo, commits in scope.commits.items():
            store = Store.of(home, scope.repos[repo].origin)
            paths = [posixpath.normpath(file), file.removeprefix(f"{repo}/")]
            if path := next((each for each in paths if store.read(commits.head, each) is not None), None):
                yield f"\n  {paint(one_line(path), bold=True)} at {commits.head[:10]}"
                yield from map(_shown, _excerpt(store, commits, path, line)[:MAX_LINES])


def _excerpt(store: Store, commits: Commits, path: str, line: int | None) -> list[str]:
    """Around the line; with none, what the Task changed in the file; failing that, its start."""
    lines = (store.read(commits.head, path) or b"").decode(errors="replace").removesuffix("\n").split("\n")
    numbered = [f"{'>' if number == line else ' '}{number:5}  {text}" for number, text in enumerate(lines, 1)]
    if line and line <= len(lines):
        return numbered[max(line - 1 - LINES_AROUND, 0) : line + LINES_AROUND]
    _, start, hunks = run_async(store.diff, commits.base, commits.head, [path]).partition("\n@@")
    return (start + hunks).strip("\n").split("\n") if start else numbered


def _shown(line: str) -> str:
    return f"  │ {paint(line[:MAX_WIDTH], _COLOURS.get(line[:1]))}"
