import click

from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.home.paths import Home


@click.command()
@arguments.feature
@click.option("-f", "--force", is_flag=True, help="Even if that loses commits, files or documents.")
def command(name: str, force: bool) -> None:
    """Stop and delete a Feature, unless it has work that exists nowhere else.

    \b
    Example:
      bondsmith rm --force login
    """
    ask(Home.find(), "remove", name=name, force=force)
    click.echo(f"Removed {name}.")
