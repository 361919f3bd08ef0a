import json

import click

from bondsmith.cli import arguments
from bondsmith.cli.terminal import echo_lines
from bondsmith.home.paths import Home
from bondsmith.views import status
from bondsmith.views.steps import log_line


@click.command()
@arguments.feature
@arguments.as_json
def command(name: str, as_json: bool) -> None:
    """Print a Feature's events, one a line.

    \b
    Examples:
      bondsmith log login
      bondsmith log login --json
    """
    home = Home.find()
    _, events = status.history(home, home.feature(name))
    echo_lines(map(json.dumps if as_json else log_line, events))
