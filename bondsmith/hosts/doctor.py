"""Tries the sandbox and each remote host, for `doctor`."""

import anyio

from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.health import HealthCheck
from bondsmith.config.hosts import HostSettings
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import jobs
from bondsmith.hosts.port import Offer, PoolOptions
from bondsmith.hosts.runtime import sandbox


async def check_hosts(home: Home, settings: Settings) -> list[HealthCheck]:
    """This machine's sandbox first."""
    reports = {}

    async def check(name: str) -> None:
        reports[name] = await _check(name, settings.hosts[name], PoolOptions(home.path, "doctor", settings.sandbox))

    async with anyio.create_task_group() as group:
        for name in settings.hosts:
            group.start_soon(check, name)
    return [_sandbox_report("sandbox", settings.sandbox, sandbox.problem()), *map(reports.__getitem__, settings.hosts)]


def _sandbox_report(name: str, mode: str, problem: str, first: str = "") -> HealthCheck:
    if mode == "off":
        return HealthCheck(name, "ok", f'{first}no sandbox, since sandbox = "off"')
    if problem:
        return HealthCheck(
            name, "problem" if mode == "on" else "note", f"{first}no sandbox: {problem}", jobs.GET_A_SANDBOX
        )
    return HealthCheck(name, "ok", f"{first}bubblewrap hides the home from Workers and Gates")


async def _check(name: str, settings: HostSettings, terms: PoolOptions) -> HealthCheck:
    from bondsmith.hosts.remote.host import RemoteHost

    host, title = RemoteHost(name, settings, terms), f"host {name}"
    heard: list[Offer | BondsmithError] = [
        EnvironmentFailed("it has no room for work", fix="check that the cluster has a worker with a free thread")
    ]
    with anyio.move_on_after(2 * settings.lost_after) as scope:

        def tell(news: Offer | BondsmithError) -> None:
            heard.append(news)
            scope.cancel()

        await host.watch(tell)
    if not isinstance(news := heard[-1], Offer):
        return HealthCheck(title, "problem", news.what, news.fix)
    slots = f"{news.platform}; slots: {news.slots['gate']} for Gates, {news.slots['worker']} for Workers; "
    return _sandbox_report(title, terms.sandbox, host.machine.no_sandbox, slots)
