"""Shows the runs of `check` and `verify` as they finish: live on a terminal, and with -v as lines in a pipe."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import click

from bondsmith.base.text import one_line
from bondsmith.cli.terminal import table
from bondsmith.facts import runs
from bondsmith.facts.mutants import NewCode, NewCodeUnderTest
from bondsmith.facts.needs import Need
from bondsmith.facts.results import GateResult, ran
from bondsmith.verbs.rules.evidence import summary

RunName = tuple[str, str]  # a Gate, and what it runs on


@dataclass
class Progress:
    echo: bool
    rows: dict[RunName, str] = field(default_factory=dict)  # each run's result, once it has one
    waiting: str = ""
    began: float = field(default_factory=time.monotonic)

    def expect(self, needs: Iterable[Need[Any]]) -> None:
        self.rows = dict.fromkeys(filter(None, map(_row, needs)), "")

    def found(self, need: Need[Any], fact: object) -> None:
        if (row := _row(need)) and self.rows.get(row) == "":
            self.rows[row] = (result := _result(fact)) or "not run"
            if self.echo and result:
                click.echo(one_line(": ".join((*row, result))), err=True)

    def waits(self, reason: str) -> None:
        self.waiting = reason

    def frame(self, spinner: object) -> str:
        lines = table([(" " if result else spinner, *row, result) for row, result in list(self.rows.items())])
        waits = f"; a run waits for {one_line(self.waiting)}" if self.waiting else ""
        return "\n".join([*lines, f"{time.monotonic() - self.began:.0f} s{waits}"])


def _result(fact: object) -> str | None:
    match fact:
        case runs.CanaryRun(canary=(canary, *_)) if not ran(fact.result.tests):
            return f"the canary {canary.outcome}, in {fact.result.seconds:.1f} s"
        case runs.CanaryRun() | runs.Baseline() | runs.RunAndBaseline() | runs.ExplainedRun():
            return _result(fact.result)
        case NewCode(functions=functions, changed=changed) if changed:
            return f"{sum(each.standing == 'tested' for each in functions)} of {len(functions)} added functions tested"
        case GateResult():
            return f"{summary(fact)}, in {fact.seconds:.1f} s"
    return None


def _row(need: Need[Any]) -> RunName | None:
    match need:
        case runs.BaselineRun() | runs.OldTestsOnOldCode():
            return need.gate, "old tests on old code"
        case runs.RunForRed() | runs.FailuresOnOldCode():
            return need.gate, "new tests on old code"
        case runs.OldTestsOnNewCode():
            return need.gate, "old tests on new code"
        case runs.CanaryWithNewTests():
            return need.gate, "new tests with a canary"
        case NewCodeUnderTest():
            return "code", "probes and mutants"
        case runs.GateRunAndBaseline() | runs.RunForFailure():
            return need.gate, f"commit {need.commit[:10]}"
    return None


@contextmanager
def progress(*, quiet: bool) -> Iterator[Progress]:
    """Shows the runs on standard error. `quiet` drops the lines in a pipe, where the verdict then comes first."""
    if not sys.stderr.isatty():
        yield Progress(echo=not quiet)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    shown, spinner = Progress(echo=False), Spinner("dots")

    def frame() -> Text:
        return Text(shown.frame(spinner.render(time.time())), no_wrap=True)

    with Live(get_renderable=frame, console=Console(stderr=True), refresh_per_second=8, transient=True):
        yield shown
