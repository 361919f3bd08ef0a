from pathlib import Path

import click

from bondsmith.base.errors import Exit
from bondsmith.base.text import counted, plain
from bondsmith.cli import arguments
from bondsmith.cli.terminal import layout
from bondsmith.home.paths import Home


@click.command()
@click.argument("name")
@click.option("-o", "--output", type=arguments.FILE, metavar="FILE", required=True, help="The JSON file to write.")
@arguments.signing_key
def command(name: str, output: Path, key: Path | None) -> int:
    """Write a Feature's signed proof, which `verify` checks in any clone.

    It holds the commits, the Gates, each Postcondition with its evidence, and what you allowed and decided.

    \b
    Examples:
      bondsmith proof login -o proof.json
      bondsmith proof login -o proof.json --key ~/.ssh/id_ed25519
    """
    from bondsmith.config.settings import load_settings
    from bondsmith.proof import file, statement
    from bondsmith.views import status

    home = Home.find()
    predicate = statement.of_feature(home, name)
    file.check_target(output)
    signer = file.write_proof(output, predicate, file.signing_key(home, load_settings(home.settings), key))
    click.echo(plain(f"Wrote {output}, signed by {signer.fingerprint}."))
    click.echo(f"To trust that key, a reader puts this line in an allowed-signers file:\n  NAME {signer}")
    if count := statement.withheld_count(predicate):
        click.echo(f"The code passes {counted(count, 'withheld test')}.")
    for sentence in statement.unchecked(predicate):
        click.echo(plain(sentence))
    shown = layout(verbose=False, rest="the file has")
    for line in shown.last_lines(statement.recorded_outcome(predicate)):
        click.echo(line)
    if predicate.gaps:
        click.echo(plain("\n  ".join(["The proof does not hold, and says why:", *predicate.gaps])))
        click.echo(f"Next: {status.status(home, name)['next'] or f'bondsmith resume {name}'}")
    elif not predicate.holds:
        click.echo(f"The Feature is in the middle of a Phase, and the proof says so. See: bondsmith status {name}")
    return Exit.PASSED if predicate.holds else Exit.HELD
