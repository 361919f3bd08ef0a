"""Gathers the Facts about remotes and forges."""

from collections.abc import Iterator
from contextlib import contextmanager

from bondsmith.evidence.gather import fact, gathers
from bondsmith.evidence.sources import Sources
from bondsmith.forges.feature_issue import issue_ref
from bondsmith.forges.port import Refused
from bondsmith.forges.remote import Remote, connect_to
from bondsmith.forges.shipment import Shipment
from bondsmith.proof import pulls
from bondsmith.proof.facts import MissingFact


@contextmanager
def _refusal_as_gap() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise MissingFact(str(refusal)) from None


@gathers(pulls.RemoteOf)
async def remote_of(need: pulls.RemoteOf, sources: Sources) -> str | None:
    remote = await Remote.find(sources, need.repo)
    return remote.origin.location if remote else None


@gathers(pulls.ForgeOf)
async def forge_of(need: pulls.ForgeOf, sources: Sources) -> str | None:
    remote = await Remote.find(sources, need.repo)
    return remote.site.url if remote and remote.site else None


@gathers(pulls.RemoteBranch)
async def remote_branch(need: pulls.RemoteBranch, sources: Sources) -> str | None:
    with _refusal_as_gap():
        remote = await Remote.of(sources, need.repo)
        return await remote.tip(remote.branch)


@gathers(pulls.PullRequestOf)
async def pull_request_of(need: pulls.PullRequestOf, sources: Sources) -> pulls.PullRequest | None:
    with _refusal_as_gap():
        return await Shipment(await Remote.of(sources, need.repo), sources.scope.commits[need.repo].head).pull()


@gathers(pulls.Landed)
async def landed(need: pulls.Landed, sources: Sources) -> bool:
    with _refusal_as_gap():
        shipment = Shipment(await Remote.of(sources, need.repo), need.commit)
        return await shipment.landed(await fact(pulls.PullRequestOf(need.repo), sources))


@gathers(pulls.CiOf)
async def ci_of(need: pulls.CiOf, sources: Sources) -> tuple[pulls.CiResult, ...]:
    with _refusal_as_gap():
        if not (site := (await Remote.of(sources, need.repo)).site):
            return ()
        async with connect_to(site, sources) as forge:
            return tuple(await forge.ci(need.commit))


@gathers(pulls.ReviewsOf)
async def reviews_of(need: pulls.ReviewsOf, sources: Sources) -> tuple[pulls.Review, ...]:
    with _refusal_as_gap():
        site, pull = (await Remote.of(sources, need.repo)).site, await fact(pulls.PullRequestOf(need.repo), sources)
        if not (site and pull):
            return ()
        async with connect_to(site, sources) as forge:
            return tuple(await forge.reviews(pull.number))


@gathers(pulls.FeatureIssue)
async def feature_issue(need: pulls.FeatureIssue, sources: Sources) -> pulls.Issue:
    if not (ref := await issue_ref(sources, "")):
        raise MissingFact("no issue was read or filed")
    with _refusal_as_gap():
        async with connect_to(ref.site, sources) as forge:
            return await forge.issue(ref.number)
