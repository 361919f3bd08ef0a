import click

from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.home.paths import Home


@click.command()
@arguments.feature
def command(name: str) -> None:
    """End a Feature's Workers and Gates. Their commits are kept.

    \b
    Example:
      bondsmith stop login
    """
    was_running = ask(Home.find(), "stop", name=name)
    click.echo(f"Stopped {name}. To go on: bondsmith resume {name}" if was_running else f"{name} was not running.")
