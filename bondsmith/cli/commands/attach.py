import sys
import time
from contextlib import ExitStack, suppress

import click

from bondsmith.base.errors import Exit
from bondsmith.base.locks import is_held
from bondsmith.base.refusals import sentence
from bondsmith.base.text import plain
from bondsmith.cli import arguments, report
from bondsmith.cli.client import ask
from bondsmith.cli.terminal import echo_lines
from bondsmith.home import event_log
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.sealed import Damaged, seal_key
from bondsmith.views import status

POLL_SECONDS = 0.05
MAX_POLLS = 2000  # of an edited state, which a running Driver puts back when it next writes
_EXITS = {"held": Exit.HELD, "waiting": Exit.WAITING, "interrupted": Exit.INTERRUPTED}


@click.command()
@arguments.feature
def command(name: str) -> Exit:
    """Show a run live until it rests, and exit by how it rests.

    Ctrl-C only detaches.

    \b
    Example:
      bondsmith attach login
    """
    return attach(Home.find(), name)


def last_seq(home: Home, name: str) -> int:
    """The number of the last event so far. Taken before a request, it lets `attach` show all that followed."""
    return status.snapshot(home.feature(name), seal_key(home)).seq


def attach(home: Home, name: str, since: int | None = None) -> Exit:
    """Follows a run until it rests, and reports how. With no `since`, it is shown from where it last began."""
    try:
        while True:
            since = _follow(home, home.feature(name), since)
            if not _run_interactive_worker(home, view := status.status(home, name)):
                break
    except KeyboardInterrupt:
        click.echo(f"\nDetached, and the run goes on. To watch it again: bondsmith attach {name}", err=True)
        return Exit.INTERRUPTED
    echo_lines(report.report_lines(view))
    return _EXITS.get(view["state"], Exit.PASSED)


def _follow(home: Home, folder: FeatureFolder, seen: int | None) -> int:
    """Prints the events after `seen` until the run rests, and returns the number of the last."""
    key, offset, last_line, footer = seal_key(home), 0, "", None
    waits = set[str]()  # a Step may queue for each of its many runs
    with ExitStack() as stack:
        if sys.stdout.isatty():
            from bondsmith.cli.footer import Footer

            footer = Footer(folder)
            stack.enter_context(footer.live)
        while True:
            view = _poll(home, folder, key)
            fresh, offset = event_log.read_from(folder.events, offset)
            if resting := view["state"] != "running":
                fresh = status.history(home, folder)[1]
            if seen is None:
                seen = max((event["seq"] for event in fresh if event["type"] == "feature_rested"), default=0)
            for event in (event for event in fresh if event["seq"] > seen):
                with suppress(LookupError, TypeError, ValueError):  # a forged event, which the Driver will name
                    if footer and footer.takes(event):
                        continue
                    if (line := report.event_headline(event)) and line != last_line and line not in waits:
                        (footer.echo if footer else click.echo)(last_line := line)
                        waits.update([line] if event["type"] == "step_queued" else ())
            seen = max([seen, *(event["seq"] for event in fresh[-1:])])
            if resting:
                return seen
            if footer:
                footer.show(view)
            time.sleep(POLL_SECONDS)


def _poll(home: Home, folder: FeatureFolder, key: bytes) -> status.FeatureSummary:
    """Reads the summary. A run rests only once its log says so too, since a script may read that next."""
    for _ in range(MAX_POLLS):
        with suppress(Damaged):
            now = status.snapshot(home.feature(folder.name), key)
            if now.driven or not (now.log_lags and is_held(folder.path)):
                return status.summary(home, now)
        if not is_held(folder.path):
            break
        time.sleep(POLL_SECONDS)
    return status.summary(home, status.snapshot(folder, key))


def _run_interactive_worker(home: Home, view: status.FeatureSummary) -> bool:
    """Hands the terminal, if there is one, to a Worker that waits for it. Returns whether it did."""
    lane = next((lane for lane in view["open"] if lane["needs_terminal"]), None)
    if not (lane and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    from bondsmith.hosts import terminal

    worker = ask(home, "terminal", name=view["name"], task=lane["task"] or "")
    echo_lines(map(plain, worker["notices"]))
    echo_lines(plain(sentence(each)) for each in terminal.run(home.path, worker["job"]))
    ask(home, "resume", name=view["name"], task=lane["task"] or "", attended=True)
    return True
