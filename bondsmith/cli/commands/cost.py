"""`bondsmith cost`: where the tokens, the money and the time went, and what to route where."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from bondsmith.base.errors import Exit
from bondsmith.base.text import one_line, plain
from bondsmith.cli import arguments
from bondsmith.cli.terminal import echo_json, paint, table
from bondsmith.home.paths import Home
from bondsmith.views.amounts import dollars, duration, tokens

ROWS_SHOWN, FAILURES_SHOWN, LINKS_SHOWN = 20, 5, 3
_COLUMNS = ("sessions", "tokens", "cost", "time", "passed first try")
_TITLES = {"feature": "Feature", "phase": "Phase", "step": "Step", "role": "Role", "model": "Model"}
Figures = dict[str, Any]


@click.command()
@click.argument("name", required=False, shell_complete=arguments.feature_names)
@arguments.as_json
def command(name: str | None, as_json: bool) -> int:
    """Shows tokens, dollars and time, pass rates, and a route to recommend for each role.

    \b
    Examples:
      bondsmith cost               every Feature of this home
      bondsmith cost fix --json    one Feature, for a script
    """
    from bondsmith.views.cost import cost_report

    home = Home.find()
    report = cost_report(home, name)
    if as_json:
        echo_json(report)
    else:
        click.echo("\n\n".join("\n".join(section) for section in _sections(report, home) if section))
    return Exit.PASSED


def _sections(report: Figures, home: Home) -> Iterator[list[str]]:
    yield list(_total(report["total"], home))
    for word, title in _TITLES.items():
        yield _table(title, [(row["name"], row) for row in report[f"by_{word}"]])
    yield _table(
        "Proven Task", [(f"{row['feature']} {row['phase']}/{row['task']}", row) for row in report["proven_tasks"]]
    )
    if failing := report["failing_postconditions"][:FAILURES_SHOWN]:
        yield [
            paint("Postconditions that fail most", bold=True),
            *(line for each in failing for line in _failure(each)),
        ]
    yield from (list(_advice(advice, home)) for advice in report["recommendations"])
    yield [one_line(f"{each['feature']} is left out: its record {each['problem']}") for each in report["unread"]]


def _total(total: Figures, home: Home) -> Iterator[str]:
    if not total["sessions"]:
        yield "No Worker has run yet."
        return
    yield "; ".join(f"{column}: {cell}" for column, cell in zip(_COLUMNS, _cells(total), strict=True))
    if unknown := total["sessions_of_unknown_cost"]:
        yield plain(
            f"Sessions of unknown cost: {unknown}. Prices for later ones go in [prices.MODEL] of {home.settings}."
        )


def _cells(row: Figures) -> list[str]:
    at_least = "at least " if row["sessions_of_unknown_cost"] and row["cost_usd"] is not None else ""
    first = f"{row['first_try_passes']} of {row['first_tries']}"
    return [
        str(row["sessions"]),
        tokens(row["tokens"]["total"]),
        at_least + dollars(row["cost_usd"]),
        duration(row["seconds"]),
        f"{first} ({row['first_try_pass_rate']:.0%})" if row["first_tries"] else "none judged",
    ]


def _table(title: str, rows: Sequence[tuple[str, Figures]]) -> list[str]:
    if not rows:
        return []
    head, *body = table([(title, *_COLUMNS), *((name, *_cells(row)) for name, row in rows[:ROWS_SHOWN])])
    more = [f"… and {len(rows) - ROWS_SHOWN} more, which --json has"] if len(rows) > ROWS_SHOWN else []
    return [paint(head, bold=True), *body, *more]


def _failure(failing: Figures) -> Iterator[str]:
    yield f"  {one_line(failing['condition'])}: failed {failing['failures']} of {failing['checks']} checks"
    yield from (paint(f"    {attempt['folder']}", dim=True) for attempt in failing["attempts"][:LINKS_SHOWN])


def _advice(advice: Figures, home: Home) -> Iterator[str]:
    yield paint(f"Route for the role {advice['role']} (sample: {advice['sample']} judged attempts)", bold=True)
    for route in advice["routes"]:
        name = " ".join(filter(None, (route["launcher"], route["model"])))
        each = f"; per pass: {dollars(route['usd_per_pass'])}, {tokens(route['tokens_per_pass'])} tokens"
        known = route["usd_per_pass"] is not None or route["tokens_per_pass"] is not None
        yield f"  {one_line(name)}: passed {route['passed']} of {route['attempts']}{each if known else ''}"
    if advice["config"]:
        yield plain(f"  Recommended: {advice['reason']}. To paste into {home.settings}:\n{advice['config']}")
    else:
        yield f"  No recommendation: {advice['reason']}."
