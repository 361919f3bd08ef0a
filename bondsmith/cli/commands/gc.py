from dataclasses import asdict

import click

from bondsmith.base.event_loop import run_async
from bondsmith.base.text import one_line, plain
from bondsmith.cli.client import refuse_workers
from bondsmith.cli.terminal import echo_json, echo_lines, table
from bondsmith.home.paths import Home
from bondsmith.views.amounts import size


@click.command()
@click.option("--dry-run", "-n", is_flag=True, help="Show what would be freed, and free nothing.")
@click.option("--force", is_flag=True, help="Also delete finished Features' uncommitted and set-aside files.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with sizes in bytes.")
def command(dry_run: bool, force: bool, as_json: bool) -> None:
    """Show the disk space in use, and free finished Features' clones and Gate checkouts.

    Branches, state, events, documents, Session logs and Gate results stay. So does a clone with an edit to a
    tracked file or an unfinished merge. From the others, new files and commits are first set aside.

    \b
    Examples:
      bondsmith gc --dry-run
      bondsmith gc
    """
    from bondsmith.features.gc import GarbageCollector

    refuse_workers(home := Home.find())
    features, repos = run_async(GarbageCollector(home, dry_run, force).run)
    both = [*features, *repos]
    used, freed = sum(each.used for each in both), sum(each.freed for each in both)
    if as_json:
        lists = {"features": list(map(asdict, features)), "repos": list(map(asdict, repos))}
        echo_json({"dry_run": dry_run, "used": used, "freed": freed, **lists})
        return
    column = "to free" if dry_run else "freed"
    for title, usages in (("Feature", features), ("repo", repos)):
        if usages:
            rows = [(one.name, one.state, size(one.used), size(one.freed) if one.freed else "-") for one in usages]
            echo_lines([*table([(title, "state", "used", column), *rows]), ""])
    for note in (note for each in both for note in each.notices):
        click.echo(plain(note))
    if kept := [note for each in both for note in each.kept]:
        echo_lines([*(f"kept {one_line(note, 2000)}" for note in kept), "To lose that work: bondsmith gc --force"])
    click.echo(f"{'Would free' if dry_run else 'Freed'} {size(freed)} of {size(used)}.")
