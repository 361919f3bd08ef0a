"""Writes docs/reference.md from the code."""

import inspect
from pathlib import Path

import click

from bondsmith.cli.main import bondsmith
from bondsmith.flow.actions import ACTIONS
from bondsmith.flow.prompts import VARIABLES
from bondsmith.flow.schema import Group, Input, Phase, Step, Worker
from bondsmith.verbs.conditions import usage, vocabulary
from bondsmith.verbs.verb import Param

FILE = Path(__file__).parents[2] / "docs/reference.md"


def commands(group=bondsmith, words=()):
    """Each command that does something, with the words that name it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


def table(title, heads, rows):
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join([title, "", *(f"| {' | '.join(row)} |" for row in (heads, ["---"] * len(heads), *cells))])


def command_row(words, command):
    arguments = command.collect_usage_pieces(click.Context(command))[1:]
    options = " ".join(f"`{param.opts[-1]}`" for param in command.params if isinstance(param, click.Option))
    return f"`{' '.join([*words, *arguments])}`", inspect.cleandoc(command.help).partition("\n\n")[0], options


def keys(title, model):
    return table(
        f"### {title}",
        ["key", "meaning"],
        [(f"`{key}`", field.description) for key, field in model.model_fields.items()],
    )


def reference():
    verbs = [(f"`{usage(verb)}`", verb.__doc__) for _, verb in sorted(vocabulary().items())]
    actions = [(f"`{name}`", each.does, ", ".join(each.writes)) for name, each in ACTIONS.items()]
    parts = [
        "# Reference\n\nWritten from the code by `make docs`. Each command's `--help` explains its options.",
        table("## Commands", ["command", "what it does", "options"], [command_row(*each) for each in commands()]),
        "## Keys of `flow.json`\n\nAt the top: `format` (1), `name`, `description`, `inputs`, `gates` and `phases`.",
        *(
            keys(*each)
            for each in (("Input", Input), ("Phase", Phase), ("Step", Step), ("Worker", Worker), ("Group", Group))
        ),
        table("## Verbs", ["verb", "holds when"], verbs),
        table("### Arguments", ["kind", "form"], [(param.name, param.value) for param in Param]),
        table("## Actions", ["action", "what it does", "documents"], actions),
        table("## Prompt variables", ["variable", "value"], [(f"`{name}`", text) for name, text in VARIABLES.items()]),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    FILE.write_text(reference())
