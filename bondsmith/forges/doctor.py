"""Finds out whether `ship` would reach the forges."""

from collections.abc import Mapping
from pathlib import Path

import anyio

from bondsmith.base.errors import BondsmithError
from bondsmith.base.health import HealthCheck
from bondsmith.config.forges import PLAIN_GIT
from bondsmith.config.settings import Settings
from bondsmith.forges.addresses import ForgeRepo, find_forge_repo
from bondsmith.forges.api import Busy
from bondsmith.forges.connection import connect
from bondsmith.forges.tokens import find_token
from bondsmith.git.origin import Origin, upstream

TIMEOUT_SECONDS = 15


async def check_forges(settings: Settings, env: Mapping[str, str], checkout: Path | None) -> list[HealthCheck]:
    """Checks the checkout's own forge, and each other one in the settings. A forge with no token is not contacted."""
    remote = await upstream(Origin(str(checkout)), env) if checkout else None
    own = find_forge_repo(remote.location, settings, env) if remote else None
    checks = [await _check(f"forge {own.url}", own, settings, env)] if own else []
    if remote and not own:
        fix = "for pull requests, describe its forge in a [forges.NAME] table"
        checks.append(HealthCheck(f"forge {remote.location}", "ok", "plain git: `ship` pushes the branch", fix))
    for name, forge in settings.forges.items():
        if forge.type != PLAIN_GIT and not (own and own.forge == forge):
            checks.append(await _check(f"forge {name}", ForgeRepo(forge, slug=""), settings, env))
    return checks


async def _check(name: str, repo: ForgeRepo, settings: Settings, env: Mapping[str, str]) -> HealthCheck:
    try:
        token = await find_token(repo.forge, settings, env)
        if not token.secret:
            return HealthCheck(name, "problem", "no token", token.fix)
        subject = f"the token from {token.source}"
        async with connect(repo, token, env, lambda reason: None) as forge:
            with anyio.move_on_after(TIMEOUT_SECONDS):
                if not repo.slug:
                    return HealthCheck(name, "ok", f"{subject} is that of {await forge.user()}")
                if await forge.may_push():
                    return HealthCheck(name, "ok", f"{subject} may push")
                return HealthCheck(name, "problem", f"{subject} may not push", "ask for write access to the repo")
        raise Busy(f"no answer in {TIMEOUT_SECONDS} s", where=repo.forge.url)
    except BondsmithError as error:
        return HealthCheck(name, "problem", error.what, error.fix)
