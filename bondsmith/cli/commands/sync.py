import click

from bondsmith.base.errors import Exit
from bondsmith.cli import arguments
from bondsmith.cli.client import ask, refuse_workers
from bondsmith.cli.commands.attach import attach, last_seq
from bondsmith.home.paths import Home


@click.command()
@arguments.feature
@arguments.fresh
def command(name: str, fresh: bool) -> Exit:
    """Merge the moved base branch in, and prove the merge.

    After a conflict or a failure, a Worker makes the merge. Open Tasks get the new base when they are resumed.

    \b
    Example:
      bondsmith sync login
    """
    refuse_workers(home := Home.find())
    since = last_seq(home, name)
    if ask(home, "sync", name=name, fresh=fresh):
        return attach(home, name, since)
    click.echo(f"{name} has all that is on its base branch.")
    return Exit.PASSED
