import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and Feature names.

    Have your shell's start-up file evaluate it.

    \b
    Example:
      bondsmith completion bash
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "bondsmith", "_BONDSMITH_COMPLETE").source())
