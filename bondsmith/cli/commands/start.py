import click

from bondsmith.base.errors import Exit
from bondsmith.base.text import plain
from bondsmith.cli import arguments
from bondsmith.cli.client import ask, refuse_workers
from bondsmith.home.paths import Home


@click.command()
@click.argument("names", nargs=-1, required=True, shell_complete=arguments.feature_names)
@arguments.through
@arguments.fresh
def command(names: tuple[str, ...], through: bool, fresh: bool) -> Exit:
    """Start each Feature's next Phase, and return at once.

    \b
    Examples:
      bondsmith start login search
      bondsmith start login --all
    """
    refuse_workers(home := Home.find())
    for name in names:
        home.feature(name)
    replies = ask(home, "start_each", names=names, through=through, fresh=fresh)
    for reply in replies:
        if now := reply.get("result"):
            click.echo(f"{now['name']} is {now['state']}" + (f". Next: {now['next']}" if now["next"] else "."))
        else:
            click.echo(plain(f"error: {reply['error']}"), err=True)
    return Exit(max(reply.get("code", Exit.PASSED) for reply in replies))
