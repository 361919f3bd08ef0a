import click

from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.home.paths import Home


@click.command()
@arguments.feature
@click.argument("task", default="")
def command(name: str, task: str) -> None:
    """Print the clone in which to fix things by hand.

    Commit there, then run `bondsmith resume NAME --no-worker`.

    \b
    Examples:
      bondsmith path login
      bondsmith path login t1
    """
    clone = ask(Home.find(), "path", name=name, task=task)
    click.echo(clone["path"])
    if not clone["open"]:
        click.echo("No Step is open there, so this clone is only for looking: no commit is taken from it.", err=True)
