import click

from bondsmith.home.paths import Home


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 is any free port. Default: 7411, or any.")
@click.option("--open", "opens", is_flag=True, help="Open the page in your browser.")
def command(port: int | None, opens: bool) -> None:
    """Serve the dashboard: one live page over every Feature.

    It only reads, needs no supervisor, and listens on this machine alone. The first line of output is the URL to
    open, with a token that is new at each start unless BONDSMITH_UI_TOKEN gives one.

    \b
    Examples:
      bondsmith ui
      bondsmith ui --port 8080 --open
    """
    from bondsmith.ui.serving import serving, until_stopped

    with serving(Home.find(), port) as url:
        click.echo(url)
        click.echo("The dashboard is at that URL. Ctrl-C stops it, and no Feature.")
        if opens:
            click.launch(url)
        until_stopped()
