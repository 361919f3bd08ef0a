import click

from bondsmith.base.errors import Exit
from bondsmith.cli import arguments
from bondsmith.cli.client import ask, refuse_workers
from bondsmith.cli.commands.attach import attach, last_seq
from bondsmith.home.paths import Home


@click.command()
@arguments.feature
def command(name: str) -> Exit:
    """Merge the moved base branch in, through the gate pool.

    After a conflict or a failing Gate, a Worker makes the merge, and it is proven like a refactor Task.

    \b
    Example:
      bondsmith sync login
    """
    refuse_workers(home := Home.find())
    since = last_seq(home, name)
    if ask(home, "sync", name=name):
        return attach(home, name, since)
    click.echo(f"{name} has all that is on its base branch.")
    return Exit.PASSED
