import os
from typing import TYPE_CHECKING

import click

from bondsmith.base.errors import BadInput, BondsmithError, Exit, nearest
from bondsmith.base.text import one_line, plain
from bondsmith.cli import arguments
from bondsmith.cli.client import refuse_workers
from bondsmith.cli.terminal import echo_json, echo_lines, table
from bondsmith.home.paths import Home

if TYPE_CHECKING:
    from bondsmith.learning.applied import AppliedEdit


@click.command()
@click.argument("name", required=False, shell_complete=arguments.feature_names)
@click.argument("edit", required=False)
@arguments.as_json
def command(name: str | None, edit: str | None, as_json: bool) -> Exit:
    """Take back the edits that a Feature applied to your Flows, settings, lessons or repos.

    What you have changed since stays. With no EDIT it takes back all of that Feature's. With no NAME it lists them.

    \b
    Examples:
      bondsmith undo
      bondsmith undo march run-make-gen
    """
    from bondsmith.base.event_loop import run_async
    from bondsmith.learning.applied import applied_edits

    home = Home.find()
    records, code = applied_edits(home), Exit.PASSED
    if name is not None:
        refuse_workers(home)
        for record in reversed(_named(records, name, edit)):
            try:
                said = "was undone already" if record.state == "undone" else run_async(_undo, home, record)
                click.echo(plain(f"{record.change.edit.id}: {said}"), err=as_json)
            except BondsmithError as error:  # the others are undone all the same
                click.echo(plain(f"error: {error}"), err=True)
                code = error.exit_code
        records = _named(applied_edits(home), name, edit)
    views = [_view(home, each) for each in records]
    if as_json:
        echo_json(views)
    elif name is None:
        rows = [tuple(one_line(view[key], 400) for key in ("feature", "id", "state", "where")) for view in views]
        echo_lines(table([("FEATURE", "EDIT", "STATE", "WHERE"), *rows]) if rows else ["No edit has been applied."])
    return code


def _view(home: Home, record: "AppliedEdit") -> dict[str, str]:
    edit = record.change.edit
    return {
        "feature": record.feature,
        "id": edit.id,
        "kind": edit.kind,
        "summary": edit.summary,
        "measured": record.measured,
        "state": record.state,
        "where": record.where(home),
        "time": record.time,
    }


def _named(records: list["AppliedEdit"], name: str, edit: str | None) -> list["AppliedEdit"]:
    if not (own := [each for each in records if each.feature == name]):
        fix = nearest(name, {each.feature for each in records}) if records else "there is nothing to undo"
        raise BadInput("has applied no edit", where=name, fix=fix)
    ids = [each.change.edit.id for each in own]
    if edit is not None and (edit := edit.removeprefix("edit/")) not in ids:
        raise BadInput(f"has applied no edit {edit!r}", where=name, fix=nearest(edit, ids))
    return [each for each in own if edit in (None, each.change.edit.id)]


async def _undo(home: Home, record: "AppliedEdit") -> str:
    from bondsmith.base.redaction import Redactor
    from bondsmith.config.settings import Settings, load_settings
    from bondsmith.facts.scope import Scope
    from bondsmith.forges.remote import Remotes
    from bondsmith.git.store import Store
    from bondsmith.learning.applied import undo
    from bondsmith.learning.changes import Changed

    env, repo = dict(os.environ), record.repo
    scope = Scope.of_change(repo, record.parent, record.commit) if repo else Scope(repos={}, commits={})
    stores = {repo.name: await Store.open(home, repo.origin)} if repo else {}
    settings = load_settings(home.settings) if repo else Settings()
    remotes = Remotes(
        scope.but(feature=record.feature), stores, settings, env, lambda reason: None, lambda: Redactor(env)
    )
    try:
        return await undo(home, remotes, record)
    except Changed as error:
        edit = record.change.edit
        fix = f"take it out by hand. It was to {edit.summary}\n{edit.shown}".rstrip()
        raise BadInput(f"{edit.id} was not undone, since {error}", where=record.where(home), fix=fix) from None
