import time
from contextlib import suppress

import click

from bondsmith.base.errors import BadInput
from bondsmith.cli import arguments
from bondsmith.cli.client import ask_if_running, make_run_folder, refuse_workers
from bondsmith.cli.terminal import echo_json
from bondsmith.home.paths import Home, running_supervisor


@click.group()
def command() -> None:
    """See, stop or run the home's supervisor.

    The first command that needs one starts it, and it exits when idle.

    \b
    Examples:
      bondsmith supervisor status --json
      bondsmith supervisor stop --drain
    """


@command.command()
@arguments.as_json
def status(as_json: bool) -> None:
    """Say whether a supervisor runs."""
    running = running_supervisor(Home.find())
    if as_json:
        echo_json(running or {"pid": None})
    elif running:
        click.echo(f"The supervisor runs: pid {running['pid']}, Bondsmith {running['version']}.")
    else:
        click.echo("No supervisor runs.")


@command.command()
@click.option("--drain", is_flag=True, help="Let running Steps end first.")
def stop(drain: bool) -> None:
    """Stop it. Its runs are then interrupted, and `resume` goes on."""
    home = Home.find()
    running = running_supervisor(home)
    ask_if_running(home, "shut_down", drain=drain)
    if running:
        _await_exit(running["pid"])
    click.echo("The supervisor has left." if running else "No supervisor runs.")


def _await_exit(pid: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE and process.is_running():
            time.sleep(0.01)


@command.command()
def run() -> None:
    """Run it in the foreground until it is stopped, as a service manager does."""
    refuse_workers(home := Home.find())
    if running := running_supervisor(home):
        raise BadInput(f"a supervisor runs already, with pid {running['pid']}", fix="bondsmith supervisor stop")
    from bondsmith.supervisor import server

    make_run_folder(home)
    server.run(home, stay=True, on_ready=lambda: click.echo("The supervisor is ready."))
