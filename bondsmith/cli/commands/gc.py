"""`bondsmith gc`: what a home takes of the disk, and freeing what finished Features no longer need."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bondsmith.base.errors import Exit
from bondsmith.base.event_loop import run_async
from bondsmith.base.text import one_line
from bondsmith.cli.terminal import echo_json, table
from bondsmith.home.paths import Home

if TYPE_CHECKING:
    from bondsmith.features.gc import Usage


@click.command()
@click.option("--dry-run", "-n", is_flag=True, help="Show what would be freed, and free nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with sizes in bytes.")
def command(dry_run: bool, as_json: bool) -> int:
    """Shows the disk space in use, and frees finished Features' clones and Gate checkouts.

    Branches, state, events, documents, Session logs and Gate results stay. So does a clone with an edit to a
    tracked file; untracked files go with their clone. A commit that only a clone has is first moved to
    refs/bondsmith/NAME/kept/ in the repo's store.

    \b
    Examples:
      bondsmith gc --dry-run
      bondsmith gc
    """

    from bondsmith.features.gc import GarbageCollector

    features, repos = run_async(GarbageCollector(Home.find(), dry_run).run)
    both = [*features, *repos]
    used, freed = sum(each.used for each in both), sum(each.freed for each in both)
    if as_json:
        rows = {"features": list(map(asdict, features)), "repos": list(map(asdict, repos))}
        echo_json({"dry_run": dry_run, "used": used, "freed": freed, **rows})
        return Exit.PASSED
    column = "to free" if dry_run else "freed"
    for title, usages in (("Feature", features), ("repo", repos)):
        if usages:
            click.echo("\n".join(table([(title, "state", "used", column), *map(_row, usages)])) + "\n")
    for note in (note for each in both for note in each.kept):
        click.echo(f"kept {one_line(note, 1000)}")
    click.echo(f"{'Would free' if dry_run else 'Freed'} {_amount(freed)} of {_amount(used)}.")
    return Exit.PASSED


def _row(usage: Usage) -> tuple[str, ...]:
    return usage.name, usage.state, _amount(usage.used), _amount(usage.freed) if usage.freed else "-"


def _amount(size: int) -> str:
    unit, scale = next(each for each in (("GB", 10**9), ("MB", 10**6), ("kB", 1000), ("B", 0)) if size >= each[1])
    return f"{size / scale:.1f} {unit}" if scale else f"{size} {unit}"
