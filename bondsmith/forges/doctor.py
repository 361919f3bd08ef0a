"""Finds out whether `ship` would reach the forges."""

from collections.abc import Mapping
from pathlib import Path

import anyio

from bondsmith.base.errors import BondsmithError
from bondsmith.base.health import HealthCheck
from bondsmith.config.forges import ForgeSettings
from bondsmith.config.settings import Settings
from bondsmith.forges.api import Api
from bondsmith.forges.connection import new_client
from bondsmith.forges.failures import Busy
from bondsmith.forges.replies import Json, Repository
from bondsmith.forges.sites import api_url, find_site
from bondsmith.forges.tokens import find_token
from bondsmith.git.origin import Origin, upstream

PATIENCE_SECONDS = 15


class _User(Json):
    login: str


async def check_forges(settings: Settings, env: Mapping[str, str], checkout: Path | None) -> list[HealthCheck]:
    """The checkout's own forge, and each other one in the settings. A forge with no token is not contacted."""
    remote = await upstream(Origin(str(checkout)), env) if checkout else None
    site = find_site(remote.location, settings, env) if remote else None
    reports = [await _check(f"forge {site.url}", site.forge, site.slug, settings, env)] if site else []
    if remote and not site:
        fix = "for pull requests, describe its forge in a [forges.NAME] table"
        reports.append(HealthCheck(f"forge {remote.location}", "ok", "plain git: `ship` pushes the branch", fix))
    others = {
        name: each for name, each in settings.forges.items() if each.type != "git" and not (site and site.forge == each)
    }
    return reports + [await _check(f"forge {name}", forge, "", settings, env) for name, forge in others.items()]


async def _check(name: str, forge: ForgeSettings, slug: str, settings: Settings, env: Mapping[str, str]) -> HealthCheck:
    try:
        token = await find_token(forge, settings, env)
        if not token.secret:
            return HealthCheck(name, "problem", "no token", token.fix)
        async with new_client(forge, env) as client:
            with anyio.move_on_after(PATIENCE_SECONDS):
                return await _ask(name, Api(client, api_url(forge), token, lambda reason: None), slug)
        raise Busy(f"no answer in {PATIENCE_SECONDS} s", where=forge.url)
    except BondsmithError as error:
        return HealthCheck(name, "problem", error.what, error.fix)


async def _ask(name: str, api: Api, slug: str) -> HealthCheck:
    token = f"the token from {api.token.source}"
    if not slug:
        return HealthCheck(name, "ok", f"{token} is that of {(await api.send('GET', '/user')).read(_User).login}")
    if (await api.send("GET", f"/repos/{slug}")).read(Repository).may_push:
        return HealthCheck(name, "ok", f"{token} may push")
    return HealthCheck(name, "problem", f"{token} may not push", "ask for write access to the repo")
