"""Merges the pull requests in the graph's order, each only at its proven commit."""

from bondsmith.forges.feedback import must_not_be_closed
from bondsmith.forges.port import Refused
from bondsmith.forges.shipment import Shipment, shipments
from bondsmith.proof.pulls import PullRequest
from bondsmith.supervisor.actions.port import Errand


async def run(errand: Errand) -> None:
    pending = []
    for shipment in await shipments(errand.sources, errand.tasks):
        if not await shipment.landed(pull := await shipment.pull()):
            await _check(errand, shipment, pull)  # all of them first, so that one repo is not merged without another
            pending.append((shipment, pull))
    for shipment, pull in pending:
        if not pull:
            fix = f"merge {errand.branch} into {shipment.base} yourself, and push it"
            raise Refused("has no pull request to merge", where=shipment.remote.origin.location, fix=fix)
        async with shipment.forge() as forge:
            await forge.merge(pull, shipment.head)
        errand.say(f"{shipment.repo}: merged {pull.url}")


async def _check(errand: Errand, shipment: Shipment, pull: PullRequest | None) -> None:
    feature = errand.sources.scope.feature
    must_not_be_closed(pull)
    if pull and pull.head != shipment.head:
        what = f"is at {pull.head[:12]}, not at the proven commit {shipment.head[:12]}"
        raise Refused(what, where=pull.url, fix=f"bondsmith revise {feature}")
    if pull and (files := await shipment.conflicts(pull.base)):
        checkout = shipment.remote.store.origin.working_tree  # `sync` takes the base branch from there
        first = f"bring {shipment.base} up to date in {checkout}, " if checkout else ""
        fix = f"{first}merge it in with `bondsmith sync {feature}`, and push that with `bondsmith revise {feature}`"
        raise Refused(f"conflicts with {pull.base} in {', '.join(files[:10])}", where=pull.url, fix=fix)
