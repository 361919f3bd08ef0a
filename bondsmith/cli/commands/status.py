"""`bondsmith status`."""

import click

from bondsmith.base.text import plain
from bondsmith.cli import arguments, report
from bondsmith.cli.terminal import echo_json
from bondsmith.home.paths import Home
from bondsmith.views import status
from bondsmith.views.hosts import sandbox_notice


@click.command("status")
@click.argument("name", required=False, shell_complete=arguments.feature_names)
@arguments.as_json
def command(name: str | None, as_json: bool) -> None:
    """Show one Feature's Steps, or all Features with those that need you first.

    \b
    Examples:
      bondsmith status
      bondsmith status login --json
    """
    home = Home.find()
    notice = sandbox_notice(home.path)
    if as_json:
        echo_json(status.overview(home) if name is None else status.status(home, name))
    elif name is not None:
        view = status.status(home, name)
        repos = [plain(f"{r['name']}: {r['branch']} at {r['head'][:10]}; config: {r['config']}") for r in view["repos"]]
        lines = (report.headline(view), *repos, *filter(None, [notice]), "", *report.step_lines(view))
        click.echo("\n".join((*lines, *report.outcome_lines(view))))
    elif features := status.overview(home):
        click.echo("\n".join((*report.overview_lines(features), *filter(None, [notice]))))
    else:
        click.echo('There is no Feature yet. Make one in a repo: bondsmith init NAME --brief "..."')
