"""Which variables a Gate or a set-up inherits, and how its own `env` is filled in."""

import re
from collections.abc import Iterable, Mapping

from bondsmith.base.environment import child_environment
from bondsmith.base.refusals import Refusal, sentence
from bondsmith.config.access import Access
from bondsmith.runners.registry import dropped_variables

# These describe one shell, window or login, which a Gate is not in. A result would otherwise serve only that one.
_OF_ONE_SHELL = """
    _ PWD OLDPWD SHLVL COLUMNS LINES PS1 PS2 PROMPT_COMMAND GPG_TTY WINDOWID STY TMUX TMUX_PANE DIRENV_WATCHES
    SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID INVOCATION_ID JOURNAL_STREAM
    TERM_SESSION_ID ITERM_SESSION_ID WT_SESSION KITTY_WINDOW_ID KITTY_PID WEZTERM_PANE ALACRITTY_WINDOW_ID
    KONSOLE_DBUS_SESSION KONSOLE_DBUS_WINDOW GNOME_TERMINAL_SCREEN VSCODE_IPC_HOOK_CLI ATUIN_SESSION ATUIN_HISTORY_ID
"""
_DROPPED = frozenset(_OF_ONE_SHELL.split())
_REFERENCE = re.compile(r"\$(?:(?P<dollar>\$)|\{(?P<braced>\w+)(?::-(?P<default>[^}]*))?\}|(?P<bare>[A-Za-z_]\w*))")


def inherited(env: Mapping[str, str], access: Access) -> dict[str, str]:
    """Returns the variables that a Gate gets without naming them in its `env`."""
    dropped = _DROPPED | dropped_variables()
    return access.without_secrets(child_environment(env, keep=lambda name: name not in dropped))


def referenced(own: Mapping[str, str]) -> set[str]:
    """Returns the names of the variables that `expand` would read."""
    return {found["braced"] or found["bare"] for text in own.values() for found in _REFERENCE.finditer(text)}


def expand(own: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """Fills in $NAME, ${NAME} and ${NAME:-default} in a Gate's `env`. $$ is a dollar sign."""

    def value_of(found: re.Match[str]) -> str:
        name = found["braced"] or found["bare"]
        return found["dollar"] or done.get(name) or known.get(name) or found["default"] or ""

    done: dict[str, str] = {}
    for name, text in own.items():
        done[name] = _REFERENCE.sub(value_of, text)
    return done


def as_shell_word(text: str) -> str:
    """Quotes a value of a Gate's `env`, so that a shell fills it in as `expand` does."""

    def escaped(literal: str) -> str:
        return re.sub(r'([\\"`$])', r"\\\1", literal)

    parts, end = [], 0
    for found in _REFERENCE.finditer(text):
        default = f"${{{found['braced']}:-{escaped(found['default'])}}}" if found["default"] else found[0]
        parts += [escaped(text[end : found.start()]), escaped("$") if found["dollar"] else default]
        end = found.end()
    return f'"{"".join(parts)}{escaped(text[end:])}"'


def with_notes(output: str, withheld: list[str], refused: Iterable[Refusal]) -> str:
    """Adds a line to a failure's output for each refusal, and each withheld variable that it mentions."""
    notes = (
        f'[bondsmith] {name} is withheld as a secret. To pass it on, give the Gate: env = {{ {name} = "${name}" }}'
        for name in withheld
        if re.search(rf"\b{re.escape(name)}\b", output)
    )
    return "\n".join([output, *notes, *(f"[bondsmith] {sentence(each)}" for each in refused)])
