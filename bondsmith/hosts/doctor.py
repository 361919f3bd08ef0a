"""Tries the sandbox and each remote host, for `doctor`."""

import anyio

from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.health import Health, HealthCheck
from bondsmith.config.settings import HostSettings, Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import jobs
from bondsmith.hosts.port import Offer, PoolOptions
from bondsmith.hosts.runtime import sandbox


async def check_hosts(home: Home, settings: Settings) -> list[HealthCheck]:
    """Reports on this machine's sandbox, and then on each host."""
    reports = {}

    async def check(name: str) -> None:
        reports[name] = await _check(name, settings.hosts[name], PoolOptions(home.path, "doctor", settings.sandbox))

    async with anyio.create_task_group() as group:
        for name in settings.hosts:
            group.start_soon(check, name)
    return [_sandbox_report("sandbox", settings.sandbox, sandbox.problem()), *map(reports.__getitem__, settings.hosts)]


def _sandbox_report(name: str, mode: str, problem: str, prefix: str = "") -> HealthCheck:
    if mode == "off":
        return HealthCheck(name, "ok", f'{prefix}no sandbox, since sandbox = "off"')
    if problem:
        state: Health = "problem" if mode == "on" else "note"
        return HealthCheck(name, state, f"{prefix}no sandbox: {problem}", jobs.GET_A_SANDBOX)
    return HealthCheck(name, "ok", f"{prefix}bubblewrap hides the home from Workers and Gates")


async def _check(name: str, settings: HostSettings, options: PoolOptions) -> HealthCheck:
    from bondsmith.hosts.remote.host import RemoteHost

    host, title = RemoteHost(name, settings, options), f"host {name}"
    statuses: list[Offer | BondsmithError] = [
        EnvironmentFailed("it has no room for work", fix="check that the cluster has a worker with a free thread")
    ]
    with anyio.move_on_after(2 * settings.lost_after) as scope:

        def report(status: Offer | BondsmithError) -> None:
            statuses.append(status)
            scope.cancel()

        await host.watch(report)
    if not isinstance(status := statuses[-1], Offer):
        return HealthCheck(title, "problem", status.what, status.fix)
    slots = f"{status.platform}; slots: {status.slots['gate']} for Gates, {status.slots['worker']} for Workers; "
    return _sandbox_report(title, options.sandbox, host.machine.no_sandbox, slots)
