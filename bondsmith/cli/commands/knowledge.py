from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput
from bondsmith.base.names import check_name
from bondsmith.base.text import one_line, plain
from bondsmith.cli import arguments
from bondsmith.cli.terminal import echo_json, paint
from bondsmith.home.paths import Home

if TYPE_CHECKING:
    from bondsmith.learning.knowledge import KnowledgeEntry, Trend

NEW_ENTRY = """\
---
# Where this applies. A key that is left empty fits anything.
repos: []
roles: []
files: []
# The types of Finding that it should make rarer.
types: []
since: {now}
---
### A title

What to do, and why.
"""


@click.group(invoke_without_command=True)
@arguments.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """List, show and edit the lessons that go into Workers' prompts.

    \b
    Examples:
      bondsmith knowledge                         list them, with whether their Findings have become rarer
      bondsmith knowledge show money-in-cents
      bondsmith knowledge edit money-in-cents     change it, or write a new one
    """
    if not context.invoked_subcommand:
        context.invoke(list_entries, as_json=as_json)


@command.command("list")
@arguments.as_json
def list_entries(as_json: bool) -> None:
    """List the entries, with whether each one's Findings have become rarer."""
    from bondsmith.learning.knowledge import read_entries, trends
    from bondsmith.learning.reviews import all_reviews

    home = Home.find()
    entries = read_entries(home)
    reviews = all_reviews(home) if entries else []
    if as_json:
        echo_json([_record(entry, trends(entry, reviews)) for entry in entries])
    elif entries:
        click.echo("\n\n".join(_summary(entry, trends(entry, reviews)) for entry in entries))
    else:
        click.echo("No entries yet. learn-from-reports offers some; `bondsmith knowledge edit ID` writes one.")


@command.command()
@click.argument("id")
@arguments.as_json
def show(id: str, as_json: bool) -> None:
    """Show one entry in full."""
    from bondsmith.learning.knowledge import entry_path, read_entry, trends
    from bondsmith.learning.reviews import all_reviews

    home = Home.find()
    entry = read_entry(entry_path(home, id))
    found = trends(entry, all_reviews(home))
    if as_json:
        echo_json(_record(entry, found))
    else:
        click.echo(f"{_summary(entry, found)}\n  {paint(entry.path, dim=True)}\n\n{plain(entry.text)}")


@command.command()
@click.argument("id")
def edit(id: str) -> None:
    """Open an entry in $VISUAL or $EDITOR, and check it afterwards. A new id makes a new entry."""
    from bondsmith.learning.knowledge import entry_paths, read_entry

    home = Home.find()
    if path := entry_paths(home).get(id):
        click.edit(filename=str(path))
    elif not _write_new(home, id):
        click.echo("Nothing was saved.")
        return
    click.echo(plain(f"Saved {read_entry(entry_paths(home)[id]).path}"))


def _write_new(home: Home, id: str) -> bool:
    try:
        path = home.knowledge / f"{check_name(id)}.md"
    except ValueError as error:
        raise BadInput(str(error), where="the entry's id", fix="choose an id such as money-in-cents") from None
    template = NEW_ENTRY.format(now=datetime.now(UTC).isoformat(timespec="seconds"))
    text = click.edit(template, extension=".md", require_save=False)
    if saved := text not in (None, template):
        atomic.replace(path, text or "", durable=True)
    return saved


def _summary(entry: KnowledgeEntry, trends: list[Trend]) -> str:
    from bondsmith.learning.knowledge import PROMPT_LIMIT
    from bondsmith.review.candidates import applies_to

    fit = entry.fit
    lines = [applies_to(repos=fit.repos, roles=fit.roles, files=fit.files), *map(str, trends)]
    if not 0 < len(entry.text) <= PROMPT_LIMIT:
        lines.append(f"goes into no prompt: it has {len(entry.text):,} characters, not 1 to {PROMPT_LIMIT:,}")
    head = f"{paint(one_line(entry.id), bold=True)}  {one_line(entry.title)}"
    return "\n  ".join([head, *(one_line(line, 400) for line in lines)])


def _record(entry: KnowledgeEntry, trends: list[Trend]) -> dict[str, object]:
    return {
        "id": entry.id,
        "title": entry.title,
        "path": str(entry.path),
        **entry.fit.but(since=entry.since).model_dump(mode="json"),
        "text": entry.text,
        "trends": [asdict(trend) | {"direction": trend.direction} for trend in trends],
    }
