"""Finds out whether `ship` would reach the forges."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from bondsmith.base.errors import BondsmithError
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


@dataclass(frozen=True)
class ForgeReport:
    name: str
    ok: bool
    found: str
    fix: str = ""


async def check_forges(settings: Settings, env: Mapping[str, str], checkout: Path | None) -> list[ForgeReport]:
    """The checkout's own forge, and each other one in the settings. A forge with no token is not contacted."""
    remote = await upstream(Origin(str(checkout)), env) if checkout else None
    site = find_site(remote.location, settings, env) if remote else None
    reports = [await _check(site.url, site.forge, site.slug, settings, env)] if site else []
    if remote and not site:
        fix = "for pull requests, describe its forge in a [forges.NAME] table"
        reports.append(ForgeReport(remote.location, True, "plain git: `ship` pushes the branch", fix))
    others = {
        name: each for name, each in settings.forges.items() if each.type != "git" and not (site and site.forge == each)
    }
    return reports + [await _check(name, forge, "", settings, env) for name, forge in others.items()]


async def _check(name: str, forge: ForgeSettings, slug: str, settings: Settings, env: Mapping[str, str]) -> ForgeReport:
    try:
        token = await find_token(forge, settings, env)
        if not token.secret:
            return ForgeReport(name, False, "no token", token.fix)
        async with new_client(forge, env) as client:
            with anyio.move_on_after(PATIENCE_SECONDS):
                return await _ask(name, Api(client, api_url(forge), token, lambda reason: None), slug)
        raise Busy(f"no answer in {PATIENCE_SECONDS} s", where=forge.url)
    except BondsmithError as error:
        return ForgeReport(name, False, error.what, error.fix)


async def _ask(name: str, api: Api, slug: str) -> ForgeReport:
    token = f"the token from {api.token.source}"
    if not slug:
        return ForgeReport(name, True, f"{token} is that of {(await api.send('GET', '/user')).read(_User).login}")
    if (await api.send("GET", f"/repos/{slug}")).read(Repository).may_push:
        return ForgeReport(name, True, f"{token} may push")
    return ForgeReport(name, False, f"{token} may not push", "ask for write access to the repo")
