"""`bondsmith start`."""

import click

from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.cli.text import plain
from bondsmith.errors import BondsmithError, Exit
from bondsmith.store.home import Home


@click.command("start")
@click.argument("names", nargs=-1, required=True, shell_complete=arguments.feature_names)
@arguments.through
def command(names: tuple[str, ...], through: bool) -> Exit:
    """Start each Feature's next Phase, and return at once.

    \b
    Examples:
      bondsmith start login search
      bondsmith start login --all
    """
    home, worst = Home.find(), Exit.PASSED
    for name in names:
        home.feature(name)
    for name in names:
        try:
            now = ask(home, "start", name=name, through=through)
        except BondsmithError as error:  # one Feature's trouble keeps no other from starting
            click.echo(plain(f"error: {error}"), err=True)
            worst = max(worst, error.exit_code)
        else:
            click.echo(f"{name} is {now['state']}" + (f". Next: {now['next']}" if now["next"] else "."))
    return worst
