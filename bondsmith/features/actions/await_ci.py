"""Waits for the pull requests' CI. A forge tells nobody when it ends, so it is asked, less and less often."""

from dataclasses import replace

import anyio

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.features.actions import ship
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.port import Forge
from bondsmith.forges.shipment import Shipment, shipments
from bondsmith.hosts.port import OnWait

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
START_SECONDS = 90  # for CI to report its first result
WORKFLOWS = (".github/workflows", ".gitea/workflows")


async def run(errand: ActionContext) -> None:
    await ship.run(replace(errand, say=lambda text: None))  # `sync` may have moved the branch since
    for shipment in await shipments(errand.sources, errand.tasks):
        if (site := shipment.remote.site) and not await shipment.landed(await shipment.pull()):
            async with shipment.forge() as forge:
                expected = await _has_ci(forge, shipment, errand.bases[shipment.repo])
                start = START_SECONDS if expected else 0
                await wait(forge, shipment, errand.sources.on_wait, start, site.forge.ci_timeout)


async def _has_ci(forge: Forge, shipment: Shipment, base: str) -> bool:
    """Just after a push, a repo whose CI has yet to start looks like one that has none."""
    store = shipment.remote.store
    if any(store.entry(shipment.head, folder) for folder in WORKFLOWS):
        return True
    return bool(await forge.ci(await shipment.remote.tip(shipment.base) or base))


async def wait(forge: Forge, shipment: Shipment, on_wait: OnWait, start: float, limit: float) -> None:
    """Until nothing is pending, or something has failed."""
    began, pause = anyio.current_time(), FIRST_PAUSE
    while True:
        results, waited = await forge.ci(shipment.head), anyio.current_time() - began
        pending = ", ".join(result.name for result in results if result.state == "pending")
        settled = not pending and (results or waited >= min(start, limit))
        if settled or any(result.state == "failed" for result in results):
            break
        if waited >= limit:
            fix = "resume when it has ended, or raise the forge's ci_timeout"
            raise EnvironmentFailed(f"CI is still running after {limit:.0f} s: {pending}", where=shipment.repo, fix=fix)
        on_wait(f"CI of {shipment.repo}: {pending or 'its first result'}")
        await anyio.sleep(min(pause, limit - waited))
        pause = min(pause * 1.5, LONGEST_PAUSE)
    on_wait("")
