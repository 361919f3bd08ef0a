"""The Gate runs of an attempt: the four-way square, and the tests of each run."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from bondsmith.base.events import GateFinished
from bondsmith.facts.results import GateResult, TestResult, function_of, id_of
from bondsmith.home.paths import Home
from bondsmith.ui.files import NotFound, record
from bondsmith.verbs.details import VerdictView
from bondsmith.verbs.rules.evidence import summary
from bondsmith.verbs.verdict import Cell

_CELLS = (*get_args(Cell), "")
_CROSSED = {"new_tests_on_old_code", "old_tests_on_new_code"}
_SAME_TESTS = {"old_tests_on_new_code": "baseline", "canary": "head"}  # each pair differs only by the canary
_TOKEN = re.compile(r"[0-9a-f]{16}")  # as a canary's name has
_WORST_FIRST = ("failed", "broken", "canary", "skipped", "passed")


@dataclass(frozen=True)
class RunView:
    cell: str  # empty for a run that no verdict rests on
    repo: str
    gate: str
    folder: str
    summary: str
    holds: bool | None  # the verdict that is most narrowly about it; a baseline is only compared with

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.cell} {self.folder}".encode()).hexdigest()[:8]


@dataclass(frozen=True)
class TestView:
    id: str
    outcome: str
    output: str


def runs_of(home: Home, verdicts: Sequence[VerdictView], finished: Iterable[GateFinished]) -> list[RunView]:
    runs: dict[tuple[str, str], RunView] = {}
    for verdict in sorted(verdicts, key=lambda each: len({run["cell"] for run in each.get("runs", ())})):
        for run in verdict.get("runs", ()):
            holds = None if run["cell"] == "baseline" else verdict["holds"]
            cited = RunView(run["cell"], run["repo"], run["gate"], run["folder"], run["summary"], holds)
            runs.setdefault((cited.cell, cited.folder), cited)
    others = {event["folder"]: event["gate"] for event in finished}
    for folder in others.keys() - {run.folder for run in runs.values()}:
        result = result_of(home, folder)
        runs["", folder] = RunView(
            "", "", others[folder], folder, summary(result) if result else "no longer kept", None
        )
    return sorted(runs.values(), key=lambda run: (not run.cell, run.repo, run.gate, _CELLS.index(run.cell), run.folder))


def squares(runs: Iterable[RunView]) -> list[dict[str, RunView]]:
    """The four-way square of each test Gate: its runs, by cell."""
    by_gate: dict[tuple[str, str], dict[str, RunView]] = {}
    for run in runs:
        by_gate.setdefault((run.repo, run.gate), {}).setdefault(run.cell, run)
    return [cells for _, cells in sorted(by_gate.items()) if cells.keys() & _CROSSED]


def result_of(home: Home, folder: str) -> GateResult | None:
    with suppress(NotFound, OSError, ValueError):
        return GateResult.model_validate_json(record(home, f"{folder}/result.json").read_bytes())
    return None


def tests_of(home: Home, run: RunView, result: GateResult, others: Iterable[RunView]) -> list[TestView]:
    """The tests of a run, the worst first."""
    wanted = (_SAME_TESTS.get(run.cell), run.repo, run.gate)
    twin = next((result_of(home, each.folder) for each in others if (each.cell, each.repo, each.gate) == wanted), None)
    usual = {function_of(test).title for test in twin.tests} if twin and twin.tests is not None else None
    tests = [TestView(id_of(test), _outcome(test, usual), test.output) for test in result.tests or ()]
    return sorted(tests, key=lambda test: _WORST_FIRST.index(test.outcome))


def _outcome(test: TestResult, usual: set[str] | None) -> str:
    is_added = _TOKEN.search(test.name) and usual is not None and function_of(test).title not in usual
    return "canary" if is_added and test.outcome == "failed" else test.outcome
