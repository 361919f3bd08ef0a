import click

from bondsmith.base.text import plain
from bondsmith.cli import arguments, report
from bondsmith.cli.terminal import echo_json, echo_lines
from bondsmith.home.paths import Home
from bondsmith.views import status
from bondsmith.views.hosts import sandbox_notice


@click.command()
@arguments.optional_feature
@arguments.verbose
@arguments.as_json
def command(name: str | None, verbose: bool, as_json: bool) -> None:
    """Show one Feature's Steps, or all Features with those that need you first.

    \b
    Examples:
      bondsmith status
      bondsmith status login --json
    """
    home = Home.find()
    notices = filter(None, [sandbox_notice(home.path)])
    if as_json:
        echo_json(status.overview(home) if name is None else status.status(home, name))
    elif name is not None:
        view = status.status(home, name)
        repos = [plain(f"{r['name']}: {r['branch']} at {r['head'][:10]}; config: {r['config']}") for r in view["repos"]]
        about = ("", *report.step_lines(view, verbose=verbose), "", *repos, *notices)
        echo_lines(report.report_lines(view, verbose=verbose, about=about))
    elif features := status.overview(home):
        echo_lines((*report.overview_lines(features), *notices))
    else:
        click.echo('There is no Feature yet. Make one in a repo: bondsmith init NAME --brief "..."')
