"""`bondsmith attach`."""

import click

from bondsmith.base.errors import Exit
from bondsmith.cli import arguments
from bondsmith.cli.attaching import attach
from bondsmith.home.paths import Home


@click.command("attach")
@arguments.feature
def command(name: str) -> Exit:
    """Show a run live until it rests, and exit by how it rests.

    Ctrl-C only detaches.

    \b
    Example:
      bondsmith attach login
    """
    return attach(Home.find(), name)
