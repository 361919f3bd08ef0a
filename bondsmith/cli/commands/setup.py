from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput, Exit
from bondsmith.base.event_loop import run_async
from bondsmith.base.text import one_line
from bondsmith.cli.terminal import layout, verdict_lines
from bondsmith.home.paths import Home
from bondsmith.verbs.outcome import outcome_of

if TYPE_CHECKING:
    from bondsmith.config.repo import RepoConfig
    from bondsmith.verbs.verdict import Verdict


@click.command()
@click.option("--force", is_flag=True, help="Replace the config that is there, and keep it as config.toml.old.")
@click.option("--print", "only_print", is_flag=True, help="Print the config, and write nothing.")
@click.option("--no-try", is_flag=True, help="Run none of the Gates.")
def command(force: bool, only_print: bool, no_try: bool) -> int:
    """Write this repo's .bondsmith/config.toml.

    Detects the test runner, linter and type checker of each project in HEAD, and tries them in a checkout of its own.
    A linter that fails is written as a comment. Exits 4 if a test Gate gives no results.

    \b
    Examples:
      bondsmith setup
      bondsmith setup --print --no-try
      bondsmith setup --force
    """
    from bondsmith.check.check import checkout_at
    from bondsmith.check.setup import find_gates, try_gates
    from bondsmith.cli.progress import progress
    from bondsmith.config.repo import CONFIG_PATH
    from bondsmith.config.settings import load_settings

    home, env = Home.find(), dict(os.environ)
    origin = run_async(checkout_at, Path.cwd(), env)
    path = None if only_print else _target(origin.working_tree, CONFIG_PATH, force)
    settings = load_settings(home.settings)
    found = run_async(find_gates, home, settings, origin, env)
    with progress(quiet=True) as watcher:
        verdicts = {} if no_try else run_async(try_gates, home, settings, found, env, watcher)
    for line in _lines(found.config, verdicts):
        click.echo(line, err=only_print)
    if path:
        _write(path, found.text(verdicts))
        click.echo(f"\nWrote {CONFIG_PATH}. Commit it; then, on a branch with a change: bondsmith check")
    else:
        click.echo(found.text(verdicts), nl=False)
    unchecked = (name for name, verdict in verdicts.items() if not verdict.holds and verdict.fault == "environment")
    return Exit.INTERRUPTED if any(map(found.config.has_report, unchecked)) else Exit.PASSED


def _target(working_tree: Path | None, name: str, force: bool) -> Path:
    if not working_tree:
        raise BadInput("this repo has no working tree to write to", fix="run `bondsmith setup --print`")
    if os.path.lexists(path := working_tree / name) and not force:
        fix = "see what would be written with `bondsmith setup --print`, or replace it with `bondsmith setup --force`"
        raise BadInput("is already there", where=path, fix=fix)
    return path


def _write(path: Path, text: str) -> None:
    if path.is_file() and path.read_bytes() != text.encode():
        atomic.replace(old := path.with_name(f"{path.name}.old"), path.read_bytes())
        click.echo(f"\nThe config that was there is now {old.name}.")
    atomic.replace(path, text)


def _lines(config: RepoConfig, verdicts: dict[str, Verdict]) -> Iterator[str]:
    for name, gate in config.gates.items():
        yield one_line(f"{name}: {gate.run}" + (f" (in {gate.cwd})" if gate.cwd != "." else ""))
    if config.setup.run:
        yield one_line(f"set-up: {config.setup.run}")
    if verdicts:
        yield ""
        yield from verdict_lines(verdict.but(condition=name) for name, verdict in verdicts.items())
        if failing := [verdict for verdict in verdicts.values() if not verdict.holds]:
            yield from layout(verbose=True).details(outcome_of(failing))
