"""`bondsmith attach`."""

import click

from bondsmith.cli import arguments
from bondsmith.cli.attaching import attach
from bondsmith.errors import Exit
from bondsmith.store.home import Home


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
