import click

from bondsmith.base.names import SECRET_PREFIX
from bondsmith.base.text import plain
from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.home.paths import Home
from bondsmith.views import status

MAX_TESTS = 10_000


@click.command()
@arguments.feature
@click.argument("tests", nargs=-1, required=True, metavar="TEST_OR_FILE...")
def command(name: str, tests: tuple[str, ...]) -> None:
    """Let a Feature change, drop or skip these tests, or leave them failing if they already fail.

    It also takes a Gate's script or a linter's config, whose edit then counts; FILE::function, for code that you mean
    to leave untested; and the `secret:` word that a hold gives for a made-up key. This is recorded, and shown in the
    proof.

    \b
    Example:
      bondsmith allow login test_total tests/test_legacy.py
    """
    if len(tests) > MAX_TESTS or not all(test.strip() and test.isprintable() for test in tests):
        raise click.BadParameter(f"name up to {MAX_TESTS:,} tests or files, each in printable text")
    ask(home := Home.find(), "allow", name=name, tests=tests)
    view = status.status(home, name)
    offered = " ".join(test for row in view["steps"] for each in row["conditions"] for test in each.get("allow", ()))
    reasons = " ".join(row["reason"] for row in view["open"])  # a push that is held names its secrets there
    named = {test for test in tests if test in offered or (test.startswith(SECRET_PREFIX) and test in reasons)}
    for test in (test for test in tests if test not in named):
        click.echo(plain(f"note: no held Step names {test}, so check its spelling"), err=True)
    click.echo(plain(f"Allowed: {', '.join(tests)}") + (f"\nNext: {view['next']}" if view["next"] else ""))
