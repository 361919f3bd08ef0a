"""Follows a run until it rests, and exits by how it rests."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

import click

from bondsmith.base.errors import EnvironmentFailed, Exit
from bondsmith.base.locks import is_held
from bondsmith.cli import report
from bondsmith.home import event_log
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.sealed import Damaged, seal_key
from bondsmith.views import status

if TYPE_CHECKING:
    from bondsmith.cli.live import Footer

LOOK_SECONDS = 0.05
PATIENCE = 2000  # looks; a running Driver puts an edited file back when it next writes
_EXITS = {"held": Exit.HELD, "waiting": Exit.WAITING, "interrupted": Exit.INTERRUPTED}


def mark(home: Home, name: str) -> int:
    """The last event so far. Taken before a command, it lets `attach` show all that the command led to."""
    return int(status.snapshot(home.feature(name), seal_key(home)).stored["seq"])


def attach(home: Home, name: str, since: int | None = None) -> Exit:
    try:
        while True:
            since = _follow(home, home.feature(name), since)
            if not _attend(home, view := status.status(home, name)):
                break
    except KeyboardInterrupt:
        click.echo(f"\nDetached, and the run goes on. To watch it again: bondsmith attach {name}", err=True)
        return Exit.INTERRUPTED
    click.echo("\n".join((report.headline(view), *report.outcome_lines(view))))
    return _EXITS.get(view["state"], Exit.PASSED)


def _follow(home: Home, folder: FeatureFolder, since: int | None) -> int:
    """With no `since`, a run is shown from where it last began."""
    key, offset, seen, said = seal_key(home), 0, since, ""
    with ExitStack() as stack:
        footer = None
        if sys.stdout.isatty():
            from bondsmith.cli import live

            footer = stack.enter_context(live.footer(folder))
        while True:
            view = _look(home, folder, key)
            fresh, offset = event_log.read_from(folder.events, offset)
            if resting := view["state"] != "running":
                fresh = status.history(home, folder)[1]
            if seen is None:
                seen = max((event["seq"] for event in fresh if event["type"] == "feature_rested"), default=0)
            for event in (event for event in fresh if event["seq"] > seen):
                with suppress(LookupError, TypeError, ValueError):  # a forged event, which the Driver will name
                    said = _show(event, footer, said)
            seen = max([seen, *(event["seq"] for event in fresh[-1:])])
            if resting:
                return seen
            if footer:
                footer.show(view)
            time.sleep(LOOK_SECONDS)


def _show(event: event_log.Event, footer: "Footer | None", said: str) -> str:
    """Gives the last line shown, which is not shown twice in a row."""
    if footer:
        footer.note(event)
    shown_below = footer and event["type"] in ("step_started", "step_queued")
    if (line := report.event_headline(event)) and line != said and not shown_below:
        (footer.say if footer else click.echo)(line)
        return line
    return said


def _look(home: Home, folder: FeatureFolder, key: bytes) -> status.View:
    """A run has come to rest only when its log says so too, since a script may read that next."""
    for _ in range(PATIENCE):
        with suppress(Damaged):
            now = status.snapshot(home.feature(folder.name), key)
            if now.driven or not (now.log_lags and is_held(folder.path)):
                return status.summary(home, now)
        if not is_held(folder.path):
            break
        time.sleep(LOOK_SECONDS)
    return status.summary(home, status.snapshot(folder, key))


def _attend(home: Home, view: status.View) -> bool:
    """Hands the terminal to an interactive Worker, if one waits for it and there is one."""
    lane = next((lane for lane in view["open"] if lane["needs_terminal"]), None)
    if not (lane and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    from bondsmith.cli.client import ask

    worker = ask(home, "terminal", name=view["name"], task=lane["task"] or "")
    usual = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the harness's to handle
    try:
        subprocess.run(worker["argv"], cwd=worker["cwd"], env=worker["env"], check=False)
    except OSError as error:
        raise EnvironmentFailed(
            f"did not start: {error.strerror}", where=worker["argv"][0], fix="bondsmith doctor"
        ) from None
    finally:
        signal.signal(signal.SIGINT, usual)
    ask(home, "resume", name=view["name"], task=lane["task"] or "", attended=True)
    return True
