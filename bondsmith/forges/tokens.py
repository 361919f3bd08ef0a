"""Finds a forge's token, in the environment or else with `gh`, and passes it to git. It is only kept in memory."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.settings import (
    GITHUB_ENTERPRISE_VARIABLES,
    GITHUB_VARIABLES,
    PLAIN_GIT,
    ForgeSettings,
    Settings,
    usual_token_variable,
)
from bondsmith.forges.addresses import find_forge_repo, is_hosted_by_github, known_forges, server_of
from bondsmith.git.origin import with_config

GH_SECONDS = 30
_VARIABLE = "BONDSMITH_FORGE_TOKEN"
_HELPER = f'!f() {{ if [ "$1" = get ]; then printf "username=x-access-token\\npassword=%s\\n" "${_VARIABLE}"; fi; }}; f'


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)  # empty where there is none
    source: str
    fix: str  # how to supply a good one

    def hidden_in(self, text: str) -> str:
        return text.replace(self.secret, "[token]") if self.secret else text


async def find_token(forge: ForgeSettings, settings: Settings, env: Mapping[str, str]) -> Token:
    variables = _own_variables(forge, settings, env)
    for name in variables:
        if secret := env.get(name, "").strip():
            return _checked(Token(secret, f"${name}", f"put a valid token for {forge.url} in {name}"))
    fix = f"several forges are of type {forge.type}: name the variable with the token for {forge.url} in its token_env"
    if variables:
        fix = f"put a token for {forge.url} in {variables[0]}"
    if forge.type != "github" or forge.token_env:
        return Token("", "", fix)
    login = f"run `gh auth login --hostname {urlsplit(forge.url).netloc}`"
    return _checked(Token(await _from_gh(forge, settings, env), "gh", f"{fix}, or {login}"))


def _usual_variables(forge: ForgeSettings) -> tuple[str, ...]:
    if forge.type == "github":
        return GITHUB_VARIABLES if is_hosted_by_github(forge.host) else GITHUB_ENTERPRISE_VARIABLES
    return () if forge.type == PLAIN_GIT else (usual_token_variable(forge.type),)


def _own_variables(forge: ForgeSettings, settings: Settings, env: Mapping[str, str]) -> tuple[str, ...]:
    """The variables that may hold this forge's token. One that two servers could mean is given to neither."""
    if forge.token_env:
        return (forge.token_env,)
    others = [other for other in known_forges(settings, env) if server_of(other.url) != server_of(forge.url)]
    claimed = {other.token_env for other in others}
    if not is_hosted_by_github(forge.host):
        claimed.update(name for other in others if not other.token_env for name in _usual_variables(other))
    return tuple(name for name in _usual_variables(forge) if name not in claimed)


async def _from_gh(forge: ForgeSettings, settings: Settings, env: Mapping[str, str]) -> str:
    if not (gh := shutil.which("gh", path=env.get("PATH"))):
        return ""
    # With those variables set, gh would print their token for any host.
    bare = child_environment(env, tokens=settings.forge_token_variables)
    argv = [gh, "auth", "token", "--hostname", urlsplit(forge.url).netloc]
    with anyio.move_on_after(GH_SECONDS):
        done = await anyio.run_process(argv, env=bare, stdin=subprocess.DEVNULL, check=False)
        return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""
    return ""


def _checked(token: Token) -> Token:
    """Refuses a malformed token, which the HTTP library would quote in its error."""
    if not re.fullmatch(r"[!-~]{0,4096}", token.secret):
        what = "is no token: it holds a space or a special character"
        raise EnvironmentFailed(what, where=token.source, fix=token.fix)
    return token


async def git_environment(location: str, settings: Settings, env: Mapping[str, str]) -> Mapping[str, str]:
    """The environment in which to fetch from a remote or push to it.

    The token goes through a credential helper, since git would repeat an extra header after a redirect.
    """
    if not location.startswith(("http://", "https://")) or not (forge_repo := find_forge_repo(location, settings, env)):
        return env
    forge = forge_repo.forge
    pairs = [(f"http.{forge.url}.sslCAInfo", forge.ca_file)] if forge.ca_file else []
    if secret := (await find_token(forge, settings, env)).secret:
        helper = f"credential.{forge.url}.helper"
        pairs += [(helper, ""), (helper, _HELPER)]  # the empty one drops the helpers that would store the token
    return with_config(env, *pairs) | {_VARIABLE: secret}
