"""Opens the connection to a repo's forge, with the proxy and the certificates of the user's command."""

import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from urllib import request as urllib_request
from urllib.parse import urlsplit

import httpx

from bondsmith import __version__
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.config.forges import ForgeSettings
from bondsmith.config.settings import Settings
from bondsmith.forges.api import Api
from bondsmith.forges.gitea import Gitea
from bondsmith.forges.github import GitHub
from bondsmith.forges.port import Forge
from bondsmith.forges.sites import Site, api_url
from bondsmith.forges.tokens import find_token
from bondsmith.hosts.port import OnWait

SILENCE_SECONDS = 60
DIALECTS: dict[str, Callable[[Api, Site], Forge]] = {"github": GitHub, "gitea": Gitea}


@asynccontextmanager
async def connect(site: Site, settings: Settings, env: Mapping[str, str], on_wait: OnWait) -> AsyncIterator[Forge]:
    token = await find_token(site.forge, settings, env)
    async with new_client(site.forge, env) as client:
        yield DIALECTS[site.forge.type](Api(client, f"{api_url(site.forge)}/repos/{site.slug}", token, on_wait), site)


def new_client(forge: ForgeSettings, env: Mapping[str, str]) -> httpx.AsyncClient:
    """The supervisor's own environment is that of whichever command happened to start it, so it is not trusted."""
    headers = {"User-Agent": f"bondsmith/{__version__}", "Accept": "application/vnd.github+json, application/json"}
    verify = _authorities(forge.ca_file or env.get("SSL_CERT_FILE"))
    try:
        proxy = _proxy(api_url(forge), env)
        return httpx.AsyncClient(headers=headers, verify=verify, proxy=proxy, timeout=SILENCE_SECONDS, trust_env=False)
    except (ValueError, ImportError, httpx.InvalidURL):  # its text would show the proxy's password
        raise EnvironmentFailed("the proxy is no HTTP proxy", where=forge.url, fix="mend HTTPS_PROXY") from None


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
