"""Tries the sandbox and each remote host, and describes the policy, for `doctor`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError, EnvironmentFailed
from bondsmith.base.event_loop import in_thread
from bondsmith.base.health import HealthCheck
from bondsmith.config.access import Access, Policy
from bondsmith.config.settings import HostSettings, Settings
from bondsmith.home.paths import Home
from bondsmith.hosts import jobs
from bondsmith.hosts.confinement import how_to_get_one, policy_of
from bondsmith.hosts.local import LocalSlot
from bondsmith.hosts.port import Offer, PoolOptions, Process, Slot
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.sandbox import mechanisms
from bondsmith.hosts.runtime.sandbox.launch import NO_SANDBOX, Launch
from bondsmith.hosts.runtime.sandbox.paths import within

_MEANINGS = {"read": "reads", "layer": "layers", "write": "writes"}


async def check_hosts(home: Home, settings: Settings) -> list[HealthCheck]:
    """Reports on this machine's sandbox, and then on each host."""
    options, reports = PoolOptions(home.path, "doctor", settings.sandbox), {}

    async def check(name: str) -> None:
        reports[name] = await _check(name, settings.hosts[name], options)

    async with anyio.create_task_group() as group:
        for name in settings.hosts:
            group.start_soon(check, name)
        with closing(Lease(str(home.path))) as lease:
            here = await _sandbox_report("sandbox", settings.sandbox, LocalSlot(options, lease, 0))
    return [here, *map(reports.__getitem__, settings.hosts)]


async def describe_policy(home: Home, settings: Settings, access: Access, env: Mapping[str, str]) -> list[HealthCheck]:
    """Shows what a process of a Feature may do on this machine, before its own folders and its harness add to that."""
    return await in_thread(lambda: list(_policy_rows(home, settings, access, env)), abandon=False)


def _policy_rows(home: Home, settings: Settings, access: Access, env: Mapping[str, str]) -> Iterator[HealthCheck]:
    given = access.without_secrets(child_environment(env, tokens=settings.forge_token_variables))
    withheld = sorted({*access.withheld(env), *(settings.forge_token_variables & env.keys())})
    yield HealthCheck(
        "policy variables", "ok", f"withholds {', '.join(withheld) or 'secrets, of which there are none'}"
    )
    if (mechanism := mechanisms.choose(settings.sandbox, True)[0]) == NO_SANDBOX:
        return
    process, options = Process(("/bin/sh",), "/", inherited=given), PoolOptions(home.path, "doctor")
    job = jobs.job_for(process, options, Policy(sandbox=mechanism, network="isolated", access=access))
    with closing(Launch(Lease(str(home.path)), job)) as launch:
        policy = launch.policy
    shown = {use: [path for path, its in policy.rules() if its == use] for use in _MEANINGS}
    shown["write"] = [path for path in shown["write"] if path not in (policy.home, policy.env["TMPDIR"])]
    texts = {use: ", ".join(_short(path, policy.users_home) for path in paths) for use, paths in shown.items()}
    yield HealthCheck(
        "policy writes", "ok", f"its clone or checkout, its documents, its own temp folder, {texts['write']}"
    )
    yield HealthCheck("policy reads", "ok", f"the programs and scripts that its command names, {texts['read']}")
    if texts["layer"]:
        yield HealthCheck("policy layers", "ok", f"a write is thrown away in the repo's dependencies, {texts['layer']}")
    ports = [f"port {port}" for port in sorted(policy.network.ports)]
    reached = ", ".join(["its own loopback", "a Worker's model", *policy.network.hosts, *ports])
    yield HealthCheck("policy network", "ok", f"in a Feature: {reached}")


def _short(path: str, home: str) -> str:
    home = os.path.realpath(home)
    return "~" + path[len(home) :] if home != "/" and within(path, home) else path


async def _sandbox_report(title: str, setting: str, slot: Slot, prefix: str = "") -> HealthCheck:
    if setting == "off":
        return HealthCheck(title, "note", f'{prefix}no sandbox, since sandbox = "off"', "remove that line")
    mechanism, problems = chosen = await slot.call(mechanisms.chosen, setting, True)
    try:
        policy_of(chosen, setting, Access(), in_feature=True, host=slot.host)
    except EnvironmentFailed as error:
        return HealthCheck(title, "problem", prefix + error.what, error.fix)
    limits = await slot.call(mechanisms.limits, mechanism)
    found = "\n".join([f"{prefix}{mechanism} confines Workers and Gates", *problems, *limits])
    if not limits:
        return HealthCheck(title, "ok", found)
    return HealthCheck(title, "note", found, how_to_get_one(slot.host) if problems else "")


async def _check(name: str, settings: HostSettings, options: PoolOptions) -> HealthCheck:
    from bondsmith.hosts.remote.host import RemoteHost

    host, title, answered = RemoteHost(name, settings, options), f"host {name}", anyio.Event()
    statuses: list[Offer | BondsmithError] = [
        EnvironmentFailed("it has no room for work", fix="check that the cluster has a worker with a free thread")
    ]

    def report(status: Offer | BondsmithError) -> None:
        statuses.append(status)
        answered.set()

    async with anyio.create_task_group() as group:
        group.start_soon(host.watch, report)
        try:
            with anyio.move_on_after(2 * settings.lost_after):
                await answered.wait()
                if isinstance(offer := statuses[-1], Offer):
                    slots = f"slots: {offer.slots['gate']} for Gates, {offer.slots['worker']} for Workers"
                    async with host.open("gate", lambda reason: None) as slot:
                        return await _sandbox_report(title, options.sandbox, slot, f"{offer.platform}; {slots}; ")
        except BondsmithError as error:
            statuses.append(error)
        finally:
            group.cancel_scope.cancel()
    failure = next(each for each in reversed(statuses) if isinstance(each, BondsmithError))
    return HealthCheck(title, "problem", failure.what, failure.fix)
