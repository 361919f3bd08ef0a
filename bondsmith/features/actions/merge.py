"""Merges the pull requests in the graph's order, each only at its proven commit and only if its CI has passed."""

from bondsmith.facts.forges import PullRequest
from bondsmith.features.actions import await_ci
from bondsmith.features.actions.context import ActionContext
from bondsmith.forges.feedback import must_not_be_closed
from bondsmith.forges.port import Refused
from bondsmith.forges.shipment import Shipment, shipments


async def run(errand: ActionContext) -> None:
    pending = await _unmerged(errand)
    if any(shipment.remote.site and (not pull or pull.head != shipment.head) for shipment, pull in pending):
        await await_ci.run(errand)  # `sync`, or a mend by hand, has moved the branch since it was pushed
        pending = await _unmerged(errand)
    for shipment, pull in pending:  # all are checked first, so that one repo is not merged without another
        if pull:
            await _check(errand.sources.scope.feature, shipment, pull)
    for shipment, pull in pending:
        await _merge(errand, shipment, pull)


async def _unmerged(errand: ActionContext) -> list[tuple[Shipment, PullRequest | None]]:
    pulls = [(shipment, await shipment.pull()) for shipment in await shipments(errand.sources, errand.tasks)]
    return [(shipment, pull) for shipment, pull in pulls if not await shipment.landed(pull)]


async def _check(feature: str, shipment: Shipment, pull: PullRequest) -> None:
    must_not_be_closed(pull)
    if files := await shipment.conflicts(pull.base):
        checkout = shipment.remote.store.origin.working_tree  # `sync` takes the base branch from there
        first = f"bring {shipment.base} up to date in {checkout}, " if checkout else ""
        fix = f"{first}merge it in with `bondsmith sync {feature}`, then `bondsmith resume {feature}`"
        raise Refused(f"conflicts with {pull.base} in {', '.join(files[:10])}", where=pull.url, fix=fix)
    async with shipment.forge() as forge:
        others = [f"{each.name} {each.state}" for each in await forge.ci(shipment.head) if each.state != "passed"]
    if others:
        fix = f"resume when it has passed; `bondsmith revise {feature}` turns failed CI into Tasks"
        raise Refused(f"its CI has not passed: {', '.join(others[:10])}", where=pull.url, fix=fix)


async def _merge(errand: ActionContext, shipment: Shipment, pull: PullRequest | None) -> None:
    if not pull:
        fix = f"merge {errand.branch} into {shipment.base} yourself, and push it"
        raise Refused("has no pull request to merge", where=shipment.remote.origin.location, fix=fix)
    async with shipment.forge() as forge:
        await forge.merge(pull, shipment.head)
    errand.say(f"{shipment.repo}: merged {pull.url}")
