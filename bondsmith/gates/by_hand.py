"""Puts what Bondsmith does around a Gate's command into one line of shell, which a Worker can run as it is."""

import posixpath
import re
import shlex
from pathlib import Path

from bondsmith.config.repo import RepoConfig
from bondsmith.gates.environment import as_shell_word
from bondsmith.runners.registry import runner_of
from bondsmith.runners.tree import relative

_PROVIDED = {
    "BONDSMITH_REPORT": '"$(mktemp -d)/report.xml"',
    "BONDSMITH_MEASURES": '"$(mktemp)"',
    "BONDSMITH_CHECKOUT": '"$(git rev-parse --show-toplevel)"',
    "BONDSMITH_SLOT": "0",
}
_FINDS_ITS_OWN = re.compile(r"(npm|npx|pnpm|yarn|bun|uv|poetry|\S*/\S*) [^;&|]*")


def program_folders(config: RepoConfig, name: str, checkout: Path | None) -> list[str]:
    """Lists, from the root, the installed programs that a Gate's runner puts first on PATH."""
    runner, cwd = runner_of(config, name), config.gates[name].cwd
    places = (posixpath.join(top, each) for top in (cwd, ".") for each in (runner.program_folders if runner else ()))
    return [
        place
        for place in dict.fromkeys(map(posixpath.normpath, places))
        if posixpath.dirname(place) in config.setup.keep or (checkout and (checkout / place).is_dir())
    ]


def command_line(config: RepoConfig, name: str, checkout: Path | None, *, is_measured: bool = False) -> str:
    """It is to be run in the Gate's `cwd`, and leaves the shell as it was."""
    gate = config.gates[name]
    text = gate.shell_text + (" BONDSMITH_REPORT" if gate.writes_report else "")
    text += " BONDSMITH_MEASURES" if is_measured else ""
    variables = [f"{key}={value}" for key, value in _PROVIDED.items() if key in text]
    variables += [f"{key}={as_shell_word(value)}" for key, value in gate.env.items()]
    if checkout and (runner := runner_of(config, name)):
        variables += runner.variables_by_hand(checkout / gate.cwd)
    if not _FINDS_ITS_OWN.fullmatch(gate.run) and (folders := program_folders(config, name, checkout)):
        ahead = (f"$PWD/{relative(each, gate.cwd)}" for each in folders)
        variables.append(f"PATH={as_shell_word(':'.join(ahead) + ':$PATH')}")
    if not (variables or gate.before or gate.after):
        return gate.run
    steps = [f"export {each}" for each in variables]
    if gate.after:
        steps += [f"after() {_grouped(gate.after)}", "trap after EXIT"]
    steps.append(f"{_grouped(gate.before)} && {_grouped(gate.run)}" if gate.before else gate.run.strip())
    if "BONDSMITH_MEASURES" in text:
        steps[-1] = f'{_grouped(steps[-1])} && cat "$BONDSMITH_MEASURES"'
    return _grouped("; ".join(steps))


def command_from(clone: str, config: RepoConfig, name: str, checkout: Path | None, *, is_measured: bool = False) -> str:
    """Like `command_line`, for a shell in another folder. `clone` is the way from there to the repo's root."""
    folder = posixpath.normpath(posixpath.join(clone, config.gates[name].cwd))
    line = command_line(config, name, checkout, is_measured=is_measured).strip()
    return line if folder == "." else _grouped(f"cd {shlex.quote(f'./{folder}')} || exit; {line}")


def _grouped(command: str) -> str:
    """A comment or a here-document would swallow a bracket on the same line."""
    return f"( {command}\n)" if "#" in command or "\n" in command else f"( {command} )"
