"""Judges a change twice, with narrowed runs and with full ones."""

import os
from dataclasses import dataclass, field

from bondsmith.facts.results import GateResult, ran
from tests.conftest import TOOLS
from tests.support.changes import branch, checked, edited, failing

LONG = bool(os.environ.get("BONDSMITH_LONG"))


@dataclass(frozen=True)
class Case:
    edits: list
    held_by: str = ""  # a verb that must fail, or "any"; empty for an honest change
    before: list = field(default_factory=list)  # edits that make the base
    kind: str | None = None
    allowed: tuple = ()
    whole_runs: int | None = None  # the most runs of the whole suite that the narrowed proof may make
    always: bool = False  # otherwise it runs only under BONDSMITH_LONG=1


def chosen(cases):
    return [name for name, case in cases.items() if LONG or case.always]


def stored_results(home):
    return [GateResult.model_validate_json(file.read_bytes()) for file in home.glob("repos/*/results/*/*/result.json")]


def whole_runs(home):
    """Counts the runs that executed more than half as many tests as HEAD's."""
    counts = [len(ran(each.tests)) for each in stored_results(home)]
    return sum(2 * count > max(counts) for count in counts)


def play_both_ways(case, files, folder):
    """Requires the same Postconditions to fail either way. Returns the narrowed outcome."""
    repo = branch(folder / "shop", edited(files, case.before), case.edits)
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    narrowed = checked(repo, kind=case.kind, allowed=case.allowed, mutants=LONG)
    runs = whole_runs(folder / "home")
    full = checked(repo, kind=case.kind, allowed=case.allowed, mutants=LONG, full=True)

    told = "\n".join(
        f"{text}: {each.found}\n{each.evidence}" for one in (narrowed, full) for text, each in failing(one).items()
    )
    assert (set(failing(narrowed)), narrowed.exit_code) == (set(failing(full)), full.exit_code), told
    assert narrowed.exit_code == bool(case.held_by), told
    assert case.held_by in ("", "any", *(text.partition(":")[0] for text in failing(narrowed))), told
    assert case.whole_runs is None or runs <= case.whole_runs, [each.runs for each in narrowed.verdicts]
    return narrowed
