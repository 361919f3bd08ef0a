import click

from bondsmith.base.text import plain
from bondsmith.cli import arguments
from bondsmith.cli.client import ask, refuse_workers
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
    from bondsmith.features.context import stores_of
    from bondsmith.features.user_clone import existing_clone
    from bondsmith.home.journal import load_state

    refuse_workers(home := Home.find())
    state = load_state(home, folder := home.feature(name))
    clone = existing_clone(folder, state, stores_of(home, state), task) or ask(home, "path", name=name, task=task)
    click.echo(clone["path"])
    for notice in clone["notices"]:
        click.echo(plain(notice), err=True)
