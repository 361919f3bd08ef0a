"""Opens the connection to a repo's forge, with the user's proxy and certificates, and tries it for `doctor`."""

import importlib
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from urllib import request as urllib_request
from urllib.parse import urlsplit

import anyio
import httpx

from bondsmith import __version__
from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.health import HealthCheck
from bondsmith.config.settings import PLAIN_GIT, ForgeSettings, Settings
from bondsmith.forges.addresses import ForgeRepo, find_forge_repo
from bondsmith.forges.api import Api, Busy
from bondsmith.forges.port import Forge
from bondsmith.forges.tokens import Token, find_token
from bondsmith.git.origin import Origin, upstream
from bondsmith.hosts.port import OnWait

SILENCE_SECONDS = 60
TIMEOUT_SECONDS = 15


def _module(forge: ForgeSettings) -> ModuleType:
    return importlib.import_module(f"bondsmith.forges.types.{forge.type}")


def api_url(forge: ForgeSettings) -> str:
    return forge.api_url or _module(forge).api_url(forge)


@asynccontextmanager
async def connect(repo: ForgeRepo, token: Token, env: Mapping[str, str], on_wait: OnWait) -> AsyncIterator[Forge]:
    async with _client(repo.forge, env) as client:
        yield _module(repo.forge).open_forge(Api(client, api_url(repo.forge), token, on_wait), repo)


def _client(forge: ForgeSettings, env: Mapping[str, str]) -> httpx.AsyncClient:
    """Makes a client from `env` alone. The supervisor's own environment is that of whichever command started it."""
    headers = {"User-Agent": f"bondsmith/{__version__}", "Accept": "application/vnd.github+json, application/json"}
    verify = _authorities(forge.ca_file or env.get("SSL_CERT_FILE"))
    try:
        proxy = _proxy(api_url(forge), env)
        return httpx.AsyncClient(headers=headers, verify=verify, proxy=proxy, timeout=SILENCE_SECONDS, trust_env=False)
    except (ValueError, ImportError, httpx.InvalidURL):  # its text would show the proxy's password
        raise EnvironmentFailed("the proxy is no HTTP proxy", where=forge.url, fix="correct HTTPS_PROXY") from None


@cache
def _authorities(file: str | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()  # a company installs its own authority in the system
    try:
        if file:
            context.load_verify_locations(os.path.expanduser(file))
    except OSError as error:
        what = f"holds no certificates that can be read: {error.strerror}"
        raise EnvironmentFailed(what, where=file, fix="name a PEM file in ca_file or SSL_CERT_FILE") from None
    return context


def _proxy(url: str, env: Mapping[str, str]) -> str | None:
    def setting(kind: str) -> str:
        return env.get(f"{kind}_proxy") or env.get(f"{kind}_proxy".upper(), "")

    parts = urlsplit(url)
    proxy = setting(parts.scheme) or setting("all")
    if not proxy or urllib_request.proxy_bypass_environment(parts.netloc, {"no": setting("no")}):  # type: ignore[attr-defined]
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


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
