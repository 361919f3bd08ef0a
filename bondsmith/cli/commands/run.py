from collections.abc import Sequence
from difflib import get_close_matches

import click

from bondsmith.base.errors import BadInput, Exit, nearest
from bondsmith.base.names import BRANCH_PHASE
from bondsmith.cli import arguments
from bondsmith.cli.client import ask
from bondsmith.cli.commands.attach import attach, last_seq
from bondsmith.home.paths import Home
from bondsmith.home.sealed import seal_key
from bondsmith.views import status


@click.command()
@click.argument("phase")
@arguments.feature
@arguments.through
@arguments.fresh
def command(phase: str, name: str, through: bool, fresh: bool) -> Exit:
    """Start a Phase, then attach.

    `bondsmith PHASE NAME` is the same, unless a command has the Phase's name.

    \b
    Examples:
      bondsmith run implement login
      bondsmith implement login
    """
    return _run(phase, name, through, fresh)


def _run(phase: str, name: str, through: bool, fresh: bool, commands: Sequence[str] = ()) -> Exit:
    home = Home.find()
    now = status.snapshot(home.feature(name), seal_key(home))
    phases = [each["name"] for each in now.plan()["flow"]["phases"]]
    if phase not in phases:
        fix = nearest(phase, [*phases, *get_close_matches(phase, commands)])
        raise BadInput(f"{phase!r} is no {'command, and no ' if commands else ''}Phase of {name}'s Flow", fix=fix)
    finished = phase in now.finished_phases
    started = ask(home, "start", name=name, phase="" if finished and through else phase, through=through, fresh=fresh)
    if finished:
        # What it rested on may have changed, and then the Driver has begun to judge it again.
        has_begun = not now.driven and (started["state"] == "running" or last_seq(home, name) != now.seq)
        if not (has_begun or any(step["phase"] in (phase, BRANCH_PHASE) for step in started["open"])):
            click.echo(f"The Phase {phase} of {name} is finished.")
            if not through:
                return Exit.PASSED
    return attach(home, name, None if now.driven else now.seq)


def phase_command(phase: str, commands: Sequence[str]) -> click.Command:
    @click.command(phase, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
    @arguments.optional_feature
    @arguments.through
    @arguments.fresh
    @click.pass_context
    def run_phase(context: click.Context, name: str | None, through: bool, fresh: bool) -> Exit:
        """Start this Phase of the Feature NAME, then attach."""
        close = get_close_matches(phase, commands, n=1, cutoff=0.75)
        if name is None or context.args or (close and name not in Home.find().feature_names()):
            as_phase = f"if it is a Phase, name one Feature after it: bondsmith {phase} NAME [--all]"
            fix = f"did you mean {close[0]!r}?" if close else as_phase
            raise BadInput(f"{phase!r} is no built-in command", fix=fix)
        return _run(phase, name, through, fresh, commands)

    return run_phase
