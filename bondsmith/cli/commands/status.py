"""`bondsmith status`."""

import click

from bondsmith.cli import arguments, report
from bondsmith.cli.text import echo_json, plain
from bondsmith.hosts.published import sandbox_notice
from bondsmith.store import views
from bondsmith.store.home import Home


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
        echo_json(views.overview(home) if name is None else views.status(home, name))
    elif name is not None:
        view = views.status(home, name)
        repos = [plain(f"{r['name']}: {r['branch']} at {r['head'][:10]}; config: {r['config']}") for r in view["repos"]]
        lines = (report.headline(view), *repos, *filter(None, [notice]), "", *report.step_lines(view))
        click.echo("\n".join((*lines, *report.outcome_lines(view))))
    elif features := views.overview(home):
        click.echo("\n".join((*report.overview_lines(features), *filter(None, [notice]))))
    else:
        click.echo('There is no Feature yet. Make one in a repo: bondsmith init NAME --brief "..."')
