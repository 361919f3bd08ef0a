"""The variables that a Gate is given, and which of them a result depends on."""

import re
from collections.abc import Mapping

from bondsmith.base.environment import child_environment
from bondsmith.base.redaction import is_secret
from bondsmith.config.settings import Settings
from bondsmith.runners.registry import dropped_variables

# With one of these, all checkouts would share a cache or an environment, and one tree could answer for another.
_SHARING = frozenset({"PYTHONPYCACHEPREFIX", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"})
# These tell one terminal, login or CI job from another, and nothing about how a test runs.
_PASSING = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|PS\d|PROMPT_COMMAND|LS_COLORS|GPG_TTY|WINDOWID|STY|INVOCATION_ID|JOURNAL_STREAM"
    r"|(COLOR)?TERM\w*|(SSH|TMUX|XDG_SESSION|DBUS|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME|VSCODE|WT|DIRENV)\w*"
    r"|(BONDSMITH|CLAUDE|GITHUB|RUNNER|ATUIN|STARSHIP)\w*|\w*SESSION_?ID|PYTEST_CURRENT_TEST"
)
_REFERENCE = re.compile(r"\$(?:(?P<dollar>\$)|\{(?P<braced>\w+)(?::-(?P<default>[^}]*))?\}|(?P<bare>[A-Za-z_]\w*))")


def less_forge_tokens(env: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """Under whatever name: CI often has the same token in several variables."""
    tokens = {env[name] for name in settings.forge_token_variables if len(env.get(name, "")) >= 8}
    named = settings.forge_token_variables
    return {name: value for name, value in child_environment(env).items() if name not in named and value not in tokens}


def less_bending(env: Mapping[str, str]) -> dict[str, str]:
    dropped = _SHARING | dropped_variables()
    return {name: value for name, value in env.items() if name not in dropped}


def less_secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not is_secret(name)}


def expand(own: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """A Gate's `env`, with $NAME, ${NAME} and ${NAME:-default} filled in. $$ is a dollar sign."""

    def value_of(found: re.Match[str]) -> str:
        name = found["braced"] or found["bare"]
        return found["dollar"] or done.get(name) or known.get(name) or found["default"] or ""

    done: dict[str, str] = {}
    for name, text in own.items():
        done[name] = _REFERENCE.sub(value_of, text)
    return done


def that_matters(env: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    lasting = {name: value for name, value in less_secrets(less_bending(env)).items() if not _PASSING.fullmatch(name)}
    return {**lasting, **expand(own, env)}


def side_by_side(*environments: Mapping[str, str]) -> dict[str, str]:
    """For a Redactor, which must know every value that a name has in any of them."""
    return {f"{number}_{name}": value for number, env in enumerate(environments) for name, value in env.items()}
