"""Gathers the Facts about remotes and forges."""

from collections.abc import Iterator
from contextlib import contextmanager

from bondsmith.facts import forges
from bondsmith.facts.needs import MissingFact
from bondsmith.forges.feature_issue import issue_ref
from bondsmith.forges.port import Refused
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.forges.shipment import Shipment
from bondsmith.gather.sources import Sources, fact, gathers


@contextmanager
def _refusal_as_gap() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise MissingFact(str(refusal)) from None


@gathers(forges.RemoteOf)
async def remote_of(need: forges.RemoteOf, sources: Sources) -> str | None:
    remote = await Remote.find(sources, need.repo)
    return remote.origin.location if remote else None


@gathers(forges.ForgeOf)
async def forge_of(need: forges.ForgeOf, sources: Sources) -> str | None:
    remote = await Remote.find(sources, need.repo)
    return remote.site.url if remote and remote.site else None


@gathers(forges.RemoteBranch)
async def remote_branch(need: forges.RemoteBranch, sources: Sources) -> str | None:
    with _refusal_as_gap():
        remote = await Remote.of(sources, need.repo)
        return await remote.tip(remote.branch)


@gathers(forges.PullRequestOf)
async def pull_request_of(need: forges.PullRequestOf, sources: Sources) -> forges.PullRequest | None:
    with _refusal_as_gap():
        return await Shipment(await Remote.of(sources, need.repo), sources.scope.commits[need.repo].head).pull()


@gathers(forges.Landed)
async def landed(need: forges.Landed, sources: Sources) -> bool:
    with _refusal_as_gap():
        shipment = Shipment(await Remote.of(sources, need.repo), need.commit)
        return await shipment.landed(await fact(forges.PullRequestOf(need.repo), sources))


@gathers(forges.CiOf)
async def ci_of(need: forges.CiOf, sources: Sources) -> tuple[forges.CiResult, ...]:
    with _refusal_as_gap():
        if not (site := (await Remote.of(sources, need.repo)).site):
            return ()
        async with connect_to(site, sources) as forge:
            return tuple(await forge.ci(need.commit))


@gathers(forges.ReviewsOf)
async def reviews_of(need: forges.ReviewsOf, sources: Sources) -> tuple[forges.Review, ...]:
    with _refusal_as_gap():
        site, pull = (await Remote.of(sources, need.repo)).site, await fact(forges.PullRequestOf(need.repo), sources)
        if not (site and pull):
            return ()
        async with connect_to(site, sources) as forge:
            return tuple(await forge.reviews(pull.number))


@gathers(forges.FeatureIssue)
async def feature_issue(need: forges.FeatureIssue, sources: Sources) -> forges.Issue:
    if not (ref := await issue_ref(sources, "")):
        raise MissingFact("no issue was read or filed")
    with _refusal_as_gap():
        async with connect_to(ref.site, sources) as forge:
            return await forge.issue(ref.number)
