"""Shows the runs of `check` and `verify` as they finish: live on a terminal, and as plain lines in a pipe."""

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
from bondsmith.facts.needs import Need
from bondsmith.facts.results import GateResult, ran
from bondsmith.verbs.rules.formatting import summary

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 8
_NOT_RUN = "not run"
Row = tuple[str, str]


@dataclass
class Progress:
    echo: bool
    rows: dict[Row, str] = field(default_factory=dict)  # a Gate and what it runs on, then what that gave
    waiting: str = ""
    began: float = field(default_factory=time.monotonic)

    def expect(self, needs: Iterable[Need[Any]]) -> None:
        self.rows = dict.fromkeys(filter(None, map(_row, needs)), "")

    def found(self, need: Need[Any], fact: object) -> None:
        if (row := _row(need)) and self.rows.get(row) == "":
            self.rows[row] = _told(fact)
            if self.echo and self.rows[row] != _NOT_RUN:
                click.echo(one_line(f"{row[0]}: {row[1]}: {self.rows[row]}"), err=True)

    def waits(self, reason: str) -> None:
        self.waiting = reason

    def frame(self) -> str:
        elapsed = time.monotonic() - self.began
        spinner = _SPINNER[int(elapsed * _FRAMES_A_SECOND) % len(_SPINNER)]
        lines = table([(" " if told else spinner, *row, told) for row, told in list(self.rows.items())])
        waits = f"; a run waits for {one_line(self.waiting)}" if self.waiting else ""
        return "\n".join([*lines, f"{elapsed:.0f} s{waits}"])


def _told(fact: object) -> str:
    match fact:
        case runs.CanaryRun(canary=(canary, *_)) if not ran(fact.result.tests):
            return f"the canary {canary.outcome}, in {fact.result.seconds:.1f} s"
        case runs.CanaryRun() | runs.Baseline() | runs.RunAndBaseline():
            return _told(fact.result)
        case GateResult():
            return f"{summary(fact)}, in {fact.seconds:.1f} s"
    return _NOT_RUN


def _row(need: Need[Any]) -> Row | None:
    match need:
        case runs.BaselineRun():
            return need.gate, "old tests on old code"
        case runs.NewTestsOnOldCode():
            return need.gate, "new tests on old code"
        case runs.OldTestsOnNewCode():
            return need.gate, "old tests on new code"
        case runs.CanaryWithNewTests():
            return need.gate, "new tests with a canary"
        case runs.GateRunAndBaseline():
            return need.gate, f"commit {need.commit[:10]}"
    return None


@contextmanager
def progress(*, quiet: bool) -> Iterator[Progress]:
    """On standard error. `quiet` drops the plain lines, for output that a program reads."""
    if not sys.stderr.isatty():
        yield Progress(echo=not quiet)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    shown = Progress(echo=False)
    with Live(
        get_renderable=lambda: Text(shown.frame(), no_wrap=True),
        console=Console(stderr=True),
        refresh_per_second=_FRAMES_A_SECOND,
        transient=True,
    ):
        yield shown
