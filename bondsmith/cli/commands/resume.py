from typing import Any

import click

from bondsmith.base.errors import Exit
from bondsmith.base.text import plain, storable
from bondsmith.cli import arguments
from bondsmith.cli.client import ask, refuse_workers
from bondsmith.cli.commands.attach import attach, last_seq
from bondsmith.home.paths import Home

MAX_NOTE_LENGTH = 20_000


@click.command()
@arguments.feature
@click.option("--note", default="", type=storable, metavar="TEXT", help="Text for the next Worker's prompt.")
@click.option("--from", "from_step", default="", metavar="STEP", help="Go back to where an earlier Step began.")
@click.option("--task", default="", help="Resume only this Task.")
@click.option("--reload", is_flag=True, help="Adopt an edited Flow, repo config or --doc file.")
@click.option("--no-worker", is_flag=True, help="Judge what you fixed by hand.")
@click.option("--restore", is_flag=True, help="First put back a state or event log that was edited or damaged.")
@click.option("--detach", is_flag=True, help="Return at once.")
@arguments.fresh
@arguments.budget
@arguments.budget_tokens
def command(
    name: str, note: str, restore: bool, detach: bool, usd: float | None, tokens: int | None, **how: Any
) -> Exit:
    """Re-enter held, waiting or interrupted Steps with fresh attempts, then attach.

    \b
    Examples:
      bondsmith resume login
      bondsmith resume login --note "The rounding is in price.py"
      bondsmith resume login --from red
      bondsmith resume login --budget 10
    """
    refuse_workers(home := Home.find())
    if len(note) > MAX_NOTE_LENGTH:
        raise click.BadParameter(f"a note is at most {MAX_NOTE_LENGTH:,} characters long", param_hint="--note")
    for file in ask(home, "restore", name=name) if restore else ():
        click.echo(f"Restored {file}. What was there is now {file}.edited.")
    since = last_seq(home, name)
    for warning in ask(home, "resume", name=name, note=note, budget={"usd": usd, "tokens": tokens}, **how):
        click.echo(plain(f"warning: {warning}"), err=True)
    if detach:
        click.echo(f"To watch it: bondsmith attach {name}")
        return Exit.PASSED
    return attach(home, name, since)
