import os
from dataclasses import asdict

import click

from bondsmith.base.errors import BadInput, Exit
from bondsmith.base.event_loop import run_async
from bondsmith.base.health import HealthCheck
from bondsmith.base.text import one_line, plain
from bondsmith.cli import arguments
from bondsmith.cli.terminal import echo_json, paint
from bondsmith.home.paths import Home

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
@click.option("--no-gates", is_flag=True, help="List the repo's Gates, and do not run them.")
@arguments.as_json
def command(no_gates: bool, as_json: bool) -> int:
    """Check git, the harnesses and their logins, the sandbox and its policy, hosts, forges, and this repo's Gates.

    It spends no tokens. It exits 4 if it finds a problem, and 2 if the home's config.toml is broken.

    \b
    Examples:
      bondsmith doctor
      bondsmith doctor --no-gates --json
    """
    from bondsmith.check.doctor import examine
    from bondsmith.cli.progress import Progress
    from bondsmith.config.settings import Settings, load_settings

    home, checks, on_problem = Home.find(), list[HealthCheck](), Exit.INTERRUPTED

    def show(check: HealthCheck) -> None:
        checks.append(check)
        if not as_json:
            click.echo(_lines(check))

    try:
        settings = load_settings(home.settings)
    except BadInput as error:
        settings, on_problem = Settings(), Exit.BAD_INPUT
        show(HealthCheck.of_error("settings", error))
    watcher = None if no_gates else Progress(echo=False)
    run_async(examine, home, settings, dict(os.environ), show, watcher)
    problems = sum(check.state == "problem" for check in checks)
    if as_json:
        echo_json({"ok": not problems, "checks": [asdict(check) for check in checks]})
    else:
        click.echo(f"\nProblems: {problems or 'none'}.")
    return on_problem if problems else Exit.PASSED


def _lines(check: HealthCheck) -> str:
    text = check.found + (f"\nfix: {check.fix}" if check.fix and check.state != "ok" else "")
    head = f"{paint(f'{check.state:<8}', _COLOURS[check.state])} {one_line(check.subject):<18} "
    return head + plain(text).replace("\n", "\n" + " " * 28)
